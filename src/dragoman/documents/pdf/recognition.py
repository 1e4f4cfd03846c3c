"""Reading scans. A page that is only a picture gets a layer of invisible text, as scanners make it.

That is done once. From then on the file is read like any other.
"""

import math
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pikepdf
from numpy.typing import NDArray
from pdfminer.pdffont import FontMetricsDB
from PIL import Image

from dragoman.documents import extraction
from dragoman.documents.document import Document
from dragoman.documents.pdf import opening
from dragoman.documents.pdf.geometry import Affine, Box, rotation
from dragoman.documents.pdf.reading import scans
from dragoman.documents.pdf.reading.rasters import Raster
from dragoman.documents.pdf.writing import editing, embedding
from dragoman.errors import TooLarge

# The pixels of a page: about 220 to the inch on A4. Lines are found in a smaller copy, with this longer side.
_PIXELS, _SIDE = 4_700_000, 1280
# A line that is read with less confidence stays a picture. So does a page with too many of those.
_SURE, _SURE_SHARE = 0.8, 0.6
# The heights of small letters, capitals and ideographs, as parts of the type size.
_SMALL, _CAPITAL, _IDEOGRAPH = 0.48, 0.69, 0.88


@dataclass(frozen=True, slots=True)
class _Line:
    """In pixels, with y going down. `slope` is in radians."""

    text: str
    x: float
    y: float
    width: float
    size: float
    slope: float


