"""What spreadsheets share: which cells were asked for, and what translating them may disturb."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from dragoman.documents.document import Document
from dragoman.documents.tables.headers import ONLY_ID_COLUMN, column, header_among, places_named
from dragoman.errors import InputError

# A header is looked for in this many columns. A sheet may say that it has thousands in a few bytes.
WIDEST = 1024
QUOTED = re.compile(r'"((?:[^"]|"")*+)"')

# A row's number and the text of its cells. Rows count from 1, and columns from 0.
Row = tuple[int, Mapping[int, str]]


@dataclass(slots=True)
class ColumnChoice:
    """A sheet's `columns` to translate, or None for all. The cells of `naming` name the rows."""

    header: int = 0
    columns: set[int] | None = None
    naming: int | None = None

    def wants(self, row: int, column: int) -> bool:
        if column == self.naming and row >= self.header:
            return False
        return self.columns is None or (row > self.header and column in self.columns)


def address(sheet: str, row: int, column: int) -> str:
    letters = ""
    while column >= 0:
        letters, column = chr(ord("A") + column % 26) + letters, column // 26 - 1
    return f"{sheet}!{letters}{row}"


def choices(document: Document, sheets: Iterable[Iterable[Row]]) -> list[ColumnChoice]:
    """The `ColumnChoice` of each sheet. A column need not be in them all."""
    headers = [_header(document, rows) for rows in sheets]
    chosen = [ColumnChoice(number, set() if document.columns else None) for number, _ in headers]
    for name in document.columns:
        for index, place in _places(document, name, headers).items():
            chosen[index].columns = {place, *(chosen[index].columns or ())}
    if document.id_column:
        for index, place in _places(document, document.id_column, headers).items():
            chosen[index].naming = place
    if document.columns and not any((each.columns or set()) - {each.naming} for each in chosen):
        raise document.refusal(ONLY_ID_COLUMN)
    return chosen


def _header(document: Document, rows: Iterable[Row]) -> tuple[int, list[str]]:
    if not (document.columns or document.id_column):
        return 0, []
    filled = (
        (number, {at: text for at, text in row.items() if text.strip() and at < WIDEST})
        for number, row in rows
    )
    top: dict[int, Mapping[int, str]] = {}
    for number, row in islice((each for each in filled if each[1]), 50):
        top |= {number - 1: top.get(number - 1, {}), number: row}
    if not (used := [at for row in top.values() for at in row]):
        return 0, []
    left, width = min(used), max(used) + 1
    cells = [[row.get(at, "") for at in range(left, width)] for row in top.values()]
    found = header_among(document, cells)
    return list(top)[found], [""] * left + cells[found]


def _places(document: Document, name: str, headers: list[tuple[int, list[str]]]) -> dict[int, int]:
    """A column's index in each sheet that has it. A header in any sheet is not read as letters elsewhere."""
    places = {
        index: column(document, name, header, 0, 0)
        for index, (_, header) in enumerate(headers)
        if places_named(name, header)
    }
    if places:
        return places
    for index, (_, header) in enumerate(headers):
        with suppress(InputError):
            places[index] = column(document, name, [], len(header), 0)
    known = list(dict.fromkeys(cell for _, header in headers for cell in header))
    return places or {0: column(document, name, known, 0, 0)}


@dataclass(slots=True)
class Dependents:
    """What finds cells by their text: pivot tables by their `fields`, and formulas by what they quote."""

    document: Document
    fields: set[str]
    _quoted: set[str] = field(default_factory=set)
    _offered: set[str] = field(default_factory=set)

    def allow(self, text: str) -> bool:
        if text and text in self.fields:
            self.document.warn(
                "not_translated", "the headers that a pivot table or a slicer reads were left as they are"
            )
            return False
        if len(text) <= 255:  # A formula can quote no more.
            self._offered.add(text.casefold())
        return True

    def note(self, formula: str) -> None:
        for quoted in QUOTED.findall(formula.casefold()):
            self._quoted |= {quoted, *quoted.split(",")}  # A validation's list has commas.

    def warn(self) -> None:
        if any(map(str.isalpha, "".join(self._quoted & self._offered))):
            self.document.warn(
                "formula_quotes_text",
                "a formula or a validation quotes the text of a translated cell, and may no longer match it",
            )
