"""Where a model comes from: what a name or a path in the settings or the catalogue stands for."""

import hashlib
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from dragoman.models import families
from dragoman.models.failures import Unusable
from dragoman.models.model import Origin, ToInstall
from dragoman.models.need import Need
from dragoman.models.storage.files import Files, LocalFiles, read_table
from dragoman.models.storage.folder import StagingFolder
from dragoman.models.storage.records import NAME

# The hub's own rule for the two halves of a repository's name.
_REPOSITORY = re.compile(r"(?!.*(--|\.\.|\.git$))(\w[\w.-]{0,94}\b/)\w[\w.-]{0,94}\b", re.ASCII)


def locate(wanted: str) -> Origin:
    """A setting's value. As elsewhere in this field, a path that exists wins over a name to download.

    A family's short names are the exception, since a folder may well be called "base".
    """
    path = Path(wanted).expanduser()
    if wanted and path.exists() and isinstance(_by_name(wanted), ToInstall | None):
        return _local(path.resolve())
    if wanted.startswith(("/", ".", "~")):
        raise Unusable("there is no such file or folder")
    return published(wanted)


def published(name: str) -> Origin:
    if _REPOSITORY.fullmatch(name) and NAME.match(name):
        return ToInstall(name, lambda stage: _install(stage.repository(name), stage))
    if found := _by_name(name):
        return published(found) if isinstance(found, str) else found
    raise Unusable("there is no such file or folder, and it is not a voice or a hub name such as owner/model")


def package(file: Path) -> tuple[Need, ToInstall]:
    """The model in an archive, and the need that it serves."""
    for family in families.every():
        if found := family.in_package(file):
            return found
    raise Unusable("it is neither a model's package nor made by `dragoman models export`")


def _by_name(name: str) -> Origin | str | None:
    names = (family.by_name(name) for family in families.every())
    return next(filter(None, names), None) if NAME.match(name) else None


def _local(path: Path) -> Origin:
    for family in families.every():
        if found := family.in_place(path):
            return found
    if path.is_file():
        return replace(package(path)[1], name=_fingerprinted(path.stem, [path]))
    name = _fingerprinted(path.name, [file for file in sorted(path.iterdir()) if file.is_file()])
    return ToInstall(name, partial(_install, LocalFiles(path)))


def _install(files: Files, stage: StagingFolder) -> str:
    for family in families.every():
        if family.recognises(files):
            family.install(files, stage)
            return family.family
    kind = read_table(config).get("model_type") if (config := files.find("config.json")) else None
    known = "; ".join(f"{each.family}, with {each.known_by}" for each in families.every() if each.known_by)
    found = f"it is a {kind} model" if kind else "it lacks the files of any model"
    raise files.refusal(f"{found}, and Dragoman can run these ({known})")


def _fingerprinted(name: str, files: list[Path]) -> str:
    """A name that changes with the files, so that weights trained further are converted again."""
    state = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    stem = re.sub(r"\W+", "-", name)[:50].strip("-") or "model"
    return f"{stem}@{hashlib.sha256(repr(state).encode()).hexdigest()[:8]}"
