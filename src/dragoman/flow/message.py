"""What travels through a graph."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Generic, Literal, Self, TypeVar

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Audio:
    """Mono sound: 16-bit little-endian `pcm` at `rate` samples a second."""

    pcm: bytes = field(repr=False)
    rate: int

    @classmethod
    def from_samples(cls, samples: NDArray[np.floating[Any]], rate: int) -> Self:
        """Make audio from samples between -1 and 1; louder ones are clipped."""
        return cls(np.clip(np.rint(samples * 32768), -32768, 32767).astype("<i2").tobytes(), rate)

    @property
    def samples(self) -> NDArray[np.float32]:
        return np.frombuffer(self.pcm, "<i2").astype(np.float32) / np.float32(32768)

    @property
    def seconds(self) -> float:
        return len(self.pcm) / 2 / self.rate


Content = str | Audio | bytes
C_co = TypeVar("C_co", bound=Content, covariant=True)

# Metadata that repeats the content, and so goes only where content does.
_WORDS = ("passages", "english", "terms")
# Metadata by which Dragoman's own stages steer each other.
INNER = frozenset(
    {
        *_WORDS,
        "urgency",
        "tenant",
        "turn",
        "settled",
        "speech",
        "no_speech",
        "line",
        "via_english",
        "into_english",
        "read",
        "answer_required",
        "thorough",
    }
)


KNOWN = INNER | {
    "source",
    "target",
    "language",
    "start",
    "end",
    "engine",
    "warnings",
    "confidence",
    "annotations",
    "missing",
    "chosen",
    "voice",
}


def custom_meta(meta: Mapping[str, Any]) -> dict[str, Any]:
    """The metadata that Dragoman does not know, and so some service of the operator's has set."""
    return {key: value for key, value in meta.items() if key not in KNOWN}


def without_words(meta: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in meta.items() if key not in _WORDS}


def shown(meta: Mapping[str, Any]) -> dict[str, Any]:
    """The metadata that is for people and other programs, in the types that JSON has."""
    return {key: _plain(value) for key, value in meta.items() if key not in INNER and value is not None}


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return _plain(value.tolist())
    if is_dataclass(value):
        return {each.name: _plain(getattr(value, each.name)) for each in fields(value)}
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if isinstance(value, str | int | float | None) else str(value)


@dataclass(frozen=True, slots=True)
class Message(Generic[C_co]):
    """Content with its metadata. A draft (`final` is false) is replaced by the next message of its segment.

    The graph fills in the rest: the `segment` (an utterance or a sentence), the `part` (how many finals of
    that segment came before from the same node) and the `node` that emitted it.
    """

    content: C_co = field(repr=False)
    meta: Mapping[str, Any] = field(default_factory=dict, repr=False)
    final: bool = True
    segment: int = 0
    part: int = 0
    node: str = ""

    @property
    def rough(self) -> bool:
        """A draft that is not `settled`. A settled one will probably be confirmed, so is worth its work."""
        return not self.final and not self.meta.get("settled")

    def emptied(self) -> "Message[Any]":
        """Its metadata alone, with empty content of the same kind."""
        content = self.content
        empty = Audio(b"", content.rate) if isinstance(content, Audio) else type(content)()
        return Message(empty, without_words(self.meta), self.final, self.segment, self.part, self.node)


@dataclass(frozen=True, slots=True)
class Closed:
    """A node's last word on a segment. `error` is set when the outcome is `failed`.

    A `restart` is not the last: a worker was lost, and the node says the segment anew.
    """

    node: str
    segment: int
    outcome: Literal["done", "empty", "failed", "restart"]
    error: Exception | None = None
