"""What someone looks for, and where a text has it. A query has no operators: only quotation marks count."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex

from dragoman.errors import InputError
from dragoman.languages import base
from dragoman.text.search.words import match_keys, other_forms, places, stems, words

LONGEST_QUERY, MOST_WORDS = 200, 32

_QUOTES = regex.compile('["“”„«»「」『』＂]')

Phrase = Sequence[frozenset[str]]
"""The stems of words that must follow one another."""


@dataclass(frozen=True, slots=True)
class SearchQuery:
    """A text matches if it has all of the `phrases`, most of which are one word long."""

    phrases: tuple[tuple[str, ...], ...]

    @classmethod
    def parse(cls, text: str) -> "SearchQuery":
        """Words are a phrase if they are quoted, or have no space between them, as in COVID-19 or 中国."""
        if len(text) > LONGEST_QUERY:
            raise InputError(f"a search may have at most {LONGEST_QUERY} characters")
        parts: list[str] = []
        for position, part in enumerate(_QUOTES.split(text)):
            parts += [part] if position % 2 else part.split()
        phrases = tuple(dict.fromkeys(tuple(found) for part in parts if (found := words(part))))
        if not phrases:
            raise InputError("give a word or a number to search for")
        if sum(map(len, phrases)) > MOST_WORDS:
            raise InputError(f"a search may have at most {MOST_WORDS} words, or characters with no spaces")
        return cls(phrases)

    def stemmed(self, language: str) -> list[Phrase]:
        """Its phrases, if it were in this language. A text that matches has a stem of each word."""
        return [[_any_stems(word, base(language)) for word in phrase] for phrase in self.phrases]

    def marks(self, text: str, language: str) -> list[tuple[int, int]]:
        """Where the matching words start and end, in order. There are none unless every phrase is there."""
        said, found = _keys(words(text), language), []
        for phrase in self.phrases:
            if not (starts := _starts(_keys(phrase, language, in_query=True), said)):
                return []
            found += [(start, start + len(phrase) - 1) for start in starts]
        spans = places(text)
        marks: list[tuple[int, int]] = []
        for first, last in sorted(found):
            start, end = spans[first][0], spans[last][1]
            if marks and start <= marks[-1][1]:
                start, end = marks[-1][0], max(end, marks.pop()[1])
            marks.append((start, end))
        return marks


def mentions(text: str, language: str, keyword: str) -> bool:
    """Whether a text has a keyword, by stems. A keyword of several words is a phrase."""
    phrase = _keys(words(keyword), language, in_query=True)
    return bool(phrase and _starts(phrase, _keys(words(text), language)))


def _any_stems(word: str, language: str) -> frozenset[str]:
    return stems(word, language, True).union(*(stems(form, language) for form in other_forms(word, language)))


def _keys(some: Sequence[str], language: str, *, in_query: bool = False) -> Phrase:
    language = base(language)
    return [match_keys(word, language, in_query) for word in some]


def _starts(phrase: Phrase, said: Phrase) -> list[int]:
    starts = list(range(len(said) - len(phrase) + 1))
    for offset, wanted in enumerate(phrase):
        starts = [start for start in starts if not wanted.isdisjoint(said[start + offset])]
    return starts
