"""A scanned page: a picture of text, under a layer of recognised text that cannot be seen."""

from collections.abc import Sequence
from importlib.util import find_spec
from itertools import groupby
from statistics import median

import numpy as np
import pikepdf

from dragoman.documents.pdf.geometry import Box, around, rotation
from dragoman.documents.pdf.reading import rasters
from dragoman.documents.pdf.reading.content import PageContent
from dragoman.documents.pdf.reading.marks import Glyph
from dragoman.documents.pdf.reading.rasters import Raster

# The step in brightness that is more than the grain of paper.
EDGE = 48
# Strokes that are so much thicker than a page's usual ones are bold.
_BOLD = 1.3
# So many instructions may be text that was turned into outlines.
_DRAWING = 500
_MARGIN = 0.08
# The share of a page that a logo or a QR code may cover.
_LOGO = 0.05
# A scan's slope is measured between glyphs that are so many apart, and is no more than this.
_WORDS_APART, _STEEPEST = 15, 0.08


def is_scan(content: PageContent, page: Box) -> bool:
    """Whether pictures cover most of a page, and most of its text is invisible or lies under them."""
    hidden = sum(glyph.is_invisible for glyph in content.glyphs)
    return is_pictured(content, page) and (2 * hidden > len(content.glyphs) or content.is_text_under_pictures)


def lacks_text(content: PageContent, page: Box) -> bool:
    """Whether a page shows something, but has no text beyond a stamp in the margin of its scan."""
    letters = [glyph for glyph in content.glyphs if glyph.text.isalpha() or not glyph.text]
    if not letters:
        return bool(content.pictures) or len(content.stream.instructions) > _DRAWING
    body = page.grown(-_MARGIN * page.width, -_MARGIN * page.height)
    places = (rotation(glyph.angle).point(glyph.x, glyph.y) for glyph in letters)
    is_stamped = not any(glyph.is_invisible for glyph in letters) and not any(
        body.holds(*each) for each in places
    )
    return is_stamped and _covered(content, page) > 0.85


def may_be_pictured(page: pikepdf.Page) -> bool:
    """A quick look, without reading its content. A page with no fonts may have an inline picture."""
    return "/XObject" in page.resources or "/Font" not in page.resources


def can_recognise() -> bool:
    return find_spec("rapidocr") is not None


def is_pictured(content: PageContent, page: Box) -> bool:
    return _covered(content, page) > 0.25


def has_line_art(content: PageContent, page: Box) -> bool:
    """Whether it has a picture in pure black and white, larger than a logo. That is mostly text or a plan."""
    return any(each.is_bilevel and _share(each.box, page) > _LOGO for each in content.pictures)


def _covered(content: PageContent, page: Box) -> float:
    return sum(_share(each.box, page) for each in content.pictures)


def _share(box: Box, page: Box) -> float:
    return max(box.shared_width(page), 0) * max(box.shared_height(page), 0) / (page.width * page.height)


def printed_area(glyphs: Sequence[Glyph]) -> Box:
    """The part of the page that has the picture of these neighbouring glyphs."""
    size = glyphs[0].size
    return around(glyph.box for glyph in glyphs).grown(0.25 * size, 0.1 * size).turned(glyphs[0].angle)


def body(glyphs: Sequence[Glyph]) -> Box:
    """The same without descenders or a margin."""
    return around(glyph.box._replace(bottom=glyph.y) for glyph in glyphs).turned(glyphs[0].angle)


def words(glyphs: Sequence[Glyph]) -> list[list[Glyph]]:
    found: list[list[Glyph]] = []
    for glyph in glyphs:
        last = found[-1][-1] if found else None
        if last and not last.is_spaced and abs(glyph.x - last.right) + abs(glyph.y - last.y) < last.size:
            found[-1].append(glyph)
        else:
            found.append([glyph])
    return found


def prepare(glyphs: Sequence[Glyph], changed: Raster, picture: Raster, ink: Raster) -> None:
    """Take the pictures of words out of the `ink`, and note which lines are bold."""
    grey = Raster(rasters.brightness(picture), picture.box)
    weights = []
    for _, line in groupby(words(glyphs), lambda word: (round(word[0].y / word[0].size), word[0].angle)):
        hidden = [word for word in line if not changed.within(printed_area(word)).any()]
        own = [glyph for word in hidden for glyph in word]
        for glyph in own:
            glyph.is_invisible, glyph.colour = True, None
        for word in hidden:
            ink.within(printed_area(word))[:] = 0
        if own and (area := grey.within(printed_area(own))).size:
            # The amount of ink, over the length of its outline, is the thickness of a stroke.
            darkness = np.abs(area - np.median(area))
            outline = np.abs(np.diff(darkness, axis=0)).sum() + np.abs(np.diff(darkness, axis=1)).sum()
            weights.append((own, float(darkness.sum() / max(outline, 1)) / own[0].size ** 0.5))
    usual = median([weight for _, weight in weights] or [0])
    for own, weight in weights:
        for glyph in own:
            glyph.is_bold = weight > _BOLD * usual
    _note_skew([glyph for glyph in glyphs if glyph.is_invisible])


def _note_skew(glyphs: Sequence[Glyph]) -> None:
    """Translations are set level, and a long line's would else run into that of a short one below it."""
    slopes = [
        (other.y - one.y) / (other.x - one.x)
        for one, other in zip(glyphs, glyphs[_WORDS_APART:], strict=False)
        if other.x - one.x > 5 * one.size and abs(other.y - one.y) < _STEEPEST * (other.x - one.x)
    ]
    if slopes:
        slope, middle = median(slopes), median(glyph.x for glyph in glyphs)
        for glyph in glyphs:
            glyph.skew = slope * (glyph.x - middle)
