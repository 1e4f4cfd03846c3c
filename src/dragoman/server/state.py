"""The state that a server's routes share."""

import asyncio
import math
from dataclasses import replace

from starlette.requests import HTTPConnection

from dragoman.flow import together
from dragoman.flow.tenancy import Semaphores, Shares
from dragoman.pipelines.io.subprocesses import FileProcesses
from dragoman.pipelines.io.uploaded_audio import AudioDecoder
from dragoman.pipelines.jobs.items import Runner
from dragoman.pipelines.lexicons.loading import Lexicons
from dragoman.pipelines.lexicons.stored import StoredLexicons
from dragoman.pipelines.plans import default_profile
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.runtime import Runtime
from dragoman.pipelines.speech.lag import Load
from dragoman.pipelines.talks.offers import Offers
from dragoman.pipelines.talks.plans import TalkPlans
from dragoman.pipelines.training.engines import TrainedEngines
from dragoman.pipelines.training.trainer import Trainer
from dragoman.queues.background import Background
from dragoman.queues.eta import Etas
from dragoman.server.admission import LARGE_AT_ONCE, SHORT_AT_ONCE, STRANGERS_BODIES
from dragoman.server.auth import Gate, Identity
from dragoman.server.connections import Connections
from dragoman.server.logs import ProgressLog
from dragoman.server.metrics import Metrics
from dragoman.server.readiness import Readiness
from dragoman.server.talk_rooms import TalkRooms
from dragoman.server.usage import UsageMeter
from dragoman.settings import Settings
from dragoman.store import Database


class ServerState(Runtime):
    """The runtime of a server or a consumer, with its database, keys, queues and talks.

    Make it on the event loop. `draining` is set to take no more work, and `overdue` to cancel the rest.
    """

    def __init__(self, settings: Settings, open_files: int) -> None:
        self.progress = ProgressLog()
        self.database = Database(settings.server.database)
        super().__init__(settings, self.progress, serving=True)
        self.readers = FileProcesses(settings.limits.reader, self.engines.threads)
        self.stored_lexicons = StoredLexicons(
            self.database, settings.limits, self.engines.threads, self.readers
        )
        self.lexicons = Lexicons(settings.limits, self.engines.threads, self.stored_lexicons)
        # A search may take a second, and must hold up no check of a key.
        self.searches = self.database.apart(4, 1)
        self.gate = Gate(settings.server.auth, self.database)
        self.meter = UsageMeter(self.database)
        self.load = Load(settings.limits.streams, settings.live.lag)
        self.trained = TrainedEngines(self.database, self.engines, settings, self.readers)
        self.cluster.read_part = self.trained.files.read
        # Reading `profiles` checks them, so a mistake in the settings stops the start.
        plans = TalkPlans(self.profiles, self.lexicons, self.trained)
        self.rooms = TalkRooms(settings, self.database, self.gate, plans, Offers(self.engines), self.meter)
        self.trainer = Trainer(self.trained.submissions, settings)
        runner = Runner(self.profiles, self.lexicons, self.trained, offline=settings.models.offline)
        self.background = Background(self.database, runner, settings, lambda: self.engines.pool.is_live_busy)
        self.decoder = AudioDecoder()
        self.readiness = Readiness(self.database)
        self.etas = Etas(self.database)
        self.metrics = Metrics(self.engines, self.load)
        self.draining = asyncio.Event()
        self.overdue = asyncio.Event()
        self.under_way = 0
        self.requests = Shares(math.inf, settings.limits.requests)
        self.turns = Semaphores(LARGE_AT_ONCE)
        self.huge_bodies = Semaphores(1)
        self.short_requests = Shares(math.inf, SHORT_AT_ONCE)
        self.strangers_bodies = Shares(STRANGERS_BODIES)
        self.spooled = Shares(0)
        self.connections = Connections(open_files)

    def plan(
        self,
        caller: Identity,
        source: str | None,
        profile: str | None,
        target: str | list[str] | None,
        engine: str | None,
        alternatives: int = 0,
        *,
        needs_target: bool = True,
    ) -> Plan:
        """A plan for the caller's tenant. If no `profile` is named, its key's may serve."""
        profile = profile or self._keys_profile(caller, source, target, engine)
        return self.profiles.plan(
            target,
            source,
            profile,
            tenant=caller.tenant,
            alternatives=alternatives,
            engine=engine,
            needs_target=needs_target,
        )

    def open_plan(
        self,
        caller: Identity,
        source: str | None,
        profile: str | None,
        target: str | list[str] | None = None,
        engine: str | None = None,
    ) -> Plan:
        """As `plan`, but it need not have a target."""
        if target:
            return self.plan(caller, source, profile, target, engine)
        profile = profile or self._keys_profile(caller, source, None, engine)
        return replace(self.profiles.open(source, profile, engine), tenant=caller.tenant)

    def speaking_plan(self, caller: Identity, profile: str | None, language: str) -> Plan:
        if caller.profile and not profile:
            profile = default_profile.for_speaking(self.profiles, caller.profile, language)
        return replace(self.profiles.open(None, profile), tenant=caller.tenant)

    def _keys_profile(
        self, caller: Identity, source: str | None, target: str | list[str] | None, engine: str | None
    ) -> str | None:
        if not caller.profile:
            return None
        return default_profile.for_translating(self.profiles, caller.profile, source, target, engine)

    async def work_in_background(self) -> None:
        """Consume, train and notify, until all have stopped for the drain."""
        await together([self.background.work(self.draining, self.overdue), self.trainer.work(self.draining)])

    async def close(self) -> None:
        await self.rooms.close()
        await self.stored_lexicons.close()
        await asyncio.to_thread(self.decoder.close)
        await asyncio.to_thread(self.readers.close)
        await super().close()
        await asyncio.to_thread(self.database.close)


def state_of(connection: HTTPConnection) -> ServerState:
    state: ServerState = connection.app.state.dragoman
    return state


def base_url(request: HTTPConnection) -> str:
    """The server's address as callers see it, with no slash at the end."""
    return (state_of(request).settings.server.public_url or str(request.base_url)).rstrip("/")
