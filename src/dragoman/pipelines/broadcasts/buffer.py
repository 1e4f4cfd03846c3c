"""A broadcast's sound between its receiver and its listener, and the gaps in it."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from dragoman.audio.decoding.recording import RATE
from dragoman.flow import Audio
from dragoman.pipelines.broadcasts.timing import SHORTEST_GAP

GapCause = Literal["interrupted", "overloaded", "unattended"]

# In seconds: how much of a recording is decoded ahead, and how long a live listener waits for a next word.
_READ_AHEAD, _LULL = 10.0, 5.0


@dataclass(frozen=True, slots=True)
class Bookmark:
    """A point in a broadcast: its `clock` time, and in HLS or a file, its `offset` in seconds into a part.

    A part is known by its `sequence` number and its `checksum`.
    """

    clock: float
    sequence: int | None = None
    checksum: str = ""
    offset: float = 0.0

    def later(self, seconds: float) -> "Bookmark":
        return replace(self, clock=self.clock + seconds, offset=self.offset + seconds)


@dataclass(frozen=True, slots=True)
class TimedSound:
    """A recording's clock may begin anywhere, until the buffer sets it to the time at which it is played."""

    audio: Audio
    start: Bookmark
    is_recording: bool = False

    @property
    def end(self) -> Bookmark:
        return self.start.later(self.audio.seconds)

    def without(self, seconds: float) -> "TimedSound":
        """What follows its first `seconds`, which may be nothing."""
        samples = min(max(round(seconds * RATE), 0), len(self.audio.pcm) // 2)
        rest = Audio(self.audio.pcm[2 * samples :], RATE)
        return replace(self, audio=rest, start=self.start.later(samples / RATE))


@dataclass(frozen=True, slots=True)
class SoundGap:
    """Clock times between which nothing was heard."""

    start: float
    end: float
    cause: GapCause


@dataclass(frozen=True, slots=True)
class Lull:
    """No sound has come for a while, or the broadcast `has_ended`. What was being said should be closed."""

    has_ended: bool = False


class SoundBuffer:
    """It holds up to `most` seconds of live sound, and then drops the oldest. A recording waits instead.

    An earlier listener had heard up to `after`. What has been put in since reaches to `received`.
    """

    def __init__(
        self, most: float, now: Callable[[], float], after: Bookmark | None = None, *, had_ended: bool = False
    ) -> None:
        self.most, self.now = most, now
        self.received = after
        self.seconds = self.total = 0.0
        # The seconds that may pass between two deliveries of a stream that is well.
        self.step = 0.0
        self._entries: deque[TimedSound | Lull] = deque()
        self._changed = asyncio.Event()
        self._taken = asyncio.Event()
        self._latest = self._given = time.monotonic()
        self._is_closed = self._is_dropped = self._is_over = False
        self._heard = after.clock if after and not had_ended else None
        self._cause: GapCause = "unattended"
        self._shift: float | None = None

    @property
    def is_playing(self) -> bool:
        """Whether what waits is a recording, which is never late."""
        first = self._entries[0] if self._entries else None
        return isinstance(first, TimedSound) and first.is_recording

    @property
    def behind(self) -> float:
        """The seconds of live sound that wait."""
        return 0.0 if self.is_playing else self.seconds

    @property
    def is_stuck(self) -> bool:
        """Whether sound waits, and the listener has been at one piece for as long as the buffer lasts."""
        return bool(self._entries) and time.monotonic() - self._given > self.most

    @property
    def starved(self) -> float:
        """The seconds for which sound has been overdue."""
        if self.is_playing or self._is_over:
            return 0.0
        return max(time.monotonic() - self._latest - self.step, 0.0)

    def put_live(self, sound: TimedSound) -> None:
        self._add(sound)
        if self.seconds > self.most:
            # Far more than is needed, so that there is one gap in place of many.
            while self.seconds > self.most / 4 and len(self._entries) > 1:
                self._pop()
            self._cause = "overloaded"

    async def put(self, sound: TimedSound) -> None:
        if not sound.is_recording:
            return self.put_live(sound)
        while self.seconds >= _READ_AHEAD:
            self._taken.clear()
            await self._taken.wait()
        return self._add(sound)

    def end(self) -> None:
        """The broadcast is over. If another begins, the time between them is no gap."""
        self._is_over = True
        if not self._entries or self._entries[-1] != Lull(has_ended=True):
            self._entries.append(Lull(has_ended=True))
            self._changed.set()

    def close(self, *, at_once: bool = False) -> None:
        """No more will come. What is held is still given out, unless it is to end `at_once`."""
        self._is_closed, self._is_dropped = True, at_once
        while at_once and self._entries:
            self._pop()
        self._changed.set()

    async def wait_for_sound(self) -> None:
        while not (self.total or self._is_closed):
            self._changed.clear()
            await self._changed.wait()

    async def entries(self) -> AsyncGenerator[TimedSound | SoundGap | Lull]:
        """Live sound as soon as it is there, and a recording in real time."""
        while self._entries or not self._is_closed:
            self._given = time.monotonic()
            if not self._entries:
                self._changed.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LULL + self.step):
                        await self._changed.wait()
                if not self._changed.is_set():
                    yield Lull()
            elif isinstance(entry := self._pop(), Lull):
                self._heard = self._shift = None
                yield entry
            else:
                cause, self._cause = self._cause, "interrupted"
                sound = await self._played(entry) if entry.is_recording else entry
                if self._heard is not None and sound.start.clock >= self._heard + SHORTEST_GAP:
                    yield SoundGap(self._heard, sound.start.clock, cause)
                self._heard = sound.end.clock
                yield sound

    async def _played(self, sound: TimedSound) -> TimedSound:
        if self._shift is None or sound.start.clock + self._shift < (self._heard or 0) - SHORTEST_GAP:
            self._shift, self._heard = self.now() - sound.start.clock, None
        clock = sound.start.clock + self._shift
        while (early := clock - self.now()) > 0 and not self._is_dropped:  # noqa: ASYNC110
            await asyncio.sleep(min(early, 1.0))
        self._latest = time.monotonic()
        return replace(sound, start=replace(sound.start, clock=clock))

    def _add(self, sound: TimedSound) -> None:
        if sound.audio.pcm:
            self._entries.append(sound)
            self.seconds += sound.audio.seconds
            self.total += sound.audio.seconds
            self.received, self._latest, self._is_over = sound.end, time.monotonic(), False
            self._changed.set()

    def _pop(self) -> TimedSound | Lull:
        if isinstance(entry := self._entries.popleft(), TimedSound):
            self.seconds = max(self.seconds - entry.audio.seconds, 0.0)
            self._taken.set()
        return entry
