"""A word alignment, as a model that is trained for one gives it."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Links:
    """The tokens that a model read and wrote, as text. Each written one goes with a source token.

    An index past the `source` means that it goes with none.
    """

    source: tuple[str, ...]
    target: tuple[str, ...]
    indexes: tuple[int, ...]


def concatenated(parts: Sequence[Links]) -> Links:
    """The links of several sentences as those of one text, with a space after each."""
    none = sum(len(part.source) + 1 for part in parts)
    source: list[str] = []
    target: list[str] = []
    indexes: list[int] = []
    for part in parts:
        indexes += [len(source) + index if index < len(part.source) else none for index in part.indexes]
        indexes.append(none)
        source += [*part.source, " "]
        target += [*part.target, " "]
    return Links(tuple(source), tuple(target), tuple(indexes))
