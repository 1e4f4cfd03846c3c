"""From a stretch of a channel's speech to its sentences and their translations.

Nobody waits for these, so they have no drafts and take the bulk lane, which yields to all live work. But a
broadcast does not wait either, so a channel that falls behind there catches up as live speech.
"""

import asyncio
import logging
import math
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from dragoman.audio.stretch import Stretch
from dragoman.engines.speech.passes import carrying
from dragoman.errors import DragomanError, ModelError, StoreError, explained
from dragoman.flow import Audio, Closed, Graph, Message, Urgency, run
from dragoman.flow.meta import Meta, Passage
from dragoman.pipelines.broadcasts.buffer import SoundBuffer
from dragoman.pipelines.plans import graphs
from dragoman.pipelines.plans.profiles import Plan
from dragoman.store.transcripts.lines import SpokenLine
from dragoman.text.sentences import separator

log = logging.getLogger(__name__)

Equip = Callable[[Plan], Awaitable[Plan]]

# In seconds: how long a change to a glossary, a memory or an engine may go unseen, and a wait to try again.
_FRESH, _RETRY = 60.0, 5.0
# As parts of the sound that may wait: a channel with more than the first is behind, until it has the second.
_BEHIND, _CAUGHT_UP = 0.2, 0.05


class Transcriber:
    """`error` is what last went wrong, until a stretch goes well. While it `is_down`, nothing is heard.

    `buffer` has the sound that waits for it.
    """

    def __init__(self, name: str, plan: Plan, equip: Equip, buffer: SoundBuffer) -> None:
        self.error: DragomanError | None = None
        self.is_down = False
        self._name, self._plan, self._equip, self._buffer = name, plan, equip, buffer
        self._is_catching_up = False
        self._graph: Graph | None = None
        self._built = -math.inf
        self._untranslated: DragomanError | None = None

    async def lines(self, stretch: Stretch) -> list[SpokenLine] | None:
        """Their `start` and `end` count as the stretch's do, and they have no `time` yet.

        It gives None if this sound cannot be recognised, and waits for a recogniser that is down.
        """
        while True:
            try:
                said = await self._hear_in_time(stretch)
            except Exception as raised:
                self._note(error := explained(raised))
                self.is_down = isinstance(error, ModelError | StoreError)
                if not self.is_down:
                    return None
                await asyncio.sleep(_RETRY)
            else:
                self.is_down = False
                return _lines(said)

    async def _hear_in_time(self, stretch: Stretch) -> dict[str, list[Message[str]]]:
        """The live lane takes the cores from jobs, and its recogniser may be a faster one."""
        behind, most = self._buffer.behind, self._buffer.most
        if not (self._is_catching_up and behind > _CAUGHT_UP * most):
            self._is_catching_up = False
            if (patience := _BEHIND * most - behind) > 0:
                with suppress(TimeoutError):
                    async with asyncio.timeout(patience):
                        return await self._hear(stretch, self._plan.meta(Urgency.BULK))
            log.info("Channel %s is behind, and catches up in the live lane", self._name)
            self._is_catching_up = True
        return await self._hear(stretch, {**self._plan.meta(Urgency.REQUEST), "live": True})

    async def _hear(self, stretch: Stretch, meta: Meta) -> dict[str, list[Message[str]]]:
        said: defaultdict[str, list[Message[str]]] = defaultdict(list)
        errors: dict[str, Exception] = {}

        async def sound() -> AsyncIterator[Message[Audio]]:
            yield carrying(Message(stretch.audio, meta), stretch)

        async def collect(event: Message[Any] | Closed) -> None:
            if isinstance(event, Message) and event.final:
                said[event.node].append(event)
            elif isinstance(event, Closed) and event.error:
                errors[event.node] = event.error

        await run(await self._current_graph(), sound(), collect)
        if graphs.TRANSCRIPT in errors:
            raise errors[graphs.TRANSCRIPT]
        self._note(next(map(explained, errors.values()), self._untranslated))
        return said

    async def _current_graph(self) -> Graph:
        """If nothing can be translated, the transcript is still worth keeping."""
        if self._graph is None or time.monotonic() > self._built + _FRESH:
            try:
                self._graph = await graphs.speech_graph(await self._equip(self._plan), None, 1)
                self._untranslated = None
            except DragomanError as error:
                if self._graph is None:
                    self._graph = await graphs.speech_graph(replace(self._plan, targets=()), None, 1)
                self._untranslated = None if isinstance(error, StoreError) else error
            self._built = time.monotonic()
        return self._graph

    def _note(self, error: DragomanError | None) -> None:
        if error and (not self.error or error.summary != self.error.summary):
            log.warning("Channel %s: %s", self._name, error.summary)
        self.error = error


def _lines(said: dict[str, list[Message[str]]]) -> list[SpokenLine]:
    heard = [(message, each) for message in said.pop(graphs.TRANSCRIPT, []) for each in _passages([message])]
    originals = [passage for _, passage in heard]
    translated = {target: _beside(originals, _passages(own), target) for target, own in said.items() if heard}
    lines = []
    for at, (message, passage) in enumerate(heard):
        language = message.known.get("source")
        own = {target: texts[at] for target, texts in translated.items() if texts[at] and target != language}
        if text := passage.text.strip():
            lines.append(SpokenLine(0, passage.start, passage.end, language, text, passage.speaker, own))
    return lines


def _passages(messages: Sequence[Message[str]]) -> list[Passage]:
    return [passage for message in messages for passage in message.known.get("passages", ())]


def _beside(originals: Sequence[Passage], translations: Sequence[Passage], target: str) -> list[str]:
    """A text for each original. A recogniser that translates has its own sentences, which go by time."""
    if len(originals) == len(translations):
        return [each.text.strip() for each in translations]
    texts: list[list[str]] = [[] for _ in originals]
    for each in translations:
        overlaps = [min(each.end, one.end) - max(each.start, one.start) for one in originals]
        texts[overlaps.index(max(overlaps))].append(each.text.strip())
    return [separator(target).join(parts) for parts in texts]
