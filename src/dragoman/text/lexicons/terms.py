"""Which of the glossaries' terms a text has, and what a translator may make of each."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice, product

import regex

from dragoman.languages import base
from dragoman.text import scripts, spans
from dragoman.text.lexicons import inflection, senses
from dragoman.text.lexicons.glossary import Found, Glossary, Pieces, has_inner_capitals_only
from dragoman.text.lexicons.senses import CAPITAL_NOUNS, Occurrence
from dragoman.text.spans import TextRange
from dragoman.text.terms import Forms, Term

# A longer translation is a set phrase.
_MOST_WORDS = 6
_MOST_PHRASES = 64
# In characters.
_FEW_WORDS, _LONGEST_PLACEHOLDER = 12, 60
_PLURAL_IN_S = ("en", *inflection.ROMANCE_IN_S)
_SHORT = regex.compile(r"\w{1,3}(?!\w)")
_NEXT_WORD = regex.compile(r"(?:['’]s?)?[ -](?:\p{L}{3}|\[X)")
_PLAIN_WORDS = regex.compile(r"[\p{L}\p{M}\d]+(?:[ '’-][\p{L}\p{M}\d]+)*")
_GERMAN_ADJECTIVE = regex.compile(r"(\p{Ll}{3,}e)[mnrs]?")


def occurrences(text: str, glossaries: Sequence[Glossary], source: str, target: str) -> Iterator[Occurrence]:
    """They are disjoint. The leftmost wins, then the longest, and then the earlier glossary's."""
    pieces, protected, index = Pieces(text), cache(partial(spans.protected, text)), 0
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
            yield longest
        index += 1


def term_for(text: str, occurrence: Occurrence, source: str, target: str) -> Term:
    said, found = text[occurrence.start : occurrence.end], occurrence.found
    if found.exact or has_inner_capitals_only(found.translation):
        return _exact(said, occurrence, target)
    if occurrence.label:
        return Term(said, _as_label(said, found, target), target)
    translation = _in_prose(said, occurrence, source, target)
    words = translation.split(" ")
    if len(words) > _MOST_WORDS or not _PLAIN_WORDS.fullmatch(translation):
        return Term(said, translation, target, uninflected=found.inflected)
    if senses.is_label(found, source, target):
        words[0] = scripts.lower(words[0], target)
    forms, known = _forms(words, target)
    wanted = tuple(map(" ".join, islice(product(*known), _MOST_PHRASES)))
    term = Term(
        said,
        translation,
        target,
        forms,
        wanted,
        uninflected=found.inflected,
        leads=bool(_NEXT_WORD.match(text, occurrence.end)),
    )
    if senses.class_of(found, source, target) == "verb":
        particle, stem = inflection.separated(words[-1], target) or ("", "")
        stems = inflection.forms(stem, target) if stem else ()
        return replace(term, wanted=wanted + stems, verb=True, stem=stems, particle=particle)
    plural = _plural(words, target)
    return _in_number(term, plural, text, occurrence, source) if plural else term


def _in_number(term: Term, plural: Sequence[str], text: str, occurrence: Occurrence, source: str) -> Term:
    """A noun that wants the forms of its original's number."""
    target, words, wanted = term.language, term.translation.split(" "), term.wanted
    head = _head(words, target)
    in_plural = tuple(each for each in wanted if each.split(" ")[head].startswith(plural[head]))
    if occurrence.found.inflected and _is_plural(term.said, occurrence.found.term, source):
        phrase = " ".join(plural)
        # A model takes the mask of a count for a name, and "{n} files" would become "Dateien {n}".
        if _follows_placeholder(text, occurrence.start):
            return Term(term.said, phrase, target)
        forms = (tuple(dict.fromkeys((*each, word))) for each, word in zip(term.forms, plural, strict=True))
        term = replace(
            term, translation=phrase, forms=tuple(forms), uninflected=False, singular=term.translation
        )
        wanted = () if base(target) in _PLURAL_IN_S else in_plural
    elif _is_count_alone(text, occurrence):
        return Term(term.said, term.translation, target)
    elif base(source) in _PLURAL_IN_S:
        wanted = tuple(each for each in wanted if each not in in_plural or words[head] == plural[head])
    else:
        return term
    term = replace(term, wanted=tuple(dict.fromkeys((term.translation, *wanted))))
    # In a few words, the other number cannot come from a rewording. German lets a model add it as an ending.
    if (
        base(target) == "de"
        and len(text) - len(term.said) <= _FEW_WORDS
        and not text[occurrence.end :].strip(".:!?… ")
    ):
        nouns = tuple(dict.fromkeys(each.split(" ")[head] for each in term.wanted))
        return replace(term, forms=(*term.forms[:head], nouns, *term.forms[head + 1 :]))
    return term


def _is_count_alone(text: str, occurrence: Occurrence) -> bool:
    """Whether the text is like "{n} file"."""
    is_last = occurrence.end == len(text) and occurrence.start <= _LONGEST_PLACEHOLDER
    return (
        is_last
        and _follows_placeholder(text, occurrence.start)
        and not spans.has_prose(text[: occurrence.start])
    )


def _follows_placeholder(text: str, place: int) -> bool:
    before = text[max(place - _LONGEST_PLACEHOLDER, 0) : place].rstrip()
    return any(end == len(before) for _, end in spans.protected(before))


