"""What travels through a graph."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Literal, Self, TypeVar, Unpack, cast

import numpy as np
from numpy.typing import NDArray

from dragoman.flow.meta import Meta, without_words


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
    def known(self) -> Meta:
        """The same `meta`, with a type for each key that Dragoman knows."""
        return cast(Meta, self.meta)

    def with_meta(self, **changes: Unpack[Meta]) -> Self:
        return replace(self, meta={**self.meta, **changes})

    @property
    def rough(self) -> bool:
        """A draft that is not `settled`. A settled one will probably be confirmed, so is worth its work."""
        return not self.final and not self.known.get("settled")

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
