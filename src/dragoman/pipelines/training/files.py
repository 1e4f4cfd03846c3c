"""Moving engines' large files between the database and this machine's disk."""

import asyncio
import hashlib
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import IO, NamedTuple

from dragoman.engines.trained import Copies, PinnedVersion, VersionInUse
from dragoman.errors import InputError, StoreError
from dragoman.evaluation import report as reports
from dragoman.models.training import archive
from dragoman.settings import LimitSettings
from dragoman.store import Database
from dragoman.store.engines import blobs, versions
from dragoman.store.engines.versions import NewVersion

# While live work runs, each part is put off for at most so many short rests.
_REST, _RESTS = 0.02, 25


class StoredBlob(NamedTuple):
    id: str
    digest: str
    size: int


class EngineFiles:
    def __init__(
        self, database: Database, copies: Copies, limits: LimitSettings, is_live_busy: Callable[[], bool]
    ) -> None:
        self.database, self.copies = database, copies
        # A live request must not wait for its engine behind the jobs' calls.
        self._urgent = database.apart(4, 2)
        self._limits, self.is_live_busy = limits, is_live_busy

    async def pin(self, tenant: str, name: str, number: int | None) -> PinnedVersion:
        row = await self._urgent.call(versions.version, tenant, name, number)
        # The base may be a path, which workers are not to be sent for nothing.
        base = None if row.blob else row.base
        return PinnedVersion(row.name, row.version, row.source, row.target, base, row.blob, row.digest)

    def using(self, version: PinnedVersion) -> VersionInUse:
        return self.copies.using(version, self.read)

    async def read(self, blob: str, part: int) -> bytes:
        return await self._urgent.call(blobs.read, blob, part)

    @asynccontextmanager
    async def blob(self, tenant: str, file: IO[bytes]) -> AsyncIterator[StoredBlob]:
        """Store a file. The block attaches it to something, or else it is given up."""
        size, digest = file.seek(0, os.SEEK_END), hashlib.sha256()
        file.seek(0)

        def write(part: int) -> bool:
            if content := file.read(blobs.PART):
                digest.update(content)
                blobs.write(self.database, blob, part, content)
            return bool(content)

        blob = await self.database.call(blobs.create, tenant, size, self._limits.storage)
        try:
            for part in count():
                await self._give_way()
                if not await self.database.run(partial(write, part)):
                    break
            yield StoredBlob(blob, digest.hexdigest(), size)
        except BaseException:
            with suppress(StoreError):
                await self.database.call(blobs.abandon, blob)
            raise

    @asynccontextmanager
    async def version(
        self, tenant: str, packed: Path, base: str | None, origin: str
    ) -> AsyncIterator[NewVersion]:
        """As `blob`, for a version's archive."""
        data = await asyncio.to_thread(archive.report_in, packed)
        report = await asyncio.to_thread(reports.from_json, data)
        if not report.training:
            raise InputError("the engine's report is not a training's")
        summary = {
            "origin": origin,
            "base": report.training.base,
            "pairs": report.training.training,
            "chrf": report.systems[-1].chrf,
            "base_chrf": report.systems[0].chrf,
            "verdict": report.training.verdict,
        }
        with packed.open("rb") as file:
            async with self.blob(tenant, file) as blob:
                yield NewVersion(*blob, base, summary, data, automatic=origin == "automatic")

    async def tidy(self, tenant: str) -> None:
        """Free now what a tenant no longer needs. With no server, there is no sweeper to do it later."""
        steps = (True for _ in blobs.clean_up(self.database, tenant))
        while await self.database.run(lambda: next(steps, False)):
            await self._give_way()

    async def _give_way(self) -> None:
        for _ in range(_RESTS):
            if self.is_live_busy():
                await asyncio.sleep(_REST)
