"""A Word paragraph's runs, fields and ranges as the items of `paragraphs`, and back."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence

from lxml import etree

from dragoman.documents.document import Document, Walk
from dragoman.documents.office import ooxml, paragraphs
from dragoman.documents.office.docx import controls
from dragoman.documents.office.docx.properties import Styles, is_on
from dragoman.documents.office.paragraphs import Atom, Group, Item, ItemRole, Style, Text, role_of, text_of
from dragoman.documents.xml import SPACE, Element, attribute, local, sibling

_CONTAINERS = ("hyperlink", "smartTag", "customXml", "sdt", "ins", "moveTo", "fldSimple", "dir", "bdo")
_PROPERTIES = ("pPr", "smartTagPr", "customXmlPr", "fldData")
# These say how the old words were spelt and laid out.
_STALE = ("", "proofErr", "lastRenderedPageBreak", "softHyphen")
_NOTES = ("footnoteReference", "endnoteReference")
_CHARACTERS = {"tab": "\t", "br": "\n", "noBreakHyphen": "\u2011"}
_ELEMENTS = {character: name for name, character in _CHARACTERS.items()}
_ROLES = {
    **dict.fromkeys(["fldChar", "instrText", "delInstrText", "br", "ptab"], ItemRole.BARRIER),
    **dict.fromkeys(["sym", "pgNum", "object", "oMath", "oMathPara"], ItemRole.WORD),
    **dict.fromkeys(["drawing", "pict", "AlternateContent"], ItemRole.PICTURE),
}
_RANGE = re.compile(r"(\w+?)(?:Range)?(?:Start|End)|(comment)Reference")
# The result of any other field is a number, a date or data.
_PROSE_FIELDS = ("HYPERLINK", "REF", "STYLEREF", "TOC", "INDEX", "FORMTEXT", "TITLE", "SUBJECT")
_UNSEEN_FIELDS = ("XE", "TC", "TA", "RD", "SET", "")


def paragraph(document: Document, styles: Styles, element: Element) -> Walk[None]:
    """Translate a paragraph in place."""
    if (items := (yield from paragraphs.translated(_Reader(document, styles).items(element)))) is not None:
        with paragraphs.ranges_in_order(
            element, lambda each: local(each) != "commentReference" and _range(each)
        ):
            _refill(element, items)


class _Reader:
    def __init__(self, document: Document, styles: Styles) -> None:
        self._document, self._styles = document, styles

    def items(self, parent: Element) -> list[Item]:
        items: list[Item] = []
        for child in parent:
            if (name := local(child)) == "r":
                items += self._run(child)
            elif name in _CONTAINERS:
                items.append(self._container(child))
            elif name in ("del", "moveFrom"):
                is_cut = role_of(self.items(child)) is ItemRole.BARRIER
                items.append(Atom(child, ItemRole.BARRIER if is_cut else ItemRole.POINT))
            elif name not in _STALE and name not in _PROPERTIES:
                items.append(_atom(child))
        return _with_fields(self._document, items)

    def _run(self, run: Element) -> Iterator[Item]:
        style, hidden = self._styles.of(run.find("{*}rPr")), is_on(run.find("{*}rPr/{*}vanish"))
        for child in run:
            name = "br" if local(child) == "cr" else local(child)
            if hidden and (name == "t" or name in _CHARACTERS):
                yield Atom(child, ItemRole.POINT, style)
            elif name == "t":
                yield Text(re.sub("[\r\n]", " ", child.text or ""), style)
            elif name in _CHARACTERS and set(child.values()) <= {"textWrapping"}:
                yield Text(_CHARACTERS[name], style)
            elif name == "ruby":  # Its reading is of no use over other words.
                yield from (item for base in child.iterfind("{*}rubyBase/{*}r") for item in self._run(base))
            elif name != "rPr" and name not in _STALE:
                yield _atom(child, style)

    def _container(self, element: Element) -> Item:
        name, items = local(element), self.items(_inside(element))
        role, text = role_of(items), text_of(items)
        if name == "fldSimple":
            role = _field_role(attribute(element, "instr"), items)
        if role < ItemRole.TEXT or not text or controls.holds_value(element):
            kept = ItemRole.WORD if role is ItemRole.TEXT else role
            return Atom(element, kept, text=text, is_note=_is_note(items))
        # Word starts a new insertion whenever the clock has moved on.
        kinds = {"ins": attribute(element, "author") or name, "hyperlink": tuple(element.items())}
        return Group(items, role, element, kind=kinds.get(name))


def _is_note(items: Sequence[Item]) -> bool:
    """Whether items are a note's anchor, or have text that is all raised."""
    if texts := [item for item in items if isinstance(item, Text) and item.text.strip()]:
        return all(text.style.shift == "raised" for text in texts)
    return any(
        _is_note(item.items) if isinstance(item, Group) else isinstance(item, Atom) and item.is_note
        for item in items
    )


