"""The voices in one stretch, each with its times and its voiceprint. No other stretch is needed for that."""

import math
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from dragoman.audio.stretch import Interval, Stretch
from dragoman.flow import Audio, together
from dragoman.models.speaker_tasks import WINDOW, Activity, Voiceprints

Segmenting = Callable[[Audio], Awaitable[Activity]]
Identifying = Callable[[Audio], Awaitable[Voiceprints]]

# In seconds. A window ends at the best pause after so long.
_SHORTEST_WINDOW = 7.0
# Less speech than this tells nothing of a voice.
_SHORTEST = 0.3
# The segmentation may take two who speak in turn for one. So a voice is split at its longest silence, if that
# is so long, and if so much is said on either side.
_SILENCE, _SHORTEST_PART = 0.15, 1.2


@dataclass(frozen=True, slots=True)
class Voice:
    """One person in one `window`, which is known by its start. All times are in the recording.

    The voiceprint is of so many `seconds`. The voices of one `column` were heard as one person.
    """

    window: float
    column: int
    spoken: tuple[Interval, ...]
    seconds: float
    voiceprint: Voiceprints


async def voices_in(stretch: Stretch, segment: Segmenting, identify: Identifying) -> list[Voice]:
    async def in_window(window: Stretch) -> list[Voice]:
        activity, samples = await segment(window.audio), np.frombuffer(window.audio.pcm, np.int16)
        frame = window.audio.seconds / len(activity)
        alone, voices = activity.sum(axis=1) == 1, []
        for column, frames in _parts(activity, frame):
            clear = frames & alone if (frames & alone).sum() * frame >= _SHORTEST else frames
            edges = _runs(clear) * len(samples) // len(activity)
            audio = Audio(b"".join(samples[first:stop].tobytes() for first, stop in edges), window.audio.rate)
            times = (window.start + _runs(frames) * frame).round(2).tolist()
            voices.append(
                Voice(window.start, column, tuple(map(tuple, times)), audio.seconds, await identify(audio))
            )
        if voices or not window.speech:
            return voices
        # The recogniser may yet hear words here. They go to the likest speaker, and make no new one.
        spoken = tuple((window.start + start, window.start + end) for start, end in window.speech)
        return [Voice(window.start, 0, spoken, _SHORTEST, await identify(window.audio))]

    return [voice for some in await together(map(in_window, _windows(stretch))) for voice in some]


def _windows(stretch: Stretch) -> list[Stretch]:
    cuts, end = [0.0], stretch.audio.seconds
    while end - cuts[-1] > WINDOW:
        latest = min(cuts[-1] + WINDOW, end - WINDOW / 3)
        cuts.append(stretch.best_cut(latest - (WINDOW - _SHORTEST_WINDOW), latest))
    return [stretch.part(first, last) for first, last in pairwise([*cuts, end])]


def _parts(activity: Activity, frame: float) -> Iterator[tuple[int, NDArray[np.bool_]]]:
    """Each voice's column and frames."""
    for column, frames in enumerate(activity.T):
        if frames.sum() * frame < _SHORTEST:
            continue
        least = math.ceil(_SHORTEST_PART / frame)
        silences = [
            (after - before, after)
            for (_, before), (after, _) in pairwise(_runs(frames))
            if min(frames[:after].sum(), frames[after:].sum()) >= least
        ]
        length, cut = max(silences, default=(0, 0))
        if length * frame < _SILENCE:
            yield column, frames
        else:
            is_later = np.arange(len(frames)) >= cut
            yield from ((column, frames & ~is_later), (column, frames & is_later))


def _runs(frames: NDArray[np.bool_]) -> NDArray[np.intp]:
    """A row for each run of true frames: its first, and the one after its last."""
    return np.flatnonzero(np.diff(frames, prepend=False, append=False)).reshape(-1, 2)
