"""What DOCX, PPTX and XLSX share: parts that are found by their relationships, and DrawingML's text.

Names are matched without their namespaces wherever that is safe, so that strict files read like the others.
"""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import deepcopy
from typing import NamedTuple

from lxml import etree

from dragoman.documents.document import Document, Walk, ask_text
from dragoman.documents.office import proofing
from dragoman.documents.office.archive import Archive
from dragoman.documents.office.paragraphs import (
    Atom,
    Item,
    ItemRole,
    Style,
    Text,
    look_of,
    shift_by,
    translated,
)
from dragoman.documents.xml import Element, local, number, sibling

# The kinds of part that hold charts and SmartArt.
GRAPHICS = ("chart", "chartEx", "chartUserShapes", "diagramData", "diagramDrawing")

# Which way each vertical alignment moves a run.
HEIGHTS = {"superscript": 1, "subscript": -1}

_DRAWING = (
    "http://schemas.openxmlformats.org/drawingml/2006/main",
    "http://purl.oclc.org/ooxml/drawingml/main",
)
_CACHES = ("{*}strCache", "{*}multiLvlStrCache", "{*}dlblRangeCache", "{*}strDim")
_UNSEEN = ("lang", "altLang", "dirty", "err", "noProof", "smtClean", "smtId", "bmk")
_NUMBER = re.compile(r"-?[0-9]{1,9}")
_DESCRIBED = {
    "docPr": ("title", "descr"),
    "cNvPr": ("title", "descr"),
    "shape": ("alt",),
    "textpath": ("string",),
}


class Part(NamedTuple):
    """A part of a package. `kind` is the last word of its relationship's type."""

    name: str
    kind: str
    id: str


class OoxmlPackage(Archive):
    def __init__(self, document: Document, root: str, what: str) -> None:
        """The main part's element must be a `root`, or else the file is not `what`."""
        super().__init__(document)
        main = self.related("", ["officeDocument"])
        if not main:
            raise document.refusal(
                f"its main part is missing, so it is damaged or is not {what}; save it again"
            )
        self.main, self.root = main[0].name, self.parse(main[0].name)
        if local(self.root) != root:
            raise document.refusal(f"it is not {what}; give it the extension of its real format")

    def related(self, name: str, kinds: Collection[str]) -> list[Part]:
        """The parts that a part links to, in the order of the `kinds`, and each once."""
        folder, file = posixpath.split(name)
        parts = {
            target: Part(target, kind, each.get("Id", ""))
            for each in self.elements(posixpath.join(folder, "_rels", f"{file}.rels"), "Relationship")
            if (kind := each.get("Type", "").rpartition("/")[2]) in kinds
            and each.get("TargetMode") != "External"
            and (target := self.find(each.get("Target", ""), name))
        }
        return sorted(parts.values(), key=lambda part: list(kinds).index(part.kind))

    def listed(self, tag: str, kind: str) -> list[tuple[Element, Part]]:
        """The parts that the main one lists, in its order, each with its entry."""
        parts = {part.id: part for part in self.related(self.main, [kind])}
        return [
            (entry, parts.pop(value))
            for entry in self.root.iter(f"{{*}}{tag}")
            for key, value in entry.items()
            if key.endswith("}id") and value in parts
        ]

    def reached(self, parts: Sequence[Part], kinds: Collection[str]) -> Iterator[tuple[Part, Element]]:
        """Each of the parts, then those that it leads to. What is done to an element is saved."""
        waiting, seen = list(reversed(parts)), {self.main}
        while waiting:
            if (part := waiting.pop()).name not in seen:
                seen.add(part.name)
                yield part, (root := self.parse(part.name))
                self.save(part.name, root)
                waiting += reversed(self.related(part.name, kinds))

    def save(self, name: str, root: Element) -> None:
        self.put(name, root, standalone=True)


def add_run(parent: Element, style: Style, name: str = "r") -> Element:
    run = etree.SubElement(parent, sibling(parent, name))
    if style.source is not None:
        run.append(deepcopy(style.source))
    return run


def contents(elements: Iterable[Element]) -> Walk[None]:
    """Translate elements that hold only text."""
    for element in elements:
        if element.text:
            element.text = yield from ask_text(element.text)


def attributes(element: Element, names: Collection[str]) -> Walk[None]:
    for key, value in element.items():
        if key.rpartition("}")[2] in names:
            element.set(key, (yield from ask_text(value)))


def drawings(
    document: Document, root: Element, *, but: Collection[Element] = (), cached: bool = True
) -> Walk[None]:
    """Translate shapes, tables, charts and alt texts. A chart's labels are mostly `cached` from cells.

    They are found at once, so the walk is the same if the sentences around them are rewritten before it.
    """
    # A link's tooltip is copied with each run that is made from its own, so it comes first.
    walks = [attributes(each, ["tooltip"]) for each in root.iter("{*}hlinkClick")]
    walks += (_paragraph(each) for each in root.iter(*drawn("p")) if each not in but)
    described = root.iter(*(f"{{*}}{name}" for name in _DESCRIBED))
    walks += (attributes(each, _DESCRIBED[local(each)]) for each in described)
    labels = root.findall(".//{*}tx/{*}v")
    labels += (each for each in root.iterfind(".//{*}txData/{*}v") if cached or each.find("../{*}f") is None)
    for holder in root.iter("{*}strLit", *(_CACHES if cached else ())):
        labels += holder.iter("{*}pt" if local(holder) == "strDim" else "{*}v")

    def walk() -> Walk[None]:
        for each in [*walks, contents(labels)]:
            yield from each
        relabel(document, root)

    return walk()


def relabel(document: Document, root: Element) -> None:
    if not document.output:
        return
    for properties in root.iter(*drawn("rPr", "endParaRPr", "defRPr")):
        properties.attrib.pop("err", "")
        if "lang" in properties.attrib:
            properties.set("lang", proofing.locale(document.language).tag)


def drawn(*names: str) -> list[str]:
    return [f"{{{space}}}{name}" for space in _DRAWING for name in names]


def _style(properties: Element | None) -> Style:
    if properties is None:
        return Style()
    height = _NUMBER.match(properties.get("baseline", ""))
    shift, size = shift_by(float(height[0]) if height else 0), number(properties, "sz", 0) / 100
    return Style(look_of(properties, _UNSEEN), properties, shift, size)


def _paragraph(paragraph: Element) -> Walk[None]:
    content = [child for child in paragraph if local(child) not in ("", "pPr", "endParaRPr")]
    items: list[Item] = []
    style = Style()
    for child in content:
        if local(child) == "r" or (local(child) == "br" and not items):
            properties = child.find("{*}rPr")
            style = _style(properties)
        text = "\n" if local(child) == "br" else child.findtext("{*}t", "")
        items.append(
            Text(text, style) if local(child) in ("r", "br") else Atom(child, ItemRole.WORD, text=text)
        )
    if (written := (yield from translated(items))) is None:
        return
    for child in content:
        paragraph.remove(child)
    for item in written:
        if isinstance(item, Atom):
            paragraph.append(item.element)
            continue
        for line in re.findall(r"\n|[^\n]+", item.text):
            run = add_run(paragraph, item.style or Style(), "br" if line == "\n" else "r")
            if line != "\n":
                etree.SubElement(run, sibling(paragraph, "t")).text = line
    paragraph.extend(paragraph.findall("{*}endParaRPr"))
