"""The rows of a delimited table, one at a time, however it was saved.

The standard `csv` module does not tell how a cell was quoted, so it cannot leave one as it was. It also takes
an unclosed quote for a very long cell, and its sniffer takes a sentence's commas for delimiters.
"""

import re
from collections import Counter, deque
from collections.abc import Iterator
from itertools import chain, islice

from dragoman.documents.document import Document
from dragoman.text import encoding

# Where it starts, its cells as they are written, and its line end.
WrittenRow = tuple[int, list[str], str]

# The rarer in prose comes first, and wins a tie.
_DELIMITERS = "\t;|,"
_DECLARATION = re.compile(r'(?i)"?sep=([^\w\r\n"])"?[,;\t]*[\r\n]*')
_INSIDE = r'[^"]*+(?:""[^"]*+)*+'
_QUOTED = re.compile(rf' *+"({_INSIDE})" *+')
_OPEN = re.compile(rf' *+"{_INSIDE}')
_STILL_OPEN = re.compile(_INSIDE)
_ANY_QUOTED = re.compile(rf'(?<![^,;|\t\r\n]) *+"{_INSIDE}" *+(?![^,;|\t\r\n])')
# Punctuation, thousands, a decimal comma, or the end of an entity.
_IN_PROSE = re.compile(r"[,;](?=[ \xa0]|$)|(?<=\d),(?=\d)|&#?\w{1,10};")
_SENTENCE_END = re.compile(r"[.!?…][\"'”’)]? *$")
_MOST_TITLES = 10
_BACKSLASH = 'a quote within a cell is written \\"; write "" for it, as spreadsheets do'


def rows(document: Document) -> Iterator[tuple[int, list[str]]]:
    """The line on which each row starts, and its cells. Empty rows are left out, and titles are not."""
    for line, written, _ in Table(document).records():
        cells = list(map(value, written))
        if any(map(str.strip, cells)):
            yield line, cells


def value(written: str) -> str:
    """A cell's text, unquoted. Quotes that do not enclose the whole cell are part of it."""
    quoted = _QUOTED.fullmatch(written) if '"' in written else None
    return quoted[1].replace('""', '"') if quoted else written


def looks_tabular(head: str) -> bool:
    """Whether the start of a text is beyond doubt a table with commas or semicolons, and not prose."""
    lines = _outline(head)
    if lines and (declared := _DECLARATION.fullmatch(lines[0])):
        return declared[1] in ",;"
    delimiter = _delimiter(lines)
    if delimiter not in (",", ";"):
        return False
    # The last line may have been cut short.
    whole = lines[:-1] if len(lines) > 3 else lines
    header, *body = [line.split(delimiter) for line in whole]
    return (
        len(header) > 1
        and len(body) > 1
        and all(len(cells) == len(header) for cells in body)
        and all(name and name == name.strip() and len(name.split()) <= 4 for name in header)
        and not any(_SENTENCE_END.search(name) or name[0].isdigit() for name in header)
        and all(delimiter in _IN_PROSE.sub("", line) or line.endswith(delimiter) for line in whole)
    )


