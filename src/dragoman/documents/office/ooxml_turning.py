"""Giving DrawingML's text, as on slides and in charts, the direction of its new language.

Unlike Word, it means the page's left by "left" in either direction.
"""

from lxml import etree

from dragoman.documents.office import proofing
from dragoman.documents.office.ooxml import drawn
from dragoman.documents.xml import Element, local, sibling
from dragoman.text import direction

_LEVELS = ("pPr", "defPPr", *(f"lvl{level}pPr" for level in range(1, 10)))
# What these say is inherited by all else.
_DEFAULTS = ("titleStyle", "bodyStyle", "otherStyle", "notesStyle", "defaultTextStyle")
_ON = ("1", "true")


def direct(root: Element, language: str) -> None:
    """Set the direction of a part's paragraphs, styles and tables."""
    is_right_to_left = direction.is_right_to_left(language)
    if is_right_to_left:
        _add_properties(root, proofing.locale(language).tag)
    for each in root.iter(*drawn("tblPr")):
        each.set("rtl", str(int(is_right_to_left)))
    for each in root.iter(*drawn("bodyPr")):
        if "numCol" in each.attrib:
            each.set("rtlCol", str(int(is_right_to_left)))
    for each in root.iter(*drawn(*_LEVELS)):
        if is_right_to_left or "rtl" in each.attrib:
            each.set("rtl", str(int(is_right_to_left)))
    if not is_right_to_left:
        etree.strip_elements(root, *drawn("rtl"), with_tail=False)


def realign(root: Element, *, to_right: bool, was_right: bool, inherits: bool) -> None:
    """Align text to the side that it now starts from. Call it before `direct`.

    If no paragraph `inherits` an alignment, one that has none lies to the left.
    """
    if to_right and not inherits:
        for paragraph in root.iter(*drawn("p")):
            _first(paragraph, "pPr")
    for each in root.iter(*drawn(*_LEVELS)):
        is_default = local(next(each.iterancestors())) in _DEFAULTS or not inherits
        side, was_from_right = each.get("algn", "l" if is_default else ""), each.get("rtl") in _ON
        if to_right and side in ("l", "r") and not was_from_right:
            each.set("algn", "r" if side == "l" or was_right else "l")
        elif not to_right and side == "r" and each.get("rtl") != "0":
            each.set("algn", "l")
        elif not to_right and each.get("algn") == "l" and was_from_right:
            each.set("algn", "r")


def _add_properties(root: Element, tag: str) -> None:
    """PowerPoint places punctuation by its run's language."""
    for paragraph in root.iter(*drawn("p")):
        _first(paragraph, "pPr")
        for run in paragraph.iterchildren(*drawn("r")):
            _first(run, "rPr").set("lang", tag)
    for table in root.iter(*drawn("tbl")):
        _first(table, "tblPr")


def _first(parent: Element, name: str) -> Element:
    if (found := parent.find(sibling(parent, name))) is None:
        parent.insert(0, found := parent.makeelement(sibling(parent, name)))
    return found
