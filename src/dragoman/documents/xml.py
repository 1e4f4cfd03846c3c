"""XML for the formats that are made of it: reading it safely, and an element's mixed content as a unit."""

import re
from collections.abc import Callable, Iterator
from copy import deepcopy

from lxml import etree

from dragoman.documents.document import ENTITIES, Document, Unit
from dragoman.text import encoding
from dragoman.text.markup import MarkupPiece, marked

Element = etree._Element

LANG, SPACE = (f"{{http://www.w3.org/XML/1998/namespace}}{name}" for name in ("lang", "space"))

_DECLARATION = re.compile(r"\s*<\?xml\s[^>]*\?>")
PROLOGUE = re.compile(r"\s*<\?xml\s[^>]*\?>\s*(?:<!DOCTYPE[^\[>]*>)?")
_ENCODING = re.compile(rb"\s*<\?xml\s[^>]*encoding\s*=\s*[\"']([\w.-]+)")


def decoded(document: Document) -> str:
    """A file may have been saved in another encoding than it says."""
    return encoding.as_declared(document.data(), _ENCODING.match) or document.text()


def load(document: Document) -> Element:
    """The root of a file that is XML as a whole."""
    return from_text(document, decoded(document))


def from_text(document: Document, text: str) -> Element:
    if declaration := _DECLARATION.match(text):
        text = "\n" * declaration[0].count("\n") + text[declaration.end() :]
    return parse(document, text.encode(errors="replace"))


def parse(document: Document, data: bytes, part: str = "") -> Element:
    """Nothing is fetched, and entities are refused. `part` names a member of an archive."""
    parser = etree.XMLPullParser(
        ["start", "end"], resolve_entities="internal", no_network=True, strip_cdata=False, huge_tree=True
    )
    depth = 0
    try:
        for start in range(0, len(data), 1 << 14):
            try:
                parser.feed(data[start : start + (1 << 14)])
            finally:  # What came before a fault is the better explanation of it.
                for event, element in parser.read_events():
                    if not depth and isinstance(element, Element):
                        _refuse_entities(document, element)
                    depth += 1 if event == "start" else -1
                    document.check_depth(depth)
        return parser.close()
    except etree.XMLSyntaxError as error:
        if b"<!ENTITY" in data and "entit" in error.msg.lower():
            raise document.refusal(ENTITIES) from None
        # What follows a colon or a line's end may be the file's text.
        cause = re.sub(r"(?s)(?:, line \d+, column \d+|: |\n).*", "", error.msg)[:120]
        cause = (
            "an & must be written as &amp;" if cause.startswith(("xmlParseEntityRef", "EntityRef")) else cause
        )
        if part:
            raise document.refusal(f"its part {part} is damaged: {cause}") from None
        raise document.refusal(f"not valid XML: {cause}", error.lineno) from None


def _refuse_entities(document: Document, root: Element) -> None:
    dtd = root.getroottree().docinfo.internalDTD
    if dtd is not None and next(dtd.iterentities(), None) is not None:
        raise document.refusal(ENTITIES)


def serialised(root: Element, *, standalone: bool = False) -> bytes:
    """As UTF-8, with a declaration, and with the doctype and comments that stand around the root."""
    head = '<?xml version="1.0" encoding="UTF-8"' + ' standalone="yes"' * standalone + "?>\n"
    return head.encode() + etree.tostring(root.getroottree(), encoding="UTF-8") + b"\n"


def local(element: Element) -> str:
    """Its name without its namespace. A comment has none."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def number(element: Element, attribute: str, default: int) -> int:
    """What is no sensible number counts as missing, as it does to the programs that open these files."""
    said = element.get(attribute, "").strip().removeprefix("+")
    return int(said) if said.isdecimal() and len(said) <= 20 else default


def unit_of(element: Element, kept: Callable[[Element], bool], name: str | None = None) -> Unit:
    """An element's content. A child is `kept` whole, as a word of the sentence, or else is a mark."""

    def within(parent: Element) -> Iterator[MarkupPiece]:
        yield "text", parent.text or ""
        for child in parent:
            if local(child) and kept(child):
                yield "kept", child
            else:
                yield "open", child
                yield from within(child) if local(child) else ()
                yield "close", child
            yield "text", child.tail or ""

    return marked(list(within(element)), name)


def fill(element: Element, translation: Unit) -> None:
    """Make a translation of `unit_of` an element's content. The elements in it are copies."""
    del element[:]
    element.text, opened = None, [element]
    last: Element | None = None
    for kind, it in translation.pieces():
        if kind == "text" and last is None:
            opened[-1].text = (opened[-1].text or "") + it
        elif kind == "text" and last is not None:
            last.tail = (last.tail or "") + it
        elif kind == "close":
            last = opened.pop()
        else:
            whole = kind == "kept" or not local(it)
            last = deepcopy(it) if whole else it.makeelement(it.tag, it.attrib, it.nsmap)
            last.tail = None
            opened[-1].append(last)
            if kind == "open":
                opened.append(last)
                last = None