class Table:
    """A reader of a delimited file, whose `records` can be read once. One column has no `delimiter`."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self.codec = document.codec or encoding.codec_of(document.file, document.name, document.warnings)
        lines = encoding.lines(document.file, self.codec, document.name, document.check_size)
        head = list(islice(lines, 200))
        declared = _DECLARATION.fullmatch(head[0]) if head else None
        self.declaration = head.pop(0) if declared else ""
        outline = _outline("".join(head))
        self.delimiter = declared[1] if declared else _delimiter(outline)
        if not declared and document.name.lower().endswith(".tsv") and any("\t" in each for each in outline):
            self.delimiter = "\t"
        self._lines = enumerate(chain(head, lines), 2 if declared else 1)
        self._put_back: deque[tuple[int, str]] = deque()

    def records(self) -> Iterator[WrittenRow]:
        delimiter, width = self.delimiter, 0
        while found := self._next():
            number, line = found
            if '"' in line:
                cells, end = self._with_quotes(number, line)
            else:
                body = line.rstrip("\r\n")
                cells, end = body.split(delimiter) if delimiter else [body], line[len(body) :]
            if delimiter != "\t" and ('"' in line or "\\" in line):
                self._check_quoting(number, cells, width)
            width = max(width, len(cells))
            yield number, cells, end

    def _check_quoting(self, number: int, cells: list[str], width: int) -> None:
        """Refuse a row in which a cell has fallen apart. The rows before it have up to `width` cells."""
        loose = [cell for cell in cells if '"' in cell and not _QUOTED.fullmatch(cell)]
        opened = [cell for cell in loose if cell.lstrip().startswith('"')]
        is_wider = 0 < width < len(cells)
        if any('\\"' in cell for cell in opened) or (loose and any(cell.endswith('\\"') for cell in cells)):
            raise self._document.refusal(_BACKSLASH, number)
        if is_wider and any(cell.endswith("\\") for cell in cells[:-1]):
            raise self._document.refusal(
                "a backslash escapes a delimiter; put the cell in quotes instead", number
            )
        if is_wider and any(cell.count('"') % 2 for cell in opened):
            raise self._document.refusal('a quote within a cell ends it early; write "" for it', number)

    def _next(self) -> tuple[int, str] | None:
        return self._put_back.popleft() if self._put_back else next(self._lines, None)

    def _with_quotes(self, number: int, line: str) -> tuple[list[str], str]:
        cells: list[str] = []
        start, body = 0, line.rstrip("\r\n")
        while True:
            before, passed = "", start
            if opened := _OPEN.match(line, start):
                if opened.end() < len(line):
                    passed = opened.end()
                    if self.delimiter == "\t" and not self._ends_cell(line, passed):
                        passed = start
                elif rest := self._rest_of_cell(number, line[start:]):
                    before, number, line, passed = rest
                    start, body = 0, line.rstrip("\r\n")
            end = body.find(self.delimiter, passed) if self.delimiter else -1
            if end < 0:
                return [*cells, before + body[start:]], line[len(body) :]
            cells.append(before + body[start:end])
            start = end + 1

    def _rest_of_cell(self, number: int, first: str) -> tuple[str, int, str, int] | None:
        """For a quote that is open at a line's end: the cell up to its last line, that line, and the place.

        Many programs write tab-separated text with no quoting. There the quote may be a mere character.
        """
        taken, room = [], 10 * self._document.limits.characters
        while room > 0 and (found := self._next()):
            taken.append(found)
            line = found[1]
            room -= len(line)
            if not (inside := _STILL_OPEN.match(line)) or inside.end() == len(line):
                continue
            before = first + "".join(each for _, each in taken[:-1])
            spans_cells = self.delimiter == "\t" and "\t" in before + inside[0]
            if self._ends_cell(line, inside.end()) and not spans_cells:
                return before, *found, inside.end()
            break
        if self.delimiter != "\t" and (self.delimiter or not self._document.name.lower().endswith(".tsv")):
            cause = (
                'a quote opens a cell and is never closed; close it, and write "" for a quote within a cell'
            )
            raise self._document.refusal(_BACKSLASH if '\\"' in first else cause, number)
        self._put_back.extendleft(reversed(taken))
        return None

    def _ends_cell(self, line: str, quote: int) -> bool:
        place = quote + 1
        while line.startswith(" ", place):
            place += 1
        return line[place : place + 1] in ("", "\r", "\n", self.delimiter)


def _outline(head: str) -> list[str]:
    """The lines that are not blank, with a lone quote for each quoted cell."""
    return [line for line in re.split(r"[\r\n]+", _ANY_QUOTED.sub('"', head)) if line.strip()]


def _delimiter(lines: list[str]) -> str:
    best = max(_DELIMITERS, key=lambda delimiter: _evidence(lines, delimiter))
    return best if _evidence(lines, best) else ""


def _evidence(lines: list[str], delimiter: str) -> float:
    """A delimiter's score. It grows with the lines that have it, and more if they have equally many."""
    titles = next((index for index, line in enumerate(lines[:_MOST_TITLES]) if delimiter in line), None)
    if titles is None:
        return 0
    having = [line for line in lines if delimiter in line]
    [(count, alike)] = Counter(line.count(delimiter) for line in having).most_common(1)
    share = len(having) / (len(lines) - titles)
    if any(delimiter in _IN_PROSE.sub("", line) for line in having[: _MOST_TITLES + 1]):
        heads = not titles and not _SENTENCE_END.search(lines[0]) and delimiter in _IN_PROSE.sub("", lines[0])
        return len(having) + alike if heads or (share >= 0.5 and len(having) > (len(lines) > 1)) else 0
    # Some people type a space after each delimiter. Only a very regular file can be told from sentences then.
    first = next(line for line in having if line.count(delimiter) == count)
    regular = alike >= 0.9 * (len(lines) - lines.index(first)) and alike > 1
    headed = not _SENTENCE_END.search(first) and (first is lines[0] or count > 1)
    return (len(having) + alike) * 0.9 if regular and headed else 0
