"""One page, read."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

import numpy as np
import pikepdf
import regex

from dragoman.documents.pdf.geometry import Box, spanning
from dragoman.documents.pdf.reading import blocks, decorations, initials, lines, order, rasters, scans
from dragoman.documents.pdf.reading.blocks import TextBlock
from dragoman.documents.pdf.reading.content import PageContent
from dragoman.documents.pdf.reading.lines import TextLine
from dragoman.documents.pdf.reading.marks import Glyph
from dragoman.documents.pdf.reading.order import BlockRow
from dragoman.documents.pdf.reading.rasters import Raster, Renderer
from dragoman.text import direction

# Text along a curve has an angle for each letter, and stays as it is.
_MOST_ANGLES = 6
# A page with more has them as tiles or as letters.
_MOST_PICTURES = 100
_IDEOGRAPHIC = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}、。，ー]")
# The annotations that belong to words.
_ON_WORDS = ("/Link", "/Highlight", "/Underline", "/StrikeOut", "/Squiggly")


@dataclass(slots=True, eq=False)
class PdfPage:
    """`ink` is a mask of what is on it besides text. `strays` are the glyphs that are in no block."""

    number: int
    page: pikepdf.Page
    content: PageContent
    ink: Raster
    rows: list[BlockRow] = field(default_factory=list)
    strays: list[Glyph] = field(default_factory=list)

    @property
    def blocks(self) -> list[TextBlock]:
        return [block for row in self.rows for cell in row for block in cell]


def read(page: pikepdf.Page, number: int, content: PageContent, renderer: Renderer) -> PdfPage:
    whole, bare = renderer.with_and_without_text(number - 1)
    changed = Raster(whole.pixels != bare.pixels, whole.box)
    glyphs = lines.without_spaces(content.glyphs)
    is_scan = scans.is_scan(content, whole.box)
    found = PdfPage(
        number, page, content, rasters.edges(bare, scans.EDGE) if is_scan else rasters.edges(bare)
    )
    if is_scan:
        scans.prepare(glyphs, changed, bare, found.ink)
    else:
        glyphs = [glyph for glyph in glyphs if not glyph.is_invisible]
    upright = _in_upright_columns(glyphs)
    angles = Counter(glyph.angle for glyph in glyphs if glyph not in upright)
    frames = [angle for angle, _ in angles.most_common(_MOST_ANGLES)]
    found.strays = [glyph for glyph in glyphs if glyph.angle not in frames or glyph in upright]
    for angle in frames:
        own = [glyph for glyph in glyphs if glyph.angle == angle and glyph not in upright]
        for highlight in decorations.highlights(own, content, found.ink):
            found.ink.clear(highlight.box, 2)
        seen = [line for line in _lines(own, found.ink.in_frame(angle)) if _is_seen(line, changed)]
        for line in seen:
            _colour(line, whole)
        for stroke in decorations.underlines_and_strikes(seen, content.strokes):
            found.ink.clear(stroke.box, 2)
        pictures = [picture.box.turned(-angle) for picture in content.pictures[:_MOST_PICTURES]]
        in_frame = blocks.find(seen, found.ink.in_frame(angle), pictures)
        found.rows += order.rows(in_frame, direction.reads_right_to_left("".join(each.text for each in own)))
    if is_scan:
        for block in found.blocks:
            block.move_to_its_start()
    else:
        _fence_pictures(found)
    _attach_annotations(found)
    return found


def _in_upright_columns(glyphs: Sequence[Glyph]) -> set[Glyph]:
    """Those of a font that writes downwards, and those that are placed so one by one."""
    found = {glyph for glyph in glyphs if glyph.font.is_vertical}
    for is_column, group in groupby(pairwise(glyphs), lambda pair: _is_under(*pair)):
        if is_column and len(pairs := list(group)) > 3:
            found.update(glyph for pair in pairs for glyph in pair)
    return found


def _is_under(upper: Glyph, lower: Glyph) -> bool:
    is_next = abs(upper.x - lower.x) < 0.2 * upper.size and 0.8 < (upper.y - lower.y) / upper.size < 1.2
    return is_next and _IDEOGRAPHIC.match(upper.text) is not None


def _lines(glyphs: Sequence[Glyph], ink: Raster) -> list[TextLine]:
    large = initials.candidates(glyphs)
    apart = set(large)
    found = lines.find([glyph for glyph in glyphs if glyph not in apart], ink)
    return found + [TextLine([glyph]) for glyph in large if not initials.join(glyph, found)]


def _fence_pictures(found: PdfPage) -> None:
    """A translation keeps off a picture that had no text on it, even where that is of one colour."""
    text = found.ink.blank().marked((line.box, block.angle) for block in found.blocks for line in block.lines)
    rim = 2 * found.ink.pixel
    for box, *_ in found.content.pictures[:_MOST_PICTURES]:
        # One that cannot be seen has no edges.
        if not text.within(box).any() and found.ink.within(box.grown(rim, rim)).any():
            found.ink.within(box)[:] = 1


def _is_seen(line: TextLine, changed: Raster) -> bool:
    """Text is not if it is white on white, under a picture, clipped away or in a hidden layer."""
    first = line.glyphs[0]
    area = changed.within(line.box.turned(first.angle))
    # PDFium draws nothing for a font that neither the file nor this machine has.
    may_lack_font = not first.font.is_embedded and not (first.text and line.text.isascii())
    return bool(area.any() or (area.size and (first.is_invisible or may_lack_font)))


def _colour(line: TextLine, whole: Raster) -> None:
    if lacking := [glyph for glyph in line.glyphs if not glyph.colour or not glyph.colour.components]:
        colour, _ = rasters.ink_and_paper(whole, line.box.turned(lacking[0].angle))
        for glyph in lacking:
            glyph.colour = colour


def annotations_of(page: pikepdf.Page) -> list[pikepdf.Object]:
    listed = page.obj.get("/Annots")
    return list(listed.as_list()) if isinstance(listed, pikepdf.Array) else []


def areas_of(annotation: pikepdf.Object) -> list[Box]:
    if not isinstance(annotation, pikepdf.Dictionary):
        return []
    quads = [float(each) for each in annotation.get("/QuadPoints", [])]
    numbers, step = (quads, 8) if quads else ([float(each) for each in annotation.get("/Rect", [])], 4)
    return [
        spanning(zip(numbers[at : at + step : 2], numbers[at + 1 : at + step : 2], strict=True))
        for at in range(0, len(numbers) - step + 1, step)
    ]


def _attach_annotations(found: PdfPage) -> None:
    """One that fits some words of one block will move with them. A form's field is in a translation's way."""
    all_lines = [
        (block, line, line.box.turned(block.angle)) for block in found.blocks for line in block.lines
    ]
    edges = np.array([box for _, _, box in all_lines]).reshape(-1, 4).T
    for index, annotation in enumerate(annotations_of(found.page)):
        areas = areas_of(annotation)
        if areas and annotation.get("/Subtype") in ("/Widget", "/FreeText"):
            found.ink.within(areas[0])[:] = 1
        if not areas or annotation.get("/Subtype") not in _ON_WORDS:
            continue
        covered: dict[TextBlock, list[Glyph]] = {}
        for area in areas:
            is_hit = (
                (edges[0] < area.right)
                & (edges[2] > area.left)
                & (edges[1] < area.top)
                & (edges[3] > area.bottom)
            )
            for block, line, _ in (all_lines[at] for at in np.flatnonzero(is_hit)):
                own = area.turned(-block.angle)
                if glyphs := [
                    each for each in line.glyphs if own.holds(each.box.middle, each.y + 0.3 * each.size)
                ]:
                    covered.setdefault(block, []).extend(glyphs)
        if len(covered) == 1:
            [(block, glyphs)] = covered.items()
            if all(area.turned(-block.angle).width < block.box.width + 2 * block.size for area in areas):
                for glyph in glyphs:
                    glyph.annotations += (index,)
