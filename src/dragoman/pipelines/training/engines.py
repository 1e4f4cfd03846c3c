"""Everything that can be done with a tenant's engines, for a server's routes and for the Python API alike."""

import asyncio
import os
import shutil
import zipfile
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import IO, Any

from sqlalchemy import Row

from dragoman import languages
from dragoman.engines.engines import Engines
from dragoman.engines.trained import PinnedVersion
from dragoman.errors import (
    Conflict,
    DragomanError,
    InputError,
    LanguageError,
    NotFound,
    Problem,
    StorageFull,
    StoreError,
    os_errors_as,
)
from dragoman.evaluation import report as reports
from dragoman.evaluation.report import Report
from dragoman.evaluation.training_record import CurvePoint
from dragoman.models import Need
from dragoman.models.training import bases
from dragoman.pipelines.io.subprocesses import FileProcesses
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.training import process
from dragoman.pipelines.training.files import EngineFiles
from dragoman.pipelines.training.runs import TrainingRun
from dragoman.pipelines.training.status import (
    LOCAL_TENANT,
    STAGES,
    EngineVersion,
    TrainedEngine,
    Training,
    checked_name,
    name_and_version,
)
from dragoman.pipelines.training.submission import Submissions, TrainingRequest
from dragoman.pipelines.training.work import ARCHIVE, ImportOrder
from dragoman.settings import Settings
from dragoman.store import Database, storage
from dragoman.store.engines import blobs, trainings, versions
from dragoman.store.engines.trainings import Lost
from dragoman.store.engines.versions import StoredEngine
from dragoman.timestamps import rfc3339


