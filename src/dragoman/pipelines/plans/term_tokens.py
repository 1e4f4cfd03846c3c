"""Terms as tokens while a translator works, and back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from dragoman.engines.passages import retimed, reworded, texts_of, written_in
from dragoman.errors import Problem
from dragoman.flow import Message
from dragoman.text.alignment.matching import mended
from dragoman.text.details import DETAILS, details_in, distinct
from dragoman.text.lexicons.lexicon import Lexicon, Recalled
from dragoman.text.markup import TOKEN, unused_tokens
from dragoman.text.matches import NearMatch

MEMORY = "memory"
GUESSED = Problem("term_guessed", "the translator dropped a glossary's term, so it was placed by position")
MISSED = Problem("term_missed", "the recogniser translated a glossary's term, and no English entry matched")

# A text as the translator gets it, and what each of its tokens becomes.
_Part = tuple[str, Mapping[str, str]]


def with_near_matches(message: Message[str], found: Sequence[Recalled]) -> Message[str]:
    """Where a term has become a token, so does its translation in a match, or the model would write both."""
    if not any(each.near for each in found):
        return message

    def with_tokens(match: NearMatch, terms: Mapping[str, str]) -> NearMatch:
        for token, term in terms.items():
            match = replace(match, target=match.target.replace(term, token))
        return match

    parts = message.known.get("terms") or [("", {})] * len(found)
    near = [
        [with_tokens(match, terms) for match in each.near]
        for each, (_, terms) in zip(found, parts, strict=True)
    ]
    return message.with_meta(near_matches=near)


def hidden(lexicon: Lexicon, message: Message[str], known: Sequence[str | None], target: str) -> Message[str]:
    """Of a stretch of speech, a memory may have some sentences. Each of those is one token."""
    if target in message.known.get("via_english", ()):
        return _hidden_in_english(lexicon, message, target)
    tokens = unused_tokens(message.content)
    parts: list[_Part] = []
    for text, whole in zip(texts_of(message), known, strict=True):
        pieces, terms, place = [], {}, 0
        found = [(0, len(text), whole)] if whole else lexicon.terms(text, written_in(message), target)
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
    placed = [term for _, terms in english.known.get("terms", ()) for term in terms.values()]
    said = (term for _, _, term in lexicon.terms(message.content, written_in(message), target))
    if any(term not in placed and term.casefold() not in english.content.casefold() for term in said):
        english = english.with_meta(warnings=(*english.known.get("warnings", ()), MISSED))
    return message.with_meta(english=english)


def restored(message: Message[str], target: str) -> Message[str]:
    meta: dict[str, Any] = dict(message.meta)
    meta.pop("near_matches", None)
    if not (parts := meta.pop("terms", None)):
        return replace(message, meta=meta)
    if len(parts) != len(texts_of(message)):  # A translator of the operator's has made one text of them.
        parts = [(" ".join(text for text, _ in parts), {key: each[key] for _, each in parts for key in each})]
        meta.pop("passages", None)
    message, texts = retimed(replace(message, meta=meta)), []
    every = {token: term for _, terms in parts for token, term in terms.items()}
    guessed = False
    for (original, _), translation in zip(parts, texts_of(message), strict=True):
        text, lost = _with_terms(original, translation, every)
        texts.append(text)
        guessed |= lost
    warnings = meta.get("warnings", ())
    if guessed:
        warnings = (*warnings, GUESSED)
    done = reworded(message.with_meta(warnings=warnings), texts, target)
    if (details := details_in(meta)) and details.text == message.content:
        filled = ((each, *_with_terms(parts[0][0], each.text, every)) for each in details.alternatives)
        others = (replace(each, text=text) for each, text, lost in filled if not lost)
        details = replace(details, text=done.content, alternatives=distinct(done.content, others))
        return replace(done, meta={**done.meta, DETAILS: details})
    return done


def _with_terms(original: str, translation: str, terms: Mapping[str, str]) -> tuple[str, bool]:
    """A translation with terms in place of their tokens, and whether any token had been lost."""
    text, lost = mended(original, translation, terms)
    return TOKEN.sub(lambda token: terms.get(token[0], token[0]), text), lost
