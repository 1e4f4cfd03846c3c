"""A scan's picture, with the words that have been translated painted out of it."""

import io
import zlib
from collections.abc import Sequence

import numpy as np
import pikepdf
from pikepdf import Name
from PIL import Image

from dragoman.documents.pdf.geometry import Box
from dragoman.documents.pdf.reading import rasters, scans
from dragoman.documents.pdf.reading.marks import Glyph
from dragoman.documents.pdf.reading.pages import PdfPage
from dragoman.documents.pdf.reading.rasters import Renderer

# About 300 to the inch on A4.
_MOST_PIXELS = 9_000_000
_QUALITY = 88


def retouched(
    pdf: pikepdf.Pdf, page: PdfPage, renderer: Renderer, erased: Sequence[Glyph]
) -> tuple[pikepdf.Object, Box]:
    """One picture in place of all the page's, which may be layers of one scan; and where it goes."""
    whole = page.ink.box
    density = max(pixels / max(box.width * box.height, 1) for box, pixels, _ in page.content.pictures)
    picture = renderer.without_text(page.number - 1, min(density * whole.width * whole.height, _MOST_PIXELS))
    words = scans.words(erased)
    areas = [scans.printed_area(word) for word in words]
    papers = [
        rasters.ink_and_paper(picture, area.grown(area.height / 2, area.height / 2))[1] for area in areas
    ]
    gone = set(erased)
    staying = scans.words(
        [glyph for block in page.blocks if block.is_scanned for glyph in block.glyphs if glyph not in gone]
    )
    bodies = [scans.body(word) for word in staying]
    saved = [picture.within(each).copy() for each in bodies]
    for area, paper in zip(areas, papers, strict=True):
        picture.within(area)[:] = paper
    for body, pixels in zip(
        bodies, saved, strict=True
    ):  # Lines may be set so close that their areas overlap.
        picture.within(body)[:] = pixels
    image = Image.fromarray(picture.pixels)
    if all(np.array_equal(picture.pixels[..., 0], picture.pixels[..., each]) for each in (1, 2)):
        image = image.convert("L")
    if image.mode == "L" and not any(image.histogram()[1:-1]):
        data, own = (
            zlib.compress(image.convert("1").tobytes()),
            {"Filter": Name.FlateDecode, "BitsPerComponent": 1},
        )
    else:
        image.save(file := io.BytesIO(), "JPEG", quality=_QUALITY)
        data, own = file.getvalue(), {"Filter": Name.DCTDecode, "BitsPerComponent": 8}
    space = Name.DeviceGray if image.mode == "L" else Name.DeviceRGB
    stream = pdf.make_stream(
        data, Subtype=Name.Image, Width=image.width, Height=image.height, ColorSpace=space, **own
    )
    return stream, picture.box
