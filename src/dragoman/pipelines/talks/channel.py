"""A talk in one language: one graph that reads its transcript, for as long as anyone listens."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from dragoman.engines.drafts import Steadiness
from dragoman.engines.passages import written_in
from dragoman.errors import DragomanError, ModelError, explained, problem_of
from dragoman.flow import Audio, Closed, Emit, Graph, Inbox, Message, Node, Service, Urgency, run
from dragoman.languages import normalize
from dragoman.pipelines.plans import graphs, preload
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.results import Event
from dragoman.pipelines.speech.playback import Playback, in_time
from dragoman.pipelines.talks.lines import TalkLine, place_of, trimmed
from dragoman.pipelines.talks.replica import TalkReplica

log = logging.getLogger(__name__)

AT_ONCE = 100
"""The lines that are filled in at a time."""
_WINDOW = 4
# Bytes of speech that are kept. A listener who is further behind goes without.
_SOUND = 4 << 20
# More segments than this to be filled in are bulk work.
_FEW = 20
# With no translation for this many seconds, a graph is started anew; and filling in, which yields, gives up.
_STALLED, _GIVEN_UP = 20.0, 120.0
_CHECK_EVERY = 1.0


class Channel:
    """One language of a talk. `said` has each line's translation, or an error.

    The graph makes those of the lines from the index `start` on. `count` is told the characters that go to
    the translator, and `on_listeners` that its listeners have changed. They are guests of the model pool, and
    have models fetched only if it `downloads`.
    """

    def __init__(
        self,
        replica: TalkReplica,
        plan: Plan,
        count: Callable[[int], None],
        on_listeners: Callable[[], None],
        *,
        downloads: bool,
    ) -> None:
        self.said: dict[TalkLine, TalkLine] = {}
        self.draft: Event | None = None
        self.sounds: deque[Event] = deque()
        self.sounded = 0
        """How many have ever been added to `sounds`."""
        self.unspoken = self.start = self.listeners = 0
        self.failure: DragomanError | None = None
        self._replica, self._talk, self._plan, self._target = replica, replica.talk, plan, plan.targets[0]
        self._count, self._on_listeners = count, on_listeners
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
            self.start, self.failure = len(self._talk.lines), None
            self._task = asyncio.create_task(self._supervise())
        self.listeners, self._aloud = self.listeners + 1, self._aloud + aloud
        self._on_listeners()
        try:
            yield
        finally:
            self.listeners, self._aloud = self.listeners - 1, self._aloud - aloud
            self._on_listeners()
            if not self.listeners and self._task:
                self._task.cancel()
                self._task = None
                self.sounds.clear()

    async def fill(self, lines: Sequence[TalkLine]) -> list[TalkLine]:
        """These lines' translations, or errors. Those that nobody heard, or that failed, are made now."""
        # A listener who joins must not wait for someone's subtitles.
        urgency = Urgency.BULK if len(self._missing(lines)) > _FEW else Urgency.REQUEST
        for first in range(0, len(lines), AT_ONCE):
            if wanted := self._missing(lines[first : first + AT_ONCE]):
                self.said |= await self._replica.translations(self._target, wanted)
            if self._missing(wanted):
                async with self._filling[urgency]:
                    await self._translate(self._missing(wanted), urgency)
        return [self.said[line] for line in lines]

    def _missing(self, lines: Sequence[TalkLine]) -> list[TalkLine]:
        return [line for line in lines if line not in self.said or self.said[line].event.error]

    async def _translate(self, lines: Sequence[TalkLine], urgency: Urgency) -> None:
        fed: list[TalkLine] = []
        loop = asyncio.get_running_loop()

        async def inputs() -> AsyncIterator[Message[str]]:
            for line in lines:
                if message := self._input(line, fed, urgency=urgency):
                    yield message

        async def handle(event: Message[Any] | Closed) -> None:
            self._keep(fed[event.segment], event)
            if not patience.expired():
                patience.reschedule(loop.time() + _GIVEN_UP)

        with suppress(TimeoutError), self._as_guest():
            async with asyncio.timeout(_GIVEN_UP) as patience:
                await run(graphs.text_graph(self._plan), inputs(), handle)
        for line in lines:
            if line not in self.said:
                self._keep(
                    line, Closed(self._target, 0, "failed", ModelError("the translator does not answer"))
                )

    async def _supervise(self) -> None:
        """Run the graph, anew if it stalls or the talk is rewound. Listeners fill in what it left."""
        talk = self._talk
        while not self.failure:
            self.unspoken, self.draft = 0, None
            following = asyncio.create_task(self._follow())
            try:
                await self._until_stuck(following)
            finally:
                following.cancel()  # It is not waited for, since that may be stuck too.
            self.start = len(talk.lines)
            talk.notify(self)

    async def _until_stuck(self, following: asyncio.Task[None]) -> None:
        talk, rewinds = self._talk, len(self._talk.rewinds)
        index, waited = self.start, 0.0
        while not following.done() and rewinds == len(talk.rewinds) and self.start <= len(talk.lines):
            while index < len(talk.lines) and talk.lines[index] in self.said:
                index, waited = index + 1, 0.0
            if waited >= _STALLED:
                log.warning("A talk's translation has stalled for %g s, and is started anew", _STALLED)
                return
            waited += _CHECK_EVERY if index < len(talk.lines) else 0
            await asyncio.wait([following], timeout=_CHECK_EVERY)

    async def _follow(self) -> None:
        talk, target, voice = self._talk, self._target, graphs.voice_of(self._target)
        fed: list[TalkLine] = []
        playback, steadiness = Playback(), Steadiness()

        async def inputs() -> AsyncIterator[Message[str]]:
            index, drafted = self.start, None
            while True:
                changed = talk.changed()
                if index < len(talk.lines):
                    message, index = self._input(talk.lines[index], fed), index + 1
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
                line = fed[event.segment]
                if isinstance(event, Message):
                    event = replace(event, content=await in_time(playback, event, line.offset))
                elif event.outcome == "restart":
                    playback.restart(event.segment)
                self._sound(line.segment, event)
            elif isinstance(event, Closed) or event.final:
                self._keep(fed[event.segment], event)
            elif talk.draft and talk.draft.segment == event.known.get("line"):
                stable = steadiness.stable(talk.draft.segment, event.content, event.meta)
                if stable is not None:
                    self.draft = replace(self._translation(talk.draft.event, event), stable=stable)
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

    def _input(self, line: TalkLine, fed: list[TalkLine], **meta: Any) -> Message[str] | None:
        """A line with no text takes back a draft, and needs no translator."""
        if not line.message.content:
            self._keep(line, line.message)
            self._talk.notify(self)
            return None
        fed.append(line)
        if self._needs_translator(line.message):
            self._count(len(line.message.content))
        return self._routed(line.message, **meta)

    def _needs_translator(self, message: Message[str]) -> bool:
        """What was said in this channel's own language goes through its graph as it is."""
        return bool(message.content) and written_in(message) != normalize(self._target)

    def _routed(self, message: Message[str], **meta: Any) -> Message[str]:
        if message.known.get("via_english"):  # The speaker's stream did not know this target.
            meta["via_english"] = (
                [self._target, *self._plan.languages] if self._needs_translator(message) else []
            )
        return replace(message, meta={**self._plan.meta(Urgency.STREAM), **message.meta, **meta})

    def _keep(self, line: TalkLine, event: Message[Any] | Closed) -> None:
        if isinstance(event, Message):
            message = trimmed(event.content, {**event.meta, "english": None})
            self.said[line] = TalkLine(self._translation(line.event, event), message, line.offset)
            if self._needs_translator(line.message):
                self._replica.keep_translation(line, self.said[line])
        elif event.error:
            self.said[line] = TalkLine(self._error(line.segment, event.error), Message(""), 0)
        elif event.outcome == "empty":
            self._keep(line, Message(""))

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
        return Event(type="translation", target=self._target, **place_of(heard), **ours)

    def _error(self, segment: int, error: Exception) -> Event:
        return Event(type="error", segment=segment, target=self._target, error=problem_of(error))


def _size(event: Event) -> int:
    return len(event.audio.pcm) if event.audio else 1000
