"""Whether a word in a text means the term that it looks like.

The verb in "file a report" is not the noun, and "save your work" does not name the button.
"""

from typing import NamedTuple

import regex

from dragoman.languages import base
from dragoman.text.lexicons import inflection, word_classes
from dragoman.text.lexicons.glossary import Found, Pieces
from dragoman.text.lexicons.word_classes import WordClass
from dragoman.text.scripts import folded

# These give every noun a capital.
CAPITAL_NOUNS = ("de", "lb")

_SENTENCE_START = regex.compile(r"(?r)(?:^|[.!?:…。\n])[^\p{L}\p{N}]{0,20}$")
# The marks that may stand around a label, and the characters of a title.
_MOST_MARKS, _LONGEST_TITLE = 6, 200


class Occurrence(NamedTuple):
    """A term in a text. A `label` is quoted rather than said: it is the whole text, or names a button.

    It has its `own_capital` if that is neither a sentence's first nor a title's.
    """

    start: int
    end: int
    found: Found
    label: bool = False
    own_capital: bool = False


def as_meant(pieces: Pieces, index: int, found: Found, source: str, target: str) -> Occurrence | None:
    """None if the text means another word."""
    said = Occurrence(pieces.spans[index][0], pieces.spans[found.last][1], found)
    said = said._replace(own_capital=_has_own_capital(pieces, index))
    if not found.inflected and _stands_alone(pieces, index, found.last):
        return said._replace(label=True)
    has_capital = pieces.word(index)[0].isupper()
    if found.exact and has_capital:
        return said
    kind = class_of(found, source, target)
    if kind == "verb" and not found.inflected and said.own_capital:
        return said._replace(label=True)
    if is_label(found, source, target) and (found.inflected or not has_capital):
        return None
    if base(source) == "en":
        return said if _fits_in_english(pieces, index, found, kind) else None
    return None if _is_other_word(pieces, index, found, kind, source) else said


def class_of(found: Found, source: str, target: str) -> WordClass | None:
    """That of the term's translation. "Wagen" is also a German verb, but not as a translation of "Car"."""
    if base(target) == "en":  # Its words do not show what they are.
        return word_classes.of_phrase(found.term, source, capital_tells=True)
    kind = word_classes.of_phrase(found.translation, target, capital_tells=found.term[0].islower())
    first = found.term.split()[0].lower()
    if kind == "verb" and base(source) == "en" and not word_classes.may_be_english_verb(first):
        return "noun" if found.term[0].isupper() else None
    return kind


def is_label(found: Found, source: str, target: str) -> bool:
    """Whether the term is a verb with a capital, as on a button."""
    has_capital = found.term[0].isupper() and base(source) not in CAPITAL_NOUNS
    return has_capital and class_of(found, source, target) == "verb"


def begins_sentence(text: str, place: int) -> bool:
    return bool(_SENTENCE_START.search(text, 0, place))


def _is_other_word(pieces: Pieces, index: int, found: Found, kind: WordClass | None, source: str) -> bool:
    """German "weg" is not the noun "Weg", nor is French "ont" a form of the noun "avoir"."""
    if found.last > index:
        return False
    word, term = pieces.word(index), found.term
    if base(source) in CAPITAL_NOUNS:
        return term.istitle() and word.islower() and pieces.has_capitals
    if kind == "noun" and found.inflected and base(source) in (*inflection.ROMANCE_IN_S, "it"):
        keeps_stem = folded(word).startswith(folded(term[: max(len(term) - 1, 2)]))
        return not keeps_stem and word.lower() != inflection.plural(term.lower(), source)
    return False


def _fits_in_english(pieces: Pieces, index: int, found: Found, kind: WordClass | None) -> bool:
    if word_classes.is_in_idiom(pieces.keys, index, found.last):
        return False
    if found.inflected:
        changed = [key for key in pieces.keys[index : found.last + 1] if key not in found.term.lower()]
        if any(key.endswith(("ed", "ing")) for key in changed):
            return kind == "verb"
        if index and _has_own_capital(pieces, index) and _has_own_capital(pieces, index - 1):
            return False  # It is part of a name, as in "with Bill Gates".
    before = [_neighbour(pieces, place) for place in range(max(index - 3, 0), index)]
    after = _neighbour(pieces, found.last + 1) if found.last + 1 < len(pieces.keys) else ""
    use = word_classes.use_in_english(before, pieces.keys[index], after)
    if use == "verb" and found.term[0].isupper():
        return False
    return use is None or kind is None or use == kind


def _neighbour(pieces: Pieces, index: int) -> str:
    """A word in small letters, unless it is an acronym: "IT" and "US" are no pronouns."""
    word = pieces.word(index)
    return word if word in ("IT", "US") and not pieces.is_in_capitals else pieces.keys[index]


def _stands_alone(pieces: Pieces, first: int, last: int) -> bool:
    if len(pieces.keys) - (last + 1 - first) > _MOST_MARKS:
        return False
    return not any(key[0].isalnum() for key in (*pieces.keys[:first], *pieces.keys[last + 1 :]))


def _has_own_capital(pieces: Pieces, index: int) -> bool:
    """Whether a word has a capital that is neither a sentence's first nor a title's."""
    if not pieces.word(index)[0].isupper():
        return False
    text = pieces.text
    is_title = (
        len(text) < _LONGEST_TITLE and len(text.split()) > 2 and not regex.search(r"\b\p{Ll}{4}|\.$", text)
    )
    return not (is_title or begins_sentence(text, pieces.spans[index][0]))
