"""Listing the units of a dense file takes memory in proportion to its size."""

import tracemalloc

import pytest

from dragoman.documents import extraction, formats
from dragoman.errors import TooLarge
from tests.documents import kit


def peak(name, text):
    walk, document = formats.named(name).walk, kit.document(text)
    tracemalloc.start()
    try:
        assert sum(1 for _ in extraction.units(walk, document))
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "head", "each", "tail"),
    [
        ("md", "|a|b|\n|-|-|\n", "|a|1|\n", ""),
        ("md", "", "- a\n", ""),
        ("md", "a", "\n\n\n\n", ""),
        ("html", "<html>", "<p>a<b>b</b>", ""),
        ("tex", "", "{a}$b$\n\n", ""),
        ("json", "[", '"A",', '"A"]'),
        ("yaml", "", "- A\n", ""),
    ],
)
def test_more_of_a_file_takes_at_most_fifty_times_its_size(name, head, each, tail):
    _, some, more = (peak(name, head + each * count + tail) for count in (1, 1000, 2500))
    assert more - some < 50 * 1500 * len(each)


@pytest.mark.parametrize(("name", "each"), [("md", "*a* "), ("html", "<b>a</b>")])
def test_one_text_with_too_many_tags_is_refused(name, each):
    with pytest.raises(TooLarge, match="more than 100,000 pieces of markup"):
        kit.units(formats.named(name).walk, each * 51_000)
