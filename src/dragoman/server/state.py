"""All that the routes share."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Coroutine
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any, Literal, NoReturn, TypeVar

from starlette.requests import HTTPConnection

from dragoman.errors import LimitError
from dragoman.flow import first_of
from dragoman.pipelines.io.uploaded_audio import AudioDecoder
from dragoman.pipelines.jobs.items import Runner
from dragoman.pipelines.lexicons.stored import StoredLexicons
from dragoman.pipelines.runtime import Runtime
from dragoman.pipelines.speech.lag import Load
from dragoman.queues.background import Background
from dragoman.queues.eta import Etas
from dragoman.server.auth import Gate, Identity, bearer
from dragoman.server.errors import ShuttingDown
from dragoman.server.logs import Announcer
from dragoman.server.metrics import Metrics
from dragoman.server.talk_rooms import TalkRooms
from dragoman.server.usage import UsageMeter
from dragoman.settings import Settings
from dragoman.store import Database, Keys, UsageBook

T = TypeVar("T")
Large = Literal["requests", "jobs", "files"]

# Each large request holds a window of sentences in memory. A tenant's further ones wait as plain text.
_LARGE_AT_ONCE = 4


class ServerState(Runtime):
    """Make it on the event loop. `draining` is set to take no more work, and `overdue` to drop the rest."""

    def __init__(self, settings: Settings) -> None:
        self.announcer = Announcer()
        self.database = Database(settings.server.database)
        self.stored_lexicons = StoredLexicons(self.database, settings.limits)
        super().__init__(settings, self.announcer, serving=True, stored_lexicons=self.stored_lexicons)
        self.gate = Gate(settings.server.auth, Keys(self.database))
        self.meter = UsageMeter(UsageBook(self.database))
        self.rooms = TalkRooms(settings, self.gate, self.profiles, self.meter)
        self.load = Load(settings.limits.streams, settings.live.lag)
        self.background = Background(
            self.database, Runner(self.profiles, self.lexicons, offline=settings.models.offline), settings
        )
        self.decoder = AudioDecoder()
        self.outlooks = Etas(self.database)
        self.metrics = Metrics(self.engines, self.load)
        self.draining = asyncio.Event()
        self.overdue = asyncio.Event()
        self.under_way = 0
        self._requests: Counter[str] = Counter()
        self._large: defaultdict[tuple[str, Large], asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(_LARGE_AT_ONCE)
        )

    async def attend(self, caller: Identity, work: Coroutine[Any, Any, T]) -> T:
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

    async def admit(self, connection: HTTPConnection, secret: str | None = None) -> Identity:
        caller = await self.gate.identify(secret or bearer(connection.headers))
        connection.scope["tenant"] = caller.tenant
        self.gate.count(caller)
        return caller

    async def close(self) -> None:
        await asyncio.to_thread(self.decoder.close)
        await super().close()
        await asyncio.to_thread(self.database.close)

    async def _shutdown(self) -> NoReturn:
        await self.overdue.wait()
        raise ShuttingDown("the server shut down before this request was finished (server.drain); try again")


def state_of(connection: HTTPConnection) -> ServerState:
    state: ServerState = connection.app.state.dragoman
    return state


def base_url(request: HTTPConnection) -> str:
    return (state_of(request).settings.server.public_url or str(request.base_url)).rstrip("/")
