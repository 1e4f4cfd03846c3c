"""Excel's tables. A column's name must be the same in its header cell, in the table and in formulas."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count

from dragoman.documents.document import Document, Walk, ask_text
from dragoman.documents.office import sheets
from dragoman.documents.office.xlsx_strings import LONGEST_LABEL, escaped, fits, unescaped
from dragoman.documents.tables.headers import number_of
from dragoman.documents.xml import Element

CellAddress = tuple[int, int]

_CELL = re.compile(r"\$?([A-Za-z]{1,3})\$?(\d{1,7})")
_NAME = r"(?:'.|[^\[\]'])*+"
_REFERENCE = re.compile(rf"(?<![\w.\\'])([\w.\\]*+)(\[{_NAME}(?:\[{_NAME}\]{_NAME})*+\])", re.DOTALL)
_QUOTED_OR_REFERENCE = re.compile(f"{_REFERENCE.pattern}|{sheets.QUOTED.pattern}", re.DOTALL)
_COLUMN = re.compile(rf"\[(?!#)(@?)({_NAME})\]", re.DOTALL)


def places(reference: str) -> list[CellAddress]:
    """The row and the column of a cell, or of a range's corners."""
    return [(int(row), number_of(letters) - 1) for letters, row in _CELL.findall(reference.upper())]


class Tables:
    """Renames tables' columns. A name has one translation in a workbook, so a formula may omit its table."""

    def __init__(self, document: Document, tables: Sequence[Element]) -> None:
        self._document = document
        self._tables = {table.get("displayName", "").casefold() for table in tables}
        self._renamed: dict[str, str] = {}
        # For each name, the names that are taken in each table that has it.
        self._taken: defaultdict[str, list[set[str]]] = defaultdict(list)
        for table in tables:
            names = {name_of(column).casefold() for column in table.iter("{*}tableColumn")}
            for name in names:
                self._taken[name].append(names)

    def rename(self, column: Element, name: str) -> Walk[None]:
        if (old := name_of(column)).casefold() not in self._renamed:
            said = yield from ask_text(old, name)
            usable = said != old and said.strip() and fits(self._document, said, LONGEST_LABEL - 6)
            self._renamed[old.casefold()] = self._unique(said.strip(), old.casefold()) if usable else ""

    def _unique(self, said: str, old: str) -> str:
        taken = self._taken[old]
        options = (f"{said} {number}" if number > 1 else said for number in count(1))
        name = next(
            each
            for each in options
            if each.casefold() == old or not any(each.casefold() in names for names in taken)
        )
        for names in taken:
            names.add(name.casefold())
        return name

    def new_name(self, column: Element) -> str | None:
        return self._renamed.get(name_of(column).casefold()) or None

    def update(self, table: Element) -> None:
        for column in table.iter("{*}tableColumn"):
            if name := self.new_name(column):
                column.set("name", escaped(name).replace("\n", "_x000a_"))

    def formula(self, text: str, *, quoted: bool = False) -> str:
        """A formula with the new names. In quotes, as for INDIRECT, a name counts only after a table's."""

        def column(found: re.Match[str], *, alone: bool) -> str:
            if not (name := self._renamed.get(re.sub(r"(?s)'(.)", r"\1", found[2]).casefold())):
                return found[0]
            spelt = re.sub(r"[\[\]#'@]", r"'\g<0>", name).replace('"', '""' if quoted else '"')
            is_simple = re.fullmatch(r"\w+" if found[1] else r"[\w ]+", name)
            return f"[{found[1]}{spelt}]" if is_simple or not alone else f"[{found[1]}[{spelt}]]"

        def reference(found: re.Match[str]) -> str:
            table, columns = found[1], found[2]
            if not columns:
                return f'"{self.formula(found[3], quoted=True)}"'
            is_ours = table.casefold() in self._tables if table else not quoted
            if not is_ours or text.endswith("]!", 0, found.start()):  # That is another workbook's.
                return found[0]
            return table + _COLUMN.sub(lambda each: column(each, alone=each[0] == columns), columns)

        return (_REFERENCE if quoted else _QUOTED_OR_REFERENCE).sub(reference, text) if "[" in text else text


def labels(table: Element) -> Iterator[tuple[CellAddress, tuple[Element, str]]]:
    """The cells whose text a table repeats, each with the column and the attribute that have it."""
    if not (corners := places(table.get("ref", ""))):
        return
    for offset, column in enumerate(table.iter("{*}tableColumn")):
        if table.get("headerRowCount") != "0":
            yield (corners[0][0], corners[0][1] + offset), (column, "name")
        if table.get("totalsRowCount", "0") != "0" and column.get("totalsRowLabel"):
            yield (corners[-1][0], corners[0][1] + offset), (column, "totalsRowLabel")


def name_of(column: Element) -> str:
    return unescaped(column.get("name", ""))
