"""When a live stream's sound was broadcast, judged by when it arrives. Pure logic.

Sound can be delayed but never early. So of all that has arrived, the least delayed tells the time.
"""

import math

from dragoman.flow import Audio

# All in seconds. Less than this is never taken for a gap.
SHORTEST_GAP = 1.0
# Sound that is so late may follow a loss. An estimate that falls by so much is still falling.
_LATE, _FALLING = 3.0, 0.3
LONGEST_BURST = 60.0
# A sender's clock is followed if it is no more than this fraction fast or slow.
_SLEW = 0.0005


def slewed(expected: float, measured: float, seconds: float) -> float:
    """The time that was `expected` after so many more `seconds`, a little nearer to the one `measured`."""
    return expected + max(-_SLEW * seconds, min(measured - expected, _SLEW * seconds))


class ArrivalClock:
    """Gives each piece of sound its clock time. `next` is where the sound so far ends.

    At the start, and when sound is late, it holds the sound until a burst has been over for `patience`
    seconds. A network that catches up has then lost nothing, and any other delay is a gap.
    """

    def __init__(self, patience: float) -> None:
        self.next = -math.inf
        self.release_at: float | None = None
        self._patience = patience
        self._held: list[Audio] = []
        self._seconds, self._start = 0.0, math.inf
        self._is_in_doubt = True

    def doubt(self) -> None:
        """The next sound may not follow on from the last."""
        self._is_in_doubt = True

    def add(self, audio: Audio, arrived: float) -> list[tuple[Audio, float]]:
        """The sound whose time is known by now. Call `release` at `release_at`, if no more comes."""
        if not (self._is_in_doubt or self._held) and arrived - audio.seconds - self.next < _LATE:
            start = slewed(self.next, arrived - audio.seconds, audio.seconds)
            self.next = start + audio.seconds
            return [(audio, start)]
        self._is_in_doubt = False
        self._held.append(audio)
        self._seconds += audio.seconds
        if self.release_at is None or arrived - self._seconds < self._start - _FALLING * audio.seconds:
            self.release_at = arrived + self._patience
        self._start = min(self._start, arrived - self._seconds)
        return self.release() if arrived >= self.release_at or self._seconds >= LONGEST_BURST else []

    def release(self) -> list[tuple[Audio, float]]:
        timed = []
        if self._held and self._start >= self.next + SHORTEST_GAP:
            self.next = self._start
        for audio in self._held:
            timed.append((audio, self.next))
            self.next += audio.seconds
        self._held, self._seconds, self._start, self.release_at = [], 0.0, math.inf, None
        return timed
