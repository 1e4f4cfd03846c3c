"""Which of the glossaries' terms a text has, and what a translator may make of each."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice, product
from typing import NamedTuple

import regex

from dragoman.languages import base
from dragoman.text import scripts, spans
from dragoman.text.lexicons import inflection, word_classes
from dragoman.text.lexicons.glossary import Found, Glossary, Pieces
from dragoman.text.spans import TextRange
from dragoman.text.terms import Term

# A longer translation is a set phrase.
_MOST_WORDS = 6
_MOST_PHRASES = 64
# These give every noun a capital.
_CAPITAL_NOUNS = ("de", "lb")
_PLURAL_IN_S = ("en", "fr", "es", "pt", "ca", "gl")
_SHORT = regex.compile(r"\w{1,3}(?!\w)")
_PLAIN_WORDS = regex.compile(r"[\p{L}\p{M}\d]+(?:[ '’-][\p{L}\p{M}\d]+)*")
_INNER_CAPITAL = regex.compile(r"\p{L}\p{Lu}")
_SENTENCE_START = regex.compile(r"(?r)(?:^|[.!?:…。\n])[^\p{L}\p{N}]{0,20}$")


class Occurrence(NamedTuple):
    """A term in a text. A `label` is quoted rather than said: it is the whole text, or names a button."""

    start: int
    end: int
    found: Found
    label: bool


def terms_in(
    text: str, glossaries: Sequence[Glossary], source: str, target: str
) -> list[tuple[int, int, str]]:
    return [
        (each.start, each.end, each.found.translation)
        for each in occurrences(text, glossaries, source, target)
    ]


def occurrences(text: str, glossaries: Sequence[Glossary], source: str, target: str) -> list[Occurrence]:
    """They are disjoint. The leftmost wins, then the longest, and then the earlier glossary's."""
    pieces, protected, index = Pieces(text), cache(partial(spans.protected, text)), 0
    chosen: list[Occurrence] = []
    while index < len(pieces.keys):
        start, longest = pieces.spans[index][0], None
        for glossary in glossaries:
            for found in glossary.matches(pieces, index, source, target):
                is_cut = _cuts(protected(), start) or _cuts(protected(), pieces.spans[found.last][1])
                if not is_cut and (meant := _as_meant(pieces, index, found, source, target)):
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
    if _is_label(found, source, target):
        words[0] = scripts.lower(words[0], target)
    forms = _forms(words, target)
    known = (each if inflection.has_paradigm(each[0], target) else each[:1] for each in forms)
    wanted = tuple(map(" ".join, islice(product(*known), _MOST_PHRASES)))
    term = Term(said, translation, target, forms, wanted, uninflected=found.inflected)
    if _class_of(found, source, target) == "verb":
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
    is_adjective = base(language) in _CAPITAL_NOUNS and words[0].islower()
    if is_adjective or _changing(words) > 1 or not (plural := inflection.plural(words[0], language)):
        return None
    return " ".join([plural, *words[1:]])


def begins_sentence(text: str, place: int) -> bool:
    return bool(_SENTENCE_START.search(text, 0, place))


def with_capital(text: str, language: str) -> str:
    return (
        scripts.capitalized(scripts.lower(text[:2], language), language) + text[2:]
        if text[:2].islower()
        else text
    )


def _as_meant(pieces: Pieces, index: int, found: Found, source: str, target: str) -> Occurrence | None:
    """None if the text means another word: the verb "file" is not the noun, nor "save" the button."""
    start, end = pieces.spans[index][0], pieces.spans[found.last][1]
    occurrence = Occurrence(start, end, found, False)
    if (
        index <= 2
        and found.last >= len(pieces.keys) - 4
        and not spans.has_prose(f"{pieces.text[:start]} {pieces.text[end:]}")
    ):
        is_verb_form = found.inflected and pieces.keys[index].endswith(("ed", "ing")) and base(source) == "en"
        return None if is_verb_form else occurrence._replace(label=not found.inflected)
    if (
        found.exact
        and not found.inflected
        and pieces.word(index)[0] == found.term[0] != found.term[0].lower()
    ):
        return occurrence
    has_capital, is_first = pieces.word(index)[0].isupper(), begins_sentence(pieces.text, start)
    kind = _class_of(found, source, target)
    if has_capital and not is_first and kind == "verb" and not found.inflected and not _is_title(pieces.text):
        return occurrence._replace(label=True)
    if _is_label(found, source, target) and (found.inflected or not has_capital):
        return None
    if base(source) != "en":
        return occurrence
    before, after = pieces.keys[max(index - 3, 0) : index], "".join(pieces.keys[found.last + 1 :][:1])
    use = word_classes.use_in_english(before, pieces.keys[index], after)
    if found.inflected:
        if any(
            key.endswith(("ed", "ing"))
            for key in pieces.keys[index : found.last + 1]
            if key not in found.term.lower()
        ):
            return occurrence if kind == "verb" else None
        if (
            has_capital
            and index
            and pieces.word(index - 1).istitle()
            and not begins_sentence(pieces.text, pieces.spans[index - 1][0])
            and not _is_title(pieces.text)
        ):
            return None  # It is part of a name, as in "with Bill Gates".
    if use == "verb" and found.term[0].isupper():
        return None
    return None if use and kind and use != kind else occurrence


def _class_of(found: Found, source: str, target: str) -> word_classes.WordClass | None:
    kind = word_classes.of_translation(found.translation, target, capital_tells=found.term[0].islower())
    first = found.term.split()[0].lower()
    if (
        kind == "verb"
        and base(source) == "en"
        and first != "to"
        and not word_classes.may_be_english_verb(first)
    ):
        return "noun" if found.term[0].isupper() else None
    return kind


def _is_label(found: Found, source: str, target: str) -> bool:
    """Whether it is a verb with a capital, as on a button."""
    has_capital = found.term[0].isupper() and base(source) not in _CAPITAL_NOUNS
    return has_capital and _class_of(found, source, target) == "verb"


def _is_title(text: str) -> bool:
    return len(text) < 200 and not regex.search(r"\b\p{Ll}{4}|[.]$", text) and len(text.split()) > 2


def _in_case_of(said: str, occurrence: Occurrence, source: str, target: str) -> str:
    """A label has the capitals of its original. A capital that is only the glossary's habit is dropped."""
    term, translation = occurrence.found.term, occurrence.found.translation
    if occurrence.label and said.isupper() and len(said) > 3 and not term.isupper():
        return scripts.upper(translation, target)
    if occurrence.label:
        return with_capital(translation, target) if said[0].isupper() and term[0].islower() else translation
    first = translation.split(" ")[0]
    is_habit = term[0].isupper() and said[0].islower() and base(target) not in _CAPITAL_NOUNS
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
