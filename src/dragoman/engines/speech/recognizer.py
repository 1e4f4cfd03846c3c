"""Recognition as a service.

It takes stretches from voice activity detection, and gives their text with its `source` language, `start` and
`end`, and its sentences as timed `passages`.
"""

import asyncio
from bisect import bisect_right
from collections.abc import Awaitable, Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

from dragoman.audio.stretch import Stretch
from dragoman.engines.engines import Engines
from dragoman.engines.runtime.threads import Threads
from dragoman.errors import LanguageError, Problem
from dragoman.flow import Audio, Emit, Inbox, Message, Service, service
from dragoman.flow.meta import Passage
from dragoman.models.tasks import Clip, Listen, Recognised, split_words
from dragoman.text import sentences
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
        settled: dict[Hashable, Recognised] = {}
        async for message in inbox:
            with language.deciding(message) as decided_before:
                stretch = Stretch(message.content, message.known["start"], message.known["speech"])
                found = await engines.recognizer()
                model, listen = found.model, found.engine.serving(message)
                # A settled draft with the same speech differs from its final only in the silence after it.
                speech = stretch.start, stretch.speech
                if message.known.get("into_english"):
                    if not model.translates:
                        raise LanguageError(f"{model.name} cannot translate speech; see models.recognizer")
                    heard = await model.recognise(stretch, listen, source, into_english=True)
                    heard = replace(heard, language="en")
                elif message.rough:
                    heard, settled = await model.draft(stretch, listen, source or language.last), {}
                else:
                    attempt = partial(model.recognise, stretch, listen)
                    if not (known := settled.get(speech)):
                        known = await language.hear(attempt, decided_before)
                        if model.takes_hints and message.known.get("vocabulary"):
                            known = await _with_vocabulary(known, message, listen, engines.threads)
                    heard = known
                    settled = {speech: heard}
                if heard.words and message.final:
                    language.last = heard.language
            if heard.words or (heard.unclear and message.final):
                text, meta = _transcript(heard)
                if message.known.get("into_english") and await engines.threads.in_lane_of(
                    message, partial(_is_not_english, text)
                ):
                    meta["warnings"] += (UNTRANSLATED,)
                await emit(text, engine=model.name, **meta)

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
        if heard.words and heard.language_probability < _SURE and not heard.fluent:
            if before:
                await before.wait()
            if self.last not in (None, heard.language):
                return await recognise(self.last)
        return heard


async def _with_vocabulary(
    heard: Recognised, message: Message[Audio], listen: Listen, threads: Threads
) -> Recognised:
    """Listen again, if some words sound like entries. Hints from the start would be heard in noise too."""
    entries, language = message.known["vocabulary"], heard.language
    words = await threads.in_lane_of(message, partial(mishearing.repaired, heard.words, entries, language))
    if hints := await threads.in_lane_of(message, partial(mishearing.hints, words, entries, language)):
        again = split_words(f" {(await listen(Clip(message.content, language, hints=tuple(hints)))).text}")
        words = await threads.in_lane_of(
            message, partial(mishearing.confirmed, words, again, hints, language)
        )
    return replace(heard, words=words)


def _is_not_english(text: str) -> bool:
    """A recogniser that is asked to translate sometimes only transcribes."""
    found = detect(text) if len(text) > _TOO_SHORT_TO_TELL else None
    return found is not None and found.language != "en" and found.confidence >= _SURE


def _transcript(heard: Recognised) -> tuple[str, dict[str, Any]]:
    text = "".join(word for _, _, word in heard.words)
    word_ends = list(accumulate(len(word) for _, _, word in heard.words))
    starts = {bisect_right(word_ends, start) for start, _ in list(sentences.find(text, heard.language))[1:]}
    passages = []
    for first, stop in pairwise(sorted({0, *starts, len(heard.words)})):
        words = heard.words[first:stop]
        sentence = "".join(word for _, _, word in words).strip()
        passages.append(Passage(words[0][0], words[-1][1], sentence, words))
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
