"""Recognition as a service.

It takes stretches from voice activity detection, and gives their text with its `source` language, `start` and
`end`, and its sentences as timed `passages`.
"""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from dragoman.audio.stretch import Stretch
from dragoman.engines.engines import Engines
from dragoman.engines.runtime.threads import Threads
from dragoman.engines.speech.clauses import sentences_of
from dragoman.errors import LanguageError, Problem
from dragoman.flow import Audio, Emit, Inbox, Message, Service, Urgency, service
from dragoman.flow.meta import Context
from dragoman.models.tasks import Clip, Listen, Recognised, RecognitionModel, split_words, text_of
from dragoman.text.detect import detect
from dragoman.text.lexicons import mishearing
from dragoman.text.protection.protect import UNTRANSLATED

UNCLEAR = Problem("unclear_speech", "some speech could not be recognised reliably")
# The language of a few words is often misjudged. It takes this much to overrule the segment before.
_SURE = 0.85
_TOO_SHORT_TO_TELL = 15

_Recognise = Callable[[str | None], Awaitable[Recognised]]


def recognizer_service(engines: Engines, source: str | None) -> Service[Audio, str]:
    """One stream's recogniser. Without a `source`, the language is detected and may change between segments.

    Sound whose metadata says `into_english` is written down in English.
    """
    language = _Language(source)

    @service(takes=Audio, gives=str)
    async def recognise(inbox: Inbox[Audio], emit: Emit[str]) -> None:
        settled: dict[Hashable, tuple[Recognised, str]] = {}
        async for message in inbox:
            with language.deciding(message) as decided_before:
                stretch = Stretch(message.content, message.known["start"], message.known["speech"])
                # A settled draft with the same speech differs from its final only in the silence after it.
                speech = stretch.start, stretch.speech
                if message.known.get("into_english"):
                    heard, engine = await _in_english(engines, message, stretch, source)
                elif "context" in message.known:
                    heard, engine = await _in_context(engines, message, stretch, source)
                elif message.rough:
                    model, listen = await _model_for(engines, message, source)
                    heard, engine = await model.draft(stretch, listen, source or language.last), model.name
                    settled = {}
                else:
                    heard, engine = settled.get(speech) or await _on_its_own(
                        engines, message, stretch, language, decided_before
                    )
                    settled = {speech: (heard, engine)}
                if heard.words and message.final:
                    language.last = heard.language
            if heard.words or (heard.unclear and message.final):
                text, meta = _transcript(heard)
                if message.known.get("into_english") and await engines.threads.in_lane_of(
                    message, partial(_is_not_english, text)
                ):
                    meta["warnings"] += (UNTRANSLATED,)
                if "context" in message.known:
                    meta["stops"] = heard.stops
                await emit(text, engine=engine, **meta)

    return recognise


class _Language:
    """What one stream is spoken in: the `given` language, or else the `last` that was heard."""

    def __init__(self, given: str | None) -> None:
        self.given = given
        self.last: str | None = None
        self._latest: tuple[int, asyncio.Event] | None = None

    @contextmanager
    def deciding(self, message: Message[Audio]) -> Iterator[asyncio.Event | None]:
        """Segments are recognised at once. This gives a final the means to wait for the one before it."""
        if not message.final or (self._latest and self._latest[0] > message.segment):
            yield None
            return
        before, mine = self._latest, asyncio.Event()
        self._latest = message.segment, mine
        try:
            yield before[1] if before else None
        finally:
            mine.set()

    async def hear(self, recognise: _Recognise, before: asyncio.Event | None) -> Recognised:
        """If it is unsure of the language, the segment `before` decides."""
        heard = await recognise(self.given)
        if _is_unsure(heard):
            if before:
                await before.wait()
            if self.last not in (None, heard.language):
                return await recognise(self.last)
        return heard


def _is_live(message: Message[Audio]) -> bool:
    return bool(message.known.get("live")) or message.known.get("urgency") == Urgency.STREAM


