import email
import email.policy

import pytest

from dragoman.documents.office.docx import walk
from tests.documents import kit
from tests.documents.office.docx.making import run, said, word
from tests.documents.office.libreoffice import members


def imported(content):
    return members(kit.rewritten(walk, word(aFChunk=content)))["aFChunk"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [("<html><p>a café</p></html>", "<html><p>A CAFÉ</p></html>"), ("a café\r\ntwo", "A CAFÉ\r\nTWO")],
)
def test_a_page_or_a_text_is_translated_and_says_its_encoding(content, expected):
    assert imported(content) == expected.encode("utf-8-sig")


def test_a_web_archive_is_translated():
    archive = (
        'MIME-Version: 1.0\nContent-Type: multipart/related; boundary="x"\n\n--x\n'
        'Content-Type: text/html; charset="utf-8"\nContent-Transfer-Encoding: quoted-printable\n'
        "Content-Location: file:///page.html\n\n<p id=3Da>a caf=C3=A9</p>\n--x--\n"
    )
    [page] = email.message_from_bytes(imported(archive), policy=email.policy.default).iter_parts()
    assert (page.get_content().strip(), page["Content-Location"]) == (
        "<p id=a>A CAFÉ</p>",
        "file:///page.html",
    )


def test_another_document_is_translated():
    assert said(imported(word(run("the door")))) == ["THE DOOR"]


def test_rtf_is_translated():
    assert imported(rb"{\rtf1 the door}") == rb"{\rtf1 THE DOOR}"


def test_what_cannot_be_read_is_left_with_a_warning():
    content = word(aFChunk=word(run("the door")))
    assert list(walk(document := kit.document(word(aFChunk=content)))) == []
    assert [each.code for each in document.warnings] == ["not_translated"]
