"""Running one leased training: its process, its lease, its checkpoints and its end."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dragoman.engines.trained import PinnedVersion, download
from dragoman.errors import StorageFull, StoreError, os_errors_as, problem_of
from dragoman.flow import first_of
from dragoman.pipelines.training import extra, process
from dragoman.pipelines.training.files import EngineFiles
from dragoman.pipelines.training.process import Died, Trainee
from dragoman.pipelines.training.work import ARCHIVE, CHECKPOINT, PAIRS, TrainingOrder
from dragoman.queues.polling import surviving
from dragoman.settings import Settings
from dragoman.store.engines import trainings, versions
from dragoman.store.engines.trainings import Lost, TrainingLease

log = logging.getLogger("dragoman.training")

_RENEW_EVERY = 1.0


async def _all_of_it() -> float:
    return 1.0


async def _never() -> bool:
    return False


@dataclass(eq=False)
class TrainingRun:
    """`on_status` is told each change. On a server it is `yielding`, has a `share` of the machine, and stops
    at a checkpoint if it `must_pause`."""

    files: EngineFiles
    settings: Settings
    held: TrainingLease
    yielding: bool = False
    share: Callable[[], Awaitable[float]] = _all_of_it
    must_pause: Callable[[], Awaitable[bool]] = _never
    on_status: Callable[[dict[str, Any]], None] = lambda _: None
    _status: dict[str, Any] = field(default_factory=dict)
    _child: Trainee | None = None
    _is_ending: bool = False

    async def run(self) -> None:
        """It ends with the training stored, or put back in the queue. Any other end is raised."""
        with self.files.copies.scratch() as folder:
            await first_of(self._train(folder), self._keep_lease(folder))

    async def fail(self, error: Exception) -> None:
        await self.files.database.call(trainings.fail, self.held, self._status, problem_of(error))

    async def _train(self, folder: Path) -> None:
        held, files = self.held, self.files
        if held.lapses >= self.settings.queues.attempts:
            raise Died(f"the training was cut off {held.lapses} times without getting further")
        if not extra.is_installed():
            self._note({"stage": "installing"})
            await extra.install()
        self._note({"stage": "preparing"})
        with os_errors_as(StorageFull, "cannot write the training's files"):
            await download(files.read, held.pairs, folder / PAIRS)
            if held.checkpoint:
                await download(files.read, held.checkpoint, folder / CHECKPOINT)
        order = await self._order()
        memory, is_live_busy = self.settings.limits.training, files.is_live_busy if self.yielding else None
        async with process.started(order, folder, memory, is_live_busy) as self._child:
            while "wins" not in (said := await self._child.hear()):
                if "checkpoint" not in said:
                    self._note(said)
                elif await self._keep_checkpoint(folder) and await self.must_pause():
                    self._is_ending = True
                    await files.database.call(trainings.release, held)
                    return
        origin = "automatic" if held.task["automatic"] else "trained"
        async with files.version(held.tenant, folder / ARCHIVE, held.task["base"], origin) as new:
            status = {"progress": 1.0, "curve": self._status.get("curve", [])}
            rival = order.rival[0].number if order.rival else None
            self._is_ending = True
            await files.database.call(trainings.finish, held, status, new, rival, wins=said["wins"])

    async def _order(self) -> TrainingOrder:
        held = self.held
        engine = (await self.files.database.call(versions.find, held.tenant, held.name)).engine
        base = PinnedVersion(held.name, versions.BASE, held.source, held.target, held.task["base"])
        rival = None
        if engine.live:
            version = await self.files.pin(held.tenant, held.name, engine.live)
            rival = version, await self.files.using(version).folder()
        seconds = 60 * held.task["minutes"]
        return TrainingOrder(base, rival, engine.latest + 1, seconds, self.settings.models, self.yielding)

    async def _keep_checkpoint(self, folder: Path) -> bool:
        """A training can do without one, if there is no room for it or the database is away."""
        with surviving("keep a training's checkpoint"):
            with (folder / CHECKPOINT).open("rb") as file:
                async with self.files.blob(self.held.tenant, file) as blob:
                    await self.files.database.call(trainings.keep_checkpoint, self.held, blob.id)
            await self.files.tidy(self.held.tenant)
            return True
        return False

    async def _keep_lease(self, folder: Path) -> None:
        """Until it is lost. While the database is away the work goes on, since nobody else can take it."""
        lease = self.settings.queues.lease
        while True:
            await asyncio.sleep(min(_RENEW_EVERY, lease / 4))
            os.utime(folder)
            try:
                await self.files.database.call(trainings.renew, self.held, lease, self._status)
                if self._child:
                    self._child.send(await self.share())
            except Lost:
                if not self._is_ending:  # Or else it is this run that has just given the lease up.
                    raise
            except StoreError as error:
                log.debug("Cannot renew a training's lease: %s", error)

    def _note(self, status: dict[str, Any]) -> None:
        self._status = status
        self.on_status(status)
