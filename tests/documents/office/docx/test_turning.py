from io import BytesIO

import docx as python_docx
import pytest

from dragoman.documents.office.docx import walk
from dragoman.documents.xml import local
from tests.documents import kit
from tests.documents.office.docx.making import found, run, said, word
from tests.documents.office.libreoffice import members, saved


def test_only_the_right_to_left_words_are_in_such_runs():
    data = word(
        '<w:pPr><w:keepNext/><w:jc w:val="left"/></w:pPr>' + run("Open it", "<w:b/><w:iCs/><w:lang/>")
    )
    written = kit.rewritten(walk, data, lambda _: "פתח Microsoft Word 16 היום.", to="he")
    assert [local(each) for each in found(written, "//w:pPr/*")] == ["keepNext", "bidi", "jc"]
    assert said(written, "//w:r[w:rPr/w:rtl]") == ["פתח ", " היום."]
    assert said(written, "//w:r[not(w:rPr/w:rtl)]") == ["Microsoft Word 16"]
    assert [local(each) for each in found(written, "//w:r[1]/w:rPr/*")] == ["b", "bCs", "rtl", "lang"]


def test_tables_and_pages_turn_and_turn_back():
    document = python_docx.Document()
    document.add_table(1, 2).cell(0, 0).text = "Door"
    arabic = kit.rewritten(walk, saved(document), lambda _: "باب", to="ar")
    body = python_docx.Document(BytesIO(arabic)).element
    assert body.xpath("//w:tblPr/w:bidiVisual")
    assert body.xpath("//w:sectPr/w:bidi")
    english = members(kit.rewritten(walk, arabic, lambda _: "Door", to="en"))["word/document.xml"]
    assert (b"bidi" in english, b"rtl" in english) == (False, False)


@pytest.mark.parametrize(("direction", "side"), [("<w:bidi/>", "right"), ("", "left")])
def test_an_arabic_paragraph_keeps_its_look_in_english(direction, side):
    text = run("افتح ", "<w:bCs/><w:rtl/>") + run("Word", "<w:bCs/>")
    data = word(f'<w:pPr>{direction}<w:jc w:val="right"/></w:pPr>{text}')
    assert not kit.units(walk, data)[0].marks
    written = kit.rewritten(walk, data, lambda _: "Open Word", to="en")
    assert (said(written, "//w:r[w:rPr/w:b]"), found(written, "//w:jc/@w:val")) == (["Open Word"], [side])


def test_a_quotation_keeps_its_direction_between_two_other_languages():
    data = word(run("The word for peace is ") + run("שלום", "<w:rtl/>"))
    assert said(kit.rewritten(walk, data), "//w:r[w:rPr/w:rtl]") == ["שלום"]
