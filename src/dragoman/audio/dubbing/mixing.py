"""A dub's lines, laid over the original sound. Only the lines that are being said are in memory."""

import math
import os
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, repeat
from typing import IO

import numpy as np
from numpy.typing import NDArray

from dragoman.audio.dubbing.timing import Delivery, deadlines, placed
from dragoman.audio.resample import resampled
from dragoman.audio.tempo import hastened
from dragoman.flow import Audio
from dragoman.flow.meta import Passage

# Samples with a row for each channel.
Channels = NDArray[np.float32]

# Under speech, the original is 22 dB quieter.
_DUCKED = 0.08
# In seconds: it fades down before a line and up after it, but not for a pause shorter than the last.
_DOWN, _UP, _SHORT_PAUSE = 0.25, 0.5, 1.5
# Speech has a root mean square of -20 dB, unless its peaks would then leave no room for the original.
_LOUDNESS, _PEAK = 0.1, 0.85
# What is 46 dB under a line's peak is silence. So many seconds of it stay, for sounds that begin softly.
_SILENT, _MARGIN = 0.005, 0.02


def tidied(audio: Audio) -> Audio:
    """A line without the silence at its ends, and as loud as any other."""
    samples = audio.samples
    if not samples.any():
        return Audio(b"", audio.rate)
    peak, margin = float(np.abs(samples).max()), round(_MARGIN * audio.rate)
    loud = np.flatnonzero(np.abs(samples) > _SILENT * peak)
    gain = min(_LOUDNESS / math.sqrt(np.mean(np.square(samples[loud]))), _PEAK / peak)
    return Audio.from_samples(samples[max(loud[0] - margin, 0) : loud[-1] + margin] * gain, audio.rate)


@dataclass(frozen=True, slots=True)
class _Line:
    passage: Passage
    offset: int
    length: int
    rate: int


class Dub:
    """Lines in the order in which they are said. Their sound waits in the `spool`, a temporary file."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._lines: list[_Line] = []

    def add(self, passage: Passage, speech: Audio) -> None:
        """A line whose `speech` is empty is only a subtitle."""
        offset = self._spool.seek(0, os.SEEK_END)
        self._lines.append(_Line(passage, offset, self._spool.write(speech.pcm), speech.rate))

    def schedule(self, end: float | None) -> list[tuple[Passage, Delivery | None]]:
        """Each line with its place in time. The last has until the `end` of the recording."""
        spoken = [line.passage.start for line in self._lines if line.length]
        following = iter(deadlines(spoken, end))
        found: list[tuple[Passage, Delivery | None]] = []
        latest = None
        for line in self._lines:
            if line.length:
                latest = placed(line.length / 2 / line.rate, line.passage.start, next(following), latest)
            found.append((line.passage, latest if line.length else None))
        return found

    def captions(self, end: float | None) -> list[Passage]:
        """The lines at the times at which they are heard."""
        return [
            replace(passage, start=place.start, end=place.end, words=()) if place else passage
            for passage, place in self.schedule(end)
        ]

    def mixed(
        self, original: Iterable[Channels], channels: int, rate: int, end: float | None
    ) -> Iterator[Channels]:
        """The original with the lines over it. If they outlast it, so does the mix."""
        placed_lines = zip(self._lines, self.schedule(end), strict=True)
        waiting = deque((line, place) for line, (_, place) in placed_lines if place)
        times, depths = _ducking(
            (min(line.passage.start, at.start), max(line.passage.end, at.end)) for line, at in waiting
        )
        last = round(waiting[-1][1].end * rate) if waiting else 0
        sounding: list[tuple[int, NDArray[np.float32]]] = []
        position = 0
        for block in chain(original, repeat(None)):
            if block is None:
                if position >= last:
                    return
                block = np.zeros((channels, min(rate, last - position)), np.float32)
            stop = position + block.shape[1]
            depth = np.interp(np.arange(position, stop) / rate, times, depths).astype(np.float32)
            mix = block * np.float32(_DUCKED) ** (depth * depth * (3 - 2 * depth))
            while waiting and (first := round(waiting[0][1].start * rate)) < stop:
                sounding.append((first, self._samples(*waiting.popleft(), rate)))
            for first, samples in sounding:
                part, at = samples[max(position - first, 0) : stop - first], max(first - position, 0)
                mix[:, at : at + len(part)] += part
            sounding = [(first, samples) for first, samples in sounding if first + len(samples) > stop]
            position = stop
            yield mix.clip(-1, 1)

    def _samples(self, line: _Line, place: Delivery, rate: int) -> NDArray[np.float32]:
        self._spool.seek(line.offset)
        # The filter for tempo may drop the end of what it is given, and its length is not exact.
        padded = Audio(self._spool.read(line.length) + bytes(line.rate // 5 * 2), line.rate)
        samples = resampled(hastened(padded, place.speed), rate).samples
        return samples[: round((place.end - place.start + _MARGIN) * rate)]


def _ducking(spans: Iterable[tuple[float, float]]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Times, and how far the original is turned down at each, from 0 to 1."""
    joined: list[tuple[float, float]] = []
    for start, end in sorted(spans):
        if joined and start - joined[-1][1] < _SHORT_PAUSE:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    times = [time for start, end in joined for time in (start - _DOWN, start, end, end + _UP)]
    return np.array([-1.0, *times]), np.array([0.0, *[0.0, 1.0, 1.0, 0.0] * len(joined)])
