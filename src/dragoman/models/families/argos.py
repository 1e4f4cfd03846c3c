"""Argos Translate packages: a zip of metadata.json, sentencepiece.model and a CTranslate2 folder."""

import json
import re
from functools import partial
from pathlib import Path

from dragoman.models.backends.seq2seq import Seq2SeqModel
from dragoman.models.failures import Unusable
from dragoman.models.model import InPlace, ToInstall
from dragoman.models.need import Need
from dragoman.models.storage import zips
from dragoman.models.storage.folder import StagingFolder

_METADATA, _PIECES = "metadata.json", "sentencepiece.model"
_CODES = {"zt": "zh-Hant", "pb": "pt-BR", "nb": "no"}  # Where Argos's codes differ from ours.
# What translation needs. A package also carries a sentence splitter, and we have our own.
_WANTED = re.compile(
    r"metadata\.json|sentencepiece\.model|README\.md"
    r"|model/(model\.bin|config\.json|(shared|source|target)_vocabulary\.(json|txt))"
)


class Argos(Seq2SeqModel):
    family = "argos"
    imported = True
    end = ()  # Argos feeds a model its pieces alone.

    def check(self) -> None:
        pair, _ = _described(self._own(_METADATA).read_bytes())
        if pair not in self.need.widened():
            raise Unusable(f"it is a package for {pair}")

    @property
    def tokenizers(self) -> tuple[Path, Path]:
        return self._own(_PIECES), self._own(_PIECES)

    def _own(self, name: str) -> Path:
        """A package's own file: beside the weights once installed, and above them when used in place."""
        return self.path / name if (self.path / name).is_file() else self.path.parent / name

    @classmethod
    def in_place(cls, path: Path) -> InPlace | None:
        if not ((path / _METADATA).is_file() and (path / "model").is_dir()):
            return None
        _check({file.relative_to(path).as_posix() for file in [*path.glob("*"), *path.glob("model/*")]})
        return InPlace(path.name, cls.family, path / "model")

    @classmethod
    def in_package(cls, file: Path) -> tuple[Need, ToInstall] | None:
        with zips.opened(file) as archive:
            for member in archive.namelist():
                if re.fullmatch(r"([^/]+/)?metadata\.json", member):
                    need, name = _described(zips.read_small(archive, member))
                    return need, ToInstall(name, partial(_unpack, file, member.removesuffix(_METADATA)))
        return None


def _described(metadata: bytes) -> tuple[Need, str]:
    """A package's pair of languages, and its name in the library."""
    try:
        table = json.loads(metadata)
        source, target = table["from_code"], table["to_code"]
        label = "_".join([source, target]) + f"-{table.get('package_version', '1.0')}"
    except (ValueError, KeyError, TypeError, RecursionError):
        label = ""
    if not re.fullmatch(r"[a-z]{2,3}_[a-z]{2,3}-[\w.]{1,20}", label):
        raise Unusable(f"its {_METADATA} does not name a pair of languages and a version")
    if table.get("target_prefix"):
        raise Unusable("it needs a target prefix, which Dragoman does not support")
    return Need.translator(_CODES.get(source, source), _CODES.get(target, target)), f"argos/{label}"


def _unpack(file: Path, root: str, stage: StagingFolder) -> str:
    with zips.opened(file) as archive:
        names = {member.removeprefix(root) for member in archive.namelist() if member.startswith(root)}
        _check(names)
        members = {
            root + name: name.removeprefix("model/") for name in sorted(names) if _WANTED.fullmatch(name)
        }
        zips.unpack(archive, members, stage)
    return Argos.family


def _check(names: set[str]) -> None:
    if "bpe.model" in names and _PIECES not in names:
        raise Unusable(f"it splits words with bpe.model, and only packages with {_PIECES} are supported")
    for name in (_PIECES, "model/model.bin"):
        if name not in names:
            raise Unusable(f"it has no {name}")
