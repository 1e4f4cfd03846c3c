"""The order in which a page is read: down each column, and along each row of a table."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise

from dragoman.documents.pdf.reading.blocks import TextBlock, are_alike, is_ended, starts_small

# Blocks that are read side by side. Each cell has its blocks from the top.
BlockRow = list[list[TextBlock]]

_DEEPEST = 12
# The lines of a cell. More are a column of text.
_TALLEST_CELL = 15
# As a multiple of the type size. A taller gap in all columns holds a figure, below which they begin anew.
_FIGURE = 8


def rows(blocks: Sequence[TextBlock], right_to_left: bool, depth: int = 0) -> Iterator[BlockRow]:
    """A page is cut into strips. Strips that share a gutter between paragraphs are read by columns."""
    for is_table, strips in _tables_and_the_rest(blocks, right_to_left):
        for group in [strips] if is_table else _sharing_gutters(strips):
            columns = _columns([block for strip in group for block in strip])
            if not is_table and depth < _DEEPEST and _are_prose(columns):
                for column in reversed(columns) if right_to_left else columns:
                    yield from rows(column, right_to_left, depth + 1)
            else:
                yield from (row for strip in group for row in _across(strip, right_to_left))


def run_ons(blocks: Sequence[TextBlock]) -> Iterator[tuple[TextBlock, TextBlock]]:
    """Blocks whose sentence goes on beside them, where a few lines are spread over the columns.

    They look like a table's row, but have a figure or nothing above and below them.
    """
    strips = _strips(blocks)
    gaps = [True, *(_is_figure_between(*pair) for pair in pairwise(strips)), True]
    for at, strip in enumerate(strips):
        if gaps[at] and gaps[at + 1] and all(block.is_prose for block in strip):
            for [*_, one], [other, *_] in pairwise(_across(strip, right_to_left=False)[0]):
                if _runs_on(one, other):
                    yield one, other


def _runs_on(one: TextBlock, other: TextBlock) -> bool:
    last, first = one.lines[-1], other.lines[0]
    is_broken_off = last.box.width > 0.8 * one.box.width and not is_ended(one.text)
    is_alike = are_alike(last, first) and last.glyphs[-1].is_bold == first.glyphs[0].is_bold
    return is_broken_off and is_alike and starts_small(other.text) and not other.marker


def _across(strip: list[TextBlock], right_to_left: bool) -> list[BlockRow]:
    cells = [
        sorted(cell, key=lambda block: (-round(block.box.top), block.box.left)) for cell in _columns(strip)
    ]
    if len(cells) == 1:
        return [[[block]] for block in cells[0]]
    return [cells[::-1] if right_to_left else cells]


def _tables_and_the_rest(
    blocks: Sequence[TextBlock], right_to_left: bool
) -> Iterator[tuple[bool, list[list[TextBlock]]]]:
    """Runs of strips, and whether the file draws each as it would a table."""
    places = {block: at for at, block in enumerate(sorted(blocks, key=_first_drawn))}
    rest: list[list[TextBlock]] = []
    for is_row, group in groupby(
        _strips(blocks), lambda strip: _is_drawn_as_row(strip, places, right_to_left)
    ):
        strips = list(group)
        if is_row and not all(_is_figure_between(*pair) for pair in pairwise(strips)):
            yield from [(False, rest), (True, strips)]
            rest = []
        else:
            rest += strips
    yield False, rest


def _first_drawn(block: TextBlock) -> int:
    return block.lines[0].glyphs[0].order


def _is_drawn_as_row(strip: list[TextBlock], places: dict[TextBlock, int], right_to_left: bool) -> bool:
    """That is cell after cell, with nothing in between. Columns of text are each drawn to their foot."""
    cells, own = _columns(strip), sorted(strip, key=_first_drawn)
    if len(cells) < 2 or own[0].is_scanned or places[own[-1]] - places[own[0]] >= len(own):
        return False
    if own[0] not in cells[-1 if right_to_left else 0]:  # A footnote, beside the end of the next column.
        return False
    is_low = all(sum(len(block.lines) for block in cell) <= _TALLEST_CELL for cell in cells)
    return is_low and all(one.lines[-1].glyphs[0].order < _first_drawn(other) for one, other in pairwise(own))


def _apart(
    blocks: Sequence[TextBlock], span: Callable[[TextBlock], tuple[float, float]]
) -> list[list[TextBlock]]:
    groups: list[list[TextBlock]] = []
    reach = 0.0
    for block in sorted(blocks, key=span):
        start, end = span(block)
        if not groups or start > reach:
            groups.append([])
            reach = end
        groups[-1].append(block)
        reach = max(reach, end)
    return groups


def _strips(blocks: Sequence[TextBlock]) -> list[list[TextBlock]]:
    """The lines of a tight table touch, so a little of each block is left out."""
    return _apart(
        blocks, lambda block: (-block.box.top + 0.25 * block.size, -block.box.bottom - 0.25 * block.size)
    )


def _columns(blocks: Sequence[TextBlock]) -> list[list[TextBlock]]:
    return _apart(blocks, lambda block: (block.box.left, block.box.right))


def _sharing_gutters(strips: list[list[TextBlock]]) -> Iterator[list[list[TextBlock]]]:
    group: list[list[TextBlock]] = []
    for strip in strips:
        # The latest strips stand for all of them, or a long table would take quadratic time.
        earlier = [block for each in group[-40:] for block in each]
        if group and not _continues_columns(earlier, strip):
            yield group
            group = []
        group.append(strip)
    if group:
        yield group


def _continues_columns(earlier: list[TextBlock], strip: list[TextBlock]) -> bool:
    own, together = _columns(strip), _columns([*earlier, *strip])
    if min(len(_columns(earlier)), len(together)) < 2:
        return False
    if not _are_prose(own):
        return True
    if not any(block.is_prose for block in earlier):  # A running head may lie across the columns' gutters.
        return sum(not set(strip).isdisjoint(column) for column in together) == len(own)
    return not _is_figure_between(earlier, strip)


def _is_figure_between(upper: list[TextBlock], lower: list[TextBlock]) -> bool:
    gap = min(block.box.bottom for block in upper) - max(block.box.top for block in lower)
    return gap > _FIGURE * lower[0].size


def _are_prose(columns: list[list[TextBlock]]) -> bool:
    """Whether they are columns of text, and not those of a table, in which paragraphs begin side by side."""
    prose = [[block for block in column if block.is_prose] for column in columns]
    tops = [{round(block.box.top) for block in column} for column in columns]
    is_table = (
        len(columns) > 1 and min(map(len, tops[:2])) > 2 and len(tops[0] & tops[1]) > 0.8 * len(tops[0])
    )
    return sum(map(bool, prose)) > 1 and not is_table
