"""A stretch of sound in which someone speaks, and the arithmetic of its speech and pauses."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from dragoman.flow import Audio

Interval = tuple[float, float]

# The most seconds of sound that a recogniser is given at once.
LONGEST = 30

_SHORTEST_PAUSE = 0.09
# Closing the lips for a "p" is silent too, but for less time than this.
_LULL = 0.12


@dataclass(frozen=True, slots=True)
class Stretch:
    """Sound that begins `start` seconds into its stream. All other times count from its own beginning."""

    audio: Audio
    start: float
    speech: tuple[Interval, ...]

    def spoken(self, start: float = 0.0, end: float = float("inf")) -> float:
        """Seconds of speech between two times."""
        return sum(last - first for first, last in self._within(start, end))

    def after_speaking(self, seconds: float) -> float:
        """The time by which there have been this many seconds of speech."""
        for start, end in self.speech:
            if seconds <= end - start:
                return start + seconds
            seconds -= end - start
        return self.speech[-1][1]

    def trimmed(self, start: float, end: float) -> Interval:
        """The longest unbroken speech between two times, or the times themselves if there is none."""
        return max(self._within(start, end), key=lambda span: span[1] - span[0], default=(start, end))

    def best_cut(self, start: float, end: float) -> float:
        """The middle of the longest pause between two times, or else the quietest moment."""
        pauses = [(after - before, (before + after) / 2) for (_, before), (after, _) in pairwise(self.speech)]
        length, middle = max((pause for pause in pauses if start <= pause[1] <= end), default=(0.0, 0.0))
        if length >= _SHORTEST_PAUSE:
            return middle
        rate, width = self.audio.rate, int(_LULL * self.audio.rate)
        energy = np.cumsum(
            np.square(self.audio.samples[int(start * rate) : int(end * rate)], dtype=np.float64)
        )
        # Late in the lull: words fade slowly and start sharply, and a recogniser drops one whose end is cut.
        return start + (int((energy[width:] - energy[:-width]).argmin()) + width * 0.75) / rate

    def halves(self) -> list[Self]:
        """The parts on either side of a good cut near the middle, less any that has no speech."""
        seconds = self.audio.seconds
        cut = self.best_cut(seconds * 0.2, seconds * 0.8)
        return [half for half in (self.part(0.0, cut), self.part(cut, seconds)) if half.speech]

    def part(self, start: float, end: float) -> Self:
        first, last = (2 * round(time * self.audio.rate) for time in (start, end))
        speech = tuple((begin - start, finish - start) for begin, finish in self._within(start, end))
        return type(self)(Audio(self.audio.pcm[first:last], self.audio.rate), self.start + start, speech)

    def between(self, start: float, end: float) -> Self:
        """What it has of the time between two of its stream's."""
        first, last = (min(max(time - self.start, 0.0), self.audio.seconds) for time in (start, end))
        return self.part(first, last)

    def _within(self, start: float, end: float) -> list[Interval]:
        clipped = ((max(first, start), min(last, end)) for first, last in self.speech)
        return [(first, last) for first, last in clipped if first < last]
