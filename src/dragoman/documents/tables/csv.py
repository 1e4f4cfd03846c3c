"""CSV and TSV, a row at a time. A cell that is not translated stays as it was written."""

import re
from itertools import chain, islice

from dragoman.documents import html
from dragoman.documents.document import Document, Walk
from dragoman.documents.tables import sheets
from dragoman.documents.tables.rows import Table, value
from dragoman.text.markup import Marked

_MONTH = r"""(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?
    |(?:octo|novem|decem)ber|oct|nov|dec|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?)"""
# What a spreadsheet would hold as a date or a number, and short codes.
_VALUE = re.compile(
    rf"""(?=.*\d) (?: [\d\W]++ | (?i:{_MONTH}|[ap]\.?m|st|nd|rd|th|[kmc]?[gml]|lbs?|oz|[kmgt]b)(?![^\W\d])
                 | [A-Z]{{1,3}}(?![^\W\d]) )++
    | [A-Z]{{1,3}}""",
    re.VERBOSE,
)
_DATABASE_NAME = re.compile(r"[A-Z][A-Z0-9_]++")
_FORMULA = re.compile(r"=|[-+@][A-Za-z.]++\(|[-+]\$?[A-Z]{1,3}\$?\d++(?![\w ])")
_FORMULA_START = re.compile(r"[^\S\t\r]*+([-=+@\t\r])")
# Without these a formula can call no function or program, and reach no other file.
_FORMULA_POWER = re.compile(r"[(|\[=]|!\S")
_HTML = re.compile(r"(?i)</[a-z][a-z0-9]*+>|<(?:br|hr|p|li|img\s[^<>]*+)\s*+/?>")
# What a reader of one column could take for a delimiter.
_LOOSE = re.compile(r"\t|[,;|](?! \w)")
_BARE_QUOTES = re.compile(r'"[^"]++"[^"].*\S')


def walk(document: Document) -> Walk[None]:
    table = Table(document)
    records = table.records()
    head = list(islice(records, 50))
    top = [list(map(value, cells)) for _, cells, _ in head] or [[]]
    at = sheets.header_among(document, top)
    header_line = head[at][0] if head else 1

    def place(name: str) -> int:
        return sheets.column(document, name, top[at], max(map(len, top)), header_line)

    chosen = sorted(set(map(place, document.columns)))
    naming = place(document.id_column) if document.id_column else None
    if chosen == [naming]:
        raise document.refusal(sheets.ONLY_ID_COLUMN)
    # Databases export their names in capitals, which in a workbook would only be a style.
    is_export = len(top[at]) > 1 and all(map(_DATABASE_NAME.fullmatch, top[at]))
    header = [name.lower() for name in top[at]] if is_export else top[at]
    choice = sheets.ColumnChoice.under(header_line, header, top[at + 1 :])
    choice.columns, choice.naming = set(chosen) or None, naming
    if table.codec != "utf-8":
        document.write("\ufeff")  # Excel takes a file with no mark to be in the system's code page.
    document.write(table.declaration)
    for line, cells, end in chain(head, records):
        name = None
        if naming is not None and line > header_line and naming < len(cells):
            name = value(cells[naming]).strip() or None
        for index in chosen or range(len(cells)):
            text = value(cells[index]) if index < len(cells) else ""
            if _FORMULA.match(words := text.strip()) or not choice.wants(line, index, text):
                continue
            if not chosen and len(words) < 80 and _VALUE.fullmatch(words):
                continue
            if "<" in text and _HTML.search(text):
                said = yield from html.fragment(document, text, name)
            elif translation := (yield Marked(words, id=name)):
                said = text.replace(words, translation.text, 1)
            else:
                continue
            if said != text:
                cells[index] = _written(_defused(said, text), cells[index], table.delimiter, document.name)
        if document.output:
            document.write(table.delimiter.join(cells) + end)


def _defused(said: str, original: str) -> str:
    """Guard against formula injection with a leading apostrophe. A harmless sign that was there may stay."""
    if not (sign := _FORMULA_START.match(said)):
        return said
    before = _FORMULA_START.match(original)
    return said if before and before[1] == sign[1] and not _FORMULA_POWER.search(said) else f"'{said}"


def _written(text: str, before: str, delimiter: str, name: str) -> str:
    """A cell as it is written: in quotes if it was before, or if it needs them now."""
    quoted = '"' + text.replace('"', '""') + '"'
    if value(before) != before:
        return before[: before.index('"')] + quoted + before[before.rindex('"') + 1 :]
    if delimiter == "\t" or (not delimiter and name.lower().endswith(".tsv")):
        # Such a file is often read with no regard for quotes, so they are added only where they must be.
        bare = before.startswith('"') and _BARE_QUOTES.fullmatch(text)
        needs = "\t" in text or (text.lstrip().startswith('"') and not bare)
    elif delimiter:
        needs = delimiter in text or '"' in text
    else:
        needs = '"' in text or _LOOSE.search(text) is not None or ("," in text and "," not in before)
    return quoted if needs or "\n" in text or "\r" in text or not text else text
