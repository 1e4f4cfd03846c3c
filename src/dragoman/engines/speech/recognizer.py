"""Recognition as a service.

It takes stretches from voice activity detection, and gives their text with its `source` language, `start` and
`end`, and its sentences as timed `passages`.
"""

import asyncio
from bisect import bisect_right
from collections.abc import Awaitable, Callable, Hashable, Iterator
from contextlib import contextmanager
from itertools import accumulate, pairwise
from typing import Any

from dragoman.audio.passage import Passage
from dragoman.audio.stretch import Stretch
from dragoman.engines.engines import Engines
from dragoman.engines.families import whisper_checks
from dragoman.errors import Problem
from dragoman.flow import Audio, Emit, Inbox, Message, Service, service
from dragoman.text import sentences

UNCLEAR = Problem("unclear_speech", "some speech could not be recognised reliably")
# Whisper often misjudges the language of a few words. It takes this much to overrule the segment before.
_SURE = 0.85


def recognizer(
    engines: Engines, source: str | None, lacking: Callable[[str, bool], Awaitable[list[str]]] | None = None
) -> Service[Audio, str]:
    """One stream's recogniser. Without a `source`, the language is detected and may change between segments.

    If some targets are `lacking` a text model for the language, they are named in the metadata, and Whisper's
    own translation is added to finals as `english`. `lacking` is told the language, and whether it is sure.
    """
    language = _Language(source)

    @service(takes=Audio, gives=str)
    async def recognise(inbox: Inbox[Audio], emit: Emit[str]) -> None:
        early: dict[Hashable, whisper_checks.Recognised] = {}
        async for message in inbox:
            with language.deciding(message) as decided_before:
                stretch = Stretch(message.content, message.meta["start"], message.meta["speech"])
                engine = await engines.recognizer()
                model = engine.serving(message)
                # A settled draft with the same speech differs from its final only in the silence after it.
                speech = stretch.start, stretch.speech
                heard = early.get(speech) or await _hear(
                    stretch, model, language, message.rough, decided_before
                )
                early = {} if message.rough else {speech: heard}
                if heard.words and message.final:
                    language.last = heard.language
            if not heard.words and not (heard.unclear and message.final):
                continue
            transcript = _transcript(heard, heard.language, engine.name)
            meta = dict(transcript.meta)
            if lacking and heard.words and (targets := await lacking(heard.language, message.final)):
                meta["lacking"] = targets
                if message.final:
                    english = await whisper_checks.recognise(
                        stretch, model, heard.language, into_english=True
                    )
                    meta["english"] = _transcript(english, "en", engine.name)
            await emit(transcript.content, **{**meta, "engine": engine.name})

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


async def _hear(
    stretch: Stretch,
    model: whisper_checks.Listen,
    language: _Language,
    rough: bool,
    before: asyncio.Event | None,
) -> whisper_checks.Recognised:
    if rough:
        return await whisper_checks.glance(stretch, model, language.given or language.last)
    heard = await whisper_checks.recognise(stretch, model, language.given)
    if heard.words and heard.language_probability < _SURE and not heard.fluent:
        if before:
            await before.wait()
        if language.last not in (None, heard.language):
            return await whisper_checks.recognise(stretch, model, language.last)
    return heard


def _transcript(heard: whisper_checks.Recognised, language: str, engine: str) -> Message[str]:
    text = "".join(word for _, _, word in heard.words)
    word_ends = list(accumulate(len(word) for _, _, word in heard.words))
    starts = {bisect_right(word_ends, start) for start, _ in list(sentences.find(text, language))[1:]}
    passages = [
        Passage(words[0][0], words[-1][1], "".join(word for _, _, word in words).strip(), words)
        for first, stop in pairwise(sorted({0, *starts, len(heard.words)}))
        for words in [heard.words[first:stop]]
    ]
    meta: dict[str, Any] = {
        "source": language,
        "language": language,
        "confidence": round(heard.confidence, 3),
        "no_speech": round(heard.no_speech, 3),
        "passages": passages,
        "engine": (engine,),
        "warnings": (UNCLEAR,) if heard.unclear or not passages else (),
    }
    if passages:
        meta |= {"start": passages[0].start, "end": passages[-1].end}
    return Message(text.strip(), meta)
