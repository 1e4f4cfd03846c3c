"""What CSV and spreadsheets share: the header, the columns asked for, and what translating may disturb."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from statistics import median_high

from dragoman.documents.document import Document
from dragoman.errors import InputError, suggestion
from dragoman.text.scripts import folded

ONLY_ID_COLUMN = "the column that names the rows is not translated; choose another to translate"

_KEY = re.compile(r"[a-z_][\w.-]*|[A-Z]{2,3}|\w+_\w+|(?:[A-Z][a-z]+)+(?:[A-Z][a-z]+|ID)|#|", re.ASCII)
_COMPOUND = re.compile(r"[A-Za-z0-9]++_\w++|[a-z]{2,}+(?:[A-Z][a-z]*+)++", re.ASCII)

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


def are_keys(header: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a header was written for a program. A list of words or of keys starts as it goes on."""

    def like_keys(cells: Sequence[str]) -> bool:
        return all(_KEY.fullmatch(cell.strip()) for cell in cells)

    def is_compound(cells: Sequence[str], place: int) -> bool:
        return place < len(cells) and _COMPOUND.fullmatch(cells[place].strip()) is not None

    for place in range(len(header)):
        if is_compound(header, place) and not any(is_compound(cells, place) for cells in below):
            return True
    return like_keys(header) and not all(map(like_keys, below))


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
        for index, place in _places_by_sheet(document, name, headers).items():
            chosen[index].columns = {place, *(chosen[index].columns or ())}
    if document.id_column:
        for index, place in _places_by_sheet(document, document.id_column, headers).items():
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


def _places_by_sheet(document: Document, name: str, headers: list[tuple[int, list[str]]]) -> dict[int, int]:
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
