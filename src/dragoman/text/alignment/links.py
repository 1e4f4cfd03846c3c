"""A word alignment, as a model that is trained for one gives it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Links:
    """The tokens that a model read and wrote, as text. Each written one goes with a source token.

    An index past the `source` means that it goes with none.
    """

    source: tuple[str, ...]
    target: tuple[str, ...]
    indexes: tuple[int, ...]
