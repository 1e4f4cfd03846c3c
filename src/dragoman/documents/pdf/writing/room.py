"""The room that a block's translation may take, and how it is aligned there."""

from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from dragoman.documents.pdf.geometry import Box, around
from dragoman.documents.pdf.reading.blocks import TextBlock
from dragoman.documents.pdf.reading.rasters import Raster

TextAlignment = Literal["left", "right", "centre", "justified"]

# What is left clear beside other text and lines, as a part of the type size.
_CLEAR = 0.45


def _top(block: TextBlock) -> float:
    return block.box.top


class FreeSpace:
    """One frame of a page. `taken` is set wherever there is `ink` or text."""

    def __init__(self, ink: Raster, taken: Raster, blocks: Sequence[TextBlock]) -> None:
        self.ink, self.taken = ink, taken
        page, text = taken.box, around(block.box for block in blocks)
        margin = max(
            min(text.left - page.left, page.right - text.right, 0.12 * page.width), 0.05 * page.width
        )
        self.margins = around([text, page.grown(-margin, -0.05 * page.height)])
        self.columns = [block for block in blocks if block.is_prose]
        self._by_top = sorted(blocks, key=_top)
        self._tallest = max(block.box.height for block in blocks)
        self._flush = Counter(round(line.box.right) for block in self.columns for line in block.lines[:-1])

    def near(self, box: Box, distance: float) -> list[TextBlock]:
        """The blocks that are less than so far above or below a box."""
        start = bisect(self._by_top, box.bottom - distance, key=_top)
        end = bisect(self._by_top, box.top + distance + self._tallest, key=_top)
        return [each for each in self._by_top[start:end] if each.box.shared_height(box) > -distance]

    def is_justified_at(self, right: float) -> bool:
        return self._flush[round(right)] > 3


