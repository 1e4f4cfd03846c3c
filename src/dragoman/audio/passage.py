"""Text with the time at which it is spoken."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Passage:
    """A sentence or a few, in seconds from the start. `words` are (start, end, text), where known."""

    start: float
    end: float
    text: str
    words: Sequence[tuple[float, float, str]] = ()
