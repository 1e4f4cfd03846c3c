"""Telling verbs from nouns, as far as is needed to keep "file a report" from the term "file"."""

from collections.abc import Sequence
from typing import Literal

import regex

from dragoman.languages import base
from dragoman.text.lexicons import inflection

WordClass = Literal["verb", "noun"]

# How an infinitive ends, and how some form ends that only a verb has.
_VERBS = {
    "en": ("", "ing|ed"),
    "de": ("[elr]n|tun", "te?"),
    "nl": ("en|aan", "[td]e?"),
    "fr": ("[eiï]r|re", "ez|ons|ait"),
    "es": ("[aeií]r(?:se)?", "mos|ndo"),
    "pt": ("[aeioô]r", "mos|ndo"),
    "ca": ("[aei]r|re", "em|im|nt"),
    "it": ("re|rsi", "amo|ndo"),
    "pl": ("ć|c", "ła?"),
    "cs": ("t|ci", "la?"),
    "sk": ("ť", "la?"),
    "ru": ("(?:ть|ти|чь)(?:ся|сь)?", "ла(?:сь)?"),
    "uk": ("ти(?:ся|сь)?", "ла(?:ся|сь)?"),
}
_POSSESSIVES = {"my", "your", "his", "its", "our", "their"}
_ARTICLES = {"the", "a", "an"}
_BEFORE_NOUN = {*_ARTICLES, "each", "every", *_POSSESSIVES}
_OBJECTS = {*_BEFORE_NOUN, "this", "these", "those", "it", "them", "me", "him", "us", "all", "another", "any"}
_MODALS = {"must", "can", "cannot", "could", "should", "shall", "will", "would", "might", "ll"}
_BEFORE_VERB = {"please", "i", "we", "they", *_MODALS}
_NEGATED = {"do", "does", "did", "don", "doesn", "didn", "won", "couldn", "shouldn", "may", *_MODALS}
_MAY_LEAD_VERB = {"", ".", "!", "?", ":", "to", "and", "or", "then", "you", "always", "never", "just", "may"}
# After one of these, a pronoun is a subject.
_CLAUSE_STARTS = {"", ".", "!", "?", ":", ",", "if", "when", "before", "after", "once", "until", "unless"}
# Their words do not have the meanings that they have alone.
_SET_PHRASES = (
    "in order to, in order for, feel free, free of charge, into account, on account of, in case, "
    "in any case, in this case, in that case, for instance, for example, as a result, in addition, "
    "in fact, in turn, in contrast, in general, of course, by the way, by means of, in place of, "
    "take place, takes place, took place, in terms of, in line with, in view of, point of view, "
    "in the event, in the process of, in charge of, up to date, out of date, at the same time"
)
_IDIOMS = [phrase.split() for phrase in _SET_PHRASES.split(", ")]


def is_in_idiom(words: Sequence[str], first: int, last: int) -> bool:
    """Whether some English words are a part of a set phrase, as "order" is of "in order to"."""
    return any(
        list(words[start : start + len(idiom)]) == idiom
        for idiom in _IDIOMS
        if words[first] in idiom and len(idiom) > last + 1 - first
        for start in range(max(last + 1 - len(idiom), 0), first + 1)
    )


def use_in_english(before: Sequence[str], word: str, after: str) -> WordClass | None:
    """What a word is by its neighbours, if they tell. All are in small letters."""
    *_, third, second, first = "", "", "", *(each for each in before if each != "'")
    if first in _BEFORE_NOUN:
        return "noun"
    if after == "of" and first in ("", "."):
        return "noun"
    is_led = first in _BEFORE_VERB and second not in _BEFORE_NOUN
    is_led |= first in ("you", "it", "he", "she") and second in _CLAUSE_STARTS
    # As in "The team reports errors".
    has_subject = third in _CLAUSE_STARTS and second in _BEFORE_NOUN and not first.endswith("s")
    is_led |= has_subject and word.endswith("s") and (after in _ARTICLES or _is_plural_noun(after))
    is_negated = first in ("not", "t") and second in _NEGATED
    if is_led or is_negated or (first in _MAY_LEAD_VERB and after in _OBJECTS):
        return "verb" if may_be_english_verb(word) else None
    return None


def _is_plural_noun(word: str) -> bool:
    lemma = inflection.lemma_of(word, "en")
    return word == f"{lemma}s" and word not in _OBJECTS


def may_be_english_verb(word: str) -> bool:
    return inflection.is_known(word, "en") and _is_verb(inflection.lemma_of(word, "en") or word, "en")


def of_phrase(phrase: str, language: str, *, capital_tells: bool) -> WordClass | None:
    """Anything that is clearly no verb counts as a noun. In German, a capital may show one."""
    if base(language) not in _VERBS or not (words := regex.sub(r"^\p{L}['’]", "", phrase).split()):
        return None
    if base(language) == "de" and capital_tells and words[-1][0].isupper():
        return "noun"
    ending = _VERBS[base(language)][0]
    edges = {words[0].lower(), *(each for each in words[-1:] if each.islower())}
    infinitives = [each for each in edges if regex.search(f"(?:{ending})$", each)]
    if any(_is_verb(each, base(language)) for each in infinitives):
        return "verb"
    return "noun" if all(inflection.is_known(each, language) for each in infinitives) else None


def _is_verb(word: str, language: str) -> bool:
    if inflection.lemma_of(word, language) != word:
        return False
    finite = regex.compile(f"(?:{_VERBS[language][1]})$")
    others = inflection.forms(word, language)[1:]
    return any(finite.search(each) and inflection.lemma_of(each, language) == word for each in others)
