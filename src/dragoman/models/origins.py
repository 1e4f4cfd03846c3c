"""Where a model comes from, and how each kind is brought into a folder on the shelf."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from dragoman.models import argos, ready, zips
from dragoman.models.failures import Unusable
from dragoman.models.files import Files, LocalFiles, read_table
from dragoman.models.need import ESPEAK, Family
from dragoman.models.progress import Progress
from dragoman.models.records import NAME
from dragoman.models.storage import StagingFolder

_PIPER_REPOSITORY = "rhasspy/piper-voices"
_PIPER_VOICE = re.compile(r"(?P<locale>(?P<language>[a-z]+)_[A-Z]+)-(?P<speaker>\w+)-(?P<quality>\w+)")
# The hub's own rule for the two halves of a repository's name.
_REPOSITORY = re.compile(r"(?!.*(--|\.\.|\.git$))(\w[\w.-]{0,94}\b/)\w[\w.-]{0,94}\b", re.ASCII)
_WHISPER_SIZE = re.compile(r"(tiny|base|small|medium)(\.en)?|large(-v2|-v3|-v3-turbo)?")


@dataclass(frozen=True, slots=True)
class InPlace:
    """A model that runs where it is."""

    name: str
    family: Family
    path: Path | None


@dataclass(frozen=True, slots=True)
class ToShelve:
    """A model that has to be downloaded, converted or unpacked first."""

    name: str
    build: Callable[[StagingFolder], Family]


def locate(wanted: str, progress: Progress, *, offline: bool) -> InPlace | ToShelve:
    """Understand a setting's value. As elsewhere in this field, a path that exists wins over a hub name."""
    path = Path(wanted).expanduser()
    if wanted != ESPEAK and not _WHISPER_SIZE.fullmatch(wanted) and wanted and path.exists():
        return _local(path.resolve(), progress)
    if wanted.startswith(("/", ".", "~")) or path.suffix in {".argosmodel", ".onnx"}:
        raise Unusable("there is no such file or folder")
    return published(
        f"openai/whisper-{wanted}" if _WHISPER_SIZE.fullmatch(wanted) else wanted, progress, offline=offline
    )


def published(name: str, progress: Progress, *, offline: bool) -> InPlace | ToShelve:
    if name == ESPEAK:
        return InPlace(name, "espeak", None)
    if not NAME.match(name):
        raise Unusable("it is not a file, a folder or a model's name")
    return ToShelve(name, partial(_download, name, progress, offline))


def _download(name: str, progress: Progress, offline: bool, stage: StagingFolder) -> Family:
    from dragoman.models.hub import Repository

    if voice := _PIPER_VOICE.fullmatch(name):
        files = Repository(_PIPER_REPOSITORY, stage.scratch, progress, label=name, offline=offline)
        stem = "{language}/{locale}/{speaker}/{quality}/".format_map(voice.groupdict()) + name
        for suffix in (".onnx.json", ".onnx"):
            files.place(files.required(stem + suffix), stage.model)
        return "piper"
    if not _REPOSITORY.fullmatch(name):
        raise Unusable("it is not a file, a folder, a Piper voice or a hub name such as owner/model")
    return _prepare(
        Repository(name, stage.scratch, progress, label=name, offline=offline), name, progress, stage
    )


def _prepare(files: Files, name: str, progress: Progress, stage: StagingFolder) -> Family:
    if "model_type" in read_table(files.required("config.json")):
        from dragoman.models.convert import convert

        return convert(files, stage.model, partial(progress, f"Converting {name}"))
    family, needed = ready.inspect(files)
    for file in needed:
        files.place(file, stage.model)
    return family


def _unpack(file: Path, progress: Progress, stage: StagingFolder) -> Family:
    with zips.opened(file) as archive:
        argos.unpack(archive, stage.model, progress)
    return "argos"


def _local(path: Path, progress: Progress) -> InPlace | ToShelve:
    if path.suffix == ".onnx":
        LocalFiles(path.parent).required(f"{path.name}.json")
        return InPlace(path.stem, "piper", path)
    if path.is_file():
        return ToShelve(_fingerprinted(path, [path]), partial(_unpack, path, progress))
    if argos.is_unpacked(path):
        argos.check_unpacked(path)
        return InPlace(path.name, "argos", path / "model")
    if (path / "model.bin").is_file():
        return InPlace(path.name, ready.inspect(LocalFiles(path))[0], path)
    name = _fingerprinted(path, [file for file in sorted(path.iterdir()) if file.is_file()])
    return ToShelve(name, partial(_prepare, LocalFiles(path), name, progress))


def _fingerprinted(path: Path, files: list[Path]) -> str:
    """A name that changes with the files, so that weights trained further are converted again."""
    state = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    stem = re.sub(r"\W+", "-", path.name.removesuffix(".argosmodel"))[:50].strip("-") or "model"
    return f"{stem}@{hashlib.sha256(repr(state).encode()).hexdigest()[:8]}"
