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
_ENCODING = re.compile(rb"\s*<\?xml\s[^>]*encoding\s*=\s*[\"']([\w.-]+)")


def decoded(document: Document) -> str:
    """An XML file's text. Its declaration is believed, unless it is valid UTF-8 or cannot be as declared."""
    return encoding.as_declared(document.data(), _ENCODING.match) or document.text()


def load(document: Document, kind: str, *roots: str, text: str | None = None) -> Element:
    """Parse a file, or its `text` if that is at hand. It is not a `kind` unless it has one of the `roots`."""
    text = decoded(document) if text is None else text
    if declaration := _DECLARATION.match(text):
        text = "\n" * declaration[0].count("\n") + text[declaration.end() :]
    root = parse(document, text.encode(errors="replace"))
    if local(root) not in roots:
        names = " or ".join(f"<{name}>" for name in roots)
        raise document.refusal(f"it is not {kind}: its root element must be {names}")
    return root


def parse(document: Document, data: bytes, part: str = "") -> Element:
    """Parse XML, fetching nothing and refusing entities. `part` names a member of an archive."""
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
                        dtd = element.getroottree().docinfo.internalDTD
                        if dtd is not None and dtd.entities():
                            raise document.refusal(ENTITIES)
                    depth += 1 if event == "start" else -1
                    document.check_depth(depth)
        return parser.close()
    except etree.XMLSyntaxError as error:
        if b"<!ENTITY" in data and "entit" in error.msg.lower():
            raise document.refusal(ENTITIES) from None
        # What follows a colon or a line's end may be the file's text.
        cause = re.sub(r"(?s)(?:, line \d+, column \d+|: |\n).*", "", error.msg)[:120]
        if cause.startswith(("xmlParseEntityRef", "EntityRef")):
            cause = "an & must be written as &amp;"
        if part:
            raise document.refusal(f"its part {part} is damaged: {cause}") from None
        raise document.refusal(f"not valid XML: {cause}", error.lineno) from None


def serialised(root: Element, *, standalone: bool = False) -> bytes:
    """A tree as UTF-8, with a declaration, and with the doctype and comments around the root."""
    extra = ' standalone="yes"' if standalone else ""
    head = f'<?xml version="1.0" encoding="UTF-8"{extra}?>\n'
    return head.encode() + etree.tostring(root.getroottree(), encoding="UTF-8") + b"\n"


def local(element: Element) -> str:
    """An element's name without its namespace. A comment's is empty."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def sibling(element: Element, name: str) -> str:
    """The tag with another name in an element's namespace."""
    namespace, brace, _ = str(element.tag).rpartition("}")
    return namespace + brace + name


def attribute(element: Element, name: str) -> str:
    """An attribute's value, in whichever namespace it is. It is empty if there is none."""
    return next((value for key, value in element.items() if key.rpartition("}")[2] == name), "")


def number(element: Element, name: str, default: int) -> int:
    """An attribute as a whole number. A bad value counts as missing, as it does to office programs."""
    said = element.get(name, "").strip().removeprefix("+")
    return int(said) if said.isdecimal() and len(said) <= 20 else default


def unit_of(element: Element, kept: Callable[[Element], bool], name: str | None = None) -> Unit:
    """An element's content as a unit. A child is `kept` whole, as a word of the sentence, or is a mark."""

    def within(parent: Element) -> Iterator[MarkupPiece]:
        yield "text", parent.text or ""
        for child in parent:
            if local(child) and kept(child):
                yield "kept", child
            else:
                yield "open", child
                if local(child):
                    yield from within(child)
                yield "close", child
            yield "text", child.tail or ""

    return marked(list(within(element)), name)


def fill(element: Element, translation: Unit) -> None:
    """Make a translation of `unit_of` an element's content. The elements in it are copies."""
    del element[:]
    element.text, opened = None, [element]
    for kind, it in translation.pieces():
        if kind == "text":
            append_text(opened[-1], it)
        elif kind == "close":
            opened.pop()
        else:
            whole = kind == "kept" or not local(it)
            copy = deepcopy(it) if whole else it.makeelement(it.tag, it.attrib, it.nsmap)
            copy.tail = None
            opened[-1].append(copy)
            if kind == "open":
                opened.append(copy)


def append_text(parent: Element, text: str) -> None:
    if (last := next(reversed(parent), None)) is None:
        parent.text = (parent.text or "") + text
    else:
        last.tail = (last.tail or "") + text
