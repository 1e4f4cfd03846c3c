"""A talk in one language: one graph that reads its transcript, for as long as anyone listens."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from dragoman.errors import DragomanError, explained, problem_of
from dragoman.flow import Audio, Closed, Emit, Graph, Inbox, Message, Node, Service, Urgency, run
from dragoman.pipelines.plans import graphs, preload
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.results import Event
from dragoman.pipelines.speech.playback import Playback, in_time
from dragoman.pipelines.talks.talk import Talk, TalkLine

_WINDOW = 4
# Bytes of speech that are kept. A listener who is further behind goes without.
_SOUND = 4 << 20
# More segments than this to be filled in are bulk work.
_FEW = 20


class Channel:
    """One language of a talk. `said` has translations, or errors, by their line's index.

    The graph makes those from `start` on. `count` is told the characters that go to the translator.
    Its listeners are guests of the model pool, and have models fetched only if it `downloads`.
    """

    def __init__(self, talk: Talk, plan: Plan, count: Callable[[int], None], *, downloads: bool) -> None:
        self.said: dict[int, TalkLine] = {}
        self.draft: Event | None = None
        self.sounds: deque[Event] = deque()
        self.sounded = 0
        """How many have ever been added to `sounds`."""
        self.unspoken = self.start = self.listeners = 0
        self.failure: DragomanError | None = None
        self._talk, self._plan, self._target = talk, plan, plan.targets[0]
        self._count = count
        self._as_guest = partial(plan.engines.pool.holding, guest=True, downloads=downloads)
        self._aloud = 0
        self._task: asyncio.Task[None] | None = None
        self._filling = {urgency: asyncio.Lock() for urgency in (Urgency.BULK, Urgency.REQUEST)}

    async def load(self, *, aloud: bool) -> None:
        with self._as_guest():
            await preload.for_speech(self._plan, [self._target] if aloud else [], hearing=False)

    @contextmanager
    def heard(self, *, aloud: bool) -> Iterator[None]:
        if not self._task or self._task.done():
            self.start, self.unspoken, self.draft, self.failure = len(self._talk.lines), 0, None, None
            self._task = asyncio.create_task(self._follow())
        self.listeners, self._aloud = self.listeners + 1, self._aloud + aloud
        try:
            yield
        finally:
            self.listeners, self._aloud = self.listeners - 1, self._aloud - aloud
            if not self.listeners and self._task:
                self._task.cancel()
                self._task = None
                self.sounds.clear()

    async def fill(self, indices: range) -> None:
        """Translate those of the lines that nobody heard in this language, or that failed."""

        def missing() -> list[int]:
            return [each for each in indices if each not in self.said or self.said[each].event.error]

        async def inputs(wanted: Sequence[int]) -> AsyncIterator[Message[str]]:
            for index in wanted:
                if message := self._input(index, fed, urgency=urgency):
                    yield message

        async def handle(event: Message[Any] | Closed) -> None:
            self._keep(fed[event.segment], event)

        fed: list[int] = []
        if count := len(missing()):
            # A listener who joins must not wait for someone's subtitles.
            async with self._filling[urgency := Urgency.BULK if count > _FEW else Urgency.REQUEST]:
                with self._as_guest():
                    await run(graphs.text_graph(self._plan), inputs(missing()), handle)

    async def _follow(self) -> None:
        talk, target, voice = self._talk, self._target, graphs.voice_of(self._target)
        fed: list[int] = []
        playback = Playback()

        async def inputs() -> AsyncIterator[Message[str]]:
            index, drafted = self.start, None
            while True:
                changed = talk.changed()
                if index < len(talk.lines):
                    message, index = self._input(index, fed), index + 1
                    if message:
                        self.unspoken += 1
                        yield message
                elif talk.draft and talk.draft is not drafted:
                    drafted = talk.draft
                    yield self._routed(drafted.message, line=drafted.segment)
                else:
                    await changed.wait()

        async def gate(inbox: Inbox[str], emit: Emit[str]) -> None:
            async for message in inbox:
                if message.final and self._aloud:
                    await emit(message.content)

        async def handle(event: Message[Any] | Closed) -> None:
            if isinstance(event, Closed) and event.segment == len(fed):  # It had only drafts so far.
                raise event.error or DragomanError("a translator ended a segment before it was spoken")
            if event.node == voice:
                line = talk.lines[fed[event.segment]]
                if isinstance(event, Message):
                    event = replace(event, content=await in_time(playback, event, line.offset))
                elif event.outcome == "restart":
                    playback.restart(event.segment)
                self._sound(line.segment, event)
            elif isinstance(event, Closed) or event.final:
                self._keep(fed[event.segment], event)
            elif talk.draft and talk.draft.segment == event.known.get("line"):
                self.draft = self._translation(talk.draft.event, event)
            talk.notify(self)

        nodes = [
            *graphs.text_graph(self._plan).nodes.values(),
            Node("aloud", Service(gate, plumbing=True), after=target, optional=True),
            *graphs.speaking(self._plan, target, ("aloud",)),
        ]
        try:
            with self._as_guest():
                await preload.for_speech(self._plan, [], hearing=False)  # From now on its models are held.
                await run(Graph(*nodes, window=_WINDOW), inputs(), handle, eager=[voice])
        except Exception as error:
            self.failure = explained(error)
            talk.notify(self)

    def _input(self, index: int, fed: list[int], **meta: Any) -> Message[str] | None:
        """A line with no text takes back a draft, and needs no translator."""
        line = self._talk.lines[index]
        if not line.message.content:
            self._keep(index, line.message)
            self._talk.notify(self)
            return None
        fed.append(index)
        self._count(len(line.message.content))
        return self._routed(line.message, **meta)

    def _routed(self, message: Message[str], **meta: Any) -> Message[str]:
        if message.known.get("via_english"):  # The speaker's stream did not know this target.
            meta["via_english"] = [self._target, *self._plan.languages]
        return replace(message, meta={**message.meta, **meta})

    def _keep(self, index: int, event: Message[Any] | Closed) -> None:
        line = self._talk.lines[index]
        if isinstance(event, Message):
            self.said[index] = TalkLine(self._translation(line.event, event), event, line.offset)
        elif event.error:
            self.said[index] = TalkLine(self._error(line.segment, event.error), Message(""), 0)
        elif event.outcome == "empty":
            self._keep(index, Message(""))

    def _sound(self, segment: int, event: Message[Audio] | Closed) -> None:
        if isinstance(event, Message):
            sound = Event(type="audio", segment=segment, target=self._target, audio=event.content)
        elif event.outcome == "restart":
            sound = Event(type="restart", segment=segment, target=self._target)
        else:
            self.unspoken -= 1
            # A translation's error closes the voice too, and has been told.
            told = (each.event.error and each.segment == segment for each in self.said.values())
            if not event.error or not self._aloud or any(told):
                return
            sound = self._error(segment, event.error)
        self.sounds.append(sound)
        self.sounded += 1
        while sum(map(_size, self.sounds)) > _SOUND and len(self.sounds) > 1:
            self.sounds.popleft()

    def _translation(self, heard: Event, message: Message[str]) -> Event:
        warnings = tuple(dict.fromkeys(message.known.get("warnings", ())))
        ours: dict[str, Any] = {"text": message.content, "final": message.final, "warnings": warnings}
        return replace(heard, type="translation", target=self._target, **ours)

    def _error(self, segment: int, error: Exception) -> Event:
        return Event(type="error", segment=segment, target=self._target, error=problem_of(error))


def _size(event: Event) -> int:
    return len(event.audio.pcm) if event.audio else 1000
