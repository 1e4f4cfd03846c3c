"""Giving a Word document the direction of its new language, and the formatting that its script is read from.

Word mirrors a right-to-left paragraph's alignment, indents and tabs by itself.
"""

from collections.abc import Iterator
from copy import deepcopy
from itertools import groupby

from lxml import etree

from dragoman.documents.office.docx.properties import child, is_on, value
from dragoman.documents.xml import SPACE, Element, local, sibling
from dragoman.text import direction

# Arabic, Hebrew, Hindi and Thai are formatted by the second of each pair, and other scripts by the first.
_TWINS = {"b": "bCs", "i": "iCs", "sz": "szCs"}


def has_direction(root: Element) -> bool:
    return any(map(is_on, root.iterfind(".//{*}pPr/{*}bidi")))


def to_complex_script(root: Element) -> None:
    for properties in root.iter(sibling(root, "rPr")):
        for name, twin in _TWINS.items():
            _remove(properties, twin)
            if (own := properties.find(sibling(root, name))) is not None:
                child(properties, twin).attrib.update(own.attrib)


def from_complex_script(root: Element) -> None:
    for properties in root.iter(sibling(root, "rPr")):
        is_complex = any(map(is_on, properties.iterchildren("{*}rtl", "{*}cs")))
        for name, twin in _TWINS.items():
            own = properties.find(sibling(root, twin))
            if own is not None and (is_complex or properties.find("../{*}name") is not None):
                child(properties, name).attrib.update(own.attrib)
        _remove(properties, "cs")


def to_right_to_left(root: Element) -> None:
    for paragraph in list(root.iter(sibling(root, "p"))):
        child(child(paragraph, "pPr"), "bidi").attrib.clear()
        _direct_runs(paragraph)
    for section in root.iter(sibling(root, "sectPr")):
        child(section, "bidi").attrib.clear()
    for table in root.iterfind(".//{*}tbl/{*}tblPr"):
        child(table, "bidiVisual").attrib.clear()


def to_left_to_right(root: Element) -> None:
    names = ("bidi", "bidiVisual", "rtl", "rtlGutter")
    etree.strip_elements(root, *(sibling(root, name) for name in names), with_tail=False)


def align_to_start(root: Element) -> None:
    """Undo the alignment by which paragraphs with no direction were made to look right-to-left."""
    for properties in root.iter(sibling(root, "pPr")):
        if value(properties, "{*}jc") == "right" and not is_on(properties.find("{*}bidi")):
            properties.findall("{*}jc")[0].set(sibling(root, "val"), "left")


def _direct_runs(paragraph: Element) -> None:
    """Mark the runs that go from the right. Word would reverse the order of other words in such a run."""
    runs = [each for each in paragraph.iter(sibling(paragraph, "r")) if _lies_in(each, paragraph)]
    text = "".join(each.text or "" for run in runs for each in run.iterchildren("{*}t"))
    ways = iter(direction.from_the_right(text))
    for run in runs:
        if run.find("{*}t") is None:
            continue
        pieces = list(_pieces(run, ways))
        for each in list(run):
            if local(each) != "rPr":
                run.remove(each)
        for is_from_right, some in groupby(pieces, lambda piece: piece[0]):
            run.addprevious(copy := deepcopy(run))
            copy.extend(each for _, each in some)
            if is_from_right:
                child(child(copy, "rPr"), "rtl").attrib.clear()
            elif (properties := copy.find("{*}rPr")) is not None:
                _remove(properties, "rtl")
        next(run.iterancestors()).remove(run)


def _pieces(run: Element, ways: Iterator[bool]) -> Iterator[tuple[bool, Element]]:
    """A run's content, cut where its direction changes. `ways` has that of each character."""
    way = True
    for each in list(run):
        if local(each) == "t" and each.text:
            for way, some in groupby(zip(each.text, ways, strict=False), lambda pair: pair[1]):
                piece = each.makeelement(each.tag, {SPACE: "preserve"})
                piece.text = "".join(character for character, _ in some)
                yield way, piece
        elif local(each) != "rPr":
            yield way, each


def _lies_in(run: Element, paragraph: Element) -> bool:
    return next(run.iterancestors("{*}p", "{*}ruby")) is paragraph


def _remove(properties: Element, name: str) -> None:
    for each in properties.findall(sibling(properties, name)):
        properties.remove(each)
