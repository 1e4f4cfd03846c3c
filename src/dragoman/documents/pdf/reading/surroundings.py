"""What the rest of a page says about whether two lines are of one paragraph."""

import math
from collections.abc import Mapping, Sequence
from statistics import median

import numpy as np

from dragoman.documents.pdf.geometry import Box, around
from dragoman.documents.pdf.reading.lines import TextLine
from dragoman.documents.pdf.reading.rasters import Raster


class Surroundings:
    """One frame of a page. `measures` are the boxes of its columns of text."""

    def __init__(
        self,
        lines: Sequence[TextLine],
        stacks: Sequence[Sequence[TextLine]],
        markers: Mapping[TextLine, TextLine],
        ink: Raster,
        pictures: Sequence[Box],
    ) -> None:
        self.markers, self._ink, self._pictures = markers, ink, pictures
        self.measures = [box for stack in stacks if (box := measure(stack))]
        self.usual_size = median([line.size for line in lines for _ in line.glyphs] or [0])
        self._rows: dict[int, list[TextLine]] = {}
        for line in lines:
            self._rows.setdefault(round(line.baseline / 2), []).append(line)

    def has_figure_beside(self, line: TextLine) -> bool:
        return any(2 * sum(map(str.isdigit, each.text)) > len(each.glyphs) for each in self._beside(line))

    def are_drawn_as_rows(self, upper: TextLine, lower: TextLine) -> bool:
        """Whether the file draws their neighbours between them. It would draw a cell's lines in one go."""
        above, below = self._beside(upper), self._beside(lower)
        if not (above and below) or upper.glyphs[0].is_invisible:
            return False
        start, end = upper.glyphs[0].order, lower.glyphs[0].order
        between = [each for each in above + below if start < each.glyphs[0].order < end]
        is_line_number = (
            len(between) == 1 and between[0].text.isdigit() and between[0].box.left < upper.box.left
        )
        return bool(between) and not is_line_number

    def between_pictures(self, line: TextLine, column: Box) -> tuple[float, float]:
        """The sides of its column, or of the pictures there that it runs round."""
        left, right, own = column.left, column.right, line.box
        for picture in self._pictures:
            box = picture.grown(line.size, line.size)  # With the margin that text keeps.
            if picture.height > 3 * line.size and box.shared_height(own) > 0:
                if picture.right <= own.left:
                    left = max(left, min(box.right, own.left))
                elif picture.left >= own.right:
                    right = min(right, max(box.left, own.right))
        return left, right

    def cell_width(self, line: TextLine) -> float:
        """The distance between the upright rules on its two sides, which is infinite without them."""
        ink, box = self._ink, line.box
        band = ink.pixels[ink.row(box.top) : ink.row(box.bottom)]
        rules = np.flatnonzero(band.all(axis=0))
        before, after = rules[rules < ink.column(box.middle)], rules[rules > ink.column(box.middle)]
        if not (band.size and before.size and after.size):
            return math.inf
        # Its own rules may touch a line's top and bottom.
        is_bare = not band[len(band) // 3 : -len(band) // 3, before[-1] + 3 : after[0] - 2].any()
        return float(after[0] - before[-1]) / ink.scale if is_bare else math.inf  # A legend has its keys.

    def _beside(self, line: TextLine) -> list[TextLine]:
        level = (each for step in (-1, 0, 1) for each in self._rows.get(round(line.baseline / 2) + step, []))
        return [
            each
            for each in level
            if each.glyphs[-1] is not line.glyphs[-1] and each is not self.markers.get(line)
        ]


def measure(stack: Sequence[TextLine]) -> Box | None:
    """The box of a stack that shows where its column's margins are, since several lines reach them."""
    box = around(line.box for line in stack)
    reaching = [line for line in stack if line.box.width > 0.85 * box.width]
    # Those beside a picture are shorter, and still end at the margin.
    reaching += [
        line
        for line in stack
        if 20 * line.size < line.box.width <= 0.85 * box.width
        and box.right - line.box.right < 0.1 * box.width
    ]
    is_column = (
        len(stack) > 2 and len(reaching) >= max(2, 0.4 * len(stack)) and box.width > 12 * stack[0].size
    )
    return box if is_column else None
