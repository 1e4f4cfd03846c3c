"""An XML file as a tree of ranges in its text, so that what is not translated stays as it was written.

An XML library forgets quotes, references and the spelling of empty elements, and expands entities. Here expat
only says whether the text is well formed. No DTD is read, and a reference to an entity is never resolved.
"""

import re
import sys
from codecs import BOM_UTF8
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple
from xml.parsers import expat

from dragoman.documents.document import Document
from dragoman.documents.strings.splices import MARKUP

_QUOTED = r""" "[^"]*+" | '[^']*+' """
_ASIDE = r"<!--.*?--> | <\?.*?\?>"
_PROLOGUE = re.compile(
    rf"""\s*+ (?P<declaration><\?xml\s[^>]*+>)? (?: \s++ | {_ASIDE} )*+
    (?P<doctype> <!DOCTYPE (?: [^"'\[>]++ | {_QUOTED} )*+
        (?: \[ (?: [^"'\]<]++ | {_QUOTED} | {_ASIDE} | <(?!!--|\?) )*+ \] \s*+ )? > )?""",
    re.VERBOSE | re.DOTALL,
)
_DECLARED = re.compile(rf"<!ENTITY \s++ ([^\s%]++) \s++ ({_QUOTED})?", re.VERBOSE)
_ENCODING = re.compile(r"""\A(<\?xml\s[^>]*?encoding\s*=\s*["'])([\w.-]+)""")
_ATTRIBUTE = re.compile(rf"(?<=\s) ([^\s=]++) \s*+=\s*+ ({_QUOTED})", re.VERBOSE)
_PREDEFINED = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}
_CHARACTER = re.compile(r"&(?:#x([0-9a-fA-F]++)|#([0-9]++)|(amp|lt|gt|quot|apos));")
#: A reference to an entity that XML does not define itself.
ENTITY = re.compile(r"&(?!(?:amp|lt|gt|quot|apos);)([^\W\d][\w.:-]*+);")
_BAD_AMPERSAND = re.compile(r"&(?![#\w]++;)")
#: What XML takes for white space.
BLANKS = " \t\r\n"
_MOST_ATTRIBUTES = 500
_NO_ATTRIBUTES: Mapping[str, str] = {}


@dataclass(slots=True, eq=False)
class XmlElement:
    """An element, which lies from `start` to `end` and has its content from `opened` to `closing`.

    Its name and those of its attributes are as written, and so are their values.
    """

    name: str
    start: int
    opened: int
    closing: int
    end: int
    parent: "XmlElement | None"
    attributes: Mapping[str, str]
    prefixes: ChainMap[str, str]
    children: Sequence["XmlElement"] = ()

    @property
    def local(self) -> str:
        return self.name.rpartition(":")[2]

    @property
    def namespace(self) -> str:
        return self.prefixes.get(self.name.rpartition(":")[0], "")

    def get(self, name: str) -> str:
        """An attribute's value. It is empty if there is none."""
        return unescaped(self.attributes.get(name, ""))

    def name_for(self, local: str, namespace: str | None = None) -> str:
        """How it writes its attribute of a namespace, by default of any. It is empty if there is none."""
        for name in self.attributes:
            prefix, _, own = name.rpartition(":")
            if own == local and namespace in (None, self.prefixes.get(prefix) if prefix else ""):
                return name
        return ""

    def descendants(self) -> Iterator["XmlElement"]:
        waiting = list(reversed(self.children))
        while waiting:
            yield (element := waiting.pop())
            waiting += reversed(element.children)


class XmlLeaf(NamedTuple):
    """Content that is no element, as it is written. An `aside` is a comment or a processing instruction."""

    kind: Literal["text", "cdata", "aside"]
    source: str

    @property
    def text(self) -> str:
        if self.kind == "cdata":
            return self.source.removeprefix("<![CDATA[").removesuffix("]]>")
        return unescaped(self.source) if self.kind == "text" else ""


