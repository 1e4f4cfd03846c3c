"""Empties the outbox. Each endpoint has its own task and back-off, so a dead one delays only itself."""

import asyncio
import random
import re
import time
from collections import Counter, deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, partial
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx2
from standardwebhooks import Webhook

from dragoman.errors import InputError
from dragoman.flow import task_group, together
from dragoman.queues.polling import Wakeup, log, surviving
from dragoman.queues.webhooks import allowed_addresses
from dragoman.settings import WebhookSettings
from dragoman.store import Database, tenants
from dragoman.store.jobs import outbox
from dragoman.store.jobs.outbox import Endpoint, OutboxEntry
from dragoman.timestamps import retry_after

# Endpoints that are served at once: in all, for one tenant, and for one of its hosts.
_IN_ALL, _FOR_A_TENANT, _FOR_A_HOST = 128, 32, 8
# Notifications that are taken for an endpoint at a time, and requests that it gets at once.
_BATCH, _AT_ONCE = 128, 4
# In seconds. No request starts later than `_VISIT` after its batch was taken, which keeps leases short.
_POLL, _BETWEEN_LOOKS, _VISIT, _LONGEST_REST = 0.5, 0.02, 1.0, 60.0
_GONE = 410
_LONGEST_WAIT = 86_400.0
# An answer is read so that its connection can be used again, but not at any length.
_LONGEST_ANSWER = 65_536

_tls_context = cache(httpx2.create_ssl_context)


@dataclass(frozen=True, slots=True)
class _Backoff:
    """An endpoint has failed in so many `visits` `since` one time, and is left alone `until` another."""

    since: float
    visits: int
    until: float


@dataclass(frozen=True, slots=True)
class Miss:
    """A failed attempt. `status` is None if there was no answer, and `wait` is from `Retry-After`."""

    error: str
    status: int | None = None
    wait: float = 0.0


_Send = Callable[[OutboxEntry], Awaitable[Miss | None]]


