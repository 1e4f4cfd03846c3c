"""Which of a recording's voices are one speaker. Pure logic, whose time grows in step with the recording.

It is agglomerative clustering in a pool of bounded size. Beside the voiceprints it heeds the segmentation,
which has said of the voices in each window whether they are one person's.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from dragoman.engines.speakers.survey import Voice
from dragoman.models.speaker_tasks import VoiceprintModel, Voiceprints

_MOST_CLUSTERS = 200
# Clusters are merged as voices come only beyond so many, so that a short recording is clustered as a whole.
_ROOM = 64
# In seconds. A shorter voice is given to a speaker, but does not help to find them.
_RELIABLE = 1.0
# A speaker says at least a hundredth of it all, within these seconds.
_LEAST_SAID = 1.5, 3.0
# What the segmentation's word adds to a likeness at most, or takes from it.
_NUDGE = 0.15


def speakers_of(voices: Sequence[Voice], model: VoiceprintModel, count: int | None = None) -> list[int]:
    """Each voice's speaker. They are numbered from 0 as they first speak, and are at most `count`."""
    if not voices:
        return []
    reliable = [voice for voice in voices if voice.seconds >= _RELIABLE]
    pool = _Pool(model, len(voices[0].voiceprint))
    for voice in reliable if len(reliable) >= (count or 1) else voices:
        pool.add(voice)
        while pool.size > _MOST_CLUSTERS or (pool.size > max(_ROOM, count or 0) and pool.has_likeness):
            pool.merge()
    prints, seconds = _as_many_as(count, pool) if count else _as_many_as_sound_apart(pool)
    found = _assigned(voices, model, prints, seconds)
    in_order = sorted(range(len(voices)), key=lambda place: voices[place].spoken[0])
    numbers = {speaker: number for number, speaker in enumerate(dict.fromkeys(found[at] for at in in_order))}
    return [numbers[speaker] for speaker in found]


def _as_many_as_sound_apart(pool: "_Pool") -> tuple[Voiceprints, Voiceprints]:
    while pool.has_likeness:
        pool.merge()
    least = np.clip(pool.seconds.sum() / 100, *_LEAST_SAID)
    return pool.largest(max(int((pool.seconds >= least).sum()), 1))


def _as_many_as(count: int, pool: "_Pool") -> tuple[Voiceprints, Voiceprints]:
    """The last clustering with that many who say enough. Stopping at that many would keep a cough apart."""
    least = max(pool.seconds.sum() / (25 * count), _LEAST_SAID[0])
    chosen, most = pool.largest(count), 0
    while pool.size >= count:
        if (large := min(int((pool.seconds >= least).sum()), count)) >= most:
            chosen, most = pool.largest(count), large
        if pool.size == 1:
            break
        pool.merge()
    return chosen


def _assigned(
    voices: Sequence[Voice], model: VoiceprintModel, prints: Voiceprints, seconds: Voiceprints
) -> list[int]:
    """The likest speaker for each voice. In a window the longer voices go first, and nudge the others."""
    found = [0] * len(voices)
    settled: defaultdict[float, set[tuple[int, int]]] = defaultdict(set)
    for place, voice in sorted(enumerate(voices), key=lambda each: -each[1].seconds):
        likeness = model.likeness(voice.voiceprint, voice.seconds, prints, seconds)
        for column, speaker in settled[voice.window]:
            likeness[speaker] += _NUDGE if column == voice.column else -_NUDGE
        found[place] = int(likeness.argmax())
        settled[voice.window].add((voice.column, found[place]))
    return found


class _Pool:
    """Clusters in numbered places, of which those with `seconds` are in use."""

    def __init__(self, model: VoiceprintModel, width: int) -> None:
        places = _MOST_CLUSTERS + 1
        self._model = model
        self._prints = np.zeros((places, width), np.float32)
        self.seconds = np.zeros(places, np.float32)
        self._likeness = np.full((places, places), -np.inf, np.float32)
        # How often two clusters have met in a window, and by how many more times as one person than as two.
        self._met, self._votes = np.zeros((2, places, places), np.float32)
        # The latest window, and the column and the place of each of its voices.
        self._window: float | None = None
        self._neighbours: list[tuple[int, int]] = []

    @property
    def size(self) -> int:
        return int(np.count_nonzero(self.seconds))

    @property
    def has_likeness(self) -> bool:
        """Whether any two are alike enough to be one speaker."""
        return bool(self._likeness.max() >= self._model.same_voice)

    def largest(self, count: int) -> tuple[Voiceprints, Voiceprints]:
        """The voiceprints and the seconds of those that say most."""
        places = np.argsort(-self.seconds, kind="stable")[: min(count, self.size)]
        return self._prints[places], self.seconds[places]

    def add(self, voice: Voice) -> None:
        place = int(self.seconds.argmin())
        self._prints[place], self.seconds[place] = voice.voiceprint, voice.seconds
        if voice.window != self._window:
            self._window, self._neighbours = voice.window, []
        for column, other in self._neighbours:
            self._met[[place, other], [other, place]] += 1
            self._votes[[place, other], [other, place]] += 1 if column == voice.column else -1
        self._neighbours.append((voice.column, place))
        self._compare(place)

    def merge(self) -> None:
        """Make one of the two that are most alike."""
        kept, gone = divmod(int(self._likeness.argmax()), len(self.seconds))
        both = [kept, gone]
        self._prints[kept] = np.average(self._prints[both], axis=0, weights=self.seconds[both])
        self.seconds[both] = self.seconds[both].sum(), 0
        for table in (self._met, self._votes):
            table[kept] = table[:, kept] = table[kept] + table[gone]
            table[gone] = table[:, gone] = 0
        self._likeness[gone] = self._likeness[:, gone] = -np.inf
        self._neighbours = [(column, kept if at == gone else at) for column, at in self._neighbours]
        self._compare(kept)

    def _compare(self, place: int) -> None:
        others = np.flatnonzero(self.seconds)
        others = others[others != place]
        one, seconds = self._prints[place], float(self.seconds[place])
        likeness = self._model.likeness(one, seconds, self._prints[others], self.seconds[others])
        likeness += _NUDGE * self._votes[place, others] / (self._met[place, others] + 1)
        self._likeness[place, others] = self._likeness[others, place] = likeness
