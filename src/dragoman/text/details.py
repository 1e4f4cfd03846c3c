"""What is known of a translation beside its text: its confidence, its alignment and its alternatives.

A pipeline asks for these by putting `Wanted` in a message's metadata, and translators answer with `Details`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from dragoman.text.alignment.links import Links, concatenated

# Their keys in metadata.
WANTED, DETAILS = "wanted_details", "translation_details"


@dataclass(frozen=True, slots=True)
class Wanted:
    """What a caller wants beside the confidence."""

    alternatives: int = 0
    links: bool = False


@dataclass(frozen=True, slots=True)
class Details:
    """A translation. It has `links` for each model that it came through, and the best alternative first."""

    text: str
    _: KW_ONLY
    confidence: float | None = None
    links: tuple[Links, ...] = ()
    alternatives: tuple["Details", ...] = ()


def wanted_in(meta: Mapping[str, Any]) -> Wanted | None:
    return found if isinstance(found := meta.get(WANTED), Wanted) else None


def details_in(meta: Mapping[str, Any]) -> Details | None:
    """Those of the last translator. A service after it may have changed the text."""
    return found if isinstance(found := meta.get(DETAILS), Details) else None


def by_rank(parts: Sequence[Details]) -> Iterator[list[Details]]:
    """The parts of each alternative of a whole: their first alternatives, their second, and so on.

    A part that has no more stays as it is.
    """
    for rank in range(max((len(part.alternatives) for part in parts), default=0)):
        yield [part.alternatives[rank] if rank < len(part.alternatives) else part for part in parts]


def distinct(text: str, alternatives: Iterable[Details]) -> tuple[Details, ...]:
    """Without those that repeat the text, or an earlier one."""
    first: dict[str, Details] = {}
    for each in alternatives:
        first.setdefault(each.text, each)
    return tuple(each for each in first.values() if each.text != text)


def assembled(parts: Sequence[Details], join: Callable[[list[str]], str]) -> Details:
    """The whole that `join` makes of its parts' texts. Its confidence is their mean, weighted by length."""
    text = join([part.text for part in parts])
    scored = [(part.confidence, len(part.text)) for part in parts if part.confidence is not None]
    length = sum(size for _, size in scored)
    others = (
        Details(join([each.text for each in chosen]), links=_links(chosen)) for chosen in by_rank(parts)
    )
    return Details(
        text,
        confidence=sum(confidence * size for confidence, size in scored) / length if length else None,
        links=_links(parts),
        alternatives=distinct(text, others),
    )


def _links(parts: Sequence[Details]) -> tuple[Links, ...]:
    if len(parts) == 1:
        return parts[0].links
    legs = max((len(part.links) for part in parts), default=0)
    return tuple(
        map(concatenated, zip(*(part.links for part in parts if len(part.links) == legs), strict=True))
    )
