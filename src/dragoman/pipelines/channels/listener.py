"""Cutting a channel's sound into speech, and entering that in its journal with clock times."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from dragoman.audio.stretch import Stretch
from dragoman.engines.speech.vad import SpeechCutter
from dragoman.pipelines.broadcasts.buffer import Bookmark, SoundBuffer, SoundGap, TimedSound
from dragoman.pipelines.channels.hearing import Transcriber
from dragoman.pipelines.channels.journal import Journal
from dragoman.pipelines.channels.plans import ChannelPlan
from dragoman.store.channels.gaps import ChannelGap
from dragoman.store.channels.leases import ChannelRow
from dragoman.store.transcripts.lines import SpokenLine
from dragoman.timestamps import rfc3339

# All in seconds. A stretch ends at such a pause or such a length, which bounds how late a keyword is told of.
_PAUSE, _LONGEST = 0.8, 20.0
# The silence before speech that the cutter may still want.
_MARGIN = 0.4


class _Run:
    """Unbroken sound. The cutter counts its seconds from 0, and this knows where each is in the broadcast."""

    def __init__(self) -> None:
        self.cutter = SpeechCutter(_PAUSE, _LONGEST)
        self.seconds = 0.0
        self._starts: deque[tuple[float, Bookmark]] = deque()

    def add(self, sound: TimedSound) -> None:
        self._starts.append((self.seconds, sound.start))
        self.seconds += sound.audio.seconds
        while len(self._starts) > 1 and self._starts[1][0] < self.seconds - 3 * _LONGEST:
            self._starts.popleft()

    def at(self, second: float) -> Bookmark:
        begins, start = next((each for each in reversed(self._starts) if each[0] <= second), self._starts[0])
        return start.later(second - begins)


class ChannelListener:
    """It `has_ended` from the end of a broadcast until another begins. `on_sound` gets seconds heard."""

    def __init__(
        self,
        channel: ChannelPlan,
        row: ChannelRow,
        transcriber: Transcriber,
        journal: Journal,
        on_sound: Callable[[float], None],
    ) -> None:
        self.has_ended, self.began = row.state == "ended", row.began
        self._channel, self._transcriber, self._journal = channel, transcriber, journal
        self._on_sound = on_sound
        self._was_stalled = row.state == "stalled"
        self._failing_since: float | None = None
        self._run = _Run()

    async def listen(self, buffer: SoundBuffer) -> None:
        gap = None
        async with aclosing(buffer.entries()) as entries:
            async for entry in entries:
                if isinstance(entry, TimedSound):
                    if gap:  # With the bookmark after it, or a successor would find the same gap.
                        self._journal.add(entry.start, gap=gap)
                    gap, self.has_ended = None, False
                    await self._take(entry)
                    continue
                await self._close_run()
                if isinstance(entry, SoundGap):
                    cause = (
                        "interrupted" if self._was_stalled and entry.cause == "unattended" else entry.cause
                    )
                    gap, self._failing_since = ChannelGap(entry.start, entry.end, cause), None
                else:
                    self.has_ended |= entry.has_ended
        await self._close_run()

    async def _take(self, sound: TimedSound) -> None:
        run, self.began = self._run, self.began or sound.start.clock
        run.add(sound)
        self._on_sound(sound.audio.seconds)
        for stretch in await asyncio.to_thread(run.cutter.hear, sound.audio):
            await self._hear(stretch)
        if run.cutter.silence > _PAUSE + _MARGIN:
            self._journal.add(run.at(run.cutter.seconds - _MARGIN))

    async def _close_run(self) -> None:
        if self._run.seconds:
            for stretch in self._run.cutter.finish():
                await self._hear(stretch)
            self._journal.add(self._run.at(self._run.seconds))
            self._run = _Run()

    async def _hear(self, stretch: Stretch) -> None:
        end = self._run.at(stretch.start + stretch.audio.seconds)
        if (heard := await self._transcriber.lines(stretch)) is None:
            self._failing_since = self._failing_since or self._run.at(stretch.start).clock
            return self._journal.add(end, gap=ChannelGap(self._failing_since, end.clock, "failed"))
        self._failing_since, lines = None, list(map(self._timed, heard))
        # As a bulk step this would wait behind all those of its tenant's jobs.
        matches = await self._channel.plan.engines.threads.in_lane(lambda: self._matches(lines), bulk=False)
        return self._journal.add(end, lines, matches)

    def _timed(self, line: SpokenLine) -> SpokenLine:
        time = round(self._run.at(line.start).clock, 3)
        start = max(time - (self.began or time), 0.0)
        return replace(line, time=time, start=start, end=start + line.end - line.start)

    def _matches(self, lines: list[SpokenLine]) -> list[dict[str, Any]]:
        return [
            {
                "keywords": keywords,
                "time": rfc3339(line.time),
                "language": line.language,
                "text": line.text,
                "translations": line.translations,
            }
            for line in lines
            if (keywords := self._channel.keywords_in(line))
        ]
