"""The side on which a sheet's first column lies, in XLSX and in ODS."""

from copy import deepcopy

from lxml import etree

from dragoman.documents import xml
from dragoman.documents.document import Document
from dragoman.documents.xml import Element
from dragoman.text import direction

_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"


def wanted(document: Document, original: str) -> bool | None:
    """Whether a sheet with the `original` text is to run from the right. None if it is to stay as it is.

    With chosen columns, most of a sheet stays in its language.
    """
    if not document.output or document.columns:
        return None
    if direction.is_right_to_left(document.language):
        return True
    was_right = direction.is_right_to_left(document.source or "") or direction.reads_right_to_left(original)
    return False if was_right else None


def set_in_xlsx(sheet: Element, from_right: bool) -> None:
    if from_right and sheet.find("{*}sheetViews/{*}sheetView") is None:
        etree.strip_elements(sheet, "{*}sheetViews")
        views = sheet.makeelement(xml.sibling(sheet, "sheetViews"))
        etree.SubElement(views, xml.sibling(sheet, "sheetView"), workbookViewId="0")
        sheet.insert(len(list(sheet.iterchildren("{*}sheetPr", "{*}dimension"))), views)
    for view in sheet.iterfind("{*}sheetViews/{*}sheetView"):
        view.set("rightToLeft", str(int(from_right)))


def set_in_ods(table: Element, from_right: bool) -> None:
    """Give a sheet a style of its own, since one that is to stay may share the old one."""
    root, key = table.getroottree().getroot(), xml.sibling(table, "style-name")
    if (styles := root.find("{*}automatic-styles")) is None:
        styles = root.makeelement(xml.sibling(root, "automatic-styles"))
        root.insert(len(root) - 1, styles)
    old, mode = table.get(key, ""), "rl-tb" if from_right else "lr-tb"
    table.set(key, name := f"{old.removesuffix('-rl-tb').removesuffix('-lr-tb') or 'sheet'}-{mode}")
    known = {each.get(f"{_STYLE}name"): each for each in styles.iterfind(f"*[@{_STYLE}family='table']")}
    if name in known:
        return
    style = deepcopy(known[old]) if old in known else styles.makeelement(f"{_STYLE}style")
    style.attrib.update({f"{_STYLE}name": name, f"{_STYLE}family": "table"})
    if (properties := style.find(f"{_STYLE}table-properties")) is None:
        properties = etree.SubElement(style, f"{_STYLE}table-properties")
    properties.set(f"{_STYLE}writing-mode", mode)
    styles.append(style)
