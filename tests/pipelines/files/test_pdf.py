"""A PDF outside a server."""

import io
import zlib

import pikepdf
import psutil
import pytest

from dragoman import BlockingDragoman, InputError
from dragoman.documents.pdf.writing import fonts
from tests.documents.pdf import pdfs
from tests.support.fakes import FAKES


def readers():
    return [each for each in psutil.Process().children() if "isolation" in " ".join(each.cmdline())]


def test_the_real_model_translates_it_for_a_review_and_back(dragoman, tmp_path):
    (given := tmp_path / "a.pdf").write_bytes(pdfs.LEAFLET)
    dragoman.translate_file(given, "de", output=(review := tmp_path / "review.xlf"))
    assert "Leuchtturm" in review.read_text()
    review.write_text(review.read_text().replace("Leuchtturm", "Feuerturm"))
    [result] = dragoman.translate_file(given, "de", memory=review, output=tmp_path / "b.pdf").translations
    assert pdfs.poppler((tmp_path / "b.pdf").read_bytes()).split() == result.text.split()
    assert ("Feuerturm" in result.text, given.read_bytes() == pdfs.LEAFLET, readers()) == (True, True, [])


def test_a_page_that_unpacks_beyond_the_cap_costs_only_the_child():
    def swollen(pdf):
        packer = zlib.compressobj(1)
        packed = b"".join(packer.compress(b" " * (1 << 20)) for _ in range(300)) + packer.flush()
        pdf.pages[0].Contents.write(packed, filter=pikepdf.Name.FlateDecode)

    data = pdfs.made("", change=swollen, stream_decode_level=pikepdf.StreamDecodeLevel.none)
    with BlockingDragoman(settings={**FAKES, "limits": {"reader": "128MiB"}}) as dragoman:
        with pytest.raises(InputError, match=r"limits\.reader"):
            dragoman.translate_file(io.BytesIO(data), "de", profile="echo")
        assert readers() == []


def test_a_missing_font_is_found_before_any_work(faked, engine, monkeypatch, tmp_path):
    monkeypatch.setattr(fonts, "folders", lambda: [tmp_path])
    with pytest.raises(InputError, match=r"Latin script.*fonts-liberation"):
        faked.translate_file(io.BytesIO(pdfs.LEAFLET), "de", profile="fake", output=tmp_path / "a.pdf")
    assert (engine.saw, list(tmp_path.iterdir())) == ([], [])
