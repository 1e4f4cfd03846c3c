"""Grid tables and simple tables: docutils finds their cells, and they are drawn again around new contents."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from docutils import ApplicationError
from docutils.parsers.rst.tableparser import GridTableParser, SimpleTableParser
from docutils.statemachine import StringList
from docutils.utils import column_width


@dataclass(slots=True)
class TableCell:
    rows: range
    columns: range
    lines: list[str]


@dataclass(slots=True)
class DrawnTable:
    """`widths` are those of the columns, and `head` is the number of rows in the header."""

    is_grid: bool
    widths: list[int]
    head: int
    cells: list[TableCell]

    def drawn(self) -> list[str]:
        return _grid(self) if self.is_grid else _simple(self)


def read(lines: Sequence[str]) -> DrawnTable | None:
    """None if the table is malformed."""
    is_grid = lines[0].startswith("+")
    parser = GridTableParser() if is_grid else SimpleTableParser()
    block = StringList(list(lines), "")
    block.pad_double_width(parser.double_width_pad_char)
    try:
        widths, head, body = parser.parse(block)
    except (ApplicationError, AssertionError, IndexError):
        return None
    cells = []
    for row, found in enumerate([*head, *body]):
        column = 0
        for cell in found:
            if cell:
                down, across, _, content = cell
                rows, columns = range(row, row + down + 1), range(column, column + across + 1)
                cells.append(TableCell(rows, columns, list(content)))
            # Only a grid lists the places that a cell spans.
            column += 1 if is_grid else len(cells[-1].columns)
    return DrawnTable(is_grid, list(widths), len(head), cells)


def _edges(sizes: Sequence[int], needs: Iterable[tuple[range, int]], gap: int) -> list[int]:
    """Where each row or column starts, once they have grown to what the spans of cells need."""
    grown = list(sizes)
    for span, need in sorted(needs, key=lambda each: len(each[0])):
        grown[span[-1]] += max(0, need - sum(grown[span.start : span.stop]) - gap * (len(span) - 1))
    return [0, *accumulate(size + gap for size in grown)]


def _content(cell: TableCell) -> list[str]:
    return "\n".join(cell.lines).strip("\n").split("\n")


def _width(cell: TableCell) -> int:
    return max(map(column_width, _content(cell)))


def _padded(text: str, width: int) -> str:
    return text + " " * (width - column_width(text))


def _grid(table: DrawnTable) -> list[str]:
    rows = max(cell.rows.stop for cell in table.cells)
    xs = _edges(table.widths, ((cell.columns, _width(cell) + 2) for cell in table.cells), 1)
    ys = _edges([1] * rows, ((cell.rows, len(_content(cell))) for cell in table.cells), 1)
    canvas = [[" "] * (xs[-1] + 1) for _ in range(ys[-1] + 1)]
    boxes = [
        (xs[c.columns.start], xs[c.columns.stop], ys[c.rows.start], ys[c.rows.stop]) for c in table.cells
    ]
    for cell, (left, right, top, bottom) in zip(table.cells, boxes, strict=True):
        inside = right - left - 1
        for y in (top, bottom):
            canvas[y][left + 1 : right] = ("=" if table.head and y == ys[table.head] else "-") * inside
        for y in range(top + 1, bottom):
            canvas[y][left] = canvas[y][right] = "|"
        for y, line in enumerate(_content(cell), top + 1):
            canvas[y][left + 1 : right] = [_padded(f" {line}", inside), *[""] * (inside - 1)]
    for left, right, top, bottom in boxes:
        canvas[top][left] = canvas[top][right] = canvas[bottom][left] = canvas[bottom][right] = "+"
    return ["".join(line) for line in canvas]


def _simple(table: DrawnTable) -> list[str]:
    xs = _edges(table.widths, ((cell.columns, _width(cell)) for cell in table.cells), 2)
    rows: dict[int, list[TableCell]] = {}
    for cell in table.cells:
        rows.setdefault(cell.rows.start, []).append(cell)
    border = "  ".join("=" * (xs[at + 1] - xs[at] - 2) for at in range(len(table.widths)))
    lines = [border]
    for number, cells in rows.items():
        widths = [xs[cell.columns.stop] - xs[cell.columns.start] - 2 for cell in cells]
        contents = [_content(cell) for cell in cells]
        # A row that starts with nothing would continue the one before it.
        contents[0] = contents[0] if contents[0][0] else [".."]
        for at in range(max(map(len, contents))):
            texts = (content[at] if at < len(content) else "" for content in contents)
            lines.append("  ".join(map(_padded, texts, widths)).rstrip())
        if len(cells) < len(table.widths):
            lines.append("  ".join("-" * width for width in widths))
        if number + 1 in (table.head, len(rows)):
            lines.append(border)
    return lines
