"""An export reads back as the entries that it was made from."""

import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from dragoman.documents import entries as reading
from dragoman.documents.document import Document
from dragoman.documents.exports.writing import FORMATS
from dragoman.pipelines.lexicons import loading
from dragoman.settings import LimitSettings
from dragoman.text.lexicons.entry import languages_of

CHARACTERS = st.sampled_from(
    [*"aß語 <>&\"'\n\r\t\0\x1b\x1f\x85\u2028\ufdd0\uffff😀", "]]>", "&amp;", "<b>", "  "]
)
TEXTS = st.lists(CHARACTERS, max_size=6).map(lambda some: [f"x{''.join(some)}."])
PAIRS = st.sampled_from([("en", "de"), ("de-CH", "en-US", "fr"), ("source", "target"), ("source", "pt-BR")])
ENTRIES = PAIRS.flatmap(
    lambda own: st.fixed_dictionaries(dict.fromkeys(own, TEXTS), optional={"context": TEXTS})
)


def written(form, entries):
    languages = list(dict.fromkeys(language for entry in entries for language in languages_of(entry)))
    return "".join(FORMATS[form].write([None, *entries], languages)).encode()


def document(content):
    return Document(file=io.BytesIO(content), name="export", limits=LimitSettings())


def in_order(entries):
    """An entry's first language is its source."""
    return [(languages_of(entry), dict(entry)) for entry in entries]


@settings(max_examples=150)
@given(st.lists(ENTRIES, min_size=1, max_size=3))
def test_any_memory_reads_back(entries):
    assert in_order(loading.read("memory", document(written("tmx", entries)))) == in_order(entries)


def test_a_memory_is_ordinary_tmx_with_its_codes_contexts_and_regions():
    entries = [
        {
            "en": ["<g1>Open</g1> <x2/><s3/>now"],
            "de-CH": ["<x2/> jetzt<s3/><g1>öffnen</g1>"],
            "context": ["a", "b"],
        },
        {"de": ["Auto", "Wagen"], "en": ["car"]},
    ]
    root = etree.fromstring(content := written("tmx", entries))
    required = {"creationtool", "creationtoolversion", "segtype", "o-tmf", "adminlang", "srclang", "datatype"}
    assert (root.get("version"), set(root.find("header").attrib)) == ("1.4", required)
    first, second = root.iter("tu")
    assert [(each.tag, each.get("type")) for each in first] == [("prop", "x-context")] * 2 + [
        ("tuv", None)
    ] * 2
    assert ([code.tag for code in first.find("tuv/seg")], second.get("srclang")) == (
        ["bpt", "ept", "ph", "ph"],
        "de",
    )
    assert in_order(reading.read(document(content), strict=False)) == in_order(entries)


@pytest.mark.parametrize(
    "entries",
    [
        [{"en": ["car", "R&D <1>"], "de-CH": ["Wagen"]}, {"de": ["Bus"], "fr": ["bus"]}],
        [{"en": ["Save"], "de": ["Sichern"], "exact": ["true"]}, {"en": ["car"], "de": ["Wagen"]}],
        [{"source": ["car"], "target": ["Wagen"]}],
    ],
)
def test_a_glossary_reads_back(entries):
    assert in_order(loading.read("glossary", document(written("tbx", entries)))) == in_order(entries)


def test_a_table_has_no_formula_and_reads_back():
    entries = [{"en": ["=SUM(A1)"], "de": ['@"a", b']}, {"en": ["-ish"], "fr": ["+âtre"]}]
    content = written("csv", entries)
    assert content.decode("utf-8-sig").splitlines()[1:] == [' =SUM(A1)," @""a"", b",,', " -ish,, +âtre,"]
    assert list(loading.read("glossary", document(content))) == entries
