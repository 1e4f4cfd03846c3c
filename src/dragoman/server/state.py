"""All that the routes share."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Coroutine
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any, Literal, NoReturn, TypeVar

from starlette.requests import HTTPConnection

from dragoman.engines.loader import Engines
from dragoman.errors import LimitError
from dragoman.flow import first_of
from dragoman.pipelines.decoding import Decoder
from dragoman.pipelines.jobs.items import Runner
from dragoman.pipelines.lag import Load
from dragoman.pipelines.lexicons import Lexicons
from dragoman.pipelines.profiles import Profiles
from dragoman.pipelines.stored_lexicons import StoredLexicons
from dragoman.queues.crew import Crew
from dragoman.queues.outlook import Outlooks
from dragoman.server.access import Caller, Gate, bearer
from dragoman.server.failures import ShuttingDown
from dragoman.server.hall import Hall
from dragoman.server.logs import Announcer
from dragoman.server.meter import Meter
from dragoman.server.metrics import Metrics
from dragoman.settings import Settings
from dragoman.store import Database, Keys, UsageBook

T = TypeVar("T")
Large = Literal["requests", "jobs", "files"]

# Each large request holds a window of sentences in memory. A tenant's further ones wait as plain text.
_LARGE_AT_ONCE = 4


class State:
    """Make it on the event loop. `draining` is set to take no more work, and `overdue` to drop the rest."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.announcer = Announcer()
        self.engines = Engines(
            settings.models, self.announcer, serving=True, cache_size=settings.server.cache
        )
        self.profiles = Profiles(settings, self.engines)
        self.database = Database(settings.server.database)
        self.stored_lexicons = StoredLexicons(self.database, settings.limits)
        self.lexicons = Lexicons(settings.limits, self.stored_lexicons)
        self.gate = Gate(settings.server.auth, Keys(self.database))
        self.meter = Meter(UsageBook(self.database))
        self.hall = Hall(settings, self.gate, self.profiles, self.meter)
        self.load = Load(settings.limits.streams, settings.live.lag)
        self.crew = Crew(
            self.database, Runner(self.profiles, self.lexicons, offline=settings.models.offline), settings
        )
        self.decoder = Decoder()
        self.outlooks = Outlooks(self.database)
        self.metrics = Metrics(self.engines, self.load)
        self.draining = asyncio.Event()
        self.overdue = asyncio.Event()
        self.under_way = 0
        self._requests: Counter[str] = Counter()
        self._large: defaultdict[tuple[str, Large], asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(_LARGE_AT_ONCE)
        )

    async def attend(self, caller: Caller, work: Coroutine[Any, Any, T]) -> T:
        """A request's work, within its tenant's limit, for as long as the server lasts."""
        return await self._counted(caller.tenant, "this tenant already has", work)

    async def attend_guest(self, tenant: str, work: Coroutine[Any, Any, T]) -> T:
        """For a caller who has shown no key, and so must not use up the limit of the tenant."""
        return await self._counted(f"{tenant}/guests", "callers with no key already have", work)

    async def _counted(self, name: str, who: str, work: Coroutine[Any, Any, T]) -> T:
        most = self.settings.limits.requests
        if self._requests[name] >= most:
            work.close()
            raise LimitError(f"{who} {most:,} requests under way (limits.requests)")
        self._requests[name] += 1
        try:
            return await first_of(work, self._shutdown())
        finally:
            self._requests[name] -= 1

    def turn(self, tenant: str, kind: Large | None) -> AbstractAsyncContextManager[Any]:
        """A place among the tenant's large work of a `kind`. Small work has no kind, and never waits."""
        return self._large[tenant, kind] if kind else nullcontext()

    async def admit(self, connection: HTTPConnection, secret: str | None = None) -> Caller:
        caller = await self.gate.identify(secret or bearer(connection.headers))
        connection.scope["tenant"] = caller.tenant
        self.gate.count(caller)
        return caller

    def close(self) -> None:
        self.decoder.close()
        self.engines.close()
        self.database.close()

    async def _shutdown(self) -> NoReturn:
        await self.overdue.wait()
        raise ShuttingDown("the server shut down before this request was finished (server.drain); try again")


def state_of(connection: HTTPConnection) -> State:
    state: State = connection.app.state.dragoman
    return state


def base_url(request: HTTPConnection) -> str:
    return (state_of(request).settings.server.public_url or str(request.base_url)).rstrip("/")
