"""OpenDocument texts, presentations and spreadsheets, with the charts and other objects that are in them."""

import posixpath
from collections.abc import Iterator
from copy import deepcopy
from itertools import islice, pairwise

from lxml import etree

from dragoman.documents import xml
from dragoman.documents.document import Document, Walk, ask_text
from dragoman.documents.office import odf_labels, odf_runs, odf_styles, ods_needs, proofing, sheet_direction
from dragoman.documents.office.archive import MANIFEST, Archive
from dragoman.documents.office.odf_runs import TEXT, Looks
from dragoman.documents.tables import results, sheets
from dragoman.documents.tables.areas import Area
from dragoman.documents.tables.dependents import Dependents
from dragoman.documents.xml import Element, attribute, local
from dragoman.text import direction

_OFFICE, _TABLE, _STYLE, _SVG, _PRESENTATION = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "table", "style", "svg-compatible", "presentation")
)
_PARAGRAPHS = (f"{TEXT}p", f"{TEXT}h")
_PLAIN = (
    *[f"{_SVG}title", f"{_SVG}desc", f"{TEXT}index-title-template"],
    *[f"{_PRESENTATION}header-decl", f"{_PRESENTATION}footer-decl"],
)
_PROMPTS = ("title", "subtitle", "outline", "notes")

_CELLS = (f"{_TABLE}table-cell", f"{_TABLE}covered-table-cell")

# One element may stand for many equal columns or rows.
_ACROSS, _DOWN = f"{_TABLE}number-columns-repeated", f"{_TABLE}number-rows-repeated"
_MOST_REPEATS = 10_000
_VALUE = f"{_OFFICE}string-value"


def walk(document: Document) -> Walk[None]:
    archive = Archive(document)
    if archive.elements(MANIFEST, "encryption-data"):
        raise document.refusal("it is encrypted; save it without a password")
    content = archive.parse("content.xml")
    if content.tag != f"{_OFFICE}document-content":
        raise document.refusal("it is not an OpenDocument file; save it as ODT, ODP or ODS")
    book = content.find(f"{_OFFICE}body/{_OFFICE}spreadsheet")
    styles = [archive.parse("styles.xml")] if "styles.xml" in archive else []
    common = next((each for root in styles for each in root.iterchildren(f"{_OFFICE}styles")), None)
    original = "".join(map(str, content.itertext())) if book is None else ""
    cells = (
        set()
        if book is None
        else (yield from _spreadsheet(document, book, odf_styles.looks(content, common)))
    )
    if book is None or not document.columns:
        links = [posixpath.join(attribute(each, "href"), "content.xml") for each in content.iter("{*}object")]
        yield from _part(document, content, common, cells)
        for name in dict.fromkeys(map(archive.find, ["styles.xml", *links, "meta.xml"])):
            if name and name != archive.find("content.xml"):
                yield from _part(document, root := archive.parse(name), common, set())
                yield from odf_labels.properties(root, [content, *styles])
                if book is None and name == archive.find("styles.xml"):
                    _direct(document, root, original)
                archive.put(name, root)
    if book is None:
        _direct(document, content, original)
    archive.put("content.xml", content)
    archive.finish()


def _part(document: Document, root: Element, common: Element | None, done: set[Element]) -> Walk[None]:
    looks, left = odf_styles.looks(root, common), done.union(_unread(root))
    labels = odf_labels.walks(root)
    for element in [each for each in root.iter(*_PARAGRAPHS, *_PLAIN) if each not in left]:
        if element.tag in _PARAGRAPHS:
            yield from odf_runs.paragraph(element, looks)
        elif element.text and not _is_address(element):
            element.text = yield from ask_text(element.text)
    for walk in labels:
        yield from walk
    if document.output:
        odf_styles.relabel(root, proofing.locale(document.language))


def _direct(document: Document, root: Element, original: str) -> None:
    if not document.output:
        return
    to_right = direction.is_right_to_left(document.language)
    was_right = direction.was_right_to_left(document.source, original)
    to_complex = proofing.locale(document.language).script == "complex"
    if to_complex != (was_right or proofing.is_complex(original)):
        odf_styles.change_script(root, to_complex=to_complex)
    if to_right or was_right:
        odf_styles.direct(root, to_right=to_right, was_right=was_right)


def _unread(root: Element) -> Iterator[Element]:
    """The paragraphs of deleted text, of prompts such as "Click to add a title", and of values."""
    holders = list(root.iter("{*}tracked-changes", f"{_OFFICE}forms"))
    for master in root.iter(f"{_STYLE}master-page"):
        holders += (each for each in master.iter("{*}*") if each.get(f"{_PRESENTATION}class") in _PROMPTS)
    holders += root.iterfind(f".//*[@{_PRESENTATION}placeholder='true']")
    for holder in holders:
        yield from holder.iter(*_PARAGRAPHS)
    for cell in root.iter(*_CELLS):
        if not _is_text(cell):
            yield from _paragraphs(cell)


def _is_address(element: Element) -> bool:
    """Whether a description is in a chart's data, where it holds the range that the data came from."""
    return [local(each) for each in element.iterancestors()][:2] == ["g", "table-cell"]


