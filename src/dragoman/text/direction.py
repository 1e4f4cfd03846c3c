"""Which way a language or a text is written."""

from functools import lru_cache

import regex
from babel.core import get_global

from dragoman.languages import base

_SCRIPTS = {"Adlm", "Arab", "Hebr", "Mand", "Nkoo", "Rohg", "Samr", "Syrc", "Thaa"}
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]+")
_LEFT_TO_RIGHT = regex.compile(r"\p{Bidi_Class=L}+")


@lru_cache(256)
def is_right_to_left(language: str) -> bool:
    """Whether a language's usual script is written from right to left."""
    return not _SCRIPTS.isdisjoint(get_global("likely_subtags").get(base(language), "").split("_"))


def reads_right_to_left(text: str) -> bool:
    """Whether a text is in such a script. A third of its letters will do, since names often are not."""
    own = sum(map(len, _RIGHT_TO_LEFT.findall(text)))
    return own > 0 and 2 * own >= sum(map(len, _LEFT_TO_RIGHT.findall(text)))


def turns(language: str, source: str | None, original: str) -> bool:
    """Whether a translation runs the other way than its `original`, whose language may be known."""
    return is_right_to_left(language) != (is_right_to_left(source or "") or reads_right_to_left(original))
