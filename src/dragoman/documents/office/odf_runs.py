"""An OpenDocument paragraph's spans, fields and white space as items, and back."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping

from lxml import etree

from dragoman.documents.document import Walk
from dragoman.documents.office import paragraphs
from dragoman.documents.office.paragraphs import Atom, Group, Item, ItemRole, Style, Text, role_of, text_of
from dragoman.documents.xml import Element, append_text, attribute, local, number

TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"

# The text styles by name. Many differ only in the session in which their words were typed.
Looks = Mapping[str, Style]

_CHARACTERS = {f"{TEXT}tab": "\t", f"{TEXT}line-break": "\n"}
_ELEMENTS = {character: tag for tag, character in _CHARACTERS.items()}
_RANGE = re.compile(r"([\w-]+)-(?:start|end)|(annotation)")
_POINT = re.compile(rf"{_RANGE.pattern}|note|number|change|bookmark|(?!bibliography)[\w-]+-mark|")
_WHITESPACE = re.compile(r"[ \t\r\n]+")
# More spaces than this are layout, and are not spelt out: a few bytes can ask for any number.
_MOST_SPACES = 8


def paragraph(element: Element, looks: Looks, name: str | None = None) -> Walk[bool]:
    """Translate a paragraph in place, and return whether it has changed."""
    items = yield from paragraphs.translated(list(_Reader(looks).items(element, Style((), ()))), name)
    if items is not None:
        with paragraphs.ranges_in_order(element, _range):
            _Writer().refill(element, items)
    return items is not None


def text_in(elements: Iterable[Element]) -> str:
    return "\n".join(text_of(_Reader({}).items(each, Style((), ()))) for each in elements)


class _Reader:
    """Reads a paragraph as items. A style's source is the spans that lie around the text."""

    def __init__(self, looks: Looks) -> None:
        self._looks, self._after_space = looks, True

    def items(self, parent: Element, style: Style) -> Iterator[Item]:
        yield from self._text(parent.text, style)
        for child in parent:
            yield from self._child(child, style)
            yield from self._text(child.tail, style)

    def _text(self, written: str | None, style: Style) -> Iterator[Item]:
        text = _WHITESPACE.sub(" ", written or "")
        if self._after_space:
            text = text.removeprefix(" ")
        if text:
            self._after_space = text.endswith(" ")
            yield Text(text, style)

    def _child(self, child: Element, style: Style) -> Iterator[Item]:
        tag, name = str(child.tag), local(child)
        if tag == f"{TEXT}span":
            said = child.get(f"{TEXT}style-name", "")
            named = self._looks.get(said, Style(said))
            own = (named.look, child.get(f"{TEXT}class-names"))
            look = (style.look, own) if any(own) else style.look
            yield from self.items(
                child,
                Style(look, (*style.source, child), named.shift or style.shift, named.size or style.size),
            )
        elif tag in (f"{TEXT}a", f"{TEXT}meta") or _is_open_control(child):
            # Spans stay around a link and do not move into it, where Impress and Calc allow none.
            items = list(self.items(child, Style((), ())))
            kind = (tuple(child.items()), style) if name == "a" else None
            yield Group(items, role_of(items), child, style, kind=kind)
        elif tag == f"{TEXT}ruby":  # Its reading is of no use over other words.
            for base in child.iterchildren(f"{TEXT}ruby-base"):
                yield from self.items(base, style)
        elif _POINT.fullmatch(name):
            yield Atom(child, ItemRole.POINT, style, range=_range(child), is_note=name == "note")
        elif tag != f"{TEXT}soft-page-break":
            yield (item := _solid(child, style))
            self._after_space &= item.role is ItemRole.POINT


def _is_open_control(element: Element) -> bool:
    """Whether an element is a content control that holds any text, and not a choice, a tick or a date."""
    kinds = ("checkbox", "date", "picture", "dropdown", "combobox")
    return local(element) == "content-control" and not (
        any(attribute(element, kind) == "true" for kind in kinds) or element.find("{*}list-item") is not None
    )


def _range(element: Element) -> Hashable:
    if not (end := _RANGE.fullmatch(local(element))):
        return None
    key = attribute(element, "name") or attribute(element, "change-id") or attribute(element, "id")
    return key and (end[1] or end[2], key)


def _solid(element: Element, style: Style) -> Item:
    if (tag := str(element.tag)) == f"{TEXT}s":
        count = number(element, f"{TEXT}c", 1)
        if count > _MOST_SPACES:
            return Atom(element, ItemRole.BARRIER, style, " ")
        return Text(" " * count, style)
    if tag in _CHARACTERS:
        return Text(_CHARACTERS[tag], style)
    if ":drawing:" in tag or ":dr3d:" in tag:
        anchors = (attribute(each, "anchor-type") for each in [element, *element[:1]])
        return Atom(element, ItemRole.PICTURE if "as-char" in anchors else ItemRole.POINT, style)
    return Atom(element, ItemRole.WORD, style, "".join(map(str, element.itertext())))


class _Writer:
    _after_word = False

    def refill(self, parent: Element, items: Iterable[Item]) -> None:
        parent.text = None
        del parent[:]
        self._write(parent, items)

    def _write(self, parent: Element, items: Iterable[Item]) -> None:
        for item in items:
            inner = parent
            for span in (item.style and item.style.source) or ():
                inner = etree.SubElement(inner, span.tag, span.attrib)
            if isinstance(item, Text):
                self._text(inner, item.text)
            elif item.element is not None:
                item.element.tail = None
                inner.append(item.element)
                if isinstance(item, Group):
                    self.refill(item.element, item.items)
                elif item.role in (ItemRole.WORD, ItemRole.PICTURE):
                    self._after_word = True
            elif isinstance(item, Group):
                self._write(inner, [*item.before, *item.items, *item.after])

    def _text(self, parent: Element, text: str) -> None:
        """Append text. A space is written as itself only after a word, since a reader drops any other."""
        for piece in re.findall(r"[\t\n]|[^\t\n ]++(?: [^\t\n ]++)*+ ?| ", text):
            if piece in _ELEMENTS or (piece == " " and not self._after_word):
                etree.SubElement(parent, _ELEMENTS.get(piece, f"{TEXT}s"))
            else:
                append_text(parent, piece)
            self._after_word = piece[-1] not in " \t\n"
