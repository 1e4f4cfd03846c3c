"""A text as a memory compares it: its words, apart from its tags, its escapes and its access key.

An entry holds tags as they were written, such as `<b>`. The inline codes of TMX and XLIFF, and a document's
formatting, have no such spelling. They are held as the *codes* `<g1>` and `</g1>` around words, `<x2/>` for a
thing, and `<s3/>` for one that parts words, with the same numbers in each language.
"""

import html
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import regex

from dragoman.text import access_keys
from dragoman.text.markup import partners

CODE = regex.compile(r"</?g\d{1,6}>|<[xs]\d{1,6}/>")

_MAY_HAVE_MARKUP = regex.compile(r"[<&_]|%%")
_TAG = regex.compile(r"<(?P<slash>/?)(?P<name>\d{1,4}|[A-Za-z][\w:.-]{0,60}+)(?:\s[^<>]{0,2000})?/?>")
_VOID = ("br", "hr", "img", "input", "wbr")
_SPACING = regex.compile(r"(?i)<(?:[bh]r\b|s\d+/>)")
_ESCAPE = regex.compile(r"&(?:[a-zA-Z]\w{1,30}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});|%%")
_BLOCK = r"</?(?:blockquote|d[dlt]|div|h[1-6]|li|[ou]l|p|table|t[dhr])(?:\s[^<>]{0,2000})?>"
# A line break in mid-sentence parts the words of two languages differently.
_BETWEEN_PARTS = regex.compile(rf"(?i){_BLOCK}|(?<=[.!?:。！？：>] ?)<[bh]r ?/?>|(?<= )\|(?= )")


class _Element(NamedTuple):
    """A pair of tags or a lone one. `start` and `end` count the characters before them, except spaces."""

    start: int
    end: int
    opening: str
    closing: str
    name: str

    @property
    def is_code(self) -> bool:
        return CODE.fullmatch(self.opening) is not None


class _Tag(NamedTuple):
    element: int
    closes: bool


@dataclass(frozen=True, slots=True)
class ComparedText:
    """A text as it is `written`, and the `words` that a reader sees."""

    written: str
    words: str
    key: str = ""
    elements: Sequence[_Element] = ()
    escapes: Mapping[str, str] = field(default_factory=dict)

    def form(self, *, codes: bool) -> int:
        """A hash of what tells it from other texts with the same words, or 0 if nothing does."""
        spans = tuple((each.start, each.end) for each in self.elements if codes or not each.is_code)
        return hash((spans, self.key[1:])) if spans or self.key else 0


def read(text: str) -> ComparedText:
    if not _MAY_HAVE_MARKUP.search(text):
        return ComparedText(text, text)
    bare, key = access_keys.split(text)
    pieces, elements = _parsed(bare)
    escapes = {_meaning(each): each for piece in pieces if isinstance(piece, str) for each in _escapes(piece)}
    words = "".join(
        _unescaped(piece) if isinstance(piece, str) else _space_for(elements[piece.element])
        for piece in pieces
    )
    return ComparedText(text, text if words == text else words, key, elements, escapes)


def without_codes(text: str) -> str:
    if "<" not in text or not CODE.search(text):
        return text
    return regex.sub("  +", " ", CODE.sub(lambda code: " " * code[0].startswith("<s"), text)).strip()


def without_keys(text: str, translation: str) -> tuple[str, str]:
    """A label and its translation as they read. A word such as `Tom&Jerry` that both have holds no key."""
    bare, key = access_keys.split(text)
    if not key or any(key in word[1:] and word in translation for word in text.split()):
        return text, translation
    return bare, access_keys.split(translation, key[0])[0]


def parts(text: str) -> list[str]:
    """The paragraphs, items or alternatives in a string, which a document asks for one at a time."""
    if "<" not in text and "|" not in text:
        return [text]
    return [part.strip() for part in _BETWEEN_PARTS.split(text) if part.strip()]


