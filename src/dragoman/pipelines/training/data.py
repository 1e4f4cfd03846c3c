"""A training's pairs: read and cleaned when it is submitted, and stored as deflated JSON until it ends."""

import json
import zlib
from collections.abc import Generator, Mapping, Sequence
from dataclasses import asdict
from typing import IO, NamedTuple

from dragoman.documents import bitext
from dragoman.documents.document import Document
from dragoman.pipelines.lexicons.merging import Merge
from dragoman.settings import LimitSettings
from dragoman.text.corpus import cleaning, split
from dragoman.text.corpus.cleaning import Cleaned
from dragoman.text.corpus.pairs import Dropped, SentencePair


class PackedPairs(NamedTuple):
    data: bytes
    pairs: int
    dropped: int


def reading(
    pair: tuple[str, str],
    limits: LimitSettings,
    names: Sequence[str],
    memories: Mapping[str, Merge],
    *files: IO[bytes],
) -> Generator[PackedPairs]:
    """The one step of a reader's process. `memories` are stored ones, by name.

    Whatever is wrong with the data as a whole is raised here, before any training.
    """
    pairs: list[SentencePair] = []
    for name, memory in reversed(list(memories.items())):  # The earlier wins, and cleaning keeps the last.
        entries = map(json.loads, filter(None, memory.lines()))
        pairs += bitext.pairs_of(entries, *pair, f"the memory {name}")
    documents = [
        Document(file=file, name=name, limits=limits) for name, file in zip(names, files, strict=False)
    ]
    pairs += bitext.read_pairs(documents, *pair)
    cleaned = cleaning.clean(pairs, *pair)
    split.check_enough(len(cleaned.pairs))
    split.split(cleaned.pairs)
    data = zlib.compress(json.dumps([cleaned.pairs, cleaned.read, [*map(asdict, cleaned.dropped)]]).encode())
    yield PackedPairs(data, len(cleaned.pairs), cleaned.read - len(cleaned.pairs))


def unpacked(data: bytes) -> Cleaned:
    pairs, read, dropped = json.loads(zlib.decompress(data))
    reasons = (
        Dropped(**each | {"examples": tuple(map(SentencePair._make, each["examples"]))}) for each in dropped
    )
    return Cleaned(list(map(SentencePair._make, pairs)), read, tuple(reasons))
