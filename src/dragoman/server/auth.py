"""Authentication and rate limits."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

from cachetools import TTLCache
from starlette.datastructures import Headers
from starlette.requests import HTTPConnection

from dragoman.cluster.addresses import is_loopback
from dragoman.errors import AuthError, LimitError, StoreError
from dragoman.server.admission import ADMISSION
from dragoman.server.errors import Forbidden, NoKey
from dragoman.store import Database, Key, Keys

# Seconds for which a key that is in use counts as good.
_RECHECKED = 0.3
_FORWARDING = ("forwarded", "x-forwarded-", "x-real-ip", "via")
_REMEDY = 'make a key with `dragoman keys create`, or set server.auth to "none"'


@dataclass(frozen=True, slots=True)
class Identity:
    """A caller and its rights. Where no key is needed, everyone is the tenant `default`, and an admin."""

    key: Key | None = None
    secret: str | None = field(default=None, repr=False)

    @property
    def tenant(self) -> str:
        return self.key.tenant if self.key else "default"

    @property
    def admin(self) -> bool:
        return self.key is None or self.key.admin

    @property
    def scope(self) -> str | None:
        """The tenant whose queues and figures it may see, or None for every tenant."""
        return None if self.admin else self.tenant

    @property
    def highest_priority(self) -> int:
        return self.key.priority if self.key else 1000

    @property
    def profile(self) -> str | None:
        """Its key's default profile."""
        return self.key.profile if self.key else None

    def check_priority(self, priority: int | None) -> None:
        if priority and priority > self.highest_priority:
            raise Forbidden(f"this key's highest priority is {self.highest_priority}")


class Gate:
    """Checks keys. It has no cache, so a key that is made or revoked takes effect at once."""

    def __init__(self, mode: Literal["auto", "keys", "none"], database: Database) -> None:
        self._mode = mode
        # These threads do nothing else, and the requests of one key have one of them at a time.
        self._database, self._keys = database.apart(4, 1), Keys(database)
        self._rates = Rates()
        self._good: TTLCache[str | None, bool] = TTLCache(10_000, _RECHECKED)

    @property
    def is_settled(self) -> bool:
        """Whether it needs keys, or was told to need none."""
        return self._mode != "auto"

    async def mode(self) -> str:
        if self._mode == "auto" and await self._database.run(self._keys.ever_made, ""):
            self._mode = "keys"
        return self._mode

    async def screen(self, headers: Headers, *, linked: bool = False) -> None:
        """While nothing but loopback protects the server, keep out web pages and proxies.

        The server's own page holds only code, and may be `linked` to from anywhere.
        """
        sign = None if self.is_settled else _foreign_sign(headers, linked=linked)
        if sign and await self.mode() == "auto":
            raise Forbidden(f"this server has no keys, so it refuses a request with {sign}; {_REMEDY}")

    async def identify(self, secret: str | None) -> Identity:
        if await self.mode() != "keys":
            return Identity()
        if not secret:
            raise NoKey("this server needs a key, sent as `Authorization: Bearer KEY`")
        key = await self._database.run(lambda: self._keys.find(secret), secret)
        if key is None or key.revoked:
            raise AuthError("this key has been revoked" if key else "this key is not known")
        return Identity(key, secret)

    async def admit(
        self, connection: HTTPConnection, secret: str | None, *, rate_limited: bool = True
    ) -> Identity:
        """Identify a caller, charge the request to its tenant, and count it against the key's rate limit."""
        caller = await self.identify(secret)
        connection.scope["tenant"] = caller.tenant
        ADMISSION.get().claim(caller.tenant)
        if rate_limited and caller.key and caller.key.rate:
            self._rates.spend(caller.key.id, caller.key.rate)
        return caller

    async def recheck(self, caller: Identity) -> None:
        """Raise if a key has been revoked since it was admitted. Streams and listeners share one query."""
        if caller.secret not in self._good:
            self._good[caller.secret] = True
            try:
                await self.identify(caller.secret)
            except AuthError:
                self._good.pop(caller.secret, None)
                raise
            except StoreError:
                pass


class Rates:
    """A rate limiter. Each key has a token bucket, which holds a minute's requests."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._buckets: dict[str, tuple[float, float]] = {}

    def spend(self, key: str, rate: int) -> None:
        now = self._clock()
        tokens, then = self._buckets.get(key, (rate, now))
        tokens = min(rate, tokens + (now - then) * rate / 60)
        if tokens < 1:
            raise LimitError(f"this key's rate limit is {rate} requests a minute", (1 - tokens) * 60 / rate)
        self._buckets[key] = tokens - 1, now


def bearer(headers: Headers) -> str | None:
    """The key in the Authorization header, under our scheme or DeepL's."""
    scheme, _, secret = headers.get("authorization", "").strip().partition(" ")
    return secret.strip() if scheme.lower() in ("bearer", "deepl-auth-key") else None


def _foreign_sign(headers: Headers, *, linked: bool = False) -> str | None:
    """What shows that a request did not start on this machine, or started in another site's page."""
    if any(name.startswith(_FORWARDING) for name in headers):
        return "forwarding headers"
    if not all(is_loopback(_host(f"//{host}")) for host in headers.getlist("host")):
        return "a foreign Host"
    # An image or a script tag sends no Origin.
    cross_site = "origin" not in headers and headers.get("sec-fetch-site") == "cross-site"
    local = all(is_loopback(_host(origin)) for origin in headers.getlist("origin"))
    if (cross_site and not linked) or not local:
        return "a foreign Origin"
    return None


def _host(url: str) -> str:
    try:
        return "" if "@" in url else urlsplit(url).hostname or ""
    except ValueError:
        return ""
