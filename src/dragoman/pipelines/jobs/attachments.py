"""A stretch's or a unit's part of its job's file, as it is stored beside its result."""

import json
import struct
from collections.abc import Iterable, Iterator

from dragoman.audio.passage import Passage
from dragoman.documents import extraction
from dragoman.flow import Audio
from dragoman.pipelines import serialize
from dragoman.text.markup import Marked

# A sound's rate, and the length of the PCM that follows.
_HEAD = struct.Struct("<II")


def of_unit(unit: extraction.BareUnit, translation: extraction.BareUnit) -> bytes:
    """The original's checksum, and the translation unless that is just the result's text."""
    return extraction.checksum(unit).to_bytes(4) + (
        extraction.encoded(translation).encode() if unit.marks or unit.kept else b""
    )


def unit(attachment: bytes, line: bytes) -> tuple[extraction.BareUnit, int]:
    translation = extraction.decoded(attachment[4:]) if attachment[4:] else Marked(json.loads(line)["text"])
    return translation, int.from_bytes(attachment[:4])


def of_passages(passages: Iterable[Passage]) -> bytes:
    return serialize.encoded([(each.start, each.end, each.text, each.words) for each in passages])


def passages(attachment: bytes) -> list[Passage]:
    return [
        Passage(start, end, text, list(map(tuple, words)))
        for start, end, text, words in json.loads(attachment)
    ]


def of_speech(parts: Iterable[Audio]) -> bytes:
    return b"".join(_HEAD.pack(part.rate, len(part.pcm)) + part.pcm for part in parts)


def speech(attachment: bytes) -> Iterator[Audio]:
    end = 0
    while end < len(attachment):
        rate, length = _HEAD.unpack_from(attachment, end)
        end += _HEAD.size + length
        yield Audio(attachment[end - length : end], rate)
