"""Entities and no-break spaces in a string. A model reads characters, which are then spelt as before."""

import html
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice
from operator import ne

import regex

from dragoman.text.markup import MarkupPiece

ENTITY = r"&(?:[a-zA-Z]\w{1,30}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});"

# Not signs that a program would take for syntax, nor guillemets, which often stand alone as arrows.
_PROSE = regex.compile(r"\p{L}+|[\p{Zs}&%'\"‘’‚“”„–—…¡¿\xad\u200b]")
_BLANK = regex.compile(rf"\s|{ENTITY}")
_LAST_BLANK = regex.compile(rf"(?r)\s|{ENTITY}")
# Those that French sets around punctuation belong to the language.
_SPECIAL_SPACE = regex.compile(r"(?<!«)[\xa0\u2002-\u200a\u202f]++(?![:;!?»])")
_MOST_SPACES = 50
# A model may write any sign of a family for any other. French sets its quotes off with spaces.
_FAMILIES = [
    regex.compile(r"«\s?|\s?»|[\"“”„「」]"),
    regex.compile(r"‹\s?|\s?›|(?<!\w)['‘’‚]|['‘’](?!\w)"),
    regex.compile(r"(?<=\w)['’](?=\w)"),
    regex.compile(r"[–—]|(?<=\s)--?(?=\s)"),
    regex.compile(r"…|\.\.\."),
]


def is_prose(character: str) -> bool:
    return _PROSE.fullmatch(character) is not None


def split_space(source: str) -> tuple[str, str, str]:
    """The space that a string begins with, its middle, and the space that it ends with."""
    start, end = 0, len(source)
    while (found := _BLANK.match(source, start)) and html.unescape(found[0]).isspace():
        start = found.end()
    while (found := _LAST_BLANK.match(source, start, end)) and html.unescape(found[0]).isspace():
        end = found.start()
    return source[:start], source[start:end], source[end:]


def restored(
    translation: Sequence[MarkupPiece], original: Sequence[MarkupPiece], spelling: Mapping[int, str]
) -> list[MarkupPiece]:
    """A translation with the original's no-break spaces, and the signs that it spells as entities."""
    source, text = _outline(original), _outline(translation)
    for family in _FAMILIES:
        own = [sign.strip() for sign in family.findall(source)]
        if any(spelling.get(ord(sign[0]), "").startswith("&") for sign in own):
            text = _with_signs(text, family, own)
    first, *texts = _with_spaces(text, source).split("\0")
    pieces: list[MarkupPiece] = [("text", first)]
    for other, after in zip((piece for piece in translation if piece[0] != "text"), texts, strict=True):
        pieces += [other, ("text", after)]
    return pieces


def _outline(pieces: Sequence[MarkupPiece]) -> str:
    """The pieces' text, with a NUL for each that is not text."""
    return "".join(it.replace("\0", " ") if kind == "text" else "\0" for kind, it in pieces)


def _with_signs(text: str, family: regex.Pattern[str], own: list[str]) -> str:
    """Put in the signs in their order if there are as many, and else one that opens or one that closes."""
    turns = iter(own if len(family.findall(text)) == len(own) else ())

    def sign(found: regex.Match[str]) -> str:
        opens = not found.start() or text[found.start() - 1] in " \0(["
        return next(turns, own[0] if opens else own[-1])

    return family.sub(sign, text)


def _with_spaces(text: str, source: str) -> str:
    """Put each special space that is missing in place of the ordinary one that is most like it."""

    def neighbours(within: str, place: int) -> list[str]:
        return [
            "a" if each.isalpha() else each
            for each in (within[place - 1 : place], within[place + 1 : place + 2])
        ]

    def unlikeness(place: int, own: int) -> tuple[int, float]:
        differing = sum(map(ne, neighbours(text, place), neighbours(source, own)))
        return differing, abs(place / len(text) - own / len(source))

    for found in islice(_SPECIAL_SPACE.finditer(source), _MOST_SPACES):
        if text.count(space := found[0][0]) < source.count(space):
            places = [each.start() for each in regex.finditer(f"[ {space}](?!{space})(?<!{space}.)", text)]
            if places:
                best = min(places, key=partial(unlikeness, own=found.start()))
                text = text[:best] + found[0] + text[best + 1 :]
    return text
