"""The order in which a page is read: down each column, and along each row of a table."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from dragoman.documents.pdf.reading.blocks import TextBlock

# Blocks that are read side by side. Each cell has its blocks from the top.
BlockRow = list[list[TextBlock]]

_DEEPEST = 12


def rows(blocks: Sequence[TextBlock], right_to_left: bool, depth: int = 0) -> Iterator[BlockRow]:
    """A page is cut into strips. Strips that share a gutter between paragraphs are read by columns."""
    for group in _sharing_gutters(_strips(blocks)):
        columns = _columns([block for strip in group for block in strip])
        if depth < _DEEPEST and _are_prose(columns):
            for column in reversed(columns) if right_to_left else columns:
                yield from rows(column, right_to_left, depth + 1)
            continue
        for strip in group:
            cells = [
                sorted(cell, key=lambda block: (-round(block.box.top), block.box.left))
                for cell in _columns(strip)
            ]
            if len(cells) == 1:
                yield from ([[block]] for block in cells[0])
            else:
                yield cells[::-1] if right_to_left else cells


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
        if group and min(len(_columns(earlier)), len(_columns([*earlier, *strip]))) < 2:
            yield group
            group = []
        group.append(strip)
    if group:
        yield group


def _are_prose(columns: list[list[TextBlock]]) -> bool:
    """Whether they are columns of text, and not those of a table, in which paragraphs begin side by side."""
    prose = [[block for block in column if block.is_prose] for column in columns]
    tops = [{round(block.box.top) for block in column} for column in columns]
    is_table = (
        len(columns) > 1 and min(map(len, tops[:2])) > 2 and len(tops[0] & tops[1]) > 0.8 * len(tops[0])
    )
    return sum(map(bool, prose)) > 1 and not is_table and not _are_drawn_across(columns)


def _are_drawn_across(columns: list[list[TextBlock]]) -> bool:
    """A file goes from a column of text to the next once, but from a cell to its neighbour in every row."""
    places = {block: at for at, column in enumerate(columns) for block in column}
    drawn = sorted(places, key=lambda block: block.lines[0].glyphs[0].order)
    crossings = sum(
        places[one] != places[other] and one.box.shared_height(other.box) > 0
        for one, other in pairwise(drawn)
        if one.is_prose or other.is_prose
    )
    is_often = crossings > len(columns) and 2 * crossings >= sum(block.is_prose for block in drawn)
    return is_often and not drawn[0].is_scanned
