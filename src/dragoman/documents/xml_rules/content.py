"""An element's content with what the rules say of it, and how its parts are written into a translation."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from dragoman.documents.xml_rules.rules import ElementPlacement, LocaleFilter, Treatment
from dragoman.documents.xml_tree import BLANKS, ENTITY, XmlElement, XmlLeaf
from dragoman.text.markup import MarkRole, MarkupPiece


class ElementScope(NamedTuple):
    """What an element inherits. It `is_foreign` if it is in another language than the file."""

    translate: bool
    preserves_space: bool = False
    locales: LocaleFilter = LocaleFilter()
    is_foreign: bool = False


@dataclass(slots=True, eq=False)
class RuledElement:
    """An element with all that holds for it. Its tags are `opening` and `closing` once they are written."""

    element: XmlElement
    treatment: Treatment
    scope: ElementScope
    placement: ElementPlacement
    opening: str = ""
    closing: str = ""


ContentItem = RuledElement | XmlLeaf


class PointTag(NamedTuple):
    """The tag of an empty mark, which stands for something that takes no room in the sentence."""

    item: ContentItem


def is_block(item: ContentItem) -> bool:
    return isinstance(item, RuledElement) and item.placement == "block"


def is_text(item: ContentItem) -> bool:
    """Whether it shows that its parent may hold text. An entity does not, since it may stand for elements."""
    if isinstance(item, RuledElement):
        return False
    return bool((ENTITY.sub("", item.source) if item.kind == "text" else item.text).strip(BLANKS))


def is_margin(item: ContentItem) -> bool:
    return item.placement == "nested" if isinstance(item, RuledElement) else not item.text.strip(BLANKS)


def peel(items: list[ContentItem], end: int) -> str:
    """Take the white space off one end of a run, which is the file's layout."""
    leaf = items[end]
    if isinstance(leaf, RuledElement) or leaf.kind != "text":
        return ""
    rest = leaf.source.rstrip(BLANKS) if end else leaf.source.lstrip(BLANKS)
    items[end] = XmlLeaf("text", rest)
    return leaf.source.removeprefix(rest) if end else leaf.source.removesuffix(rest)


def role_of(tag: object) -> MarkRole:
    nodes = [tag.item] if isinstance(tag, PointTag) else tag if isinstance(tag, list) else []
    return next(
        (each.treatment.role for each in nodes if isinstance(each, RuledElement) and each.treatment.role), ""
    )


def original_piece(kind: str, it: RuledElement | str, wholes: dict[RuledElement, str]) -> str:
    if isinstance(it, str):
        return it
    return wholes[it] if kind == "kept" else it.opening if kind == "open" else it.closing


def translated_piece(
    kind: str, it: list[RuledElement] | PointTag | RuledElement | str, wholes: dict[RuledElement, str]
) -> str:
    if isinstance(it, list):
        return "".join(
            original_piece(kind, node, wholes) for node in (it if kind == "open" else reversed(it))
        )
    if not isinstance(it, PointTag):
        return original_piece(kind, it, wholes)
    if kind == "close":
        return ""
    return it.item.source if isinstance(it.item, XmlLeaf) else wholes[it.item]


def in_their_parents(pieces: Iterator[MarkupPiece], parent: XmlElement) -> Iterator[MarkupPiece]:
    """The pieces, with each element that has strayed into a mark put after that mark."""
    opened = [parent]
    waiting: list[RuledElement] = []

    def is_at_home(node: RuledElement) -> bool:
        return opened[-1].start < node.element.start < opened[-1].end

    for kind, it in pieces:
        if kind == "kept" and isinstance(it, RuledElement) and not is_at_home(it):
            waiting.append(it)
            continue
        yield kind, it
        if kind == "open" and isinstance(it, list):
            opened.append(it[-1].element)
        elif kind == "close" and isinstance(it, list):
            opened.pop()
            for node in filter(is_at_home, waiting):
                yield "text", " "
                yield "kept", node
            waiting = [node for node in waiting if not is_at_home(node)]
