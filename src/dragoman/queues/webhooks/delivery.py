"""One attempt to deliver a notification, as Standard Webhooks describes it."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache, partial

import httpx2
from standardwebhooks import Webhook

from dragoman.errors import InputError
from dragoman.queues.webhooks import allowed_addresses
from dragoman.settings import WebhookSettings
from dragoman.store.jobs.outbox import OutboxEntry

_LONGEST_WAIT = 86_400.0
# An answer is read so that its connection can be used again, but not at any length.
_LONGEST_ANSWER = 65_536


@dataclass(frozen=True, slots=True)
class Miss:
    """A failed attempt. `status` is None if there was no answer, and `wait` is from `Retry-After`."""

    error: str
    status: int | None = None
    wait: float = 0.0


Send = Callable[[OutboxEntry], Awaitable[Miss | None]]


@asynccontextmanager
async def sending(url: str, secrets: Sequence[str], settings: WebhookSettings) -> AsyncIterator[Send]:
    """A sender for one endpoint. It resolves the host once, and follows no redirect or proxy."""
    parsed, signers = allowed_addresses.parse(url), [Webhook(secret) for secret in secrets]
    checked = cache(lambda: asyncio.ensure_future(allowed_addresses.resolve(parsed, settings.allow)))

    async def send(http: httpx2.AsyncClient, notification: OutboxEntry) -> Miss | None:
        try:
            async with asyncio.timeout(settings.timeout):
                *others, last = await asyncio.shield(checked())
                post = partial(_post, http, parsed, notification.body, _headers(notification, signers))
                for address in others:
                    with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
                        return await post(address)
                return await post(last)
        except (TimeoutError, httpx2.TimeoutException):
            return Miss(f"no answer in time (webhooks.timeout is {settings.timeout:g} s)")
        except InputError as error:
            return Miss(str(error))
        except OSError:
            return Miss("its host's name could not be resolved")
        except httpx2.ConnectError as error:
            return Miss(f"could not connect: {str(error)[:200]}")
        except httpx2.HTTPError as error:
            return Miss(f"the connection broke ({type(error).__name__})")

    timeout = httpx2.Timeout(None, connect=settings.timeout / 3)
    async with httpx2.AsyncClient(verify=_tls_context(), timeout=timeout, trust_env=False) as http:
        yield partial(send, http)


def _headers(notification: OutboxEntry, signers: Sequence[Webhook]) -> dict[str, str]:
    now, body = datetime.now(UTC), notification.body.decode()
    return {
        "content-type": "application/json",
        "user-agent": "Dragoman",
        "webhook-id": notification.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(signer.sign(notification.id, now, body) for signer in signers),
    }


async def _post(
    http: httpx2.AsyncClient, url: httpx2.URL, body: bytes, headers: dict[str, str], address: str
) -> Miss | None:
    async with http.stream(
        "POST",
        url.copy_with(host=address),
        content=body,
        headers={**headers, "host": url.netloc.decode()},
        extensions={"sni_hostname": url.raw_host.decode()},
    ) as answer:
        length = answer.headers.get("content-length", "")
        if answer.status_code == 204 or (length.isdecimal() and int(length[:12]) <= _LONGEST_ANSWER):
            with suppress(httpx2.HTTPError, TimeoutError):
                async with asyncio.timeout(1):
                    async for _ in answer.aiter_raw():
                        pass
        if answer.is_success:
            return None
        status = answer.status_code
        return Miss(f"it answered HTTP {status}", status, _retry_after(answer.headers))


def _retry_after(headers: httpx2.Headers) -> float:
    """The seconds that `Retry-After` asks for, as a number or as a date."""
    value = headers.get("retry-after", "")
    try:
        seconds = (
            float(value) if value.isdecimal() else parsedate_to_datetime(value).timestamp() - time.time()
        )
    except (ValueError, OverflowError):
        return 0.0
    return min(seconds, _LONGEST_WAIT)


@cache
def _tls_context() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