class Notifier:
    """The loop that delivers notifications. `attempts` counts them by tenant and outcome."""

    def __init__(self, database: Database, settings: WebhookSettings) -> None:
        self.wakeup = Wakeup()
        self.attempts: Counter[tuple[str, str]] = Counter()
        self._database = database.apart(2, patient=True)
        self._settings = settings
        self._visiting: set[Endpoint] = set()
        self._backoffs: dict[Endpoint, _Backoff] = {}

    async def work(self, stop: asyncio.Event) -> None:
        async with task_group() as tasks:
            after = ""
            while not stop.is_set():
                with surviving("look for notifications"):
                    due, after = await self._database.call(outbox.endpoints, after)
                    for endpoint in self._chosen(due):
                        self._visiting.add(endpoint)
                        tasks.create_task(self._visit(endpoint))
                await asyncio.sleep(_BETWEEN_LOOKS)
                if not after:
                    stale = time.monotonic() - 2 * max(self._settings.schedule, default=0) - _LONGEST_REST
                    self._backoffs = {key: each for key, each in self._backoffs.items() if each.until > stale}
                    await self.wakeup.sleep(_POLL)

    def reset_backoff(self, tenant: str) -> None:
        self._backoffs = {key: each for key, each in self._backoffs.items() if key.tenant != tenant}

    def _chosen(self, due: list[Endpoint]) -> Iterator[Endpoint]:
        """The endpoints to visit now, within the limits. Add each to `_visiting` before taking the next."""
        now = time.monotonic()
        tenants, hosts = Counter(each.tenant for each in self._visiting), Counter(map(_host, self._visiting))
        random.shuffle(due)
        for endpoint in sorted(due, key=self._backoffs.__contains__):
            resting = endpoint in self._backoffs and self._backoffs[endpoint].until > now
            if resting or endpoint in self._visiting or len(self._visiting) >= _IN_ALL:
                continue
            if tenants[endpoint.tenant] < _FOR_A_TENANT and hosts[_host(endpoint)] < _FOR_A_HOST:
                tenants[endpoint.tenant] += 1
                hosts[_host(endpoint)] += 1
                yield endpoint

    async def _visit(self, endpoint: Endpoint) -> None:
        try:
            with surviving("send notifications"):
                secrets = await self._database.call(tenants.secrets_of, endpoint.tenant)
                lease = self._settings.timeout + 3 * _VISIT
                if taken := await self._database.call(outbox.take, endpoint, _BATCH, lease):
                    await self._record(endpoint, taken, await self._send(endpoint, secrets, taken))
                    self.wakeup.set()
        finally:
            self._visiting.discard(endpoint)

    async def _send(
        self, endpoint: Endpoint, secrets: list[str], taken: list[OutboxEntry]
    ) -> dict[str, Miss | None]:
        """Send a batch, and return each attempt's outcome by id. It stops if the endpoint is down or busy."""
        tried: dict[str, Miss | None] = {}
        waiting, until = deque(taken), time.monotonic() + _VISIT
        async with _sending(endpoint.url, secrets, self._settings) as send:

            async def send_some() -> None:
                while waiting and time.monotonic() < until:
                    notification = waiting.popleft()
                    miss = tried[notification.id] = await send(notification)
                    if miss and (miss.status in (None, _GONE, 429, 502, 503, 504) or miss.wait > 0):
                        waiting.clear()

            await together(send_some() for _ in range(_AT_ONCE))
        return tried

    async def _record(
        self, endpoint: Endpoint, taken: list[OutboxEntry], tried: dict[str, Miss | None]
    ) -> None:
        call, now = self._database.call, self._database.now()
        delivered = [key for key, miss in tried.items() if not miss]
        misses = [miss for miss in tried.values() if miss]
        self.attempts[endpoint.tenant, "delivered"] += len(delivered)
        self.attempts[endpoint.tenant, "failed"] += len(misses)
        missed = [self._rescheduled(each, miss, now) for each in taken if (miss := tried.get(each.id))]
        await call(outbox.record, delivered, [*missed, *(each for each in taken if each.id not in tried)])
        if gone := next((miss for miss in misses if miss.status == _GONE), None):
            await call(outbox.unsubscribe, endpoint)
            await call(outbox.give_up, endpoint, gone.error)
        if self._back_off(endpoint, bool(delivered), misses):
            await call(outbox.give_up, endpoint, misses[0].error)

    def _rescheduled(self, notification: OutboxEntry, miss: Miss, now: float) -> OutboxEntry:
        delays = self._settings.schedule[notification.attempts :]
        due = now + max(miss.wait, delays[0] * random.uniform(0.9, 1.1)) if delays else None
        return notification._replace(attempts=notification.attempts + 1, due=due, error=miss.error)

    def _back_off(self, endpoint: Endpoint, delivered: bool, misses: list[Miss]) -> bool:
        """Update an endpoint's back-off. True if it has failed for so long that its backlog is given up."""
        now, schedule = time.monotonic(), self._settings.schedule
        before = self._backoffs.pop(endpoint, None)
        asked = max((miss.wait for miss in misses), default=0)
        if not misses or (delivered and asked <= 0):
            return False
        if not before:
            log.warning("An endpoint of %s is failing: %s", endpoint.tenant, misses[0].error)
        since, visits = (before.since, before.visits + 1) if before and not delivered else (now, 0)
        rest = min(schedule[min(visits, len(schedule) - 1)] if schedule else 0, _LONGEST_REST)
        if visits > len(schedule) and now - since > sum(schedule) + _LONGEST_REST:
            return True
        self._backoffs[endpoint] = _Backoff(since, visits, now + max(asked, 0.9 * rest))
        return False


def _host(endpoint: Endpoint) -> tuple[str, str]:
    return endpoint.tenant, re.split(r"[/?#]", endpoint.url.partition("//")[2])[0].rpartition("@")[2].lower()


@asynccontextmanager
async def _sending(url: str, secrets: Sequence[str], settings: WebhookSettings) -> AsyncIterator[_Send]:
    """A Standard Webhooks sender. It resolves the endpoint's host once, and follows no redirect or proxy."""
    parsed, signers = cache(partial(allowed_addresses.parse, url)), [Webhook(secret) for secret in secrets]
    checked = cache(lambda: asyncio.ensure_future(allowed_addresses.resolve(parsed(), settings.allow)))

    async def send(http: httpx2.AsyncClient, notification: OutboxEntry) -> Miss | None:
        try:
            async with asyncio.timeout(settings.timeout):
                *others, last = await asyncio.shield(checked())
                post = partial(_post, http, parsed(), notification.body, _headers(notification, signers))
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
        except Exception as error:  # An attempt that is not recorded would be repeated without end.
            log.error("Unexpected error in a notification", exc_info=error)
            return Miss(f"it could not be sent ({type(error).__name__})")

    timeout = httpx2.Timeout(None, connect=settings.timeout / 3)
    no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
    async with httpx2.AsyncClient(
        verify=_tls_context(), timeout=timeout, trust_env=False, cookies=no_cookies
    ) as http:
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
        return Miss(f"it answered HTTP {status}", status, min(retry_after(answer.headers), _LONGEST_WAIT))
