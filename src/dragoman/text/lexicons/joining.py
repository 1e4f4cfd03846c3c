"""Joining a term to the word before it, which a model that copied it or saw only a mask has not done."""

from collections.abc import Mapping
from itertools import pairwise

import regex

from dragoman.languages import base
from dragoman.text.terms import Term

# What a French word becomes before a vowel.
_BEFORE_VOWEL = {
    "le": "l'",
    "la": "l'",
    "de": "d'",
    "que": "qu'",
    "du": "de l'",
    "au": "à l'",
    "ce": "cet ",
    "ma": "mon ",
    "ta": "ton ",
    "sa": "son ",
    "nouveau": "nouvel ",
}
_VOWEL = r"(?!ou[ia]|onz|one)[aeiouàâéèêîô]"
_HIATUS = regex.compile(rf"(?i)(?<![\w'’-])(\L<words>) (?={_VOWEL})", words=list(_BEFORE_VOWEL))


def joined(translation: str, original: str, terms: Mapping[str, Term], language: str) -> str:
    """`terms` are by their tokens in the `original`."""
    if base(language) == "de":
        return _hyphenated(translation, original, terms)
    return _elided(translation, terms) if base(language) == "fr" else translation


def _elided(translation: str, terms: Mapping[str, Term]) -> str:
    starts = tuple({term.translation for term in terms.values()})

    def elided(found: regex.Match[str]) -> str:
        if not translation.startswith(starts, found.end()):
            return found[0]
        word = _BEFORE_VOWEL[found[1].casefold()]
        word = word.replace("'", "’") if "’" in translation else word
        return word.upper() if found[1].isupper() else word.capitalize() if found[1].istitle() else word

    return _HIATUS.sub(elided, translation)


def _hyphenated(translation: str, original: str, terms: Mapping[str, Term]) -> str:
    """In German, two nouns that make a compound have no space between them."""
    for first, second in pairwise(terms):
        left, right = terms[first].translation, terms[second].translation
        are_nouns = left.istitle() and right.istitle() and " " not in left + right
        if are_nouns and f"{first} {second}" in original and not (terms[first].exact and terms[second].exact):
            translation = translation.replace(f"{left} {right}", f"{left}-{right}")
    return translation
