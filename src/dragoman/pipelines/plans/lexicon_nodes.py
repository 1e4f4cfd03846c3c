"""The nodes that put a glossary and a memory around any translator.

With a memory, the first looks the text up. Before the translator, one turns terms into tokens and adds the
near matches, and beside it one answers from the memory. The last turns tokens into their translations. They
run in the caller, so workers need neither glossary nor memory.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from dragoman.engines.passages import retimed, reworded, texts_of, written_in
from dragoman.engines.runtime.threads import Threads
from dragoman.errors import Problem
from dragoman.flow import Emit, Inbox, Message, Node, Service
from dragoman.text.alignment.matching import mended
from dragoman.text.details import DETAILS, WANTED, Details, details_in, distinct
from dragoman.text.lexicons.lexicon import Lexicon, Recalled
from dragoman.text.markup import TOKEN, unused_tokens
from dragoman.text.matches import NearMatch

MEMORY = "memory"
GUESSED = Problem("term_guessed", "the translator dropped a glossary's term, so it was placed by position")
MISSED = Problem("term_missed", "the recogniser translated a glossary's term, and no English entry matched")

# A translator's nodes, from the name of the last and the nodes that they read.
Translating = Callable[[str, Sequence[str]], list[Node]]
# A text as the translator gets it, and what each of its tokens becomes.
_Part = tuple[str, Mapping[str, str]]


def around(
    lexicon: Lexicon, threads: Threads, target: str, after: Sequence[str], translating: Translating
) -> list[Node]:
    """The last node is named after the target. The translator is not called for what a memory has."""

    def looked_up(message: Message[str]) -> Message[str]:
        found = [lexicon.look_up(text, written_in(message), target) for text in texts_of(message)]
        message = message.with_meta(recalled=found)
        if any(each.similarity for each in found):
            return message.with_meta(similarity=sum(each.similarity or 0 for each in found) // len(found))
        return message

    async def look_up(inbox: Inbox[str], emit: Emit[str]) -> None:
        async for message in inbox:
            await emit(await threads.compute(message, partial(looked_up, retimed(message))))

    async def hide(inbox: Inbox[str], emit: Emit[str]) -> None:
        async for message in inbox:
            message, found = _apart(retimed(message))
            if all(each.translation for each in found):
                continue
            if lexicon.glossaries or any(each.translation for each in found):
                known = [each.translation for each in found]
                message = await threads.compute(message, partial(_hidden, lexicon, message, known, target))
            await emit(_with_near_matches(message, found))

    async def recall(inbox: Inbox[str], emit: Emit[str]) -> None:
        async for message in inbox:
            message, found = _apart(message)
            if message.final and all(each.translation for each in found):
                said = reworded(message, [each.translation or "" for each in found], target)
                details = Details(said.content, confidence=1.0 if said.known["similarity"] == 100 else 0.99)
                await emit(
                    replace(said, meta={**said.meta, **({DETAILS: details} if WANTED in said.meta else {})}),
                    target=target,
                    language=target,
                    engine=MEMORY,
                )

    async def restore(inbox: Inbox[str], emit: Emit[str]) -> None:
        async for message in inbox:
            await emit(await threads.compute(message, partial(_restored, retimed(message), target)))

    inner, nodes = f"{target}/translator", []
    if lexicon.memories:
        nodes.append(Node(f"{target}/matches", Service(look_up, plumbing=True), after=after))
        after = [f"{target}/matches"]
    nodes.append(Node(f"{target}/glossary", Service(hide, plumbing=True), after=after))
    nodes += (replace(node, returns=False) for node in translating(inner, [f"{target}/glossary"]))
    ends = [inner]
    if lexicon.memories:
        nodes.append(Node(f"{target}/memory", Service(recall, plumbing=True), after=after))
        ends.append(f"{target}/memory")
    return [*nodes, Node(target, Service(restore, plumbing=True), after=ends, returns=True)]


def _apart(message: Message[str]) -> tuple[Message[str], Sequence[Recalled]]:
    """A message, and what the memories have for each of its passages."""
    meta = dict(message.meta)
    found = meta.pop("recalled", None) or [Recalled()] * len(texts_of(message))
    return replace(message, meta=meta), found


def _with_near_matches(message: Message[str], found: Sequence[Recalled]) -> Message[str]:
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


def _hidden(
    lexicon: Lexicon, message: Message[str], known: Sequence[str | None], target: str
) -> Message[str]:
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
    english = _hidden(lexicon, english, [None] * len(texts_of(english)), target)
    placed = [term for _, terms in english.known.get("terms", ()) for term in terms.values()]
    said = (term for _, _, term in lexicon.terms(message.content, written_in(message), target))
    if any(term not in placed and term.casefold() not in english.content.casefold() for term in said):
        english = english.with_meta(warnings=(*english.known.get("warnings", ()), MISSED))
    return message.with_meta(english=english)


def _restored(message: Message[str], target: str) -> Message[str]:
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
    restored = reworded(message.with_meta(warnings=warnings), texts, target)
    if (details := details_in(meta)) and details.text == message.content:
        filled = ((each, *_with_terms(parts[0][0], each.text, every)) for each in details.alternatives)
        others = (replace(each, text=text) for each, text, lost in filled if not lost)
        details = replace(details, text=restored.content, alternatives=distinct(restored.content, others))
        return replace(restored, meta={**restored.meta, DETAILS: details})
    return restored


def _with_terms(original: str, translation: str, terms: Mapping[str, str]) -> tuple[str, bool]:
    """A translation with terms in place of their tokens, and whether any token had been lost."""
    text, lost = mended(original, translation, terms)
    return TOKEN.sub(lambda token: terms.get(token[0], token[0]), text), lost
