"""The entries of a glossary or a translation memory, from a table, TBX or TMX."""

import logging
import re
from collections.abc import Iterator, Mapping
from itertools import chain, islice

from dragoman.documents import sniffing
from dragoman.documents.bilingual import tbx, tmx
from dragoman.documents.document import Document, language_in
from dragoman.documents.extraction import explained
from dragoman.documents.tables import rows
from dragoman.errors import InputError
from dragoman.text.lexicons.glossary import ANY_SOURCE, ANY_TARGET, Entry

log = logging.getLogger("dragoman.documents")

_XML_READERS = {"tmx": tmx.entries, "tbx": tbx.entries, "martif": tbx.entries}
_SIDES = {
    **dict.fromkeys(("source", "source term", "source text", "term", "original", "src"), ANY_SOURCE),
    **dict.fromkeys(("target", "target term", "target text", "translation", "tgt"), ANY_TARGET),
}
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

_Row = tuple[int, list[str]]


def read(document: Document, *, strict: bool) -> Iterator[Entry]:
    """Read a glossary's or a memory's entries. If `strict`, a table may not translate a term in two ways."""
    is_empty = True
    with explained(document):
        document.check_size(document.file.seek(0, 2))
        root = sniffing.root_of(sniffing.beginning(document))
        if root and root not in _XML_READERS:
            raise document.refusal("this XML is neither TBX nor TMX")
        found = _XML_READERS[root](document) if root else _table(document, strict)
        for entry in found:
            if len(entry) > 1:
                is_empty = False
                yield entry
    if is_empty:
        raise document.refusal("nothing in it is in two languages")
    for warning in document.warnings:
        log.warning("Warning: %s", warning.message)


def of_pairs(pairs: Mapping[str, str]) -> list[Entry]:
    if not all(isinstance(text, str) and text.strip() for pair in pairs.items() for text in pair):
        raise InputError("a glossary's terms and translations are strings, and none may be empty")
    return [{ANY_SOURCE: [term.strip()], ANY_TARGET: [given.strip()]} for term, given in pairs.items()]


def _table(document: Document, strict: bool) -> Iterator[Entry]:
    if not sniffing.is_text(document):
        raise document.refusal("it is not CSV, TSV, TBX or TMX; save it as one of those")
    filled = ((line, [cell.strip() for cell in row]) for line, row in rows.rows(document))
    first = list(islice(filled, _ABOVE))
    # Only a row of one cell can be a title. After any other, one that looks like a header is a pair of terms.
    start = next((index for index, (_, cells) in enumerate(first) if sum(map(bool, cells)) > 1), len(first))
    columns = _header(document, first[start]) if start < len(first) else {}
    seen: dict[tuple[str, str, str], tuple[int, str]] = {}
    for line, cells in chain(first[start + bool(columns) :], filled):
        if columns and any(cells[len(first[start][1]) :]):
            raise document.refusal(
                "it has more cells than the header; put quotes around a text with a comma", line
            )
        own = columns or _unnamed(document, line, cells)
        entry = {
            language: [cells[index]] for index, language in own.items() if index < len(cells) and cells[index]
        }
        source = next(iter(own.values()))
        if strict and source in entry:
            for language, [text] in entry.items():
                earlier, known = seen.setdefault((entry[source][0], source, language), (line, text))
                if known != text:
                    raise document.refusal(
                        f"its term has another translation on line {earlier}; keep one", line
                    )
        yield entry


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
    if not language_in(cell):
        cell = re.sub(r"(?i)\s*\(.*\)$|\s+(?:term|text|translation)s?$", "", cell[:80])
    return None if len(cell) == 3 and cell.lower() not in _COMMON else language_in(cell)