class XmlTree:
    """A parsed text. `top` holds its roots, of which a file that another includes may have several.

    `entities` are those that it declares itself, each with its value as written.
    """

    def __init__(
        self, text: str, refusal: Callable[[str, int], Exception], check_depth: Callable[[int], None]
    ) -> None:
        self.text = text
        self.newline = found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"
        prologue = _PROLOGUE.match(text)
        assert prologue
        self.entities = {name: value[1:-1] for name, value in _DECLARED.findall(prologue["doctype"] or "")}
        prefixes = ChainMap({"xml": "http://www.w3.org/XML/1998/namespace"})
        self.top = XmlElement("", 0, prologue.end(), len(text), len(text), None, _NO_ATTRIBUTES, prefixes)
        self._check(refusal)
        self._build(refusal, check_depth)
        outside = (each.text for each in self.content(self.top) if isinstance(each, XmlLeaf))
        if not self.top.children or ENTITY.sub("", "".join(outside)).strip(BLANKS):
            raise refusal("not valid XML: all text must be within a root element", 0)
        self.root = self.top.children[0]

    def inert(self) -> str:
        """The text without its prologue, and with each reference to an entity as text."""
        return ENTITY.sub(r"&amp;\1;", self.text[self.top.opened :])

    def content(self, element: XmlElement) -> Iterator[XmlElement | XmlLeaf]:
        place = element.opened
        for child in element.children:
            yield from self._leaves(place, child.start)
            yield child
            place = child.end
        yield from self._leaves(place, element.closing)

    def own_text(self, element: XmlElement) -> str:
        return "".join(each.text for each in self.content(element) if isinstance(each, XmlLeaf))

    def line(self, element: XmlElement) -> int:
        return self.text.count(self.newline[-1], 0, element.start) + 1

    def start_tag(self, element: XmlElement, values: Mapping[str, str] = _NO_ATTRIBUTES) -> str:
        """An element's start tag, with these attributes changed or added. Only their quotes are escaped."""
        tag = self.text[element.start : element.opened]
        if not values:
            return tag

        def quoted(name: str, quote: str) -> str:
            return quote + values[name].replace(quote, "&quot;" if quote == '"' else "&apos;") + quote

        def changed(found: re.Match[str]) -> str:
            name, old = found.groups()
            return found[0].removesuffix(old) + quoted(name, old[0]) if name in values else found[0]

        tag = _ATTRIBUTE.sub(changed, tag)
        end = len(tag.removesuffix(">").removesuffix("/").rstrip(BLANKS))
        added = (f" {name}=" + quoted(name, '"') for name in values if name not in element.attributes)
        return tag[:end] + "".join(added) + tag[end:]

    def end_tag(self, element: XmlElement) -> str:
        return self.text[element.closing : element.end]

    def _leaves(self, start: int, end: int) -> Iterator[XmlLeaf]:
        for found in MARKUP.finditer(self.text, start, end):
            if found.start() > start:
                yield XmlLeaf("text", self.text[start : found.start()])
            yield XmlLeaf("aside" if found["data"] is None else "cdata", found[0])
            start = found.end()
        if start < end:
            yield XmlLeaf("text", self.text[start:end])

    def _check(self, refusal: Callable[[str, int], Exception]) -> None:
        data = f"<_>{self.inert()}</_>".encode(errors="replace")
        parser = expat.ParserCreate("utf-8")
        try:
            parser.Parse(data, True)
        except expat.ExpatError as error:
            cause, place = expat.ErrorString(error.code), parser.ErrorByteIndex
            if place >= len(data) - len("</_>"):
                cause = "it ends before all its elements are closed"
            elif data[place] < ord(" "):
                cause = "it has a control character"
            elif _BAD_AMPERSAND.search(data[max(place - 40, 0) : place + 1].decode(errors="replace")):
                cause = "an & must be written as &amp;"
            line = error.lineno + self.text.count(self.newline[-1], 0, self.top.opened)
            raise refusal(f"not valid XML: {cause}", line) from None

    def _build(self, refusal: Callable[[str, int], Exception], check_depth: Callable[[int], None]) -> None:
        opened: list[tuple[XmlElement, list[XmlElement]]] = [(self.top, [])]
        for found in MARKUP.finditer(self.text, self.top.opened):
            if found["slash"]:
                element, children = opened.pop()
                element.closing, element.end = found.span()
                element.children = tuple(children)
            elif found["tag"]:
                check_depth(len(opened))
                parent, siblings = opened[-1]
                siblings.append(element := _element(found, parent))
                if len(element.attributes) > _MOST_ATTRIBUTES:
                    raise refusal(f"an element has over {_MOST_ATTRIBUTES} attributes", self.line(element))
                if not found[0].endswith("/>"):
                    opened.append((element, []))
        self.top.children = opened[0][1]


def _element(tag: re.Match[str], parent: XmlElement) -> XmlElement:
    attributes = {sys.intern(name): value[1:-1] for name, value in _ATTRIBUTE.findall(tag[0])}
    declared = {
        name.partition(":")[2]: unescaped(value)
        for name, value in attributes.items()
        if name.partition(":")[0] == "xmlns"
    }
    prefixes = parent.prefixes.new_child(declared) if declared else parent.prefixes
    start, end = tag.span()
    name = sys.intern(tag["tag"])
    return XmlElement(name, start, end, end, end, parent, attributes or _NO_ATTRIBUTES, prefixes)


def unescaped(source: str) -> str:
    """Text with its references to characters read. Those to entities stay."""

    def character(found: re.Match[str]) -> str:
        hexadecimal, decimal, name = found.groups()
        return _PREDEFINED[name] if name else chr(int(hexadecimal, 16) if hexadecimal else int(decimal))

    return _CHARACTER.sub(character, source) if "&" in source else source


def save(document: Document, text: str) -> None:
    """Write a file's new text. It declares UTF-8, unless what it declared is still true."""

    def declared(found: re.Match[str]) -> str:
        name = found[2].lower()
        is_true = name == "utf-8" or (text.isascii() and re.match("iso-8859|windows-125|us-ascii", name))
        return found[0] if is_true else f"{found[1]}UTF-8"

    document.file.seek(0)
    if document.file.read(len(BOM_UTF8)) == BOM_UTF8:
        document.write(BOM_UTF8)
    text = text.lstrip(BLANKS) if re.match(r"\s++<\?xml\s", text) else text
    document.write(_ENCODING.sub(declared, text))
