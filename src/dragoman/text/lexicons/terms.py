"""Which of the glossaries' terms a text has, and what a translator may make of each."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice, product

import regex

from dragoman.languages import base
from dragoman.text import scripts, spans
from dragoman.text.lexicons import inflection, senses
from dragoman.text.lexicons.glossary import Glossary, Pieces
from dragoman.text.lexicons.senses import CAPITAL_NOUNS, Occurrence
from dragoman.text.spans import TextRange
from dragoman.text.terms import Term

# A longer translation is a set phrase.
_MOST_WORDS = 6
_MOST_PHRASES = 64
_PLURAL_IN_S = ("en", "fr", "es", "pt", "ca", "gl")
_SHORT = regex.compile(r"\w{1,3}(?!\w)")
_PLAIN_WORDS = regex.compile(r"[\p{L}\p{M}\d]+(?:[ '’-][\p{L}\p{M}\d]+)*")
_INNER_CAPITAL = regex.compile(r"\p{L}\p{Lu}")


def occurrences(text: str, glossaries: Sequence[Glossary], source: str, target: str) -> list[Occurrence]:
    """They are disjoint. The leftmost wins, then the longest, and then the earlier glossary's."""
    pieces, protected, index = Pieces(text), cache(partial(spans.protected, text)), 0
    chosen: list[Occurrence] = []
    while index < len(pieces.keys):
        start, longest = pieces.spans[index][0], None
        for glossary in glossaries:
            for found in glossary.matches(pieces, index, source, target):
                is_cut = _cuts(protected(), start) or _cuts(protected(), pieces.spans[found.last][1])
                if not is_cut and (meant := senses.as_meant(pieces, index, found, source, target)):
                    longest = longest if longest and longest.end >= meant.end else meant
                    break
        if longest:
            index = longest.found.last
            chosen.append(longest)
        index += 1
    return chosen


def term_for(text: str, occurrence: Occurrence, source: str, target: str) -> Term:
    said, found = text[occurrence.start : occurrence.end], occurrence.found
    if found.exact or _INNER_CAPITAL.search(found.translation):
        return _exact(said, occurrence, target)
    translation = _in_case_of(said, occurrence, source, target)
    words = translation.split(" ")
    if occurrence.label or len(words) > _MOST_WORDS or not _PLAIN_WORDS.fullmatch(translation):
        return Term(said, translation, target, uninflected=found.inflected)
    if senses.is_label(found, source, target):
        words[0] = scripts.lower(words[0], target)
    forms = _forms(words, target)
    known = (each if inflection.has_paradigm(each[0], target) else each[:1] for each in forms)
    wanted = tuple(map(" ".join, islice(product(*known), _MOST_PHRASES)))
    term = Term(said, translation, target, forms, wanted, uninflected=found.inflected)
    if senses.class_of(found, source, target) == "verb":
        particle, stem = inflection.separated(words[-1], target) or ("", "")
        stems = inflection.forms(stem, target) if stem else ()
        return replace(term, wanted=wanted + stems, verb=True, stem=stems, particle=particle)
    if not (plural := _plural(words, target)):
        return term
    if found.inflected and _is_plural(said, found.term, source):
        wanted = tuple(each for each in wanted if each.startswith(plural))
        return replace(term, translation=plural, wanted=wanted or (plural,), uninflected=False)
    if base(source) not in _PLURAL_IN_S:
        return term
    return replace(term, wanted=(translation, *(each for each in wanted if not each.startswith(plural))))


def _exact(said: str, occurrence: Occurrence, target: str) -> Term:
    """A name is shown as the glossary spells it. A model mostly copies it, and then needs no guiding."""
    term, translation = occurrence.found.term, occurrence.found.translation
    if occurrence.label or not _PLAIN_WORDS.fullmatch(translation):
        return Term(said, translation, target, exact=True)
    if term == translation and not occurrence.found.inflected:
        return Term(term, term, target, ((term,),), exact=True)
    return Term(said, translation, target, ((translation,),), (translation,), exact=True)


def _is_plural(said: str, term: str, language: str) -> bool:
    if base(language) in _PLURAL_IN_S:
        return any(word[-1] in "sx" and word not in term.lower().split() for word in said.lower().split())
    plural = inflection.plural(term, language)
    return bool(plural) and plural != term and said.lower().startswith(str(plural).lower())


def _plural(words: Sequence[str], language: str) -> str | None:
    """That of one noun, alone or as in "espace de travail". Adjectives would have to agree."""
    is_adjective = base(language) in CAPITAL_NOUNS and words[0].islower()
    if is_adjective or _changing(words) > 1 or not (plural := inflection.plural(words[0], language)):
        return None
    return " ".join([plural, *words[1:]])


def _in_case_of(said: str, occurrence: Occurrence, source: str, target: str) -> str:
    """A label has the capitals of its original. A capital that is only the glossary's habit is dropped."""
    term, translation = occurrence.found.term, occurrence.found.translation
    if occurrence.label and said.isupper() and len(said) > 3 and not term.isupper():
        return scripts.upper(translation, target)
    if occurrence.label:
        return (
            scripts.with_capital(translation, target)
            if said[0].isupper() and term[0].islower()
            else translation
        )
    first = translation.split(" ")[0]
    is_habit = term[0].isupper() and said[0].islower() and base(target) not in CAPITAL_NOUNS
    if is_habit and first.istitle() and inflection.is_known(small := scripts.lower(first, target), target):
        return small + translation[len(first) :]
    return translation


def _forms(words: Sequence[str], language: str) -> tuple[tuple[str, ...], ...]:
    """What the glossary gives as a plural does not turn singular."""
    changing = _changing(words)
    forms = [
        inflection.forms(word, language) if place < changing else (word,) for place, word in enumerate(words)
    ]
    if (
        len(words) == 1
        and inflection.lemmas(word := words[0], language)
        and inflection.is_known(word, language)
    ):
        forms[0] = tuple(each for each in forms[0] if each.startswith(word[:-1]) and len(each) >= len(word))
    return tuple(forms)


def _changing(words: Sequence[str]) -> int:
    """How many words are inflected. None is from a short one on, as in "espace de travail"."""
    short = (place for place, word in enumerate(words) if place and word.islower() and _SHORT.match(word))
    return next(short, len(words))


def _cuts(protected: Sequence[TextRange], place: int) -> bool:
    """Whether a place is inside an address, a placeholder or the like."""
    index = bisect_right(protected, place, key=lambda span: span[1])
    return index < len(protected) and protected[index][0] < place
