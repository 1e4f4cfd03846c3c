import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.documents.tables.sheets import places_named
from dragoman.text import scripts
from dragoman.text.lexicons.glossary import Glossary
from dragoman.text.lexicons.lexicon import Lexicon


@pytest.mark.parametrize(
    ("language", "small", "capitals"),
    [
        ("tr", "ılık içki", "ILIK İÇKİ"),
        ("en", "idle", "IDLE"),
        ("el", "οδός ή πλατεία, café", "ΟΔΟΣ Ή ΠΛΑΤΕΙΑ, CAFÉ"),
        ("el", "Μάιος, άυλος, είναι, πρωτεΐνη, ήταν, αυτή", "ΜΑΪΟΣ, ΑΫΛΟΣ, ΕΙΝΑΙ, ΠΡΩΤΕΪΝΗ, ΗΤΑΝ, ΑΥΤΗ"),
        ("lt", "ki\u0307\u0300lti, ėjo", "KI\u0300LTI, ĖJO"),
    ],
)
def test_capitals(language, small, capitals):
    assert scripts.upper(small, language) == capitals


@given(st.text("ıiçğşab "))
def test_turkish_comes_back_from_capitals(text):
    assert scripts.lower(scripts.upper(text, "tr"), "tr") == text


@given(st.text("ıiİIßéάέήίόύώϊΐαιυσς "), st.sampled_from(["en", "tr", "el"]))
def test_a_key_does_not_depend_on_case(text, language):
    assert scripts.folded(scripts.upper(text, language)) == scripts.folded(text)


@pytest.mark.parametrize("key", ["source", None])
@pytest.mark.parametrize(
    ("language", "term", "text", "matches"),
    [
        ("tr", "izin", "İzin", True),
        ("tr", "ışık", "IŞIK", True),
        ("tr", "İade", "iade", True),
        ("tr", "sinir", "sınır", False),
        ("tr", "sinir", "SINIR", False),
        ("en", "invoice", "INVOICE", True),
        ("de", "Straße", "STRASSE", True),
        ("el", "νόμος", "ΝΟΜΟΣ", True),
        ("el", "νόμος", "νομός", False),
    ],
)
def test_a_term_matches_by_its_languages_case(key, language, term, text, matches):
    glossary = Glossary([{key or language: [term], "target": ["x"]}])
    assert [term.said for *_, term in Lexicon([glossary]).terms(text, language, "fr")] == [text] * matches


def test_a_column_is_found_in_turkish_capitals():
    assert places_named("açıklama", ["İSİM", "AÇIKLAMA"]) == [1]
    assert places_named("isim", ["İSİM", "AÇIKLAMA"]) == [0]