def _atom(element: Element, style: Style | None = None) -> Atom:
    role = _ROLES.get(local(element), ItemRole.POINT)
    if role is ItemRole.PICTURE and next(element.iter("{*}anchor"), None) is not None:
        role = ItemRole.POINT
    return Atom(element, role, style, range=_range(element), is_note=local(element) in _NOTES)


def _range(element: Element) -> Hashable:
    end = _RANGE.fullmatch(local(element))
    return end and (end[1] or end[2], attribute(element, "id"))


def _inside(container: Element) -> Element:
    return next(container.iterchildren("{*}sdtContent"), container)


def _with_fields(document: Document, items: Iterable[Item]) -> list[Item]:
    """Group each complete field into one item. The pieces of an incomplete one stay barriers."""
    grouped: list[Item] = []
    opened: list[list[int]] = []
    for item in items:
        grouped.append(item)
        signs = [attribute(each, "fldCharType") for each in _codes([item], "fldChar")]
        if signs == ["begin"]:
            opened.append([len(grouped) - 1])
            document.check_depth(len(opened))
        elif signs == ["separate"] and opened:
            opened[-1].append(len(grouped))
        elif signs == ["end"] and opened:
            start, result, *_ = [*opened.pop(), len(grouped) - 1]
            before, shown = grouped[start:result], grouped[result:-1]
            role = _field_role("".join(each.text or "" for each in _codes(before, "instrText")), shown)
            grouped[start:] = [Group(shown, role, before=before, after=[item])]
    return grouped


def _codes(items: Iterable[Item], name: str) -> Iterator[Element]:
    for item in items:
        if isinstance(item, Atom) and item.role is ItemRole.BARRIER:
            yield from item.element.iter(f"{{*}}{name}")


def _field_role(instruction: str, result: Sequence[Item]) -> ItemRole:
    name = next(iter(instruction.upper().split()), "")
    if name in _PROSE_FIELDS and any(map(str.isalpha, text_of(result))):
        return role_of(result)
    return ItemRole.POINT if name in _UNSEEN_FIELDS and not text_of(result) else ItemRole.WORD


def _refill(parent: Element, items: Iterable[Item]) -> None:
    for child in [child for child in parent if local(child) not in _PROPERTIES]:
        parent.remove(child)
    _write(parent, items)


def _write(parent: Element, items: Iterable[Item]) -> None:
    for item in items:
        if isinstance(item, Text):
            run = ooxml.add_run(parent, item.style)
            for piece in re.findall("[\t\n\u2011]|[^\t\n\u2011]+", item.text):
                if piece in _ELEMENTS:
                    etree.SubElement(run, sibling(parent, _ELEMENTS[piece]))
                else:
                    etree.SubElement(run, sibling(parent, "t"), {SPACE: "preserve"}).text = piece
        elif isinstance(item, Atom):
            (ooxml.add_run(parent, item.style) if item.style else parent).append(item.element)
        elif item.element is None:
            _write(parent, [*item.before, *item.items, *item.after])
        else:
            parent.append(item.element)
            _refill(_inside(item.element), item.items)
