"""The library's folder. Readers take no lock and write nothing, because every change is one rename.

choices.json        which model serves which need
installed/NAME/     a model's files and its manifest
outages/            when a mirror was last out of reach
staging/NAME/       work in progress; garbage whenever locks/NAME.lock is free
"""

import os
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from filelock import BaseFileLock, FileLock, Timeout

from dragoman.errors import ModelError
from dragoman.models.storage.files import Files
from dragoman.models.storage.records import NAME, USUAL_QUALITY, Choices, Chosen, Manifest

MANIFEST = "dragoman.json"

Progress = Callable[[str, int, int | None], None]
"""Takes a label, the bytes done and their total if known. What it raises stops the work and propagates."""


class _Cancelled(BaseException):
    """Carries the callback's exception past the handlers that would take it for a fault of the model."""


@dataclass(frozen=True, slots=True)
class StagingFolder:
    """Where the model `name` is installed, before it is kept. Whatever is left here afterwards is deleted."""

    name: str
    model: Path
    scratch: Path
    progress: Progress
    offline: bool
    mirror: str = "none"

    def repository(self, name: str) -> Files:
        """The files of a repository on the hub, which are downloaded as they are asked for."""
        from dragoman.models.storage.hub import Repository

        return Repository(name, self)


class Storage:
    def __init__(self, folder: Path, progress: Progress | None) -> None:
        self.folder = folder
        self._progress = progress

    def path(self, name: str) -> Path:
        return self.folder / "installed" / _slug(name)

    def find(self, name: str) -> Manifest | None:
        """The model's manifest. A damaged model counts as absent, so it is simply fetched again."""
        manifest = _intact(self.path(name)) if NAME.match(name) else None
        return manifest if manifest and manifest.name == name else None

    def manifests(self) -> list[Manifest]:
        found = map(_intact, sorted(self.folder.glob("installed/*")))
        return [manifest for manifest in found if manifest]

    def chosen(self) -> dict[str, Chosen]:
        """The choices that were made with each quality."""
        file = self.folder / "choices.json"
        try:
            return Choices.parse(file.read_bytes(), file).by_quality
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return {}  # Nothing is lost with a damaged file but the time to choose again.

    def remember(self, chosen: Chosen, quality: str = USUAL_QUALITY) -> None:
        with self._lock(".choices"):
            stored = self.chosen()
            self._write_choices(stored | {quality: {**stored.get(quality, {}), **chosen}})

    @contextmanager
    def stage(self, name: str, *, offline: bool = False, mirror: str = "none") -> Iterator[StagingFolder]:
        """Hold the model's lock and lend an empty place to work in, on the library's file system."""
        self._sweep()
        lock = self._lock(_slug(name))
        while not lock.is_locked:
            try:
                lock.acquire(timeout=0.2)
            except Timeout:
                self.report(f"Waiting for {name}", 0, None)
        root = self.folder / "staging" / _slug(name)
        try:
            shutil.rmtree(root, ignore_errors=True)
            stage = StagingFolder(name, root / "model", root / "scratch", self.report, offline, mirror)
            stage.model.mkdir(parents=True)
            stage.scratch.mkdir()
            yield stage
        finally:
            shutil.rmtree(root, ignore_errors=True)
            lock.release()

    def keep(self, stage: StagingFolder, manifest: Manifest) -> None:
        (stage.model / MANIFEST).write_bytes(manifest.to_bytes())
        flush(stage.model)
        home = self.path(manifest.name)
        home.parent.mkdir(exist_ok=True)
        self._discard(manifest.name, stage)
        stage.model.rename(home)

    def remove(self, name: str) -> None:
        with self.stage(name) as stage, self._lock(".choices"):
            self._write_choices(
                {
                    quality: {need: model for need, model in chosen.items() if model != name}
                    for quality, chosen in self.chosen().items()
                }
            )
            self._discard(name, stage)

    def _discard(self, name: str, stage: StagingFolder) -> None:
        with suppress(FileNotFoundError):
            self.path(name).rename(stage.scratch / ".discarded")

    def _write_choices(self, by_quality: Mapping[str, Chosen]) -> None:
        with replacing(self.folder / "choices.json") as file:
            file.write(Choices.of(by_quality).to_bytes())

    def _lock(self, slug: str) -> BaseFileLock:
        (self.folder / "locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / "locks" / f"{slug}.lock")

    def _sweep(self) -> None:
        """Delete what killed processes left. Their locks are free, which tells them from live ones."""
        for root in self.folder.glob("staging/*"):
            with suppress(Timeout), self._lock(root.name).acquire(timeout=0):
                shutil.rmtree(root, ignore_errors=True)

    def report(self, label: str, done: int, total: int | None) -> None:
        """Pass progress on to the caller's callback. Call this only while `working`."""
        try:
            if self._progress:
                self._progress(label, done, total)
        except Exception as error:
            raise _Cancelled(error) from None

    @contextmanager
    def working(self) -> Iterator[None]:
        """Explain the file system's errors, and raise again what the progress callback raised."""
        try:
            yield
        except _Cancelled as cancelled:
            raise cancelled.args[0] from None
        except OSError as error:
            cause = error.strerror or str(error)
            file = Path(error.filename2 or error.filename or self.folder)
            if not (file.is_relative_to(self.folder) or self.folder.is_relative_to(file)):
                raise ModelError(f"cannot read {file}: {cause}") from None
            raise ModelError(
                f"cannot store models in {self.folder}: {cause}; "
                "put that right, or set DRAGOMAN_MODELS to another folder"
            ) from None


def flush(folder: Path) -> None:
    """Call this before renaming it, or a power cut could leave the rename on disk and not the weights."""
    for file in folder.iterdir():
        with file.open("rb+") as opened:
            os.fsync(opened.fileno())


@contextmanager
def replacing(file: Path) -> Iterator[BinaryIO]:
    """Write a file that appears whole or not at all."""
    partial = file.with_name(f".{file.name}.{secrets.token_hex(4)}.part")
    try:
        with partial.open("xb") as opened:
            yield opened
            opened.flush()
            os.fsync(opened.fileno())
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


def _slug(name: str) -> str:
    return name.replace("/", "--")


def _intact(folder: Path) -> Manifest | None:
    try:
        manifest = Manifest.parse((folder / MANIFEST).read_bytes(), folder)
        whole = all((folder / name).stat().st_size == size for name, size in manifest.files.items())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    return manifest if whole else None
