import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.errors import InputError
from dragoman.server.http.ndjson import Lines
from dragoman.settings import LimitSettings
from dragoman.text import paragraphs


def read(data, cuts, **limits):
    reader = Lines(LimitSettings(**limits), lenient=True)
    edges = [0, *sorted(cut % (len(data) + 1) for cut in cuts), len(data)]
    return [each for start, end in pairwise(edges) for each in reader.feed(data[start:end])] + reader.feed(
        b"", last=True
    )


@given(
    st.lists(st.text()),
    st.sampled_from(["\n", "\r\n", "\r", "\n \n"]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
    st.lists(st.integers(0, 999)),
)
def test_lines_are_the_same_however_they_were_saved_and_cut(texts, end, encoding, cuts):
    data = end.join(json.dumps({"text": text}, ensure_ascii=False) for text in texts).encode(encoding)
    assert [each.content.decode() for each in read(data, cuts)] == texts


@given(st.binary() | st.text('{}[]":,\r\n\\textid1').map(str.encode), st.lists(st.integers(0, 999)))
def test_no_bytes_raise_and_cuts_change_no_lines_number(data, cuts):
    assert read(data, cuts) == read(data, [])


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_a_line_that_is_too_long_fails_alone_even_if_a_chunk_ends_with_it(end):
    first, second = read(b"a" * 20_000 + end + b'"next"', [20_001], characters=10)
    assert ("line 1: it is too long" in first.label, second.content) == (True, b"next")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_another_encoding_is_refused_by_name(encoding):
    with pytest.raises(InputError, match=r"line 1: .*UTF-8"):
        Lines(LimitSettings(), lenient=False).feed('"café"\n'.encode(encoding), last=True)


@given(
    st.lists(st.sampled_from(["word ", "Some end. Next", ".\r\n", "\r\n\r\n", "\n", "x" * 30])),
    st.integers(40, 200),
)
def test_paragraphs_make_up_their_text(pieces, longest):
    parts = list(paragraphs.split("".join(pieces), longest))
    assert "".join(parts) == "".join(pieces)
    assert all(0 < len(part) <= longest for part in parts)


def test_a_text_is_cut_between_paragraphs_and_not_at_a_wrapped_line():
    paragraph = "This line runs on\r\ninto the next one.\r\n" * 20 + "\r\n"
    assert list(paragraphs.split(paragraph * 3, 100_000)) == [paragraph] * 3
