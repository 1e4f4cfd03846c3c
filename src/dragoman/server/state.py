"""The state that a server's routes share."""

import asyncio
from collections import Counter, defaultdict
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from typing import Any, Literal

from starlette.requests import HTTPConnection

from dragoman.pipelines.io.uploaded_audio import AudioDecoder
from dragoman.pipelines.jobs.items import Runner
from dragoman.pipelines.lexicons.stored import StoredLexicons
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.runtime import Runtime
from dragoman.pipelines.speech.lag import Load
from dragoman.queues.background import Background
from dragoman.queues.eta import Etas
from dragoman.server.auth import Gate, Identity
from dragoman.server.logs import ProgressLog
from dragoman.server.metrics import Metrics
from dragoman.server.readiness import Readiness
from dragoman.server.talk_rooms import TalkRooms
from dragoman.server.usage import UsageMeter
from dragoman.settings import Settings
from dragoman.store import Database, Keys

LargeWork = Literal["requests", "jobs", "files"]

# Each large request holds a window of sentences in memory. A tenant's further ones wait as plain text.
_LARGE_AT_ONCE = 4


class ServerState(Runtime):
    """The runtime of a server or a consumer, with its database, keys, queues and talks.

    Make it on the event loop. `draining` is set to take no more work, and `overdue` to cancel the rest.
    """

    def __init__(self, settings: Settings) -> None:
        self.progress = ProgressLog()
        self.database = Database(settings.server.database)
        self.stored_lexicons = StoredLexicons(self.database, settings.limits)
        super().__init__(settings, self.progress, serving=True, stored_lexicons=self.stored_lexicons)
        self.gate = Gate(settings.server.auth, Keys(self.database))
        self.meter = UsageMeter(self.database)
        # Reading `profiles` checks them, so a mistake in the settings stops the start.
        self.rooms = TalkRooms(settings, self.gate, self.profiles, self.meter)
        self.load = Load(settings.limits.streams, settings.live.lag)
        self.background = Background(
            self.database, Runner(self.profiles, self.lexicons, offline=settings.models.offline), settings
        )
        self.decoder = AudioDecoder()
        self.readiness = Readiness(self.database)
        self.etas = Etas(self.database)
        self.metrics = Metrics(self.engines, self.load)
        self.draining = asyncio.Event()
        self.overdue = asyncio.Event()
        self.under_way = 0
        self.slots_taken: Counter[tuple[str, bool]] = Counter()
        self._semaphores: defaultdict[tuple[str, LargeWork], asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(_LARGE_AT_ONCE)
        )

    def turn(self, tenant: str, kind: LargeWork | None) -> AbstractAsyncContextManager[Any]:
        """The tenant's semaphore for large work of a `kind`. Small work has no kind, and never waits."""
        return self._semaphores[tenant, kind] if kind else nullcontext()

    def open_plan(
        self, caller: Identity, source: str | None, profile: str | None, target: str | list[str] | None = None
    ) -> Plan:
        """A plan for the caller's tenant, which need not have a target."""
        if target:
            return self.profiles.plan(target, source, profile, tenant=caller.tenant)
        return replace(self.profiles.open(source, profile), tenant=caller.tenant)

    async def close(self) -> None:
        await asyncio.to_thread(self.decoder.close)
        await super().close()
        await asyncio.to_thread(self.database.close)


def state_of(connection: HTTPConnection) -> ServerState:
    state: ServerState = connection.app.state.dragoman
    return state


def base_url(request: HTTPConnection) -> str:
    """The server's address as callers see it, with no slash at the end."""
    return (state_of(request).settings.server.public_url or str(request.base_url)).rstrip("/")
