"""Which way a language or a text is written."""

from functools import lru_cache

import regex
from babel.core import get_global

from dragoman.languages import base

_SCRIPTS = {"Adlm", "Arab", "Hebr", "Mand", "Nkoo", "Rohg", "Samr", "Syrc", "Thaa"}
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]+")
_LEFT_TO_RIGHT = regex.compile(r"\p{Bidi_Class=L}+")
# A left-to-right phrase, from its first letter to its last letter or digit.
_OTHER_WAY = regex.compile(
    r"\p{Bidi_Class=L}(?:[^\p{Bidi_Class=L}\p{Bidi_Class=R}\p{Bidi_Class=AL}0-9]*+[\p{Bidi_Class=L}0-9]++)*+"
)


@lru_cache(256)
def is_right_to_left(language: str) -> bool:
    """Whether a language's usual script is written from right to left."""
    return not _SCRIPTS.isdisjoint(get_global("likely_subtags").get(base(language), "").split("_"))


def reads_right_to_left(text: str) -> bool:
    """Whether a text is in such a script. A third of its letters will do, since names often are not."""
    own = sum(map(len, _RIGHT_TO_LEFT.findall(text)))
    return own > 0 and 2 * own >= sum(map(len, _LEFT_TO_RIGHT.findall(text)))


def was_right_to_left(source: str | None, original: str) -> bool:
    """Whether an `original`, whose language may be known, is written from right to left."""
    return is_right_to_left(source or "") or reads_right_to_left(original)


def turns(language: str, source: str | None, original: str) -> bool:
    """Whether a translation runs the other way than its `original`, whose language may be known."""
    return is_right_to_left(language) != was_right_to_left(source, original)


def from_the_right(text: str) -> list[bool]:
    """For each character of a right-to-left paragraph, whether it is outside any left-to-right phrase."""
    ways = [True] * len(text)
    for found in _OTHER_WAY.finditer(text):
        ways[found.start() : found.end()] = [False] * len(found[0])
    return ways
