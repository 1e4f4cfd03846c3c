"""Changing parts of a text or of an XML file, and leaving every other character as it was."""

import html
import re
from dataclasses import dataclass

from lxml import etree

from dragoman.documents import xml
from dragoman.documents.document import Document
from dragoman.text.spans import spliced

# Enough for XML that is known to be well formed.
MARKUP = re.compile(
    r"""<!--.*?-->|<\?.*?\?>|<!\[CDATA\[(?P<data>.*?)\]\]>|<!(?:[^"'>\[]++|"[^"]*+"|'[^']*+')*+[>\[]"""
    r"""|<(?P<slash>/?)(?P<tag>[^\s/>]++)(?:[^"'>]++|"[^"]*+"|'[^']*+')*+>""",
    re.DOTALL,
)
# Added lines repeat an indentation, so a huge one would multiply the size of a file.
_DEEPEST_INDENT = 200
_DECLARATION = re.compile(r"""\s*(<\?xml\s(?:[^>]*?encoding\s*=\s*["']([\w.-]+))?[^>]*>)""")


class Splices:
    """Pending edits to a text. Their ranges must be disjoint, and may come in any order."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.newline = found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"
        self._changes: list[tuple[int, int, str]] = []

    def replace(self, start: int, end: int, new: str) -> None:
        self._changes.append((start, end, new))

    def insert(self, place: int, new: str) -> None:
        self.replace(place, place, new)

    def space_before(self, place: int) -> str:
        """The whitespace before `place`, with a line end if it starts a line. It separates an added copy."""
        start = place
        while start and self.text[start - 1] in " \t":
            start -= 1
        indent = self.text[max(start, place - _DEEPEST_INDENT) : place]
        return self.newline + indent if self.text[start - 1 : start] in ("\r", "\n") else indent

    def line(self, place: int) -> int:
        return self.text.count(self.newline[-1], 0, place) + 1

    def result(self) -> str:
        return spliced(self.text, sorted(self._changes, key=lambda change: change[:2]))


def path(parent: str, key: str | int) -> str:
    """A unit's id. It is cut short, or else one long key would be repeated for all that lies under it."""
    return f"{parent}.{key}"[-300:] if parent else str(key)[-300:]


@dataclass(slots=True)
class ElementRange:
    """An element's place in the text. It begins at `start`, and has content from `opened` to `closing`."""

    start: int
    opened: int
    closing: int


class XmlSource(Splices):
    """An XML file, with the place of each element in its text."""

    def __init__(self, document: Document, root: str, kind: str) -> None:
        """`kind` names the format, whose files have this `root` element."""
        super().__init__(xml.decoded(document))
        self.root = xml.load(document, kind, root, text=self.text)
        self.places: dict[xml.Element, ElementRange] = {}
        elements = self.root.iter(etree.Element)
        opened: list[ElementRange] = []
        for found in MARKUP.finditer(self.text):
            if found["slash"]:
                opened.pop().closing = found.start()
            elif found["tag"]:
                place = self.places[next(elements)] = ElementRange(*found.span(), found.end())
                if not found[0].endswith("/>"):
                    opened.append(place)
        if declaration := _DECLARATION.match(self.text):
            self.replace(0, declaration.start(1), "")
            if declaration[2] and declaration[2].lower() != "utf-8":
                self.replace(*declaration.span(2), "utf-8")

    def content(self, element: xml.Element) -> str:
        place = self.places[element]
        return self.text[place.opened : place.closing]

    def fill(self, element: xml.Element, content: str) -> None:
        self.replace(self.places[element].opened, self.places[element].closing, content)


def character_data(text: str, as_cdata: bool) -> str:
    if as_cdata:
        return f"<![CDATA[{text.replace(']]>', ']]]]><![CDATA[>')}]]>"
    return html.escape(text, quote=False)