def fitted(text: ComparedText, source: ComparedText, translation: str) -> str | None:
    """The translation of a `source` with the same words as a text, given the text's tags, key and escapes.

    None if one of its tags has no counterpart there, or if the translation is of something that it lacks.
    """
    if text.written == source.written and not ("<" in translation and CODE.search(translation)):
        return translation
    pieces, elements = _parsed(translation)
    asked = _matched(source.elements, text.elements, lambda each: (each.start, each.end))
    own = _matched(elements, source.elements, lambda each: each.opening, lambda each: each.name)
    places = {number: asked[index] for number, index in own.items() if index in asked}
    if any(_is_thing(each) for index, each in enumerate(source.elements) if index not in asked):
        return None
    placed, whole = set(places.values()), (0, _length(text.words))
    around = [each for index, each in enumerate(text.elements) if index not in placed]
    if any((each.start, each.end) != whole for each in around):
        return None
    # Tags that only the translator has written stay where they can be markup.
    takes_tags = not all(each.is_code for each in text.elements) or not (text.elements or source.elements)

    def spelt(piece: str | _Tag) -> str:
        if isinstance(piece, str):
            return _respelt(piece, source.escapes, text.escapes)
        element = elements[piece.element]
        if piece.element in places:
            wanted = text.elements[places[piece.element]]
            if not element.closing:
                return wanted.opening + wanted.closing
            element = wanted
        elif piece.element in own or element.is_code or not takes_tags:
            return _space_for(element)
        return element.closing if piece.closes else element.opening

    inner = "".join(map(spelt, pieces))
    if len(places) < len(elements):
        inner = regex.sub("  +", " ", inner).strip()
    written = [*(each.opening for each in around), inner, *(each.closing for each in reversed(around))]
    return access_keys.carried("".join(written), source.key, text.key)


def _parsed(text: str) -> tuple[list[str | _Tag], list[_Element]]:
    """A text's pieces, and its elements as they open. A word in angle brackets, as in `<file>`, is no tag."""
    found = list(_TAG.finditer(text)) if "<" in text else []
    halves = ((at, tag["name"], bool(tag["slash"])) for at, tag in enumerate(found) if tag[0][-2] != "/")
    starts = {last: first for first, last in partners(halves)}
    paired = {*starts, *starts.values()}
    pieces: list[str | _Tag] = []
    elements: list[_Element] = []
    numbers, place, length = dict[int, int](), 0, 0
    for at, tag in enumerate(found):
        if not (at in paired or tag[0][-2] == "/" or tag["name"].lower() in _VOID or CODE.fullmatch(tag[0])):
            continue
        pieces.append(before := text[place : tag.start()])
        place, length = tag.end(), length + _length(_unescaped(before))
        if at in starts:
            number = numbers[starts[at]]
            elements[number] = elements[number]._replace(end=length, closing=tag[0])
        else:
            number = numbers[at] = len(elements)
            elements.append(_Element(length, length, tag[0], "", tag["name"].lower()))
        pieces.append(_Tag(number, at in starts))
    return [*pieces, text[place:]], elements


def _matched(
    some: Sequence[_Element], others: Sequence[_Element], *keys: Callable[[_Element], Hashable]
) -> dict[int, int]:
    """The index of each element's counterpart, by the first key that finds one. Like ones pair in order."""
    matched: dict[int, int] = {}
    for key in keys:
        free, taken = defaultdict[Hashable, deque[int]](deque), set(matched.values())
        for index, other in enumerate(others):
            if index not in taken:
                free[key(other)].append(index)
        for index, each in enumerate(some):
            if index not in matched and free[key(each)]:
                matched[index] = free[key(each)].popleft()
    return matched


def _is_thing(element: _Element) -> bool:
    """Whether a sentence would miss it, as it would `<icon/>`."""
    return not (element.closing or element.is_code or _space_for(element))


def _space_for(element: _Element) -> str:
    return " " if _SPACING.match(element.opening) else ""


def _length(text: str) -> int:
    return sum(map(len, text.split()))


def _escapes(text: str) -> Iterable[str]:
    return (each for each in _ESCAPE.findall(text) if _meaning(each) != each)


def _meaning(escape: str) -> str:
    return "%" if escape == "%%" else html.unescape(escape)


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda escape: _meaning(escape[0]), text)


def _respelt(text: str, had: Mapping[str, str], wanted: Mapping[str, str]) -> str:
    """A translation's text with the escapes that are `wanted`, where its source `had` others."""
    if had == wanted:
        return text
    # A percent sign may begin a placeholder, and an ampersand may be a key.
    signs = regex.compile(rf"{_ESCAPE.pattern}|[%&](?![\w(])|[^%&\w ]")

    def respelt(found: regex.Match[str]) -> str:
        meant = _meaning(found[0]) if had else found[0]
        return wanted.get(meant, meant)

    return signs.sub(respelt, text)
