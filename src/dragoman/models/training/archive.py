"""A version of an engine as one file, which is what is stored, sent to workers and exported.

It is a zip of an index, the model's files in its family's own format, the report, and the fingerprints of the
sources that it learnt from. This is a stored format: add to it, and never change it.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from dragoman.models import families
from dragoman.models.backends.seq2seq import Seq2SeqModel
from dragoman.models.failures import Unusable
from dragoman.models.need import Need
from dragoman.models.storage import zips
from dragoman.models.storage.folder import StagingFolder
from dragoman.models.storage.records import NAME, FileName, JsonRecord, ModelName
from dragoman.settings import ModelSettings

INDEX, REPORT, _SEEN = "dragoman-engine.json", "report.json", "seen.bin"


class EngineIndex(JsonRecord, frozen=True):
    """`base` is the name of the model that it was trained from."""

    family: str
    base: ModelName
    source: str
    target: str
    files: list[FileName]


def describe(folder: Path, base: Seq2SeqModel, seen: Iterable[int]) -> None:
    """Add the index and the fingerprints to a folder in which a model has been saved."""
    (folder / _SEEN).write_bytes(np.array(sorted(set(seen)), "<u8").tobytes())
    name = base.name if NAME.match(base.name) else f"model-{re.sub(r'[^A-Za-z0-9]+', '-', base.name)[:50]}"
    files = sorted(file.name for file in folder.iterdir())
    index = EngineIndex(family=base.family, base=name, source=base.pair[0], target=base.pair[1], files=files)
    (folder / INDEX).write_bytes(index.to_bytes())


def pack(folder: Path, report: bytes, file: Path) -> None:
    # Members are stored, since int8 weights hardly compress.
    with ZipFile(file, "w") as archive:
        archive.writestr(REPORT, report)
        for name in (INDEX, *index_in(folder).files):
            archive.write(folder / name, name)


def unpack(file: Path, folder: Path, most: float) -> None:
    """Fill an empty folder with all but the report, which may come to `most` bytes."""
    with zips.opened(file) as archive:
        if INDEX not in archive.namelist():
            raise Unusable("it was not made by `dragoman engines export`")
        names = [INDEX, *_parsed(zips.read_small(archive, INDEX)).files]
        if sum(zips.size(archive, name) for name in names) > most:
            raise Unusable(f"it unpacks to more than {most:,} bytes (limits.unpacked)")
        stage = StagingFolder("the engine", folder, folder, lambda *_: None, offline=True)
        zips.unpack(archive, {name: name for name in names}, stage)


def report_in(file: Path) -> bytes:
    with zips.opened(file) as archive:
        return zips.read_small(archive, REPORT)


def index_in(folder: Path) -> EngineIndex:
    return _parsed((folder / INDEX).read_bytes())


def seen_in(folder: Path) -> set[int]:
    return set(np.fromfile(folder / _SEEN, "<u8").tolist())


def model_in(folder: Path, settings: ModelSettings) -> Seq2SeqModel:
    """It has its base's name, so a tenant's names stay out of the operator's logs and metrics."""
    index = index_in(folder)
    family = families.named(index.family)
    if not (issubclass(family, Seq2SeqModel) and family.learning_rate):
        raise Unusable(f"a {index.family} model cannot have been trained")
    model = family(index.base, folder, Need.translator(index.source, index.target), settings)
    model.check()
    return model


def _parsed(data: bytes) -> EngineIndex:
    try:
        return EngineIndex.parse(data, "the engine")
    except (ValueError, RecursionError):
        raise Unusable("its index is damaged") from None
