"""A page as PDFium draws it. That shows which text can be seen, and what else is in a translation's way."""

import math
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from dragoman.documents.pdf.geometry import Affine, Box, rotation
from dragoman.documents.pdf.reading.marks import Colour

# PDFium must not be entered by two threads, even for different files.
_LOCK = threading.RLock()
# The pixels of a page, whatever its size: about 140 to the inch on A4.
_PIXELS = 2_000_000
# The step in brightness, out of 255, that makes an edge.
_EDGE = 12
# Thin black strokes blur to a grey that is darker than this.
_BLACK = 90


@dataclass(frozen=True, slots=True)
class Raster:
    """Pixels over a `box`, with the first row at its top."""

    pixels: NDArray[Any]
    box: Box

    @property
    def scale(self) -> float:
        return float(self.pixels.shape[1] / self.box.width)

    @property
    def pixel(self) -> float:
        """Its width in points: about half of one on A4, and more on a poster."""
        return 1 / self.scale

    def clear(self, box: Box, margin: int) -> None:
        """Unset a box in a mask, with so many pixels around it."""
        self.within(box.grown(margin * self.pixel, margin * self.pixel))[:] = 0

    def column(self, x: float) -> int:
        return max(round((x - self.box.left) * self.scale), 0)

    def row(self, y: float) -> int:
        return max(round((self.box.top - y) * self.pixels.shape[0] / self.box.height), 0)

    def within(self, box: Box) -> NDArray[Any]:
        """A view, which can be written to."""
        return self.pixels[
            self.row(box.top) : self.row(box.bottom), self.column(box.left) : self.column(box.right)
        ]

    def share(self, box: Box) -> float:
        """The part of a box in which a mask is set."""
        part = self.within(box)
        return np.count_nonzero(part) / max(part.size, 1)

    def blank(self) -> "Raster":
        return Raster(np.zeros_like(self.pixels), self.box)

    def marked(self, boxes: Iterable[tuple[Box, int]]) -> "Raster":
        """A page's mask, with these boxes set as well. Each comes with the angle of its frame."""
        image = Image.fromarray(self.pixels)
        pen = ImageDraw.Draw(image)
        for box, angle in boxes:
            pen.polygon([(self.column(x), self.row(y)) for x, y in box.corners(rotation(angle))], fill=1)
        return Raster(np.array(image), self.box)

    def in_frame(self, angle: int) -> "Raster":
        """A copy of a page's mask as text at this angle has it. It is set beyond the page."""
        if not angle:
            return Raster(self.pixels.copy(), self.box)
        frame, scale = self.box.turned(-angle), self.scale
        from_pixels = Affine(1 / scale, 0, 0, -1 / scale, frame.left, frame.top)
        to_pixels = Affine(scale, 0, 0, -scale, -self.box.left * scale, self.box.top * scale)
        a, b, c, d, e, f = from_pixels.then(rotation(angle)).then(to_pixels)
        size = round(frame.width * scale), round(frame.height * scale)
        turned = Image.fromarray(self.pixels).transform(
            size, Image.Transform.AFFINE, (a, c, e, b, d, f), fillcolor=1
        )
        return Raster(np.array(turned), frame)


class Renderer:
    """Draws a file's pages as they are stored: not turned, and without their annotations."""

    def __init__(self, data: bytes) -> None:
        self._data, self._drawn = data, 0
        with _LOCK:
            self._pdf = pdfium.PdfDocument(data)
            self.pages = len(self._pdf)

    def with_and_without_text(self, index: int) -> tuple[Raster, Raster]:
        with self._page(index) as page:
            whole = _drawn(page, _PIXELS)
            return whole, _drawn(_hiding_text(page), _PIXELS)

    def without_text(self, index: int, pixels: float) -> Raster:
        with self._page(index) as page:
            return _drawn(_hiding_text(page), pixels)

    @contextmanager
    def _page(self, index: int) -> Iterator[Any]:
        with _LOCK:
            self._drawn += 1
            if self._drawn % 20 == 0:  # It keeps all that it has read until the file is closed.
                self._pdf.close()
                self._pdf = pdfium.PdfDocument(self._data)
            with closing(self._pdf[index]) as page:
                page.set_rotation(0)
                yield page

    def close(self) -> None:
        with _LOCK:
            self._pdf.close()


def _hiding_text(page: Any) -> Any:
    for text in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_TEXT], max_depth=25):
        pdfium.raw.FPDFPageObj_SetIsActive(text, False)
    return page


def _drawn(page: Any, pixels: float) -> Raster:
    box = Box(*page.get_bbox())
    scale = math.sqrt(pixels / (box.width * box.height))
    width, height = (max(round(side * scale), 1) for side in (box.width, box.height))
    bitmap = pdfium.PdfBitmap.new_native(width, height, pdfium.raw.FPDFBitmap_BGR, rev_byteorder=True)
    try:
        bitmap.fill_rect((255, 255, 255, 255), 0, 0, width, height)
        flags = pdfium.raw.FPDF_REVERSE_BYTE_ORDER | pdfium.raw.FPDF_RENDER_LIMITEDIMAGECACHE
        pdfium.raw.FPDF_RenderPageBitmap(bitmap, page, 0, 0, width, height, 0, flags)
        return Raster(bitmap.to_numpy().copy(), box)
    finally:
        bitmap.close()


def brightness(raster: Raster) -> NDArray[np.int16]:
    return np.asarray(Image.fromarray(raster.pixels).convert("L"), np.int16)


def edges(raster: Raster, step: int = _EDGE) -> Raster:
    """A mask of where the colour changes: at lines, at the rims of shapes, and all over a photograph."""
    grey = brightness(raster)
    mask = np.zeros(grey.shape, np.bool_)
    mask[:, 1:] = np.abs(grey[:, 1:] - grey[:, :-1]) > step
    mask[1:] |= np.abs(grey[1:] - grey[:-1]) > step
    return Raster(mask.view(np.uint8), raster.box)


def ink_and_paper(raster: Raster, box: Box) -> tuple[Colour, NDArray[np.uint8]]:
    """The colour of the text in a box, and the pixel that is usual around its letters."""
    pixels = raster.within(box).reshape(-1, 3)
    if not len(pixels):
        return Colour(), np.full(3, 255, np.uint8)
    paper = np.median(pixels, axis=0)
    distance = np.abs(pixels - paper).sum(axis=1)
    ink = np.median(pixels[distance >= 0.8 * distance.max()], axis=0)
    if ink.max() < _BLACK and np.ptp(ink) < _EDGE:
        ink[:] = 0
    # In coarse steps, so that the lines of a paragraph agree.
    return Colour(tuple(float(round(each / 51) / 5) for each in ink)), paper.astype(np.uint8)
