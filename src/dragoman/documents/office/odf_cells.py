"""The cells of an OpenDocument spreadsheet, where one element may stand for many equal rows or columns."""

from collections.abc import Iterator
from copy import deepcopy
from itertools import pairwise

from dragoman.documents import xml
from dragoman.documents.document import Document, Walk, ask_text
from dragoman.documents.office import odf_runs, sheets
from dragoman.documents.office.odf_runs import TEXT, Looks
from dragoman.documents.xml import Element

OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
CELLS = (f"{TABLE}table-cell", f"{TABLE}covered-table-cell")

_ACROSS, _DOWN = f"{TABLE}number-columns-repeated", f"{TABLE}number-rows-repeated"
_VALUE = f"{OFFICE}string-value"


def is_text(cell: Element) -> bool:
    return cell.get(f"{OFFICE}value-type", "string") == "string" and f"{TABLE}formula" not in cell.attrib


def spreadsheet(document: Document, body: Element, looks: Looks) -> Walk[set[Element]]:
    """Translate its cells, and return the paragraphs that are in any, which have been dealt with."""
    tables = body.findall(f"{TABLE}table")
    fields = {each.get(f"{TABLE}source-field-name", "") for each in body.iter(f"{TABLE}data-pilot-field")}
    dependents = sheets.Dependents(document, fields - {""})
    for table, choice in zip(tables, sheets.choices(document, map(_top, tables)), strict=True):
        for number, row in _rows(table):
            cells = list(_apart(row, choice))
            naming = (_text(cell) for at, cell in cells if at == choice.naming and number > choice.header)
            name = next(naming, "").strip()
            for at, cell in cells:
                dependents.note(cell.get(f"{TABLE}formula", ""))
                if is_text(cell) and choice.wants(number, at) and dependents.allow(_text(cell)):
                    yield from _cell(
                        cell, looks, name or sheets.address(table.get(f"{TABLE}name", ""), number, at)
                    )
    for validation in body.iter(f"{TABLE}content-validation"):
        dependents.note(validation.get(f"{TABLE}condition", ""))
    dependents.warn()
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
    return list(cell.iterchildren(f"{TEXT}p", f"{TEXT}h"))


def _text(cell: Element) -> str:
    return odf_runs.text_in(_paragraphs(cell)) or cell.get(_VALUE) or cell.get(f"{OFFICE}value", "")


def _rows(table: Element) -> Iterator[tuple[int, Element]]:
    number = 1
    for row in table.iter(f"{TABLE}table-row"):
        if next(row.iterancestors(f"{TABLE}table")) is table:  # A shape may hold a table of its own.
            yield number, row
            number += xml.number(row, _DOWN, 1)


def _spans(row: Element) -> Iterator[tuple[int, int, Element]]:
    start = 0
    for cell in list(row.iterchildren(*CELLS)):
        yield start, (start := start + xml.number(cell, _ACROSS, 1)), cell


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
