"""Argos Translate packages: a zip of metadata.json, sentencepiece.model and a CTranslate2 folder."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

from dragoman.models import zips
from dragoman.models.failures import Unusable
from dragoman.models.need import Need
from dragoman.models.progress import Progress

METADATA = "metadata.json"
PIECES = "sentencepiece.model"

_CODES = {"zt": "zh-Hant", "pb": "pt-BR", "nb": "no"}  # Where Argos's codes differ from ours.
_MODEL_FILE = re.compile(r"model/(model\.bin|config\.json|(shared|source|target)_vocabulary\.(json|txt))")


@dataclass(frozen=True, slots=True)
class Package:
    name: str
    need: Need

    @classmethod
    def parse(cls, metadata: bytes) -> "Package":
        try:
            table = json.loads(metadata)
            source, target = table["from_code"], table["to_code"]
            label = "_".join([source, target]) + f"-{table.get('package_version', '1.0')}"
        except (ValueError, KeyError, TypeError, RecursionError):
            label = ""
        if not re.fullmatch(r"[a-z]{2,3}_[a-z]{2,3}-[\w.]{1,20}", label):
            raise Unusable(f"its {METADATA} does not name a pair of languages and a version")
        if table.get("target_prefix"):
            raise Unusable("it needs a target prefix, which Dragoman does not support")
        return cls(f"argos/{label}", Need.translator(_CODES.get(source, source), _CODES.get(target, target)))


def beside(model: Path, name: str) -> Path:
    """A package's own file: in the model's folder on the shelf, and above it in a package used in place."""
    return model / name if (model / name).is_file() else model.parent / name


def is_unpacked(folder: Path) -> bool:
    return (folder / METADATA).is_file() and (folder / "model").is_dir()


def check_unpacked(folder: Path) -> None:
    _check({file.relative_to(folder).as_posix() for file in [*folder.glob("*"), *folder.glob("model/*")]})


def describe(archive: ZipFile) -> Package:
    return Package.parse(zips.read_small(archive, _root(archive) + METADATA))


def unpack(archive: ZipFile, folder: Path, progress: Progress) -> None:
    """Take only what translation needs; a package also carries a sentence splitter, and we have our own."""
    root = _root(archive)
    names = {member.removeprefix(root) for member in archive.namelist() if member.startswith(root)}
    _check(names)
    wanted = [
        name
        for name in sorted(names)
        if name in {METADATA, PIECES, "README.md"} or _MODEL_FILE.fullmatch(name)
    ]
    members = {root + name: name.removeprefix("model/") for name in wanted}
    zips.unpack(archive, members, folder, describe(archive).name, progress)


def _root(archive: ZipFile) -> str:
    for member in archive.namelist():
        if re.fullmatch(r"([^/]+/)?metadata\.json", member):
            return member.removesuffix(METADATA)
    raise Unusable("it is neither an Argos package nor made by `dragoman models export`")


def _check(names: set[str]) -> None:
    if "bpe.model" in names and PIECES not in names:
        raise Unusable(
            "it splits words with bpe.model, and only packages with sentencepiece.model are supported"
        )
    for name in (PIECES, "model/model.bin"):
        if name not in names:
            raise Unusable(f"it has no {name}")
