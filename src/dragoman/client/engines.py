"""The client's methods for trained engines."""

import os
from collections.abc import AsyncGenerator
from contextlib import ExitStack, aclosing
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import TypeAdapter

from dragoman.client.connection import Connection, from_code, opened, quoted, upload, without_none
from dragoman.client.jobs import polled
from dragoman.evaluation import report as reports
from dragoman.evaluation.report import Report
from dragoman.pipelines.arguments import FileNames, StoredNames, paths_of
from dragoman.pipelines.io.outputs import drafting
from dragoman.pipelines.training.status import TrainedEngine

_ENGINE = TypeAdapter(TrainedEngine)
_POLL = 1.0


class EngineRoutes:
    """As `Dragoman`'s methods of the same names, on the engines of the key's tenant."""

    _connection: Connection

    async def train(
        self,
        name: str,
        files: FileNames = (),
        *,
        source: str | None = None,
        target: str | None = None,
        memory: StoredNames = None,
        base: str | None = None,
        minutes: float | None = None,
        retrain_after: int | None = None,
        on_success: str | None = None,
        on_failure: str | None = None,
        wait: bool = True,
    ) -> TrainedEngine:
        """Without `wait`, it returns as soon as the server has checked and stored the data."""
        fields = {"source": source, "target": target, "memory": memory, "base": base, "minutes": minutes}
        fields |= {"retrain_after": retrain_after, "on_success": on_success, "on_failure": on_failure}
        with ExitStack() as cleanup:
            uploads = [upload(cleanup.enter_context(opened(each))) for each in paths_of(files)]
            sent = {"query": fields, "files": uploads} if uploads else {"body": without_none(fields)}
            engine = await self._engine("POST", name, "/train", **sent)
        if wait:
            async for engine in self.watch_training(name):  # noqa: B007
                pass
        return engine

    async def watch_training(self, name: str) -> AsyncGenerator[TrainedEngine]:
        """Poll an engine, and yield each snapshot until its training has ended. A failure is raised."""
        async with aclosing(polled(partial(self.engine, name), _POLL)) as snapshots:
            async for engine in snapshots:
                yield engine
                if not (training := engine.training) or training.state == "done":
                    return
                if training.error:
                    raise from_code(training.error.code, training.error.message)
                if training.finished:
                    raise from_code("cancelled", "the training was cancelled")

    async def engines(self) -> list[TrainedEngine]:
        return list(map(_ENGINE.validate_python, await self._connection.listed("engines")))

    async def engine(self, name: str) -> TrainedEngine:
        return await self._engine("GET", name)

    async def engine_report(self, engine: str) -> Report:
        async with self._connection.stream("GET", f"{_path(engine)}/report", {"format": "json"}) as response:
            return reports.from_json(await response.aread())

    async def promote(self, engine: str) -> TrainedEngine:
        return await self._engine("POST", engine, "/promote")

    async def rollback(self, name: str) -> TrainedEngine:
        return await self._engine("POST", name, "/rollback")

    async def cancel_training(self, name: str) -> TrainedEngine:
        return await self._engine("POST", name, "/cancel")

    async def set_retraining(self, name: str, after: int | None) -> TrainedEngine:
        return await self._engine("PATCH", name, body={"retrain_after": after})

    async def delete_engine(self, engine: str) -> None:
        await self._connection.call("DELETE", _path(engine))

    async def export_engine(self, engine: str, output: str | os.PathLike[str]) -> None:
        with drafting(Path(output)) as file:
            async with self._connection.stream("GET", f"{_path(engine)}/export") as response:
                async for chunk in response.aiter_bytes():
                    file.write(chunk)

    async def import_engine(self, name: str, file: str | os.PathLike[str] | BinaryIO) -> TrainedEngine:
        with opened(file) as content:
            return await self._engine("POST", name, "/import", files=[upload(content)])

    async def _engine(self, method: str, engine: str, action: str = "", **request: Any) -> TrainedEngine:
        return _ENGINE.validate_python(await self._connection.call(method, _path(engine) + action, **request))


def _path(engine: str) -> str:
    return f"v1/engines/{quoted(engine)}"
