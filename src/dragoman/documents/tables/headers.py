"""Which row of a table is its header, and which columns were asked for."""

import re
from collections.abc import Sequence
from statistics import median_high

from dragoman.documents.document import Document
from dragoman.errors import suggestion
from dragoman.text.scripts import folded

ONLY_ID_COLUMN = "the column that names the rows is not translated; choose another to translate"

_KEY = re.compile(r"[a-z_][\w.-]*|[A-Z]{2,3}|\w+_\w+|(?:[A-Z][a-z]+)+(?:[A-Z][a-z]+|ID)|#|", re.ASCII)
_COMPOUND = re.compile(r"[A-Za-z0-9]++_\w++|[a-z]{2,}+(?:[A-Z][a-z]*+)++", re.ASCII)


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
