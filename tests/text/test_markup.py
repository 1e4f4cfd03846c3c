from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman.text.markup import joined, partners


def pairs(tags):
    return list(partners((index, tag.lstrip("/"), tag[0] == "/") for index, tag in enumerate(tags)))


def test_tags_that_cross_or_stand_alone_are_not_paired():
    assert pairs(["/u", "b", "i", "/b", "/i", "a", "a", "/a"]) == [(1, 3), (6, 7)]


@settings(derandomize=True)
@given(st.lists(st.sampled_from(["a", "b", "/a", "/b"])))
def test_pairs_have_one_name_and_nest(tags):
    found = sorted(pairs(tags))
    assert all(first < last and tags[last] == f"/{tags[first]}" for first, last in found)
    assert all(end < first or last < end for (_, end), (first, last) in combinations(found, 2))


def test_only_neighbours_of_the_given_kinds_are_joined():
    pieces = [("text", "a"), ("text", "b"), ("kept", "%s"), ("kept", "%d"), ("text", "c")]
    assert joined(pieces) == [("text", "ab"), *pieces[2:]]
    assert joined(pieces, ["text", "kept"]) == [("text", "ab"), ("kept", "%s%d"), ("text", "c")]
