"""The stored format of entries: JSON lines, deflated, with a summary that tells which ones a change replaces.

A summary is a line of JSON, and then a record for each entry: its key, and which list of languages it has.
"""

import hashlib
import json
import struct
import sys
import unicodedata
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dragoman.errors import TooLarge
from dragoman.pipelines import serialize
from dragoman.pipelines.plans.profiles import LexiconKind
from dragoman.settings import LimitSettings
from dragoman.store.lexicons import PackedLexicon
from dragoman.text import invisible
from dragoman.text.lexicons.entry import CONTEXT, Entry, languages_of

# Deflated bytes, which may stand for a thousand times as many.
_AT_ONCE = 1 << 11
_RECORD = struct.Struct("<8sI")
_RECORDS = np.dtype([("key", "<u8"), ("languages", "<u4")])


class PartSummary(NamedTuple):
    """`size` is the bytes of the lines. Each list of `languages` has the source first."""

    size: int
    languages: list[list[str]]
    records: np.ndarray


class Packer:
    """A term takes many times its size once it is loaded, so a file's size does not bound a glossary's."""

    def __init__(self, kind: LexiconKind, limits: LimitSettings | None) -> None:
        self._most = limits.terms if limits and kind == "glossary" else sys.maxsize
        self._languages: dict[tuple[str, ...], int] = {}
        self._deflater, self._data, self._records = zlib.compressobj(), bytearray(), bytearray()
        self._entries = self._terms = self._size = 0

    def add(self, entry: Entry) -> None:
        languages = tuple(languages_of(entry))
        self._entries += 1
        self._terms += sum(len(entry[language]) for language in languages)
        if self._terms > self._most:
            raise TooLarge(
                f"a glossary may have at most {self._most:,} terms, in all its languages together "
                "(limits.terms); split it"
            )
        number = self._languages.setdefault(languages, len(self._languages))
        self._records += _RECORD.pack(key_of(entry), number)
        line = serialize.encoded(entry) + b"\n"
        self._size += len(line)
        self._data += self._deflater.compress(line)

    def finish(self) -> PackedLexicon:
        languages = list(dict.fromkeys(language for each in self._languages for language in each))
        summary = json.dumps([self._size, list(self._languages)]).encode() + b"\n" + self._records
        return PackedLexicon(languages, self._entries, bytes(self._data + self._deflater.flush()), summary)


def key_of(entry: Entry) -> bytes:
    """A hash of an entry's source text and its context. The source is its first language."""
    key = "\n".join([as_it_reads(entry[languages_of(entry)[0]][0]), *sorted(entry.get(CONTEXT, ()))])
    return hashlib.blake2b(key.encode(errors="replace"), digest_size=8).digest()


def as_it_reads(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", invisible.removed(text)).split())


def summary_in(summary: bytes) -> PartSummary:
    end = summary.index(b"\n")
    size, languages = json.loads(summary[:end])
    return PartSummary(size, languages, np.frombuffer(summary, _RECORDS, offset=end + 1))


def lines_in(data: bytes) -> Iterator[bytes]:
    inflater, rest = zlib.decompressobj(), b""
    for start in range(0, len(data), _AT_ONCE):
        *whole, rest = (rest + inflater.decompress(data[start : start + _AT_ONCE])).split(b"\n")
        yield from (line + b"\n" for line in whole)
