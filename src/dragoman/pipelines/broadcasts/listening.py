"""A broadcast as the sound of a live stream, whose events then have the broadcast's own times."""

import asyncio
import time
from bisect import bisect_right
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace

from dragoman import languages
from dragoman.audio.decoding.recording import RATE
from dragoman.errors import InputError, Problem
from dragoman.flow.tasks import cancel_all
from dragoman.pipelines.broadcasts.buffer import SoundBuffer, SoundGap, TimedSound
from dragoman.pipelines.broadcasts.receiver import Receiver
from dragoman.pipelines.results import Event
from dragoman.settings import LiveSettings
from dragoman.timestamps import duration

# The seconds of silence, beyond `live.pause`, after which any sentence has been closed.
_CLOSING = 1.5
_CAUSES = {"interrupted": "the stream was interrupted", "overloaded": "this machine did not keep up"}


class Broadcast:
    """A gap is not played as silence, which could be hours long. The times after it are moved instead."""

    def __init__(self, buffer: SoundBuffer, receiving: asyncio.Task[None], pause: float) -> None:
        self._buffer, self._receiving = buffer, receiving
        self._silence = pause + _CLOSING
        self._gaps: deque[Event] = deque()
        # Each run of unbroken sound: where it begins in what is given out, and its start and end in truth.
        self._runs: list[list[float]] = [[0.0, 0.0, 0.0]]

    async def sound(self) -> AsyncGenerator[bytes]:
        """Mono 16-bit PCM at the usual rate."""
        given, is_open = 0.0, False
        async with aclosing(self._buffer.entries()) as entries:
            async for entry in entries:
                if isinstance(entry, TimedSound):
                    given += entry.audio.seconds
                    self._runs[-1][2] += entry.audio.seconds
                    is_open = True
                    yield entry.audio.pcm
                    continue
                reached = self._runs[-1][2]
                lost = entry.end - entry.start if isinstance(entry, SoundGap) else 0.0
                if isinstance(entry, SoundGap):
                    self._gaps.append(_gap_event(entry, reached))
                # Even a moment's silence tells a server that its client is still there.
                samples, is_open = int(self._silence * RATE) if is_open else 1, False
                given += samples / RATE
                if self._runs[-1][1] == reached and len(self._runs) > 1:
                    self._runs.pop()
                self._runs.append([given, reached + lost, reached + lost])
                yield bytes(2 * samples)

    async def events(self, heard: AsyncGenerator[Event]) -> AsyncGenerator[Event]:
        """The events of a live stream of its `sound`, and `gap` events. A lost stream raises after them."""
        async with aclosing(heard):
            async for event in heard:
                if event.start is not None and event.end is not None:
                    start, end = self._true(event.start, event.end)
                    event = replace(event, start=start, end=end)
                is_last = event.type == "done"
                while self._gaps and (is_last or (event.start or 0) >= (self._gaps[0].end or 0)):
                    yield self._gaps.popleft()
                if is_last and self._receiving.done():
                    self._receiving.result()
                yield event

    def _true(self, start: float, end: float) -> list[float]:
        """A sentence lies in one run, though its times may reach into the silence on either side."""
        at = bisect_right(self._runs, (start + end) / 2, key=lambda run: run[0]) - 1
        begins, first, last = self._runs[max(at, 0)]
        return [round(min(first + max(given - begins, 0.0), last), 2) for given in (start, end)]


@asynccontextmanager
async def tuned(
    url: str, settings: LiveSettings, source: str | None = None, track: int | None = None
) -> AsyncIterator[Broadcast]:
    """It is entered with the first sound, so that a wrong URL costs no download of a model."""
    language = languages.normalize(source) if source and source.lower() != "auto" else None
    epoch = time.time() - time.monotonic()  # A clock that is set meanwhile makes no gap.
    buffer = SoundBuffer(settings.backlog, lambda: epoch + time.monotonic())
    receiver = Receiver(url, buffer, settings.stall, track=track, language=language)
    receiving = asyncio.create_task(receiver.receive(settings.reconnect))
    receiving.add_done_callback(lambda _: buffer.close())
    try:
        await buffer.wait_for_sound()
        if not buffer.total:
            await receiving
        yield Broadcast(buffer, receiving, settings.pause)
    finally:
        await cancel_all([receiving])
        await receiver.close()


async def followed(
    url: str,
    interpret: Callable[[AsyncGenerator[bytes]], AsyncGenerator[Event]],
    settings: LiveSettings,
    source: str | None,
    rate: int,
) -> AsyncGenerator[Event]:
    """The events that `interpret` makes of a URL's sound."""
    if rate != RATE:
        raise InputError("a stream has its own rate; leave `rate` out")
    async with (
        tuned(url, settings, source) as broadcast,
        aclosing(broadcast.sound()) as sound,
        aclosing(broadcast.events(interpret(sound))) as events,
    ):
        async for event in events:
            yield event


def _gap_event(gap: SoundGap, start: float) -> Event:
    seconds = gap.end - gap.start
    message = f"{seconds:.0f} s are missing at {duration(start)}: {_CAUSES.get(gap.cause, gap.cause)}"
    problem = Problem("audio_gap", message)
    return Event(type="gap", start=round(start, 2), end=round(start + seconds, 2), warnings=(problem,))
