"""Which of a table's cells are for people to read, and which hold what a program does."""

import re
from collections.abc import Sequence

from babel.core import get_global

from dragoman.documents import values
from dragoman.text import spans

_CODE = re.compile(
    r"""
      (?i: true | false | null | nan | [-+]?inf | ```\w* | n/a | \#(?:n/a|[a-z/0]++[!?]) )
    | (?!NO) [A-Z]{1,2}                                             # countries, sizes
    | (?=[!-~]*?(?:_|\d[A-Za-z]|[A-Za-z]\d)) [!-~]*[^\W] (?<![^!-~])
    | [A-Z]++(?:[-./][A-Z]++)*+[-./]\d[A-Z\d./-]*+                  # article numbers
    | [a-z]{2,}+(?:\.[A-Za-z]{2,}+)++                               # keys
    """,
    re.VERBOSE,
)
_KEY = re.compile(r"[a-z_][\w.-]*|[A-Z]{2,3}|\w+_\w+|(?:[A-Z][a-z]+)+(?:[A-Z][a-z]+|ID)|#|", re.ASCII)
_COMPOUND = re.compile(r"[A-Za-z0-9]++_\w++|[a-z]{2,}+(?:[A-Z][a-z]*+)++", re.ASCII)
_LOWER = re.compile(r"[a-z_][a-z0-9_.-]++")
# Under a header for people, only these columns are taken to identify their rows.
_IDENTIFYING = re.compile(r"(?i)(?:\w++ )?id|key|slug|handle|sku")


def is_text(cell: str, *, chosen: bool) -> bool:
    """Whether a cell is to be translated. In a `chosen` column, even one that looks like a code is."""
    if not any(map(str.isalpha, cell)):
        return False
    if not chosen and _is_code(cell):
        return False
    return " " in cell or spans.has_prose(cell)


def _is_code(cell: str) -> bool:
    if len(cell) == 3 and cell in get_global("all_currencies"):
        return True
    return bool(len(cell) < 80 and _CODE.fullmatch(cell)) or values.is_data(cell)


def keys_in(header: Sequence[str], below: Sequence[Sequence[str]]) -> set[int]:
    """The cells of a header that were written for a program. If most were, then it reads them all."""
    names = {place: name.strip() for place, name in enumerate(header) if name.strip()}

    def stands_out(pattern: re.Pattern[str], place: int) -> bool:
        """A list of words or of keys starts as it goes on, and a header does not."""
        column = [cells[place].strip() for cells in below if place < len(cells) and cells[place].strip()]
        return bool(pattern.fullmatch(names[place])) and not any(map(pattern.fullmatch, column))

    def like_keys(cells: Sequence[str]) -> bool:
        return all(_KEY.fullmatch(cell.strip()) for cell in cells)

    if any(stands_out(_COMPOUND, place) for place in names):
        return set(names)
    if like_keys(header) and not all(map(like_keys, below)):
        return set(names)
    # With nothing below, one such word may as well be the first of a list.
    if sum(stands_out(_LOWER, place) for place in names) < (1 if below else 2):
        return set()
    keys = {place for place, name in names.items() if _KEY.fullmatch(name)}
    return set(names) if 2 * len(keys) > len(names) else keys


def names_of(header: Sequence[str], keys: set[int]) -> dict[int, str]:
    """The columns whose names may tell that a word in them is a program's, for `values.is_setting`."""
    names = enumerate(map(str.strip, header))
    return {place: name for place, name in names if place in keys or _IDENTIFYING.fullmatch(name)}
