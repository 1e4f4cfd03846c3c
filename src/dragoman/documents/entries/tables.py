"""The entries of a table, whether delimited text or a workbook. Its header says what each column holds."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from dragoman.documents.document import Document, key_in
from dragoman.documents.office import xlsx
from dragoman.documents.tables import rows
from dragoman.documents.tables.sheets import Row
from dragoman.errors import TooLarge
from dragoman.text.lexicons.entry import ANY_SOURCE, ANY_TARGET, EXACT, Entry, in_context, marked_exact

_SIDES = {
    **dict.fromkeys(("source", "source term", "source text", "term", "original", "src"), ANY_SOURCE),
    **dict.fromkeys(("target", "target term", "target text", "translation", "tgt"), ANY_TARGET),
}
# The headers of the columns that say where a text is used.
_CONTEXTS = ("context", "key", "msgctxt", "resname", "string id", "identifier")
# A spreadsheet writes a truth value in its own language.
_YES = ("yes", "y", "true", "x", "1", "ja", "wahr", "oui", "vrai", EXACT)
_NO = ("", "no", "n", "false", "0", "-", "nein", "falsch", "non", "faux")
# The codes of three letters that a header may use.
_COMMON = (
    "ara",
    "deu",
    "eng",
    "fra",
    "fre",
    "ger",
    "ita",
    "jpn",
    "kor",
    "nld",
    "pol",
    "por",
    "rus",
    "spa",
    "zho",
)
# A header may have a title and the like above it.
_ABOVE = 10
# Of a sheet. Each row is laid out in full, however few of its cells are filled.
_MOST_COLUMNS = 256

_Row = tuple[int, list[str]]


def of_delimited(document: Document, strict: bool) -> Iterator[Entry]:
    return _Table(document, rows.rows(document)).entries(strict)


def of_workbook(document: Document, strict: bool) -> Iterator[Entry]:
    """The entries of each visible sheet that has a header. If none has, those of the first that is filled."""
    sheets, size = xlsx.visible_sheets(document), 0
    tables = []
    for number, sheet in enumerate(sheets, 1):
        # Cells share their strings, so they may hold far more than the file does.
        size += sum(len(text) for _, cells in sheet for text in cells.values())
        if size > (most := document.limits.unpacked):
            raise TooLarge(f"{document.name}: its cells have over {most:,} characters (limits.unpacked)")
        if sheet:
            name = f"{document.name}, sheet {number}" if len(sheets) > 1 else document.name
            tables.append(_Table(replace(document, name=name), _laid_out(sheet)))
    for table in [table for table in tables if table.columns] or tables[:1]:
        yield from table.entries(strict)


def has_header(document: Document) -> bool:
    """Whether a text begins with a row that names the languages or the sides of its columns."""
    return bool(_Table(document, rows.rows(document)).columns)


def _laid_out(sheet: list[Row]) -> Iterator[_Row]:
    """A sheet's rows, all equally wide, without the columns that are empty throughout."""
    used = sorted({column for _, cells in sheet for column in cells})[:_MOST_COLUMNS]
    return ((number, [cells.get(column, "") for column in used]) for number, cells in sheet)


class _Table:
    """Rows that can be read once. `columns` has the language of each column, if there is a header."""

    def __init__(self, document: Document, written: Iterator[_Row]) -> None:
        self._document = document
        filled = ((line, [cell.strip() for cell in row]) for line, row in written)
        first = list(islice(filled, _ABOVE))
        # Only a row of one cell can be a title. After any other, one that looks like a header holds terms.
        start = next((at for at, (_, cells) in enumerate(first) if sum(map(bool, cells)) > 1), len(first))
        self.columns = _header(document, first[start]) if start < len(first) else {}
        header = first[start][1] if self.columns else []
        self._width = len(header)
        self._contexts = [at for at, cell in enumerate(header) if cell.lower() in _CONTEXTS]
        self._exact = [at for at, cell in enumerate(header) if cell.lower() == EXACT]
        self._body = chain(first[start + bool(self.columns) :], filled)

    def entries(self, strict: bool) -> Iterator[Entry]:
        document = self._document
        seen: dict[tuple[str, str, str], tuple[int, str]] = {}
        for line, cells in self._body:
            if self.columns and any(cells[self._width :]):
                raise document.refusal(
                    "it has more cells than the header; put quotes around a text with a comma", line
                )
            own = self.columns or _unnamed(document, line, cells)
            entry = {language: [cells[at]] for at, language in own.items() if at < len(cells) and cells[at]}
            source = next(iter(own.values()))
            if strict and source in entry:
                for language, [text] in entry.items():
                    earlier, known = seen.setdefault((entry[source][0], source, language), (line, text))
                    if known != text:
                        raise document.refusal(
                            f"its term has another translation on line {earlier}; keep one", line
                        )
            is_exact = strict and any(
                self._says_yes(cells[at], line) for at in self._exact if at < len(cells)
            )
            yield marked_exact(
                in_context(entry, *(cells[at] for at in self._contexts if at < len(cells))), is_exact
            )

    def _says_yes(self, cell: str, line: int) -> bool:
        if cell.lower() not in (*_YES, *_NO):
            raise self._document.refusal("its column exact must have yes, no or nothing", line)
        return cell.lower() in _YES


def _header(document: Document, row: _Row) -> dict[int, str]:
    """The language of each column that has one. Nothing, if the row is no header."""
    line, cells = row
    sides = {index: _SIDES[cell.lower()] for index, cell in enumerate(cells) if cell.lower() in _SIDES}
    named = {index: code for index, cell in enumerate(cells) if (code := _language(cell))}
    if len(named) > 1 and (len(cells), *named) != (4, 2, 3):
        # "ID" heads more columns of numbers than of Indonesian.
        rest = {
            index: code for index, code in named.items() if cells[index].lower() not in ("id", "no", "nr")
        }
        named = rest if len(rest) > 1 and min(rest) > min(named) else named
        if len(set(named.values())) == len(named):
            return named
        if sum(map(bool, cells)) > 2:
            raise document.refusal("two of its columns are for one language; keep one", line)
    return dict(sorted(sides.items(), key=lambda side: side[1])) if len(set(sides.values())) > 1 else {}


def _unnamed(document: Document, line: int, cells: list[str]) -> dict[int, str]:
    """The columns of a table with no header: source and target, then in DeepL's form their languages."""
    if not any(cells[2:]):
        return {0: ANY_SOURCE, 1: ANY_TARGET}
    if len(pair := list(filter(None, map(_language, cells[2:])))) == 2 and not any(cells[4:]):
        return dict(enumerate(pair))
    raise document.refusal(
        "it has more than two columns; name their languages in a first row, as in en,de", line
    )


def _language(cell: str) -> str | None:
    """The language that a header cell names. Few codes of three letters count: almost any word is one."""
    if not key_in(cell):
        cell = re.sub(r"(?i)\s*\(.*\)$|\s+(?:term|text|translation)s?$", "", cell[:80])
    return None if len(cell) == 3 and cell.lower() not in _COMMON else key_in(cell)
