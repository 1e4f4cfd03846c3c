"""An XML file with the place of each element in its text, so that it can be changed and keep its layout."""

import html
import re
from dataclasses import dataclass

from lxml import etree

from dragoman.documents import xml
from dragoman.documents.document import Document
from dragoman.documents.strings.splices import Splices

# Enough for XML that is known to be well formed.
MARKUP = re.compile(
    r"""<!--.*?-->|<\?.*?\?>|<!\[CDATA\[(?P<data>.*?)\]\]>|<!(?:[^"'>\[]++|"[^"]*+"|'[^']*+')*+[>\[]"""
    r"""|<(?P<slash>/?)(?P<tag>[^\s/>]++)(?:[^"'>]++|"[^"]*+"|'[^']*+')*+>""",
    re.DOTALL,
)
_DECLARATION = re.compile(r"""\s*(<\?xml\s(?:[^>]*?encoding\s*=\s*["']([\w.-]+))?[^>]*>)""")


@dataclass(slots=True)
class ElementRange:
    """An element's place in the text: all from `start` to `end`, its content from `opened` to `closing`."""

    start: int
    opened: int
    closing: int
    end: int


class XmlSource(Splices):
    def __init__(self, document: Document, root: str, kind: str) -> None:
        """`kind` names the format, whose files have this `root` element."""
        super().__init__(xml.decoded(document))
        self.root = xml.load(document, kind, root, text=self.text)
        self.places: dict[xml.Element, ElementRange] = {}
        elements = self.root.iter(etree.Element)
        opened: list[ElementRange] = []
        for found in MARKUP.finditer(self.text):
            if found["slash"]:
                place = opened.pop()
                place.closing, place.end = found.span()
            elif found["tag"]:
                place = self.places[next(elements)] = ElementRange(*found.span(), found.end(), found.end())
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
