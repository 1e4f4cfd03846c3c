"""A paragraph of an office file as a unit, and back. A format reads it as items, and writes items.

These files cut text into runs for reasons that no reader sees. Here equal runs are one, the formatting that
most of the text has needs no mark, and what is at the edges or around the whole stays out of the unit.
"""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import groupby
from typing import Any, NamedTuple

from dragoman.documents.document import Unit, Walk, ask
from dragoman.documents.xml import Element, local
from dragoman.text.markup import MarkRole, MarkupPiece, marked

# Any number of ranges may lie over one word. Those beyond this depth are only their two ends.
_DEEPEST_RANGE = 8
# A first letter is a drop cap if it is so many times as large as the text, whose size may have to be assumed.
_LARGE, _USUAL_SIZE = 1.5, 12


class ItemRole(IntEnum):
    POINT = 0  # Takes no room in the sentence: a bookmark, a note's anchor.
    PICTURE = 1  # A word of the sentence, unless it is at an edge.
    WORD = 2  # A field, a formula.
    TEXT = 3
    BARRIER = 4  # Nothing may move across it: a page break, one end of a field.


@dataclass(frozen=True, slots=True)
class Style:
    """Formatting. Two with the same `look` are equal to a reader. A format writes one from its `source`.

    `shift` says whether it is raised or lowered, and `size` is in points, if it has one of its own.
    """

    look: Hashable = ()
    source: Any = field(default=None, compare=False)
    shift: MarkRole = field(default="", compare=False)
    size: float = field(default=0, compare=False)


@dataclass(slots=True, eq=False)
class Text:
    text: str
    style: Style
    role = ItemRole.TEXT
    range = None


@dataclass(slots=True, eq=False)
class Atom:
    """What is kept whole, such as an XML element. Those with the same `range` are the ends of one."""

    element: Any
    role: ItemRole
    style: Style | None = None
    text: str = ""
    range: Hashable = None
    is_note: bool = False


@dataclass(slots=True, eq=False)
class Group:
    """Items within an `element`, such as a link, or between others. With a role below TEXT it is kept whole.

    Neighbours with the same `kind` are one group.
    """

    items: list["Item"]
    role: ItemRole
    element: Element | None = None
    style: Style | None = None
    before: Sequence["Item"] = ()
    after: Sequence["Item"] = ()
    kind: Hashable = None
    range: Hashable = None

    @property
    def text(self) -> str:
        return text_of(self.items)


Item = Text | Atom | Group


class _Tag(NamedTuple):
    """A mark's tag: the style of its text, and the item that it stands for, if any."""

    style: Style
    item: Item | None
    role: MarkRole


def text_of(items: Iterable[Item]) -> str:
    return "".join(item.text for item in items)


def role_of(items: Iterable[Item]) -> ItemRole:
    return max((item.role for item in items), default=ItemRole.POINT)


def look_of(properties: Element | None, unseen: Collection[str]) -> tuple[Hashable, ...]:
    """A key for formatting: all that an element says, but for the `unseen` attributes and children."""
    if properties is None:
        return ()
    own = sorted(each for each in properties.items() if each[0].rpartition("}")[2] not in unseen)
    inner = ((child, look_of(child, unseen)) for child in properties if local(child) not in ("", *unseen))
    # An element with no attributes says something, as <b/> does. One that has lost them all does not.
    return (
        *own,
        *((str(child.tag), look) for child, look in inner if look or not (child.keys() or len(child))),
    )


def shift_by(height: float) -> MarkRole:
    """What text is that lies so far above the line."""
    return "raised" if height > 0 else "lowered" if height < 0 else ""


def translated(items: Sequence[Item], name: str | None = None) -> Walk[list[Item] | None]:
    """Translate a paragraph's items. None if nothing has changed."""
    written: list[Item] = []
    changed = False
    for is_barrier, some in groupby(_merged(items), lambda item: item.role is ItemRole.BARRIER):
        inlines = list(some)
        stretches = [[each] for each in inlines] if is_barrier else [_paired(inlines)]
        for stretch in stretches:
            found = yield from _stretch(stretch, name)
            written += stretch if found is None else found
            changed |= found is not None
    return written if changed else None


@contextmanager
def ranges_in_order(paragraph: Element, range_of: Callable[[Element], Hashable]) -> Iterator[None]:
    """Around the rewriting of a paragraph, swap back the ends of any range that passed each other."""
    starts: dict[Hashable, Element] = {}
    ends = [(starts.setdefault(key, each), each) for each in paragraph.iter() if (key := range_of(each))]
    yield
    places = {element: place for place, element in enumerate(paragraph.iter() if ends else ())}
    for start, end in ends:
        if places.get(end, len(places)) < places.get(start, 0):
            start.tail, end.tail = end.tail, start.tail
            start.addprevious(gap := start.makeelement("gap"))
            end.addprevious(start)
            next(gap.iterancestors()).replace(gap, end)


