"""Rectangles of cells, and the texts that lie in them."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from dragoman.documents.tables.sheets import Row

LAST_ROW, LAST_COLUMN = 1 << 24, (1 << 14) - 1


class Area(NamedTuple):
    """A rectangle of cells, with its edges. Rows count from 1, and columns from 0."""

    sheet: str
    left: int
    right: int
    top: int
    bottom: int

    def joined(self, below: "Area") -> "Area | None":
        """One area for this and another, if that has the same columns and leaves no row between them."""
        if self[:3] == below[:3] and self.top <= below.top <= self.bottom + 1:
            return self._replace(bottom=max(self.bottom, below.bottom))
        return None


def merged(areas: Iterable[Area]) -> list[Area]:
    """Areas, with those made one that a formula reads as it is filled down."""
    fewer: list[Area] = []
    for area in sorted(areas):
        if fewer and (both := fewer[-1].joined(area)):
            fewer[-1] = both
        else:
            fewer.append(area)
    return fewer


class AreaIndex:
    """Tells whether an area overlaps any of many others, which are `merged`."""

    def __init__(self, areas: Iterable[Area], spend: Callable[[int], None]) -> None:
        self._spend = spend
        self._stacks: defaultdict[str, dict[tuple[int, int], list[Area]]] = defaultdict(dict)
        for area in areas:
            self._stacks[area.sheet].setdefault((area.left, area.right), []).append(area)

    def meets(self, area: Area) -> bool:
        self._spend(len(stacks := self._stacks[area.sheet]))
        for (left, right), stack in stacks.items():
            if left <= area.right and area.left <= right:
                above = bisect_right(stack, area.bottom, key=lambda each: each.top)
                if above and stack[above - 1].bottom >= area.top:
                    return True
        return False


class CellTexts:
    """The casefolded texts of a workbook by their places. A sheet is read when it is first asked for."""

    def __init__(self, sheets: Mapping[str, Iterable[Row]], spend: Callable[[int], None]) -> None:
        """`spend` is told how many steps each search takes."""
        self._unread = {name.casefold(): rows for name, rows in sheets.items()}
        self._columns: dict[str, dict[int, list[tuple[int, str]]]] = defaultdict(dict)
        self._spend = spend

    def within(self, areas: Iterable[Area]) -> Iterator[str]:
        for area in merged(areas):
            columns = self._sheet(area.sheet)
            span = range(area.left, area.right + 1)
            self._spend(min(len(span), len(columns)))
            for column in span if len(span) < len(columns) else filter(span.__contains__, columns):
                cells = columns.get(column, [])
                start, end = (bisect_left(cells, (row, "")) for row in (area.top, area.bottom + 1))
                self._spend(end - start)
                yield from (text for _, text in cells[start:end])

    def _sheet(self, name: str) -> dict[int, list[tuple[int, str]]]:
        for number, row in self._unread.pop(name, ()):
            self._spend(len(row))
            for column, text in row.items():
                if any(map(str.isalpha, text)):
                    self._columns[name].setdefault(column, []).append((number, text.strip().casefold()))
        return self._columns[name]
