"""Versions of tenants' trained engines, and this machine's unpacked copies of them."""

import asyncio
import hashlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from dragoman.errors import ModelError, os_errors_as
from dragoman.models.storage.folder import flush
from dragoman.models.training import archive
from dragoman.settings import home_folder

# Seconds after which a copy that nothing has used is deleted, and so is what a killed process has left.
_IDLE = 3600

ReadPart = Callable[[str, int], Awaitable[bytes]]
"""Takes a blob's id and the number of a part. After the last part it gives nothing."""


@dataclass(frozen=True, slots=True)
class PinnedVersion:
    """One version of an engine, whatever becomes of its name. Jobs store it, and workers are sent it.

    Its archive is in a `blob`, and has this SHA-256 `digest`. Version 0 has neither, and is the `base` model.
    """

    name: str
    number: int
    source: str
    target: str
    base: str | None = None
    blob: str | None = None
    digest: str | None = None

    @property
    def label(self) -> str:
        return f"{self.name}@{self.number}"


@dataclass(frozen=True, slots=True)
class VersionInUse:
    """A version, with the way to get its `folder` if this machine is the one that runs it."""

    version: PinnedVersion
    folder: Callable[[], Awaitable[Path]]


class Copies:
    """A folder for each version in use, named after its digest. Processes may share them."""

    def __init__(self) -> None:
        self._root = home_folder() / "engines"
        self._fetching: dict[str, asyncio.Task[None]] = {}

    def using(self, version: PinnedVersion, read: ReadPart) -> VersionInUse:
        async def folder() -> Path:
            """Everyone who asks while it is being fetched shares that, and it goes on if they leave."""
            digest = str(version.digest)
            with suppress(OSError):
                os.utime(self._path(digest))
                return self._path(digest)
            if digest not in self._fetching:
                self._fetching[digest] = task = asyncio.create_task(self._fetch(version, read))
                task.add_done_callback(lambda _: self._fetching.pop(digest).cancelled() or task.exception())
            await asyncio.shield(self._fetching[digest])
            return self._path(digest)

        return VersionInUse(version, folder)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder on the same disk, which only this user can read. Long work must touch it now and then."""
        with self._explained():
            self._root.mkdir(parents=True, exist_ok=True, mode=0o700)
            folder = Path(tempfile.mkdtemp(prefix="work-", dir=self._root))
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def remove(self, digests: Collection[str]) -> None:
        for digest in digests:
            self._discard(self._path(digest))

    def prune(self, keep: Collection[Path] = ()) -> None:
        """Delete the idle ones. The version may have been removed, and can be fetched again if not."""
        for folder in self._root.glob("*"):
            with suppress(OSError):
                if folder not in keep and folder.stat().st_mtime < time.time() - _IDLE:
                    self._discard(folder)

    async def _fetch(self, version: PinnedVersion, read: ReadPart) -> None:
        path = self._path(str(version.digest))
        with self.scratch() as scratch, self._explained():
            packed, unpacked = scratch / "archive", scratch / "unpacked"
            if await download(read, str(version.blob), packed) != version.digest:
                raise ModelError("an engine's stored version is damaged; roll it back, or train it again")
            unpacked.mkdir()
            await asyncio.to_thread(archive.unpack, packed, unpacked, float("inf"))
            await asyncio.to_thread(_settle, unpacked, path)

    def _discard(self, folder: Path) -> None:
        """It goes at once, so that nobody finds a part of it."""
        with suppress(OSError, ModelError), self.scratch() as scratch:
            folder.rename(scratch / "discarded")

    def _path(self, digest: str) -> Path:
        if not re.fullmatch(r"[0-9a-f]{64}", digest):
            raise ModelError("an engine's digest is not one")
        return self._root / digest

    @contextmanager
    def _explained(self) -> Iterator[None]:
        with os_errors_as(ModelError, f"cannot keep an engine's files in {self._root}"):
            yield


async def download(read: ReadPart, blob: str, path: Path) -> str:
    """Write a blob into a file, and return its digest."""
    digest = hashlib.sha256()
    with path.open("wb") as file:

        def write(content: bytes) -> None:
            digest.update(content)
            file.write(content)

        for part in count():
            if not (content := await read(blob, part)):
                break
            await asyncio.to_thread(write, content)
    return digest.hexdigest()


def _settle(unpacked: Path, path: Path) -> None:
    flush(unpacked)
    try:
        unpacked.rename(path)
    except OSError:
        if not path.is_dir():  # Or else another process was quicker.
            raise
