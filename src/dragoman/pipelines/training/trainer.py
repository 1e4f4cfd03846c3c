"""A consumer's work on trainings: one at a time, in turns among tenants, and within a share."""

import asyncio
import logging
import secrets
import time
from contextlib import suppress

from dragoman.errors import StorageFull, StoreError, explained
from dragoman.flow import first_of
from dragoman.flow.tenancy import TENANT
from dragoman.pipelines.training import extra
from dragoman.pipelines.training.process import Died
from dragoman.pipelines.training.runs import TrainingRun
from dragoman.pipelines.training.submission import Submissions
from dragoman.queues.polling import surviving
from dragoman.queues.scheduler import of_tenants
from dragoman.settings import Settings
from dragoman.store.engines import trainings
from dragoman.store.engines.trainings import Lost, TrainingLease
from dragoman.store.jobs import queues

log = logging.getLogger("dragoman.training")

# In seconds: between two looks for work, between two announcements, and a turn while other tenants wait.
_POLL, _ANNOUNCE_EVERY, TURN = 1.0, 30.0, 300.0


class Trainer:
    def __init__(self, submissions: Submissions, settings: Settings) -> None:
        self._submissions, self._settings = submissions, settings
        self._files, self._database = submissions.files, submissions.files.database
        self._id = secrets.token_hex(6)

    async def work(self, draining: asyncio.Event) -> None:
        """Until the server drains. A training that is under way then goes back to its last checkpoint."""
        if not (self._settings.server.consumers and extra.can_be_had(self._settings.models)):
            return
        await first_of(self._take_turns(), self._announce(), self._follow_memories(), draining.wait())
        with suppress(StoreError):
            await self._database.call(trainings.announce, self._id, leaving=True)

    async def _take_turns(self) -> None:
        while True:
            with surviving("train"):
                while held := await self._database.call(trainings.claim, self._settings.queues.lease):
                    await self._run(held)
            await asyncio.sleep(_POLL)

    async def _run(self, held: TrainingLease) -> None:
        TENANT.set(held.tenant)
        until = time.monotonic() + TURN

        async def must_pause() -> bool:
            return time.monotonic() > until and await self._database.call(trainings.others_wait, held.tenant)

        log.info("Training for %s%s", held.tenant, ", from its checkpoint" if held.checkpoint else "")
        run = TrainingRun(self._files, self._settings, held, True, self._share, must_pause)
        try:
            await run.run()
        except asyncio.CancelledError:
            with suppress(StoreError):
                await self._database.call(trainings.release, held)
            raise
        except Exception as error:
            is_passing = isinstance(error, Died | StoreError) and not isinstance(error, StorageFull)
            if is_passing and held.lapses < self._settings.queues.attempts:
                log.warning("A training was cut off, and goes on when its lease has lapsed: %s", error)
            elif not isinstance(error, Lost):
                log.warning("A training for %s has failed: %s", held.tenant, explained(error).summary)
                with suppress(Lost):
                    await run.fail(error)

    async def _share(self) -> float:
        """Beside jobs, a training counts as one more tenant with a queue of priority 1."""
        lines = await self._database.call(queues.backlogged, ())
        by_tenant = of_tenants(line.queue for line in lines).values()
        return 1 / (1 + sum(max(queue.weight for queue in own) for own in by_tenant))

    async def _announce(self) -> None:
        while True:
            with surviving("say that this consumer trains"):
                await self._database.call(trainings.announce, self._id)
            await asyncio.sleep(_ANNOUNCE_EVERY)

    async def _follow_memories(self) -> None:
        while True:
            await asyncio.sleep(5 * _POLL)
            with surviving("retrain engines"):
                for engine in await self._database.call(trainings.grown):
                    TENANT.set(engine.tenant)
                    with surviving("retrain an engine"):  # One must not hold up the rest.
                        await self._submissions.retrain(engine)