class TrainedEngines:
    """An `engine` is a name, or a name and a version as in `acme@2`."""

    def __init__(
        self, database: Database, engines: Engines, settings: Settings, readers: FileProcesses | None = None
    ) -> None:
        self.database, self._engines, self._settings = database, engines, settings
        self._serving = readers is not None
        self.files = EngineFiles(
            database, engines.copies, settings.limits, lambda: self._serving and engines.pool.is_live_busy
        )
        self.submissions = Submissions(self.files, engines, settings, readers)
        self._importing = asyncio.Lock()

    async def equip(self, plan: Plan, engine: str | None = None, *, any_target: bool = False) -> Plan:
        """The plan with a version of this engine, or of its own. The engine's languages fill in for its own.

        With `any_target`, a plan that has no target keeps none.
        """
        if not (engine := engine or plan.engine):
            return plan
        version = await self.files.pin(plan.tenant or LOCAL_TENANT, *name_and_version(engine))
        targets = plan.targets or (() if any_target else (version.target,))
        is_wanted = version.target in map(languages.normalize, targets) or not targets
        plan = replace(plan, source=plan.source or (version.source if is_wanted else None), targets=targets)
        is_used = is_wanted and plan.source == version.source
        # A profile's engine serves its pair, and leaves the profile's others to the usual models.
        if not is_used and engine != plan.profiles_engine:
            pair = f"{languages.name(version.source)} into {languages.name(version.target)}"
            raise LanguageError(
                f"the engine {version.name} translates only {pair} ({version.source}-{version.target})"
            )
        return plan.using(self.files.using(version))

    async def hold(self, plan: Plan) -> None:
        """Keep a plan's version for a job that is being submitted, and then as long as that is stored."""
        if plan.trained and plan.trained.version.blob:
            await self.database.call(blobs.hold, plan.trained.version.blob)

    def pinned(self, plan: Plan, pin: dict[str, Any] | None) -> Plan:
        return plan.using(self.files.using(PinnedVersion(**pin))) if pin else plan

    async def every(self, tenant: str) -> list[TrainedEngine]:
        return list(map(_view, await self.database.call(versions.every, tenant)))

    async def find(self, tenant: str, name: str) -> TrainedEngine:
        return _view(await self.database.call(versions.find, tenant, name))

    async def train(self, asked: TrainingRequest) -> TrainedEngine:
        """Run a training in the foreground. One that was killed goes on from its checkpoint."""

        def show(status: dict[str, Any]) -> None:
            self._engines.report(STAGES[status["stage"]], round(1000 * status.get("progress", 0)), 1000)

        await self._await_lapse(asked)
        held = await self.submissions.submit(asked, self._settings.queues.lease)
        assert held
        run = TrainingRun(self.files, self._settings, held, on_status=show)
        try:
            await run.run()
        except Lost:
            raise
        except Exception as error:
            with suppress(DragomanError):
                await run.fail(error)
            raise
        except asyncio.CancelledError:
            with suppress(DragomanError):
                await self.database.call(trainings.withdraw, held)
            raise
        finally:
            with suppress(StoreError):
                await self.files.tidy(asked.tenant)
        return await self.find(asked.tenant, asked.name)

    async def cancel(self, tenant: str, name: str) -> TrainedEngine:
        await self.database.call(trainings.cancel, tenant, name)
        return await self.find(tenant, name)

    async def promote(self, tenant: str, engine: str) -> TrainedEngine:
        name, number = name_and_version(engine)
        await self.database.call(versions.promote, tenant, name, number)
        return await self.find(tenant, name)

    async def roll_back(self, tenant: str, name: str) -> TrainedEngine:
        await self.database.call(versions.roll_back, tenant, name)
        return await self.find(tenant, name)

    async def set_retraining(self, tenant: str, name: str, after: int | None) -> TrainedEngine:
        if after and after < 0:
            raise InputError("retraining needs a number of entries, or 0 for never")
        await self.database.call(versions.set_retraining, tenant, name, after or None)
        return await self.find(tenant, name)

    async def remove(self, tenant: str, engine: str) -> None:
        digests = await self.database.call(versions.remove, tenant, *name_and_version(engine))
        await asyncio.to_thread(self.files.copies.remove, digests)
        await self.files.tidy(tenant)

    async def report(self, tenant: str, engine: str) -> tuple[str, Report]:
        """A version's label and report. By default it is the newest."""
        name, number = name_and_version(engine)
        number, data = await self.database.call(versions.report, tenant, name, number)
        return f"{name}@{number}", await self._engines.threads.bulk(lambda: reports.from_json(data))

    async def export(self, tenant: str, engine: str) -> AsyncIterator[bytes]:
        """A version's archive, in parts. By default it is the live one."""
        version = await self.files.pin(tenant, *name_and_version(engine))
        if not (blob := version.blob):
            raise Conflict(f"{version.label} is only its base model; name a version to export")

        async def parts() -> AsyncIterator[bytes]:
            for part in count():
                if not (content := await self.database.call(blobs.read, blob, part)):
                    return
                yield content

        return parts()

    async def import_(self, tenant: str, name: str, file: IO[bytes]) -> TrainedEngine:
        checked_name(name)
        models, limits = self._settings.models, self._settings.limits
        if not await asyncio.to_thread(zipfile.is_zipfile, file):
            raise InputError(
                "cannot import the engine: it is cut short, or was not made by `dragoman engines export`"
            )
        await self.database.call(storage.require_room, tenant, file.seek(0, os.SEEK_END), limits.storage)
        file.seek(0)
        async with self._importing:
            with self.files.copies.scratch() as folder:
                with (
                    os_errors_as(StorageFull, "cannot copy the engine"),
                    (folder / ARCHIVE).open("wb") as copy,
                ):
                    await asyncio.to_thread(shutil.copyfileobj, file, copy)
                order = ImportOrder(models, limits.unpacked)
                async with process.started(
                    order, folder, limits.training, self.files.is_live_busy if self._serving else None
                ) as child:
                    try:
                        found = await asyncio.wait_for(child.hear(), models.timeout)
                    except (process.Died, TimeoutError):
                        raise InputError("cannot import the engine: its model crashes or hangs") from None
                    pair = self._engines.language(found["source"]), self._engines.language(found["target"])
                    base = found["base"] if bases.is_listed(found["base"], Need.translator(*pair)) else None
                async with self.files.version(tenant, folder / ARCHIVE, base, "imported") as new:
                    await self.database.call(versions.import_, tenant, name, pair, new, limits.engines)
        return await self.find(tenant, name)

    async def _await_lapse(self, asked: TrainingRequest) -> None:
        """A training that was killed a moment ago still has its lease. One that is alive renews it."""
        with suppress(NotFound):
            training = (await self.database.call(versions.find, asked.tenant, asked.name)).training
            if training and training.expires:
                self._engines.report("Waiting for the last training to end", 0, None)
                await asyncio.sleep(max(training.expires - self.database.now(), 0) + 0.1)


def _view(stored: StoredEngine) -> TrainedEngine:
    engine, rows, training = stored
    own = (
        EngineVersion(
            version=row.number,
            live=row.number == engine.live,
            size=row.size,
            created=rfc3339(row.created),
            **row.summary,
        )
        for row in rows
    )
    return TrainedEngine(
        name=engine.name,
        source=engine.source,
        target=engine.target,
        live=engine.live,
        versions=tuple(own),
        training=_training(training) if training else None,
        memory=engine.memory,
        retrain_after=engine.retrain_after,
        created=rfc3339(engine.created),
    )


def _training(row: Row[Any]) -> Training:
    status = {**row.status, "curve": tuple(CurvePoint(**point) for point in row.status.get("curve", ()))}
    if row.state != "running":
        status |= {"stage": None, "eta_seconds": None}
    if "error" in status:
        status["error"] = Problem(**status["error"])
    return Training(
        id=row.id,
        state=row.state,
        pairs=row.task["pairs"],
        dropped=row.task["dropped"],
        created=rfc3339(row.created),
        finished=rfc3339(row.finished) if row.finished else None,
        **status,
    )