async def _model_for(
    engines: Engines, message: Message[Audio], language: str | None, *, into_english: bool = False
) -> tuple[RecognitionModel, Listen]:
    found = await engines.recognizer(language, live=_is_live(message), into_english=into_english)
    return found.model, found.engine.serving(message)


async def _in_english(
    engines: Engines, message: Message[Audio], stretch: Stretch, source: str | None
) -> tuple[Recognised, str]:
    model, listen = await _model_for(engines, message, source, into_english=True)
    if not model.translates:
        raise LanguageError(f"{model.name} cannot translate speech; see models.recognizer")
    heard = await model.recognise(stretch, listen, source, into_english=True)
    return replace(heard, language="en"), model.name


async def _on_its_own(
    engines: Engines,
    message: Message[Audio],
    stretch: Stretch,
    language: _Language,
    before: asyncio.Event | None,
) -> tuple[Recognised, str]:
    """A recording's language may call for another model than the one that detects it, which costs less."""
    model, listen = await _model_for(engines, message, language.given)
    passed_on = frozenset() if language.given or _is_live(message) else await engines.passed_on()
    heard = await language.hear(partial(model.screen, stretch, listen, passed_on=passed_on), before)
    if heard.language in passed_on and (heard.words or heard.passed_on):
        first, (model, listen) = model, await _model_for(engines, message, heard.language)
        if model.need.source:  # It was named for this language, and may know no other.
            heard = await model.recognise(stretch, listen, heard.language)
        elif heard.passed_on or model.identity != first.identity:
            heard = await language.hear(partial(model.recognise, stretch, listen), before)
    if model.takes_hints and message.known.get("vocabulary"):
        heard = await _with_vocabulary(heard, message, listen, engines.threads)
    return heard, model.name


async def _in_context(
    engines: Engines, message: Message[Audio], stretch: Stretch, source: str | None
) -> tuple[Recognised, str]:
    """If it is unsure of the language, the context decides."""
    context = message.known["context"]
    model, listen = await _model_for(engines, message, source)
    if context.rough:
        return await model.draft(stretch, listen, source or context.language, context), model.name
    heard = await model.follow(stretch, listen, source, context=context)
    if _is_unsure(heard) and context.language not in (None, heard.language):
        heard = await model.follow(stretch, listen, context.language, context=context)
    if model.takes_hints and message.known.get("vocabulary"):
        heard = await _with_vocabulary(heard, message, listen, engines.threads)
    return heard, model.name


def _is_unsure(heard: Recognised) -> bool:
    return bool(heard.words) and heard.language_probability < _SURE and not heard.fluent


async def _with_vocabulary(
    heard: Recognised, message: Message[Audio], listen: Listen, threads: Threads
) -> Recognised:
    """Listen again, if some words sound like entries. Hints from the start would be heard in noise too."""
    entries, language = message.known["vocabulary"], heard.language
    words = await threads.in_lane_of(message, partial(mishearing.repaired, heard.words, entries, language))
    if hints := await threads.in_lane_of(message, partial(mishearing.hints, words, entries, language)):
        context = message.known.get("context", Context())
        clip = Clip(message.content, language, hints=tuple(hints), context=replace(context, before=""))
        again = split_words(f" {(await listen(clip)).text}")
        words = await threads.in_lane_of(
            message, partial(mishearing.confirmed, words, again, hints, language)
        )
    return replace(heard, words=words)


def _is_not_english(text: str) -> bool:
    """A recogniser that is asked to translate sometimes only transcribes."""
    found = detect(text) if len(text) > _TOO_SHORT_TO_TELL else None
    return found is not None and found.language != "en" and found.confidence >= _SURE


def _transcript(heard: Recognised) -> tuple[str, dict[str, Any]]:
    text, passages = text_of(heard.words), sentences_of(heard.words, heard.language)
    meta: dict[str, Any] = {
        "source": heard.language,
        "language": heard.language,
        "confidence": round(heard.confidence, 3),
        "no_speech": round(heard.no_speech, 3),
        "passages": passages,
        "warnings": (UNCLEAR,) if heard.unclear or not passages else (),
    }
    if passages:
        meta |= {"start": passages[0].start, "end": passages[-1].end}
    return text.strip(), meta