def _exact(said: str, occurrence: Occurrence, target: str) -> Term:
    """A name is shown as the glossary spells it. A model mostly copies it, and then needs no guiding."""
    term, translation = occurrence.found.term, occurrence.found.translation
    if occurrence.label or not _PLAIN_WORDS.fullmatch(translation):
        return Term(said, translation, target, exact=True)
    if term == translation and not occurrence.found.inflected:
        return Term(term, term, target, ((term,),), exact=True)
    forms = (translation, f"{translation}s") if said == f"{translation}s" else (translation,)
    return Term(said, translation, target, (forms,), forms, exact=True)


def _is_plural(said: str, term: str, language: str) -> bool:
    if base(language) in _PLURAL_IN_S:
        return any(word[-1] in "sx" and word not in term.lower().split() for word in said.lower().split())
    plural = inflection.plural(term, language)
    return bool(plural) and plural != term and said.lower().startswith(str(plural).lower())


def _plural(words: Sequence[str], language: str) -> list[str] | None:
    """That of a noun, and of its adjectives where it is known how they agree."""
    head, changing = _head(words, language), _changing(words)
    plural = list(words)
    if not (noun := inflection.plural(words[head], language)):
        return None
    plural[head] = noun
    if base(language) in inflection.ROMANCE_IN_S:
        for place in range(1, changing):
            is_name = not words[place].islower()
            plural[place] = (
                words[place] if is_name else inflection.plural(words[place], language) or words[place]
            )
    elif base(language) == "de":
        adjectives = [_GERMAN_ADJECTIVE.fullmatch(word) for word in words[:head]]
        if noun.islower() or not all(adjectives):
            return None
        plural[:head] = (each[1] for each in adjectives if each)
    elif changing > 1 and base(language) != "en":
        return None
    return plural


def _head(words: Sequence[str], language: str) -> int:
    """The place of a phrase's noun."""
    return _changing(words) - 1 if base(language) in ("en", "de") else 0


def _as_label(said: str, found: Found, target: str) -> str:
    """A label has the capitals of its original."""
    if said.isupper() and len(said) > 3 and not found.term.isupper():
        return scripts.upper(found.translation, target)
    if said[0].isupper() and found.term[0].islower():
        return scripts.with_capital(found.translation, target)
    return found.translation


def _in_prose(said: str, occurrence: Occurrence, source: str, target: str) -> str:
    """The translation without the capitals that are only the glossary's habit."""
    term, translation = occurrence.found.term, occurrence.found.translation
    if base(source) in CAPITAL_NOUNS and not said.islower():  # Its own capital says nothing.
        is_habit = occurrence.found.by_habit and not inflection.is_known(translation, target)
    else:
        is_proper = occurrence.own_capital and not scripts.has_inner_capital(said.split()[0])
        is_habit = term[0].isupper() and not is_proper
    if not is_habit:
        return translation
    first, *rest = translation.split(" ")
    if base(target) in CAPITAL_NOUNS:
        is_adjective = bool(rest) and rest[0][:1].isupper() and _GERMAN_ADJECTIVE.fullmatch(first.lower())
        if inflection.is_known(first, target):
            return translation
        return " ".join([first.lower() if is_adjective and first.istitle() else _small(first, target), *rest])
    if said[1:].islower():
        rest = [word if inflection.is_known(word, target) else _small(word, target) for word in rest]
    return " ".join([_small(first, target), *rest])


def _small(word: str, language: str) -> str:
    """A word without its capital, if it is an ordinary word then."""
    small = scripts.lower(word, language)
    return small if word.istitle() and inflection.is_known(small, language) else word


def _forms(words: Sequence[str], language: str) -> tuple[Forms, Forms]:
    """Each word's forms, and those that are no guesses. What is given as a plural does not turn singular."""
    forms, known = [], []
    for place, word in enumerate(words):
        own: tuple[str, ...]
        if place >= _changing(words) or scripts.has_inner_capital(word.rpartition("-")[2]):
            own, is_sure = (word,), True
        elif (
            base(language) == "de"
            and place < _head(words, language)
            and (adjective := _GERMAN_ADJECTIVE.fullmatch(word))
        ):
            own, is_sure = tuple(dict.fromkeys([word, *(adjective[1] + end for end in ("", *"nrsm"))])), True
        else:
            own, is_sure = inflection.forms(word, language), inflection.has_paradigm(word, language)
        if len(words) == 1 and inflection.lemmas(word, language) and inflection.is_known(word, language):
            own = tuple(each for each in own if each.startswith(word[:-1]) and len(each) >= len(word))
        forms.append(own)
        known.append(own if is_sure else own[:1])
    return tuple(forms), tuple(known)


def _changing(words: Sequence[str]) -> int:
    """How many words are inflected. None is from a short one on, as in "espace de travail"."""
    short = (place for place, word in enumerate(words) if place and word.islower() and _SHORT.match(word))
    return next(short, len(words))


def _cuts(protected: Sequence[TextRange], place: int) -> bool:
    """Whether a place is inside an address, a placeholder or the like."""
    index = bisect_right(protected, place, key=lambda span: span[1])
    return index < len(protected) and protected[index][0] < place
