"""What CSV and spreadsheets share: the header, and the columns that are translated."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from statistics import median_high

from dragoman.documents import values
from dragoman.documents.document import Document
from dragoman.documents.tables.cells import is_text, keys_in, names_of
from dragoman.errors import InputError, suggestion
from dragoman.text.scripts import folded

ONLY_ID_COLUMN = "the column that names the rows is not translated; choose another to translate"

# A header is looked for in this many columns. A sheet may say that it has thousands in a few bytes.
WIDEST = 1024
QUOTED = re.compile(r'"((?:[^"]|"")*+)"')

# A row's number and the text of its cells. Rows count from 1, and columns from 0.
Row = tuple[int, Mapping[int, str]]


def header_among(document: Document, rows: Sequence[Sequence[str]]) -> int:
    """The header's index: the first row that fills most columns, or a fuller one with the wanted names."""
    filled = [sum(1 for cell in cells if cell.strip()) for cells in rows]
    usual = median_high([count for count in filled if count] or [0])
    # A table that was saved with its row numbers has no name for them.
    counts = [count + (count > 0 and not cells[0].strip()) for count, cells in zip(filled, rows, strict=True)]
    first = next((index for index, count in enumerate(counts) if 2 * count > usual), 0)
    names = [*document.columns, *filter(None, [document.id_column])]
    for index in range(first, len(rows)):
        may_be = index == first or not filled[index - 1] or filled[index] > max(filled[:index])
        if may_be and all(_places(name, rows[index], max(map(len, rows))) for name in names):
            return index
    return first


def column(document: Document, name: str, header: Sequence[str], width: int, line: int) -> int:
    places = _places(name, header, width)
    if not places:
        known = [" ".join(cell.split())[:40] for cell in header[:40] if cell.strip()]
        raise document.refusal(f"no column is named {name}{suggestion(name, known)}", line)
    if len(places) > 1:
        numbers = " and ".join(str(place + 1) for place in places)
        raise document.refusal(f"columns {numbers} are each named {name}; choose one by its number", line)
    return places[0]


def number_of(letters: str) -> int:
    """A column's number from its letters: A is 1, and AA is 27."""
    return sum((ord(letter) - ord("@")) * 26**power for power, letter in enumerate(letters[::-1]))


def places_named(name: str, header: Sequence[str]) -> list[int]:
    """The indexes of the columns with a name, whatever its case and spacing."""
    wanted = folded(name).split()
    return [place for place, cell in enumerate(header) if wanted and folded(cell).split() == wanted]


def _places(name: str, header: Sequence[str], width: int) -> list[int]:
    if named := places_named(name, header):
        return named
    name, number = name.strip().upper(), 0
    if re.fullmatch(r"[0-9]{1,6}", name):
        number = int(name)
    elif re.fullmatch(r"[A-Z]{1,3}", name):
        number = number_of(name)
    return [number - 1] if 0 < number <= width else []


@dataclass(slots=True)
class ColumnChoice:
    """A sheet's `columns` to translate, or None for all. The cells of `naming` name the rows.

    `keys` are the header's cells that a program reads, and `names` those that may tell what lies below them.
    """

    header: int = 0
    columns: set[int] | None = None
    naming: int | None = None
    keys: set[int] = field(default_factory=set)
    names: dict[int, str] = field(default_factory=dict)

    @classmethod
    def under(cls, number: int, header: Sequence[str], below: Sequence[Sequence[str]]) -> "ColumnChoice":
        """All the columns of a table whose header is in the row with this number."""
        keys = keys_in(header, below)
        return cls(number, keys=keys, names=names_of(header, keys))

    def wants(self, row: int, column: int, text: str) -> bool:
        text = text.strip()
        if column == self.naming and row >= self.header:
            return False
        if self.columns is not None:
            return row > self.header and column in self.columns and is_text(text, chosen=True)
        if row == self.header and column in self.keys:
            return False
        name = self.names.get(column) if row > self.header else None
        return not (name and values.is_setting(name, text, in_record=True)) and is_text(text, chosen=False)


def address(sheet: str, row: int, column: int) -> str:
    letters = ""
    while column >= 0:
        letters, column = chr(ord("A") + column % 26) + letters, column // 26 - 1
    return f"{sheet}!{letters}{row}"


def choices(document: Document, sheets: Iterable[Iterable[Row]]) -> list[ColumnChoice]:
    """The `ColumnChoice` of each sheet. A column need not be in them all."""
    tops = [_top(document, rows) for rows in sheets]
    headers = [header for _, (header, *_) in tops]
    chosen = [ColumnChoice.under(number, header, below) for number, (header, *below) in tops]
    for each in chosen:
        each.columns = set() if document.columns else None
    for name in document.columns:
        for index, place in _places_by_sheet(document, name, headers).items():
            chosen[index].columns = {place, *(chosen[index].columns or ())}
    if document.id_column:
        for index, place in _places_by_sheet(document, document.id_column, headers).items():
            chosen[index].naming = place
    if document.columns and not any((each.columns or set()) - {each.naming} for each in chosen):
        raise document.refusal(ONLY_ID_COLUMN)
    return chosen


def _top(document: Document, rows: Iterable[Row]) -> tuple[int, list[list[str]]]:
    """The number of the header's row, and the cells of the first rows from there on."""
    filled = (
        (number, {at: text for at, text in row.items() if text.strip() and at < WIDEST})
        for number, row in rows
    )
    top: dict[int, Mapping[int, str]] = {}
    for number, row in islice((each for each in filled if each[1]), 50):
        top |= {number - 1: top.get(number - 1, {}), number: row}
    if not (used := [at for row in top.values() for at in row]):
        return 0, [[]]
    left, width = min(used), max(used) + 1
    cells = [[row.get(at, "") for at in range(left, width)] for row in top.values()]
    found = header_among(document, cells)
    return list(top)[found], [[""] * left + row for row in cells[found:]]


def _places_by_sheet(document: Document, name: str, headers: list[list[str]]) -> dict[int, int]:
    """A column's index in each sheet that has it. A header in any sheet is not read as letters elsewhere."""
    places = {
        index: column(document, name, header, 0, 0)
        for index, header in enumerate(headers)
        if places_named(name, header)
    }
    if places:
        return places
    for index, header in enumerate(headers):
        with suppress(InputError):
            places[index] = column(document, name, [], len(header), 0)
    known = list(dict.fromkeys(cell for header in headers for cell in header))
    return places or {0: column(document, name, known, 0, 0)}
