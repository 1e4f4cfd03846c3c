"""Where a stream of sound is cut into stretches of speech. Pure logic: it is told what is speech."""

import math
from collections.abc import Sequence
from itertools import groupby

from dragoman.audio.decoding.recording import RATE
from dragoman.audio.stretch import Stretch
from dragoman.flow import Audio

FRAME = 512
_FRAME_BYTES = 2 * FRAME
_FRAME_SECONDS = FRAME / RATE

# Speech starts above the first probability and lasts until it falls below the second.
_ONSET, _OFFSET = 0.5, 0.35
# The detector is late for soft consonants, so this many frames are kept on either side of speech.
_MARGIN = 10
# Anything shorter, in seconds, is a click or a cough.
_SHORTEST_SPEECH = 0.12


class Cutter:
    """Cuts a stream after `pause` seconds of silence or, at `longest` seconds, in the best gap so far."""

    def __init__(self, pause: float, longest: float) -> None:
        self._pause = math.ceil(pause / _FRAME_SECONDS)
        self._longest = int(longest / _FRAME_SECONDS)
        self._pcm = bytearray()
        self._origin = 0
        self._voiced: list[bool] = []
        self._silence = 0

    def feed(self, pcm: bytes, probabilities: Sequence[float]) -> list[Stretch]:
        """Take more sound, with the probability of speech in each frame that it completes."""
        self._pcm += pcm
        stretches = []
        for probability in probabilities:
            voiced = probability >= (_OFFSET if self._voiced and self._voiced[-1] else _ONSET)
            self._voiced.append(voiced)
            self._silence = 0 if voiced else self._silence + 1
            frames = len(self._voiced)
            if self._silence >= frames:
                self._drop(max(0, frames - _MARGIN))
            elif self._silence >= self._pause:
                stretches += self._take(frames)
            elif frames >= self._longest:
                stretches += self._take(frames if self._silence > _MARGIN else self._best_gap())
        return stretches

    @property
    def silence(self) -> float:
        """Seconds since the last speech."""
        return self._silence * _FRAME_SECONDS

    @property
    def seconds(self) -> float:
        """How much of the stream has been judged."""
        return (self._origin + len(self._voiced)) * _FRAME_SECONDS

    def forget(self, before: float) -> None:
        """Let go of the sound before a time in the stream."""
        self._drop(min(max(round(before / _FRAME_SECONDS) - self._origin, 0), len(self._voiced)))

    def peek(self) -> Stretch | None:
        """The stretch that would be cut if the stream ended here."""
        return self._trimmed(len(self._voiced))[0]

    def end_here(self) -> None:
        """Take in what is less than a frame, since no more will come."""
        if len(self._pcm) > len(self._voiced) * _FRAME_BYTES:
            self._voiced.append(self._voiced[-1:] == [True])
            self._silence = 0 if self._voiced[-1] else self._silence + 1

    def finish(self) -> list[Stretch]:
        """What is left when the stream ends, down to its last sample."""
        self.end_here()
        return self._take(len(self._voiced))

    def _best_gap(self) -> int:
        held = self._stretch(len(self._voiced))
        return round(held.best_cut(held.audio.seconds * 0.6, held.audio.seconds - 0.1) / _FRAME_SECONDS)

    def _take(self, frames: int) -> list[Stretch]:
        stretch, used = self._trimmed(frames)
        self._drop(used)
        return [stretch] if stretch else []

    def _trimmed(self, frames: int) -> tuple[Stretch | None, int]:
        """The speech in the first frames with its margins, and the frame at which that ends."""
        held = self._stretch(frames)
        if held.spoken() < _SHORTEST_SPEECH:
            return None, frames
        margin = _MARGIN * _FRAME_SECONDS
        start = max(0.0, held.speech[0][0] - margin)
        end = min(held.speech[-1][1] + margin, held.audio.seconds)
        return held.part(start, end), round(end / _FRAME_SECONDS)

    def _stretch(self, frames: int) -> Stretch:
        speech, start = [], 0
        for voiced, run in groupby(self._voiced[:frames]):
            end = start + len(list(run))
            if voiced:
                speech.append((start * _FRAME_SECONDS, end * _FRAME_SECONDS))
            start = end
        audio = Audio(bytes(self._pcm[: frames * _FRAME_BYTES]), RATE)
        return Stretch(audio, self._origin * _FRAME_SECONDS, tuple(speech))

    def _drop(self, frames: int) -> None:
        del self._pcm[: frames * _FRAME_BYTES]
        del self._voiced[:frames]
        self._origin += frames
