"""A text with its translation, and the record of those that were left out."""

from dataclasses import dataclass
from typing import NamedTuple


class SentencePair(NamedTuple):
    """A segment as a person translated it. It may hold more than one sentence."""

    source: str
    target: str


@dataclass(frozen=True, slots=True)
class Dropped:
    """The pairs that were left out for one `reason`, which is a code. `why` says it to people."""

    reason: str
    why: str
    count: int
    examples: tuple[SentencePair, ...]