class BlockRoom:
    """The room around one block, to which its own lines belong."""

    def __init__(self, block: TextBlock, space: FreeSpace, own: Box) -> None:
        self.block, self.box, self._space = block, own, space
        self._taken, pixel = space.taken, space.taken.pixel
        # On a photograph there are edges everywhere.
        if len(block.lines) == 1 or space.ink.share(block.lines[-1].box.grown(0, -0.2 * block.size)) > 0.03:
            self._taken.clear(own, 1)
        for line, following in zip(block.lines, [*block.lines[1:], None], strict=True):
            extent = around([line.box, line.extent, *(each.box for each in line.leader)])
            bottom = min(extent.bottom, following.box.top) if following else extent.bottom
            self._taken.clear(extent._replace(bottom=bottom), 1)
        first, last = block.lines[0], block.lines[-1]
        # A tight table's rules pass through its descenders, and still end the cell.
        for rim in (
            own._replace(top=last.baseline - 0.1 * last.size - pixel),
            own._replace(bottom=first.baseline + 0.68 * first.size + pixel),
        ):
            self._taken.within(rim.grown(pixel, 0))[:] |= space.ink.within(rim.grown(pixel, 0))
        tops = first.box._replace(bottom=first.baseline + 0.5 * first.size, top=first.box.top + 2 * pixel)
        self.is_under_rule = bool(space.ink.within(tops).all(axis=1).any())
        sides = self.span(first.baseline + 0.6 * first.size, first.baseline, first.box.middle, space.margins)
        self.sides = sides or (own.left, own.right)
        over = [
            each.box
            for each in space.columns
            if each is not block
            and each.box.left - 2 * block.size < own.left
            and own.right < each.box.right + block.size
        ]
        self._column = max(over, key=own.shared_height, default=None)
        self.alignment = self._of_lines() if len(block.lines) > 1 else self._of_one_line()

    def span(self, top: float, bottom: float, x: float, within: Box) -> tuple[float, float] | None:
        """The free stretch around `x` in a band."""
        taken, own, clear = self._taken, self.box, _CLEAR * self.block.size
        if bottom < min(self._space.margins.bottom, own.bottom) - 1 or top > self._space.margins.top + 1:
            return None
        band = taken.pixels[taken.row(top) : taken.row(bottom)].max(axis=0, initial=0)
        if (at := taken.column(x)) >= len(band) or band[at]:
            return None
        before, after = np.flatnonzero(band[:at]), np.flatnonzero(band[at:])
        left = taken.box.left + (int(before[-1]) + 1 if before.size else 0) / taken.scale
        right = taken.box.left + (at + int(after[0]) if after.size else len(band)) / taken.scale
        # It may come as near as the original did.
        slack = 2 * taken.pixel
        left = min(left + clear, own.left) if left < own.left + slack else left + clear
        right = max(right - clear, own.right) if right > own.right - slack else right - clear
        return max(left, within.left), min(right, within.right)

    @cached_property
    def flush_with(self) -> Box:
        """The box of the blocks nearby that share its aligned side, and of its column."""
        own, size, side = self.box, self.block.size, 2 if self.alignment == "right" else 0
        near = (each.box for each in self._space.near(own, 30 * size))
        return around(
            [own, self._column or own, *(each for each in near if abs(each[side] - own[side]) < 0.2 * size)]
        )

    def measures(self) -> list[Box]:
        """The widths to try, from the most fitting to the widest."""
        own, size, margins = self.box, self.block.size, self._space.margins
        inner = self._taken.box.grown(-0.05 * self._taken.box.width, 0)
        margins = margins._replace(left=max(margins.left, inner.left), right=min(margins.right, inner.right))
        others = [each.box for each in self._space.columns if each is not self.block]
        # One that is in no column of text may reach over those that begin below it.
        reach = 4 * size if self._column or len(self.block.lines) > 1 else 0
        beside = [each for each in others if each.shared_height(own) > -reach]
        widest = own._replace(
            left=min(
                max([margins.left, *(each.right + size for each in beside if each.right < own.left)]),
                own.left,
            ),
            right=max(
                min([margins.right, *(each.left - size for each in beside if each.left > own.right)]),
                own.right,
            ),
        )
        column = self._column or own
        fitting = own._replace(
            left=max(min(own.left, column.left), widest.left),
            right=min(max(own.right, column.right), widest.right),
        )
        if self.alignment == "justified":
            return [own]
        if len(self.block.lines) == 1:
            return [fitting, widest] if self._column else [widest]
        return [fitting] if self._column else [own, widest]

    def _of_lines(self) -> TextAlignment:
        boxes, size = [line.box for line in self.block.lines], self.block.size
        near = (0.5 if self.block.is_scanned else 0.12) * size

        def agree(values: list[float]) -> bool:
            return max(values) - min(values) < near

        # A first line may be indented, but seldom does a last one happen to end with it.
        is_ragged_left = 2 * len({round(box.left / size) for box in boxes}) > len(boxes)
        is_last_indented = boxes[-1].left > min(box.left for box in boxes) + size
        if is_ragged_left and is_last_indented and agree([box.right for box in boxes]):
            return "right"
        is_flush = agree([box.left for box in boxes[1:]]) and (
            len(boxes) > 2 or agree([box.left for box in boxes])
        )
        if agree([box.right for box in boxes[:-1]]) and boxes[-1].right < boxes[0].right + near:
            is_usual = self._space.is_justified_at(boxes[0].right)
            if self.block.is_prose and (is_usual or (is_flush and len(boxes) > 3)):
                return "justified"
        if self._column and abs(boxes[-1].left - self._column.left) < near:
            return "left"
        if not is_flush and agree([box.middle / 2 for box in boxes]):
            return "centre"
        return "right" if not is_flush and agree([box.right for box in boxes]) else "left"

    def _of_one_line(self) -> TextAlignment:
        """By the lines above and below it, or else by its place in its cell, its column or its page."""
        own, size = self.box, self.block.size
        if self.block.marker or self.block.lines[0].leader:
            return "left"
        near = (0.4 if self.block.is_scanned else 0.1) * size
        votes = Counter[TextAlignment]()
        for other in self._space.near(own, 12 * size):
            box = other.box
            if box.right < own.left or box.left > own.right or abs(box.width - own.width) <= 4 * near:
                continue
            weight = round(100 * size / (max(-box.shared_height(own), 0) + 2 * size))
            votes["left"] += weight * (abs(box.left - own.left) < near)
            votes["right"] += weight * (abs(box.right - own.right) < near and not other.is_prose)
            votes["centre"] += weight * (abs(box.middle - own.middle) < 2 * near)
        if votes.total():
            return votes.most_common(1)[0][0]
        before, after = own.left - self.sides[0], self.sides[1] - own.right
        is_central = abs(own.middle - self._taken.box.middle) < 0.5 * size
        if min(before, after) > 0.3 * size and (
            is_central or abs(before - after) < 0.1 * (before + after) + near
        ):
            return "centre"
        return "right" if after < 0.5 * size and before > 3 * size else "left"
