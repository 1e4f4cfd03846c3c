"""A translation memory's near matches, as they go with a text to its translator."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex

from dragoman.text.scripts import UNSPACED, folded

WORD = regex.compile(rf"[{UNSPACED}]|(?:(?![{UNSPACED}])[\p{{L}}\p{{M}}])+")
_ASCII_WORD = regex.compile(r"[a-z]+")


@dataclass(frozen=True, slots=True)
class NearMatch:
    """An entry whose source is like the text. `similarity` is from 0 to 100, which only the same text has.

    The `stale` words of its target, without case, translate words that the text does not have.
    """

    source: str
    target: str
    similarity: int
    stale: tuple[str, ...] = ()


def words(text: str) -> list[str]:
    """Its runs of letters, without case. In a script with no spaces, each character is one."""
    return _ASCII_WORD.findall(text.lower()) if text.isascii() else WORD.findall(folded(text))


def hides_a_difference(text: str, translation: str, matches: Sequence[NearMatch]) -> bool:
    """Whether a translation has just the words of a match's, though the text has other words than its source.

    That is how "Disable" comes out as the translation of "Enable", or a "not" is lost or gained.
    """
    asked, written = set(words(text)), set(words(translation))
    for match in matches:
        source, target = set(words(match.source)), set(words(match.target))
        if asked == source:
            return False
        if (asked - source and written <= target) or (source - asked and written >= target):
            return True
    return False