def _is_text(cell: Element) -> bool:
    return cell.get(f"{_OFFICE}value-type", "string") == "string" and f"{_TABLE}formula" not in cell.attrib


def _spreadsheet(document: Document, body: Element, looks: Looks) -> Walk[set[Element]]:
    """Translate the cells, and return the paragraphs that are in any, which have been dealt with."""
    tables = body.findall(f"{_TABLE}table")
    needs = ods_needs.read(document, body, (each for table in tables for each in _areas(table)))
    dependents = Dependents(document, needs, {attribute(table, "name"): _texts(table) for table in tables})
    said: dict[str, str] = {}
    for table, choice in zip(tables, sheets.choices(document, map(_top, tables)), strict=True):
        sample = " ".join(map(_text, islice(table.iter(*_CELLS), 2000)))
        if (from_right := sheet_direction.wanted(document, sample)) is not None:
            sheet_direction.set_in_ods(table, from_right)
        for number, row in _rows(table):
            cells = list(_apart(row, choice))
            naming = (_text(cell) for at, cell in cells if at == choice.naming and number > choice.header)
            name = next(naming, "").strip()
            for at, cell in cells:
                if (
                    _is_text(cell)
                    and choice.wants(number, at, text := _text(cell))
                    and dependents.allow(text)
                ):
                    place = sheets.address(table.get(f"{_TABLE}name", ""), number, at)
                    yield from dependents.guarded(text, _cell(cell, looks, name or place))
                    said[text] = _text(cell)
    for cell in body.findall(f".//*[@{_TABLE}formula][@{_VALUE}]") if not document.columns else ():
        if (new := results.updated(old := cell.get(_VALUE, ""), said)) != old:
            cell.set(_VALUE, new)
            etree.strip_elements(cell, *_PARAGRAPHS)
            for line in new.split("\n"):
                etree.SubElement(cell, _PARAGRAPHS[0]).text = line
    rows = (row for table in tables for _, row in _rows(table))
    return {each for row in rows for cell in row for each in _paragraphs(cell)}


def _cell(cell: Element, looks: Looks, name: str) -> Walk[None]:
    paragraphs, changed = _paragraphs(cell), False
    for each in paragraphs:
        changed |= yield from odf_runs.paragraph(each, looks, name)
    if value := cell.get(_VALUE):  # It counts for more than the paragraphs do.
        if not paragraphs:
            cell.set(_VALUE, (yield from ask_text(value, name)))
        elif changed:
            cell.set(_VALUE, odf_runs.text_in(paragraphs))


def _paragraphs(cell: Element) -> list[Element]:
    return list(cell.iterchildren(*_PARAGRAPHS))


def _text(cell: Element) -> str:
    return odf_runs.text_in(_paragraphs(cell)) or cell.get(_VALUE) or cell.get(f"{_OFFICE}value", "")


def _rows(table: Element) -> Iterator[tuple[int, Element]]:
    number = 1
    for row in table.iter(f"{_TABLE}table-row"):
        if next(row.iterancestors(f"{_TABLE}table")) is table:  # A shape may hold a table of its own.
            yield number, row
            number += xml.number(row, _DOWN, 1)


def _spans(row: Element) -> Iterator[tuple[int, int, Element]]:
    start = 0
    for cell in list(row.iterchildren(*_CELLS)):
        yield start, (start := start + xml.number(cell, _ACROSS, 1)), cell


def _areas(table: Element) -> Iterator[tuple[Area, Element]]:
    sheet = attribute(table, "name").casefold()
    for number, row in _rows(table):
        bottom = number + xml.number(row, _DOWN, 1) - 1
        yield from ((Area(sheet, start, end - 1, number, bottom), cell) for start, end, cell in _spans(row))


def _texts(table: Element) -> Iterator[sheets.Row]:
    """The rows' texts, as often as they are repeated."""
    for (first, texts), (_, row) in zip(_top(table), _rows(table), strict=True):
        times = min(xml.number(row, _DOWN, 1), _MOST_REPEATS) if texts else 0
        yield from ((number, texts) for number in range(first, first + times))


def _top(table: Element) -> Iterator[sheets.Row]:
    for number, row in _rows(table):
        filled = [
            (start, min(end, sheets.WIDEST), text)
            for start, end, cell in _spans(row)
            if (text := _text(cell).strip())
        ]
        yield number, {at: text for start, end, text in filled for at in range(start, end)}


def _apart(row: Element, choice: sheets.ColumnChoice) -> Iterator[tuple[int, Element]]:
    """Each cell with its first column. One that is repeated into a column that was named is cut there."""
    named = [at for at in [*(choice.columns or ()), choice.naming] if at is not None]
    for start, end, cell in _spans(row):
        cuts = {edge for at in named for edge in (at, at + 1) if start < edge < end}
        for first, stop in pairwise([start, *sorted(cuts if cuts and _text(cell) else ()), end]):
            if first > start:
                cell.addnext(cell := deepcopy(cell))
            if stop - first < end - start:
                cell.set(_ACROSS, str(stop - first))
            yield first, cell
