"""A live stream's sound on its way to the segmenter, and how late it is."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import AbstractContextManager

from dragoman.audio.decoding.recording import RATE
from dragoman.audio.resample import Resampler
from dragoman.engines.speech.cutter import FRAME
from dragoman.flow import Audio, Message, Urgency
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.speech.lag import Load, Pace
from dragoman.settings import LiveSettings

_FRAME_SECONDS = FRAME / RATE
# With more frames than this unread, a draft would be out of date before it was made.
_BEHIND = 16
# A backlog is taken this many frames at a time. A recording waits between them, to leave others the loop.
_AT_ONCE, _BREATHER = 8, 0.002
# After this many seconds of silence, frames are left to gather, which costs less. The next speech is then
# noticed up to a quarter of a second late, which is long before a draft or a pause could be due.
_IDLE = 2.0


class Intake:
    """It is the segmenter's `Pacing` too. Results are complete up to the second that is `delivered`."""

    def __init__(self, plan: Plan, settings: LiveSettings, load: Load, pace: Pace) -> None:
        self.delivered = 0.0
        self._plan, self._settings, self._load, self._pace = plan, settings, load, pace
        # It holds more than the worst lag, so that only a sender of recordings is ever made to wait.
        self._frames: asyncio.Queue[tuple[Audio, float] | None] = asyncio.Queue(
            int((2 * settings.lag + 5) / _FRAME_SECONDS)
        )
        self._due = 0.0
        self._is_idle = False
        self._ends: dict[int, float] = {}
        self._cut = 0

    async def read(self, sound: AsyncIterable[bytes], rate: int) -> None:
        """Apart from the graph, so that sound is timed when it arrives and not when its turn comes."""
        async for frame in frames(sound, rate):
            await self._frames.put((frame, self._pace.arrived(frame.seconds, awaited=self._frames.empty())))
        await self._frames.put(None)

    async def messages(self) -> AsyncIterator[Message[Audio]]:
        ended = False
        while not ended:
            entries = [await self._frames.get()]
            entries += (self._frames.get_nowait() for _ in range(min(self._frames.qsize(), _AT_ONCE - 1)))
            ended = entries[-1] is None
            if heard := [entry for entry in entries if entry]:
                self._due = heard[-1][1]
                ahead = self._pace.is_ahead(self._due)
                meta = {**self._plan.meta(Urgency.REQUEST if ahead else Urgency.STREAM), "live": True}
                yield Message(Audio(b"".join(frame.pcm for frame, _ in heard), RATE), meta)
                await asyncio.sleep(_BREATHER if ahead else 0)
                if self._is_idle and not (ahead or ended) and self._frames.empty():
                    await asyncio.sleep((_AT_ONCE - 1) * _FRAME_SECONDS)

    @property
    def is_behind(self) -> bool:
        return self._frames.qsize() >= _BEHIND

    @property
    def wants_drafts(self) -> bool:
        return self._settings.drafts and not self.is_behind and self._load.allows_drafts

    def on_cut(self, end: float) -> None:
        self._pace.segment_cut(self._due)
        self._ends[self._cut] = end
        self._cut += 1

    def on_silence(self, seconds: float) -> None:
        self._is_idle = seconds > self._settings.pause + _IDLE

    def waiting(self) -> AbstractContextManager[None]:
        return self._pace.hearing(self._due)

    def finish(self, segment: int) -> float | None:
        """All of a segment's results have been told. It gives its lag, if it has one."""
        if segment not in self._ends:
            return None
        self.delivered = self._ends.pop(segment)
        return self._pace.segment_finished()


async def frames(sound: AsyncIterable[bytes], rate: int) -> AsyncIterator[Audio]:
    """Frames of the size and rate that voice activity is judged at, and a shorter last one."""
    resampler, given, ready = Resampler(RATE), bytearray(), bytearray()
    async for chunk in sound:
        given += chunk
        while whole := min(len(given) // 2, rate) * 2:
            audio = Audio(bytes(given[:whole]), rate)
            del given[:whole]
            if rate != RATE:
                audio = Audio.from_samples(resampler.push(audio.samples, rate), RATE)
            ready += audio.pcm
            while len(ready) >= 2 * FRAME:
                yield Audio(bytes(ready[: 2 * FRAME]), RATE)
                del ready[: 2 * FRAME]
    if rest := bytes(ready) + Audio.from_samples(resampler.flush(), RATE).pcm:
        yield Audio(rest, RATE)
