"""An XLIFF file's sources with their targets, and which of them still need a translation."""

from collections.abc import Iterator
from dataclasses import dataclass

from dragoman.documents import xml
from dragoman.documents.bilingual import cat_tools, segments
from dragoman.documents.bilingual.cat_tools import Status
from dragoman.documents.xml import SPACE, Element, local

# The `subState` that marks our own translations in version 2.
UNREVIEWED = "dragoman:needs-review"

_UNITS = ("trans-unit", "unit")
CONTAINERS = ("file", "body", "group", "bin-unit")
_UNTRANSLATED = ("new", "needs-translation")
_SETTLED = ("final", "signed-off", "reviewed")


@dataclass(frozen=True, slots=True)
class SegmentPair:
    """A source and maybe a target, in a `holder`: a `trans-unit` or a `segment`.

    Where version 1 marks segments within a unit, they are two such marks, and Trados has a `definition`.
    """

    holder: Element
    source: Element
    target: Element | None
    state: str | None
    definition: Element | None = None

    @property
    def status(self) -> Status:
        if self.holder.get("approved") == "yes" or self.state in _SETTLED:
            return Status.SETTLED
        return cat_tools.status(self.holder, self.definition)

    @property
    def is_filled(self) -> bool:
        if self.target is None or self.state in _UNTRANSLATED:
            return False
        return segments.is_filled(self.target, self.source)

    @property
    def is_copy(self) -> bool:
        return self.target is not None and _words(self.target) == _words(self.source)

    def is_open(self, begun: bool) -> bool:
        """Whether it needs translating. A copy of the source is no translation until a file is `begun`."""
        if (status := self.status) is Status.SETTLED:
            return False
        is_unclaimed = status is Status.UNKNOWN and self.state is None and not begun
        is_new = status is Status.NOT_STARTED or self.state == "initial"
        return not self.is_filled or ((is_new or is_unclaimed) and self.is_copy)


def is_version_2(root: Element) -> bool:
    return root.get("version", "").startswith("2") or ":document:2" in str(root.tag)


def language_scopes(root: Element) -> tuple[list[Element], str, str]:
    """The elements that name the languages, and their attributes for the source's and the target's."""
    if is_version_2(root):
        return [root], "srcLang", "trgLang"
    return list(root.iterchildren("{*}file")), "source-language", "target-language"


def is_translatable(unit: Element) -> bool:
    return inherited(unit, "translate") != "no" and unit.get("restype") != "x-gettext-domain-header"


def units(parent: Element) -> Iterator[Element]:
    for child in parent:
        if local(child) in _UNITS:
            yield child
        elif local(child) in CONTAINERS:
            yield from units(child)


def pairs(unit: Element, kinds: tuple[str, ...] = ("segment",)) -> Iterator[SegmentPair]:
    for holder in [child for child in unit if local(child) in kinds] or [unit]:
        if (source := _child(holder, "source")) is not None:
            target = _child(holder, "target")
            yield SegmentPair(
                holder,
                source,
                target,
                holder.get("state") or (None if target is None else target.get("state")),
            )


def smallest_pairs(scope: Element) -> Iterator[SegmentPair]:
    """Every pair in a file, by segments where its target marks them."""
    for unit in units(scope):
        yield from smallest_pairs_of(unit)


def smallest_pairs_of(unit: Element) -> Iterator[SegmentPair]:
    for pair in pairs(unit):
        cut = segmented_source(pair)
        yield from marked_pairs(pair, cut).values() if cut is not None and marks(pair.target) else [pair]


def segmented_source(pair: SegmentPair) -> Element | None:
    return _child(pair.holder, "seg-source")


def marked_pairs(pair: SegmentPair, cut: Element) -> dict[str, SegmentPair]:
    """A pair for each segment that is marked in a `seg-source`, by its `mid`."""
    targets, definitions = marks(pair.target), cat_tools.definitions(pair.holder)
    return {
        mid: SegmentPair(pair.holder, mark, targets.get(mid), pair.state, definitions.get(mid))
        for mid, mark in marks(cut).items()
    }


def marks(element: Element | None) -> dict[str, Element]:
    """The segments that are marked in an element, by their `mid`, or else by their number."""
    found = [] if element is None else [each for each in element.iter("{*}mrk") if each.get("mtype") == "seg"]
    if len({mark.get("mid") for mark in found}) < len(found):
        return {str(number): mark for number, mark in enumerate(found, 1)}
    return {mark.get("mid", "1"): mark for mark in found}


def inherited(element: Element, name: str) -> str | None:
    return next(filter(None, (each.get(name) for each in (element, *element.iterancestors()))), None)


def is_wrapped(source: Element) -> bool:
    return inherited(source, SPACE) != "preserve"


def _child(parent: Element, name: str) -> Element | None:
    """The first child with a name in its parent's namespace. An extension may use the same name."""
    return next(parent.iterchildren(xml.sibling(parent, name)), None)


def _words(element: Element) -> list[str]:
    return segments.text_of(element).split()