def _stretch(items: list[Item], name: str | None) -> Walk[list[Item] | None]:
    inner = [place for place, item in enumerate(items) if not _is_margin(item)]
    if not inner:
        return None
    lead, core, trail = items[: inner[0]], items[inner[0] : inner[-1] + 1], items[inner[-1] + 1 :]
    if len(core) == 1 and isinstance(whole := core[0], Group) and whole.role >= ItemRole.TEXT:
        within = yield from translated(whole.items, name)
        return None if within is None else [*lead, replace(whole, items=within), *trail]
    style = _dominant(core)
    unit: Unit = marked(list(_pieces(core, style)), name, lambda item: item.text, lambda tag: tag.role)
    translation = yield from ask(unit)
    if translation is None or list(translation.pieces()) == list(unit.pieces()):
        return None
    return [*lead, *_items(translation.pieces(), style), *trail]


def _is_margin(item: Item) -> bool:
    return item.role <= ItemRole.PICTURE or (isinstance(item, Text) and item.text.isspace())


def _merged(items: Iterable[Item]) -> list[Item]:
    merged: list[Item] = []
    for kind, some in groupby(items, lambda item: isinstance(item, Group) and item.kind):
        if kind:
            groups = [each for each in some if isinstance(each, Group)]
            inside = [item for group in groups for item in group.items]
            merged.append(replace(groups[0], items=inside, role=role_of(groups)))
        else:
            merged += (item for item in some if not isinstance(item, Text) or item.text)
    return merged


def _paired(items: Iterable[Item]) -> list[Item]:
    """Turn each range that nests into a group, so that it will lie around the same words."""
    paired: list[Item] = []
    opened: dict[Hashable, int] = {}
    for item in items:
        if item.range in opened:
            start = opened[item.range]
            opened = {key: place for key, place in opened.items() if place < start}
            first, *inside = paired[start:]
            paired[start:] = [Group(inside, role_of(inside), before=[first], after=[item], range=item.range)]
        elif item.range and paired and isinstance(last := paired[-1], Group) and last.range == item.range:
            paired[-1] = replace(last, after=[*last.after, item], range=None)
        elif isinstance(item, Atom) and item.range and len(opened) < _DEEPEST_RANGE:
            opened[item.range] = len(paired)
            paired.append(item)
        else:
            paired.append(replace(item, range=None) if isinstance(item, Atom) else item)
    return paired


def _dominant(items: Sequence[Item]) -> Style:
    lengths = Counter[Style]()
    for item in items:
        if isinstance(item, Text):
            # A list of citations may be longer than the name that it follows.
            lengths[item.style] += len(item.text.strip()) * (1 if item.style.shift else 8)
    if lengths:
        return lengths.most_common(1)[0][0]
    inner = (each.items for each in items if isinstance(each, Group) and each.role is ItemRole.TEXT)
    return next(map(_dominant, inner), Style())


def _role(style: Style, usual: Style) -> MarkRole:
    if style.size >= _LARGE * (usual.size or _USUAL_SIZE):
        return "initial"
    return "" if usual.shift else style.shift


def _pieces(items: Sequence[Item], usual: Style) -> Iterator[MarkupPiece]:
    texts = [(place, item.style) for place, item in enumerate(items) if isinstance(item, Text)]
    starts, ends = {}, {}
    for style, some in groupby(texts, lambda each: each[1]):
        if style != usual:
            places = [place for place, _ in some]
            starts[places[0]] = ends[places[-1]] = _Tag(style, None, _role(style, usual))
    for place, item in enumerate(items):
        if place in starts:
            yield "open", starts[place]
        if isinstance(item, Text):
            yield "text", item.text
        elif item.role in (ItemRole.POINT, ItemRole.TEXT):
            inside = _paired(_merged(item.items)) if isinstance(item, Group) and item.role else []
            style = _dominant(inside) if inside else usual
            tag = _Tag(style, item, "raised" if _is_note(item, usual) else _role(style, usual))
            yield from [("open", tag), *_pieces(inside, style), ("close", tag)]
        elif _is_note(item, usual):  # A citation, as a field.
            tag = _Tag(usual, None, "raised")
            yield "open", tag
            yield "kept", item
            yield "close", tag
        else:
            yield "kept", item
        if place in ends:
            yield "close", ends[place]


def _is_note(item: Item, usual: Style) -> bool:
    """Whether an item is a note's anchor, or a link or field whose text is raised."""
    if isinstance(item, Atom) and item.is_note:
        return True
    if isinstance(item, Group) and not item.text:  # Word puts a bookmark around a note that is referred to.
        return any(_is_note(each, usual) for each in item.items)
    styles = [item.style, _dominant(item.items) if isinstance(item, Group) else None]
    return bool(item.text) and any(style and _role(style, usual) == "raised" for style in styles)


def _items(pieces: Iterable[MarkupPiece], usual: Style) -> list[Item]:
    levels: list[tuple[Style, list[Item]]] = [(usual, [])]
    for kind, it in pieces:
        if kind == "open":
            levels.append((it.style, []))
        elif kind != "close":
            levels[-1][1].append(Text(it, levels[-1][0]) if kind == "text" else it)
        else:
            inside, item = levels.pop()[1], it.item
            if item and item.role is ItemRole.TEXT:
                inside = [replace(item, items=inside)]
            elif item:
                inside = [item, *inside]
            levels[-1][1].extend(inside)
    return levels[0][1]