def add_text_layers(document: Document) -> Iterator[None]:
    """Rewrite a file that has scans, which must be a copy. This yields after each page."""
    if not scans.can_recognise():
        return
    with extraction.explained(document), opening.opened(document) as file:
        pictured = []
        for number, page in enumerate(file.pdf.pages, 1):
            if not scans.may_be_pictured(page):
                continue
            content, box = file.content(number), Box(*map(float, page.cropbox))
            if scans.is_pictured(content, box) and scans.lacks_text(content, box):
                pictured.append(number)
            yield
        if len(pictured) > (most := document.limits.scans):
            raise TooLarge(
                f"{document.name} has {len(pictured):,} scanned pages, and may have {most:,} (limits.scans)"
            )
        for number in pictured:
            page = file.pdf.pages[number - 1]
            picture, angle = (
                file.renderer.without_text(number - 1, _PIXELS),
                int(page.obj.get("/Rotate", 0)) % 360,
            )
            upright = Raster(np.rot90(picture.pixels, -angle // 90), picture.box.turned(-angle))
            if lines := _recognised(np.ascontiguousarray(upright.pixels)):
                resources = editing.NamedResources(page.resources)
                kept = editing.rewritten(
                    file.pdf, file.content(number).stream, resources, without_pictures=False
                )
                layer = _layer(file.pdf, lines, upright, angle, resources)
                page.obj.Contents, page.obj.Resources = (
                    editing.compressed(file.pdf, kept + layer),
                    resources.dictionary,
                )
            yield
        if pictured:
            document.file.truncate(document.file.seek(0))
            editing.save(file.pdf, document.file)
            document.file.flush()


@cache
def _recogniser() -> Any:
    """Its models are in its wheel."""
    from rapidocr import RapidOCR

    return RapidOCR(
        params={
            "Global.log_level": "critical",
            "Global.use_cls": False,
            "Global.text_score": 0.0,
            "Global.max_side_len": 4000,
            "Rec.rec_batch_num": 1,
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
            "EngineConfig.onnxruntime.inter_op_num_threads": 1,
        }
    )


def _recognised(pixels: NDArray[np.uint8]) -> list[_Line]:
    image = Image.fromarray(pixels)
    small = image.copy()
    small.thumbnail((_SIDE, _SIDE), Image.Resampling.BOX)
    boxes = _recogniser()(small, use_det=True, use_rec=False).boxes
    quads = [] if boxes is None else [quad * image.width / small.width for quad in boxes]
    lines = [line for quad in quads for line in _read(image, quad)]
    return _sized(lines) if lines and len(lines) >= _SURE_SHARE * len(quads) else []


def _read(image: Image.Image, quad: NDArray[np.float64]) -> Iterator[_Line]:
    """The line in a box, if it can be read. Its ink gives its place and size more exactly."""
    (x, y), along = quad[0], quad[1] - quad[0]
    width, height = round(math.hypot(*along)), round(math.dist(quad[0], quad[3]))
    slope = math.atan2(along[1], along[0]) if width > 4 * height else 0
    cos, sin = math.cos(slope), math.sin(slope)
    crop = image.transform(
        (width, height),
        Image.Transform.AFFINE,
        (cos, -sin, x, sin, cos, y),
        Image.Resampling.BILINEAR,
        fillcolor="white",
    )
    result = _recogniser()(crop, use_det=False, use_rec=True)
    if not (result.txts and (text := " ".join(result.txts[0].split())) and result.scores[0] >= _SURE):
        return
    grey = np.asarray(crop.convert("L"), np.float32)
    contrast = np.abs(grey - np.median(grey))
    ink = contrast > contrast.max() / 2
    if not (rows := ink.sum(axis=1)).any():
        return
    middle = slice(height // 6, height - height // 6)
    is_dense = rows > 0.4 * rows[middle].max()
    if not (dense := np.flatnonzero(is_dense[middle]) + middle.start).size:
        return
    top, baseline = int(dense[0]), int(dense[-1]) + 1
    while baseline < height and is_dense[baseline]:
        baseline += 1
    columns = np.flatnonzero(ink[top:baseline].any(axis=0))
    left = int(columns[0])
    width = int(columns[-1]) + 1 - left
    size = (baseline - top) / _band(text)
    yield _Line(
        text,
        x + left * cos - baseline * sin,
        y + left * sin + baseline * cos,
        width,
        size,
        slope,
    )


def _sized(lines: list[_Line]) -> list[_Line]:
    """A line's width tells its size more surely than its height does, once the font is allowed for."""
    by_width = np.array([1000 * line.width / sum(map(_advance, line.text)) for line in lines])
    sizes = by_width * np.median(np.array([line.size for line in lines]) / by_width)
    # A page has few sizes, and each measurement is a little off.
    alike = (sizes[abs(sizes - size) < 0.1 * size] for size in sizes)
    return [replace(line, size=float(np.median(each))) for line, each in zip(lines, alike, strict=True)]


def _band(text: str) -> float:
    """The height of a line's densest part, for a type size of 1."""
    if sum(map(_is_wide, text)) > len(text) / 2:
        return _IDEOGRAPH
    return _SMALL if sum(map(str.islower, text)) > len(text) / 3 else _CAPITAL


def _advance(character: str) -> int:
    """A usual width, in thousandths."""
    return 1000 if _is_wide(character) else FontMetricsDB.get_metrics("Times-Roman")[1].get(character, 500)


def _is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in ("W", "F")


def _layer(
    pdf: pikepdf.Pdf, lines: list[_Line], picture: Raster, angle: int, resources: editing.NamedResources
) -> bytes:
    codes = {
        character: code for code, character in enumerate(sorted({c for line in lines for c in line.text}), 1)
    }
    name = pikepdf.Name.Invisible
    described = embedding.cid_font(name, embedding.font_descriptor(name), W=[1, list(map(_advance, codes))])
    font = pdf.make_indirect(
        embedding.composite_font(pdf, described, {code: each for each, code in codes.items()})
    )
    to_page = Affine(1 / picture.scale, 0, 0, -1 / picture.scale, picture.box.left, picture.box.top).then(
        rotation(angle)
    )
    shown = []
    for line in lines:
        across, cos, sin = (
            1000 * line.width / sum(map(_advance, line.text)),
            math.cos(line.slope),
            math.sin(line.slope),
        )
        matrix = Affine(across * cos, across * sin, line.size * sin, -line.size * cos, line.x, line.y).then(
            to_page
        )
        string = "".join(f"{codes[each]:04x}" for each in line.text)
        shown.append(f"{' '.join(f'{each:.4f}' for each in matrix)} Tm <{string}> Tj")
    return "\n".join([f"q BT 3 Tr {resources.name('/Font', font)} 1 Tf", *shown, "ET Q"]).encode()
