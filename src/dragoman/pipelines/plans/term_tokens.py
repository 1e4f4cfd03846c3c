"""Terms as tokens while a translator works, and back.

A translator that can be guided turns the tokens into their words again, and writes the terms itself.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import regex

from dragoman.engines.passages import retimed, reworded, texts_of, written_in
from dragoman.errors import Problem
from dragoman.flow import Message
from dragoman.text.alignment.matching import mended
from dragoman.text.details import DETAILS, details_in, distinct
from dragoman.text.lexicons.joining import joined
from dragoman.text.lexicons.lexicon import Lexicon
from dragoman.text.lexicons.senses import begins_sentence
from dragoman.text.markup import TOKEN, unused_tokens
from dragoman.text.scripts import with_capital
from dragoman.text.terms import Term, has_as_wanted, has_only_singular, missing, opened

MEMORY = "memory"
GUESSED = Problem("term_guessed", "the translator dropped a glossary's term, so it was placed by position")
UNINFLECTED = Problem(
    "term_uninflected", "a term was inflected in the original, but is as the glossary has it"
)
MISSED = Problem("term_missed", "the recogniser translated a glossary's term, and no English entry matched")

_FULL_STOP = regex.compile(r"\.(?!\.)")

# A text as the translator gets it, and what each of its tokens becomes.
_Part = tuple[str, Mapping[str, Term]]


def hidden(lexicon: Lexicon, message: Message[str], known: Sequence[str | None], target: str) -> Message[str]:
    """Of a stretch of speech, a memory may have some sentences. Each of those is one token."""
    if target in message.known.get("via_english", ()):
        return _hidden_in_english(lexicon, message, target)
    tokens = unused_tokens(message.content)
    parts: list[_Part] = []
    for text, whole in zip(texts_of(message), known, strict=True):
        pieces, terms, place = [], {}, 0
        found = (
            [(0, len(text), Term(text, whole, target, exact=True))]
            if whole
            else lexicon.terms(text, written_in(message), target)
        )
        for start, end, term in found:
            terms[token := next(tokens)] = term
            pieces += [text[place:start], token]
            place = end
        parts.append(("".join(pieces) + text[place:], terms))
    if not any(terms for _, terms in parts):
        return message
    engines = message.known.get("engine", ())
    if any(known):
        engines = (*engines, MEMORY)
    message = reworded(message, [text for text, _ in parts], written_in(message) or target)
    return message.with_meta(terms=parts, engine=engines)


def _hidden_in_english(lexicon: Lexicon, message: Message[str], target: str) -> Message[str]:
    """The recogniser's own English is what gets translated, so the terms are looked for in that."""
    if not (english := message.known.get("english")):
        return message
    english = hidden(lexicon, english, [None] * len(texts_of(english)), target)
    placed = [
        term.translation.casefold() for _, terms in english.known.get("terms", ()) for term in terms.values()
    ]
    said = (term.translation for _, _, term in lexicon.terms(message.content, written_in(message), target))
    if any(
        term.casefold() not in placed and term.casefold() not in english.content.casefold() for term in said
    ):
        english = english.with_meta(warnings=(*english.known.get("warnings", ()), MISSED))
    return message.with_meta(english=english)


def restored(message: Message[str], target: str) -> Message[str]:
    meta: dict[str, Any] = dict(message.meta)
    meta.pop("near_matches", None)
    if not (parts := meta.pop("terms", None)):
        return replace(message, meta=meta)
    spoken = meta.get("passages", ())
    if len(parts) != len(texts_of(message)):  # A translator of the operator's has made one text of them.
        parts = [(" ".join(text for text, _ in parts), {key: each[key] for _, each in parts for key in each})]
        meta.pop("passages", None)
    message, texts = retimed(replace(message, meta=meta), spoken), []
    every = {token: term for _, terms in parts for token, term in terms.items()}
    warnings = list(meta.get("warnings", ()))
    for (original, _), translation in zip(parts, texts_of(message), strict=True):
        text, own = _with_terms(original, translation, every, target)
        texts.append(text)
        warnings += (each for each in own if each not in warnings)
    if exact := tuple(term.translation for term in every.values() if term.exact):
        message = message.with_meta(exact_terms=exact)
    done = reworded(message.with_meta(warnings=tuple(warnings)), texts, target)
    if (details := details_in(meta)) and details.text == message.content:
        filled = (
            (each, *_with_terms(parts[0][0], each.text, every, target)) for each in details.alternatives
        )
        others = (replace(each, text=text) for each, text, own in filled if GUESSED not in own)
        details = replace(details, text=done.content, alternatives=distinct(done.content, others))
        return replace(done, meta={**done.meta, DETAILS: details})
    return done


def _with_terms(
    original: str, translation: str, terms: Mapping[str, Term], target: str
) -> tuple[str, list[Problem]]:
    """A translation with terms in place of their tokens. One that the translator has written needs none."""
    own = {token: terms[token] for token in TOKEN.findall(original) if token in terms}
    absent = {token: term for token, term in own.items() if term.forms and token not in translation}
    lacking = missing(absent.values(), translation)
    written = {token for token, term in absent.items() if not any(term is each for each in lacking)}
    text, lost = mended(original, translation, terms.keys() - written)
    has_capital = opened(original, own).lstrip("¿¡\"'“„«([ ")[:1].isupper()

    def placed(token: regex.Match[str]) -> str:
        if not (term := terms.get(token[0])):
            return token[0]
        given = term.translation
        if given.endswith(".") and _FULL_STOP.match(text, token.end()):
            given = given[:-1]
        if has_capital and not term.exact and begins_sentence(text, token.start()):
            return with_capital(given, target)
        return given

    text = TOKEN.sub(placed, text)
    # A model may have copied a term, with its small letter, to the start.
    if has_capital and any(text.startswith(each.translation) and not each.exact for each in own.values()):
        text = with_capital(text, target)
    text = joined(text, original, own, target)
    warnings = [GUESSED] if lost else []
    if any(_lacks_ending(term, text, is_written=token in written) for token, term in own.items()):
        warnings.append(UNINFLECTED)
    return text, warnings


def _lacks_ending(term: Term, translation: str, *, is_written: bool) -> bool:
    """A model that has written a term has given it its ending, unless it was offered none or ignored it."""
    if not is_written:
        return term.uninflected
    had_no_choice = term.uninflected and len(term.wanted) == 1 and has_as_wanted(term, translation)
    return had_no_choice or has_only_singular(term, translation)
