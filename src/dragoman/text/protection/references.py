"""References to a law's or a contract's parts, such as 3(a)(1), which models garble.

A good translation may spell one out, in any order and in its own letters: "Artikel 3 Absatz 1 Buchstabe a".
So they are not masked at first, and only signs of damage count. Their digits are left to the number check.
"""

import regex

from dragoman.text.spans import TextRange

_LABEL = r"(?:[0-9]{1,5}[A-Za-z]?|[A-Za-z]{1,2}|[ivxIVX]{3,5})"
_LEVEL = rf"\({_LABEL}\)"
_SECTION = r"[0-9]{1,5}(?:\.[0-9]{1,5}){0,4}[A-Za-z]?"
_START = r"(?<![A-Za-z0-9)])"
# With a single bracket, it might as well be a unit or a name: 5(kg), 401(k).
_REFERENCE = regex.compile(rf"{_START}(?:{_SECTION})?(?:{_LEVEL}){{2,8}}(?:[-–]{_LEVEL})?")
# A reference, a part of one, or what a model has left of one.
_CHAIN = regex.compile(rf"{_START}(?:{_LEVEL}|{_LABEL}\)?)(?:{_LEVEL}){{1,20}}")
_LETTERS = regex.compile(r"\b[A-Za-z]+\b")
_OTHER_SCRIPT = regex.compile(r"[^\P{L}\p{Latin}]")


def find(text: str) -> list[TextRange]:
    return [found.span() for found in _REFERENCE.finditer(text)] if ")(" in text else []


def are_garbled(source: str, output: str) -> bool:
    """Whether the output has brackets that are broken or are not the source's, or lacks a level's letter."""
    if not (found := find(source)):
        return False
    unspaced = "".join(source.split())
    if any(each not in unspaced or each.count("(") != each.count(")") for each in _CHAIN.findall(output)):
        return True
    letters = {each for start, end in found for each in _LETTERS.findall(source[start:end])}
    return not (_OTHER_SCRIPT.search(output) or letters.issubset(_LETTERS.findall(output)))
