import pytest

from dragoman.documents.office.docx import walk
from tests.documents import kit
from tests.documents.office.docx.making import run, said, word

FRAME = '<w:pPr><w:framePr w:dropCap="drop" w:lines="3"/></w:pPr>'


@pytest.mark.parametrize(
    ("cap", "rest", "translation", "expected"),
    [
        ("T", "he house", "Das Haus", ["D", "as Haus"]),
        ("A", " house", "Ein Haus", ["E", "in Haus"]),
        ("I", "n Paris", "À Paris", ["À", " Paris"]),
        ("“W", "e go”", "„Wir gehen“", ["„W", "ir gehen“"]),
        ("W", "ho?", "¿Quién?", ["¿Q", "uién?"]),
        ("I", "ce melts", "IJs smelt", ["IJ", "s smelt"]),
        ("The", " house", "La maison", ["La", " maison"]),
        ("T", "he house", "The house", ["T", "he house"]),
    ],
)
def test_the_translations_first_letter_is_the_cap(cap, rest, translation, expected):
    data = word(FRAME + run(cap, '<w:sz w:val="120"/>'), run(rest))
    assert kit.texts(walk, data) == [cap + rest]
    assert said(kit.rewritten(walk, data, lambda _: translation)) == expected


@pytest.mark.parametrize(("cap", "rest"), [("T", "he house"), ("A", " house")])
def test_a_large_letter_in_the_paragraph_is_one_too(cap, rest):
    written = kit.rewritten(walk, word(run(cap, '<w:sz w:val="72"/>') + run(rest)), lambda _: "Ein Haus")
    assert said(written, "//w:r") == ["E", "in Haus"]


def test_a_cap_with_nothing_after_it_is_a_paragraph():
    assert said(kit.rewritten(walk, word(FRAME + run("a")))) == ["A"]
