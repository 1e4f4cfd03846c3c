"""Sentences, masks and marks, on prose that is strewn with pieces of every syntax."""

import pytest

from dragoman.documents import html
from dragoman.documents.tagged import Tagged
from dragoman.errors import InputError
from dragoman.text import sentences
from dragoman.text.alignment.projection import Projection
from dragoman.text.protection import masks
from tests.documents import kit
from tests.support import mutation

PROSE = """1. Dr. Müller's “red door” (see https://a.org/b_(c), or write to a@b.org) costs 1,200.50 €. It is
very old, and %1$s of {name}'s 3 keys lie in ~/keys/a.txt; use `open --now`! 猫が好きです。はい。🎉
"""
PAGE = """<p>Open <a href="x">the <b>very red</b> door</a>, <i>now. Then</i> <img alt="a cat"/> run
<code>ls</code>.<br/>It is <u></u>12% <em>of Anna</em>'s <b>猫</b>。</p>"""


def damaged(random, text):
    for _ in range(random.randint(1, 4)):
        text = mutation.as_text(random, text.encode()).decode(errors="replace")[:1000]
    return text


def test_sentences_and_masks_give_back_the_text():
    def check(made):
        text, language = made
        layout = sentences.split(text, language, joining=False)
        assert "".join(map(str.__add__, layout.gaps, [*layout.sentences, ""])) == text
        joined = sentences.split(text, language)
        assert joined.fill(joined.sentences, "ja").split() == text.split()
        for sentence in joined.sentences:
            masked = masks.mask(sentence, str.isascii)
            assert "".join(map(str.__add__, masked.prose, [*masked.kept, ""])) == sentence
            restored = masked.restore(masked.text)
            assert restored is not None
            assert all(kept in restored for kept in masked.kept)
        return layout.sentences

    def make(random):
        return damaged(random, PROSE), random.choice(["en", "de", "ja", "el", "hy", "ar", "fr", "ru"])

    mutation.campaign("prose", 150, make, check)


def shape(marks, floor, ceiling):
    """Each tag with its children's. They must lie in order, and apart, within their parent."""
    edges = [floor, *(edge for mark in marks for edge in (mark.start, mark.end)), ceiling]
    assert edges == sorted(edges)
    return sorted((mark.tag, shape(mark.children, mark.start, mark.end)) for mark in marks)


@pytest.mark.parametrize("markup", [html.page, Tagged(ignored=["code"])], ids=["html", "xml"])
def test_marks_nest_and_tokens_come_back_whatever_the_translation(markup):
    def check(made):
        page, random = made
        units = []
        with mutation.refusing(InputError):
            units = kit.units(lambda document: markup(document, page), b"")
        for unit in units:
            layout = sentences.split(unit.text, "en", joining=False)
            said = [damaged(random, each) for each in layout.sentences]
            projection = Projection(unit, layout, said, "de")
            done = projection.finish({each: damaged(random, each) for each in sorted(projection.questions())})
            assert shape(done.marks, 0, len(done.text)) == shape(unit.marks, 0, len(unit.text))
            assert sum(kind == "kept" for kind, _ in done.pieces()) == len(unit.kept)
        return units

    mutation.campaign("marks", 100, lambda random: (damaged(random, PAGE), random), check)
