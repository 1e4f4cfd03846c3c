"""The Python API's methods for trained engines. They work on the home folder, as the tenant `default`."""

import os
from contextlib import ExitStack, closing
from pathlib import Path

from dragoman.errors import InputError
from dragoman.evaluation.report import Report
from dragoman.pipelines.arguments import FileNames, StoredNames, paths_of
from dragoman.pipelines.io.inputs import File, InputFile
from dragoman.pipelines.io.outputs import drafting
from dragoman.pipelines.runtime import Runtime
from dragoman.pipelines.training.status import LOCAL_TENANT, MINUTES, TrainedEngine


class EngineMethods:
    """Where a method takes an `engine` and not a `name`, that may have a version, as in `acme@2`."""

    _runtime: Runtime

    async def train(
        self,
        name: str,
        files: FileNames = (),
        *,
        source: str | None = None,
        target: str | None = None,
        memory: StoredNames = None,
        base: str | None = None,
        minutes: float = MINUTES,
        retrain_after: int | None = None,
    ) -> TrainedEngine:
        """Train a new version on files, stored memories, or both. It goes live if it is better.

        The result's `training` says whether it did. With `retrain_after`, a server trains it again whenever
        that memory has grown by so many entries.
        """
        from dragoman.pipelines.evaluating.trial import opened
        from dragoman.pipelines.training.submission import TrainingRequest

        with ExitStack() as cleanup:
            limits = self._runtime.settings.limits
            documents = [cleanup.enter_context(opened(path, limits)) for path in paths_of(files)]
            asked = TrainingRequest(
                tenant=LOCAL_TENANT,
                name=name,
                files=[(each.name, each.file) for each in documents],
                source=source,
                target=target,
                memory=memory,
                base=base,
                minutes=minutes,
                retrain_after=retrain_after,
            )
            return await self._runtime.trained.train(asked)

    async def engines(self) -> list[TrainedEngine]:
        return await self._runtime.trained.every(LOCAL_TENANT)

    async def engine(self, name: str) -> TrainedEngine:
        """Its versions, and its latest training."""
        return await self._runtime.trained.find(LOCAL_TENANT, name)

    async def engine_report(self, engine: str) -> Report:
        """The report of a version's training, by default the newest's."""
        return (await self._runtime.trained.report(LOCAL_TENANT, engine))[1]

    async def promote(self, engine: str) -> TrainedEngine:
        """Make a version live, by default the newest."""
        return await self._runtime.trained.promote(LOCAL_TENANT, engine)

    async def rollback(self, name: str) -> TrainedEngine:
        """Make the version live that was so before. Before the first, that is the base model."""
        return await self._runtime.trained.roll_back(LOCAL_TENANT, name)

    async def cancel_training(self, name: str) -> TrainedEngine:
        return await self._runtime.trained.cancel(LOCAL_TENANT, name)

    async def set_retraining(self, name: str, after: int | None) -> TrainedEngine:
        """Have a server train it again whenever its memory has grown by so many entries, or never."""
        return await self._runtime.trained.set_retraining(LOCAL_TENANT, name, after)

    async def delete_engine(self, engine: str) -> None:
        """Delete an engine with all its versions, or one version that is not live."""
        await self._runtime.trained.remove(LOCAL_TENANT, engine)

    async def export_engine(self, engine: str, output: str | os.PathLike[str]) -> None:
        """Write a version into one file, by default the live one."""
        with drafting(Path(output)) as file:
            async for part in await self._runtime.trained.export(LOCAL_TENANT, engine):
                file.write(part)

    async def import_engine(self, name: str, file: File) -> TrainedEngine:
        """Add an exported version. It goes live only if the engine has no live one."""
        with closing(InputFile(file)) as given:
            if (document := await given.document()) is None:
                raise InputError(f"{given.name} was not made by `dragoman engines export`")
            return await self._runtime.trained.import_(LOCAL_TENANT, name, document)
