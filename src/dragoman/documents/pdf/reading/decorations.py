"""Underlines, strike-throughs and highlights that a page draws itself. They go with their words."""

from bisect import bisect
from collections.abc import Iterator, Sequence

import numpy as np

from dragoman.documents.pdf.geometry import Box, around
from dragoman.documents.pdf.reading.content import PageContent
from dragoman.documents.pdf.reading.lines import TextLine
from dragoman.documents.pdf.reading.marks import Glyph, Stroke
from dragoman.documents.pdf.reading.rasters import Raster


def underlines_and_strikes(lines: Sequence[TextLine], strokes: Sequence[Stroke]) -> Iterator[Stroke]:
    """Note on its glyphs each stroke that runs under or through some and, unlike a rule, ends with them."""
    if not (lines and strokes):
        return
    baselines, sizes, lefts, rights = np.array(
        [(line.baseline, line.size, line.box.left, line.box.right) for line in lines]
    ).T
    uprights = np.array(_uprights(strokes))
    for stroke in strokes:
        box = stroke.box.turned(-lines[0].glyphs[0].angle)
        if box.width <= box.height:
            continue
        heights = ((box.top + box.bottom) / 2 - baselines) / sizes
        is_under, is_through = (heights > -0.26) & (heights < 0), (heights > 0.15) & (heights < 0.45)
        is_near = (is_under | is_through) & (lefts < box.right) & (rights > box.left)
        for at in np.flatnonzero(is_near & (box.height < 0.13 * sizes)):
            line = lines[int(at)]
            glyphs = [glyph for glyph in line.glyphs if box.left < glyph.box.middle < box.right]
            if not glyphs or not _ends_with(box, glyphs, 0.35 * line.size, 0.6 * line.size):
                continue
            if not line.glyphs[0].angle and _touches(box.grown(0.5, 0.5), uprights):  # It is a frame's side.
                continue
            if is_under[at]:
                for glyph in glyphs:
                    glyph.underline = stroke
            elif all(abs(glyph.y - line.baseline) < 0.1 * line.size for glyph in glyphs):  # Not a fraction.
                for glyph in glyphs:
                    glyph.strike = stroke
            else:
                continue
            yield stroke
            break


def highlights(glyphs: Sequence[Glyph], content: PageContent, ink: Raster) -> list[Stroke]:
    """Note on its glyphs each patch of colour that fits them closely and is not a table's cell."""
    by_height = sorted(glyphs, key=_height)
    close = {patch: own for patch in content.patches if (own := _closely_within(patch, by_height))}
    others = [patch.box for patch in content.patches if patch not in close]
    borders = np.array(
        _uprights(content.strokes)
        + [box._replace(left=side, right=side) for box in others for side in (box.left, box.right)]
    )
    # One highlight may be drawn in pieces, and then only the outer ones have ends that show.
    starts = {(round(patch.box.left), round(patch.box.top)) for patch in close}
    found = [
        patch
        for patch in close
        if (_has_an_end(patch.box, ink) or (round(patch.box.right), round(patch.box.top)) in starts)
        and not _touches(patch.box.grown(2, -1), borders)
    ]
    for patch in found:
        for glyph in close[patch]:
            glyph.highlight = patch
    return found


def _closely_within(patch: Stroke, by_height: Sequence[Glyph]) -> list[Glyph]:
    box = patch.box.turned(-by_height[0].angle)
    level = by_height[bisect(by_height, box.bottom, key=_height) : bisect(by_height, box.top, key=_height)]
    own = [glyph for glyph in level if box.left < glyph.x + glyph.width / 2 < box.right]
    if not own:
        return []
    size = max(glyph.size for glyph in own)
    is_code = all(glyph.font.typeface.type_class == "mono" for glyph in own)
    before, after = (0.6, 0.6) if is_code else (0.15, 0.45)  # Code is padded, and a space may follow.
    is_close = 0.8 * size < box.height < 1.7 * size and _ends_with(box, own, before * size, after * size)
    return own if is_close else []


def _uprights(strokes: Sequence[Stroke]) -> list[Box]:
    return [stroke.box for stroke in strokes if stroke.box.height > 2 * stroke.box.width]


def _height(glyph: Glyph) -> float:
    return glyph.y


def _ends_with(box: Box, glyphs: Sequence[Glyph], before: float, after: float) -> bool:
    text = around(glyph.box for glyph in glyphs)
    return text.left - box.left < before and box.right - text.right < after


def _has_an_end(box: Box, ink: Raster) -> bool:
    """None shows if it is of its background's colour."""
    ends = (
        box._replace(left=side - 2 * ink.pixel, right=side + 2 * ink.pixel) for side in (box.left, box.right)
    )
    return any(ink.within(end.grown(0, -box.height / 3)).any() for end in ends)


def _touches(box: Box, others: np.ndarray) -> bool:
    lefts, bottoms, rights, tops = others.reshape(-1, 4).T
    return bool(((lefts < box.right) & (rights > box.left) & (bottoms < box.top) & (tops > box.bottom)).any())
