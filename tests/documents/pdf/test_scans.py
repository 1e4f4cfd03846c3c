"""Pages that are only pictures."""

import io

import pikepdf
import pytest
from PIL import Image

from dragoman.documents.formats import FORMATS
from dragoman.documents.pdf.geometry import Box
from dragoman.documents.pdf.reading import scans
from dragoman.errors import InputError, TooLarge
from tests.documents import kit
from tests.documents.pdf import pdfs

PICTURE = pdfs.picture(pdfs.LEAFLET, 2.5)
SCAN = pdfs.of_picture(PICTURE.rotate(0.7, Image.Resampling.BICUBIC, fillcolor="white"))


def recognised(data, **options):
    list(FORMATS["pdf"].prepare(document := kit.document(data, "a.pdf", **options)))
    return document.file.getvalue()


def joined(*files):
    with pikepdf.new() as pdf:
        parts = [pikepdf.open(io.BytesIO(each)) for each in files]
        pdf.pages.extend(page for part in parts for page in part.pages)
        pdf.save(file := io.BytesIO())
    return file.getvalue()


def test_a_scan_is_read_and_its_words_are_painted_out_of_the_picture():
    read = recognised(SCAN)
    assert pdfs.texts(read) == ["The lighthouse", " ".join(pdfs.PROSE)]
    written = pdfs.translated(read, lambda each: each if "lighthouse" in each else "Kurz.")
    assert pdfs.poppler(written).split() == ["The", "lighthouse", "Kurz."]
    with pikepdf.open(io.BytesIO(written)) as pdf:
        [picture] = [each for each in pdf.objects if isinstance(each, pikepdf.Stream) and "/Width" in each]
        bare = pdfs.of_picture(pikepdf.PdfImage(picture).as_pil_image())
    assert pdfs.pixels(bare, Box(20, 180, 300, 245)).min() > 200
    assert pdfs.pixels(bare, Box(20, 255, 300, 280)).min() < 50


def test_a_scan_that_is_stored_on_its_side_is_read_upright():
    heading = PICTURE.crop((0, 0, 500, 130)).rotate(90, expand=True)
    with pikepdf.open(io.BytesIO(pdfs.of_picture(heading))) as pdf:
        pdf.pages[0].Rotate = 90
        pdf.save(file := io.BytesIO())
    assert pdfs.texts(recognised(file.getvalue())) == ["The lighthouse"]


def test_too_many_scans_are_refused_before_any_is_read():
    with pytest.raises(TooLarge, match=r"2 scanned pages, and may have 1 \(limits.scans\)"):
        recognised(joined(SCAN, pdfs.LEAFLET, SCAN), limits={"scans": 1})


def test_without_the_extra_scans_are_named_or_refused(monkeypatch):
    monkeypatch.setattr(scans, "find_spec", lambda _: None)
    mixed = joined(SCAN, SCAN, pdfs.LEAFLET, SCAN)
    assert recognised(mixed) == mixed
    remedy = "scans need the extra `ocr`: pip install '.[ocr]' in a clone"
    assert pdfs.warnings(mixed)[0] == [("no_text", f"pages 1-2, 4: there is no text; {remedy}")]
    with pytest.raises(InputError, match="no page has any text; scans need"):
        pdfs.texts(SCAN)
