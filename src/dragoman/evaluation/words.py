"""Cutting a text into words without a dictionary. In a script with no spaces, each character is one."""

import regex

from dragoman.text.scripts import UNSPACED

_CHARACTER = regex.compile(rf"[{UNSPACED}]\p{{M}}*")
_TOKEN = regex.compile(rf"[{UNSPACED}]\p{{M}}*|(?:(?![{UNSPACED}])[\w\p{{M}}])+|\S")


def tokens(text: str) -> list[str]:
    """Its words, numbers and marks."""
    return _TOKEN.findall(text)


def token_ranges(text: str) -> list[tuple[int, int]]:
    return [found.span() for found in _TOKEN.finditer(text)]


def spaced(text: str) -> str:
    """A text with spaces around each character of a script that has none."""
    return _CHARACTER.sub(r" \g<0> ", text)
