"""A glossary's terms, as they go with a text to its translator."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

import regex

from dragoman.languages import base
from dragoman.text.markup import TOKEN
from dragoman.text.scripts import ADJOINING, lower

# These write a compound as one word, of which a term of so many letters may be a part.
_COMPOUNDING, _SHORTEST_PART = ("de", "nl", "af", "sv", "da", "no", "nn", "is", "fi", "et", "hu", "lb"), 3
_MOST_GUIDING = 24
_WITHIN_WORD = regex.compile(rf"(?:(?![{ADJOINING}])[\p{{L}}\p{{M}}]){{2}}|\d\d")

# For each word of a term, its forms.
Forms = tuple[tuple[str, ...], ...]


@dataclass(frozen=True, slots=True)
class Term:
    """The words that a text `said`, and the `translation` that takes their place if no model writes it.

    `forms` has the forms in which each of its words is recognised, and a search favours the `wanted` phrases.
    Without any, it is always masked. A verb that comes apart has the forms of its `stem` too, which count if
    its `particle` follows. An `exact` term keeps even its first letter at the start of a sentence. One is
    `uninflected` if its translation lacks an ending that the original has. If its translation is a plural
    that was made for the text, the glossary has the `singular`. Only one that `leads` another word, as
    in "user interface", can be the first part of a compound.
    """

    said: str
    translation: str
    language: str
    forms: Forms = ()
    wanted: tuple[str, ...] = ()
    exact: bool = False
    uninflected: bool = False
    verb: bool = False
    stem: tuple[str, ...] = ()
    particle: str = ""
    singular: str = ""
    leads: bool = False


def opened(text: str, terms: Mapping[str, Term]) -> str:
    """The text with these terms' own words in place of their tokens."""
    return TOKEN.sub(lambda token: terms[token[0]].said if token[0] in terms else token[0], text)


def among(terms: Mapping[str, Term], text: str) -> dict[str, Term]:
    """Those whose tokens are in a text, unless they are too many for one search to follow."""
    own = {token: terms[token] for token in TOKEN.findall(text) if token in terms} if terms else {}
    return own if len(own) <= _MOST_GUIDING else {}


def said_in(sentence: str, terms: Iterable[Term]) -> tuple[Term, ...]:
    """Those that belong to one of a text's sentences."""
    rest, own = " ".join(_plain(sentence).split()), []
    for term in terms:
        if (said := " ".join(_plain(term.said).split())) in rest:
            rest = rest.replace(said, "\0", 1)
            own.append(term)
    return tuple(own)


def missing(terms: Iterable[Term], translation: str) -> list[Term]:
    """Those that a translation lacks. A term that was said twice must be there twice."""
    lacking: list[Term] = []
    asked: dict[Forms, int] = {}
    for term in terms:
        asked[term.forms] = count = asked.get(term.forms, 0) + 1
        if _count(term, translation) < count:
            lacking.append(term)
    return lacking


def has_as_wanted(term: Term, translation: str) -> bool:
    """Whether the term is there as whole words, and in the original's number."""
    return _has_any(term.wanted, translation)


def has_only_singular(term: Term, translation: str) -> bool:
    """Whether a plural has come out as the glossary's singular."""
    is_there = bool(term.singular) and _has_any((term.singular,), translation)
    return is_there and not has_as_wanted(term, translation)


def _has_any(phrases: tuple[str, ...], translation: str) -> bool:
    text = _plain(translation)
    return any(_is_edge(text, a) and _is_edge(text, b) for a, b in _ranges(_plain_forms((phrases,)), text))


def _count(term: Term, translation: str) -> int:
    """A search asks this at every step, and a pattern for each term would take too long to compile."""
    if term.exact:
        ranges = _ranges(term.forms, translation)
        return sum(_is_edge(translation, start) and _is_edge(translation, end) for start, end in ranges)
    text = _plain(translation)
    ranges = _ranges(_plain_forms(term.forms), text)
    whole = len({start for start, end in ranges if _is_word_or_part(term, text, start, end)})
    return whole + _count_separated(term, text) if term.particle else whole


def _is_word_or_part(term: Term, text: str, start: int, end: int) -> bool:
    """Whether a form stands by itself, or with enough letters beside it to be part of a compound."""
    may_join = base(term.language) in _COMPOUNDING and end - start >= _SHORTEST_PART and not term.verb
    may_lead = may_join and term.leads and end - start > _SHORTEST_PART
    begins = _is_edge(text, start) or (may_join and _letters(text[:start][-_SHORTEST_PART:], _SHORTEST_PART))
    ends = _is_edge(text, end) or (may_lead and _letters(text[end:], _SHORTEST_PART + 1))
    return begins and ends


def _count_separated(term: Term, text: str) -> int:
    """How often a verb's stem comes before its particle."""
    words, [stems], particle = regex.findall(r"\w+", text), _plain_forms((term.stem,)), _plain(term.particle)
    return sum(word in stems and particle in words[place:] for place, word in enumerate(words))


def _ranges(forms: Forms, text: str) -> Iterator[tuple[int, int]]:
    """Where a form of each word follows the last, after a space, a hyphen or nothing."""
    for first in forms[0]:
        start = text.find(first)
        while start >= 0:
            ends = {start + len(first)}
            for later in forms[1:]:
                places = {end + (text[end : end + 1] in (" ", "\xa0", "-")) for end in ends}
                ends = {
                    place + len(form) for place in places for form in later if text.startswith(form, place)
                }
            yield from ((start, end) for end in ends)
            start = text.find(first, start + 1)


def _is_edge(text: str, place: int) -> bool:
    return not (place and _WITHIN_WORD.match(text, place - 1))


def _letters(text: str, count: int) -> bool:
    return len(text) >= count and text[:count].isalpha()


def _plain(text: str) -> str:
    return lower(text).replace("’", "'").replace("ı", "i").replace("ß", "ss")


@lru_cache(maxsize=2_000)
def _plain_forms(forms: Forms) -> Forms:
    return tuple(tuple(map(_plain, each)) for each in forms)
