"""Recordings whose turns are known, and the diarization error rate of an answer for one.

DIR/speakers has conversations as NAME.flac, with their turns in NAME.rttm.
"""

import random
import wave
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import corpus
import numpy as np

from dragoman.audio.decoding.recording import RATE, Recording

# A start, an end and a speaker.
Said = tuple[float, float, str]

_FRAMES = 100  # In a second.
_COLLAR = 0.25  # Seconds on either side of a reference's boundary.


@dataclass(frozen=True)
class Errors:
    """Seconds of the reference's speech, and of each kind of error."""

    speech: float = 0.0
    missed: float = 0.0
    added: float = 0.0
    confused: float = 0.0

    def __add__(self, other: "Errors") -> "Errors":
        return Errors(
            *(ours + theirs for ours, theirs in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    @property
    def rate(self) -> float:
        return 100 * (self.missed + self.added + self.confused) / self.speech

    @property
    def confusion(self) -> float:
        return 100 * self.confused / self.speech


def errors(reference: Sequence[Said], answer: Sequence[Said]) -> Errors:
    """As NIST's md-eval counts them, with a collar, and without the reference's overlaps."""
    frames = round(_FRAMES * max(end for _, end, _ in (*reference, *answer))) + 1
    true, found = _activity(reference, frames), _activity(answer, frames)
    scored = true.sum(axis=0) <= 1
    for time in (each for start, end, _ in reference for each in (start, end)):
        scored[max(round((time - _COLLAR) * _FRAMES), 0) : round((time + _COLLAR) * _FRAMES)] = False
    true, found = true[:, scored], found[:, scored]
    speaking, heard = true.sum(axis=0), found.sum(axis=0)
    right = _best_matching(true.astype(np.float32) @ found.astype(np.float32).T)
    counts = speaking, (speaking - heard).clip(0), (heard - speaking).clip(0), np.minimum(speaking, heard)
    speech, missed, added, paired = (float(each.sum()) / _FRAMES for each in counts)
    return Errors(speech, missed, added, paired - right / _FRAMES)


def _activity(turns: Sequence[Said], frames: int) -> np.ndarray:
    names = list(dict.fromkeys(name for *_, name in turns))
    activity = np.zeros((len(names), frames), bool)
    for start, end, name in turns:
        activity[names.index(name), round(start * _FRAMES) : round(end * _FRAMES)] = True
    return activity


def _best_matching(shared: np.ndarray) -> float:
    """The most frames that agree, if each column stands for another row or for none."""
    best = {0: 0.0}  # By the set of rows that are taken.
    for column in shared.T:
        for taken, total in list(best.items()):
            for row in map(int, np.flatnonzero(column)):
                if not taken >> row & 1:
                    best[taken | 1 << row] = max(best.get(taken | 1 << row, 0.0), total + float(column[row]))
    return max(best.values())


def recorded(data: Path) -> dict[str, tuple[Path, list[Said]]]:
    found = {}
    for path in sorted((data / "speakers").glob("*.flac")):
        rows = [line.split() for line in path.with_suffix(".rttm").read_text().splitlines()]
        found[path.stem] = path, [(float(row[3]), float(row[3]) + float(row[4]), row[7]) for row in rows]
    return found


def two_voices(data: Path) -> dict[str, list[bytes]]:
    """The English clips, by who speaks them."""
    voices: dict[str, list[bytes]] = {"prompts": [], "librivox": []}
    for clip in corpus.clips(data, "en"):
        voices["librivox" if "librivox" in clip.path.name else "prompts"].append(_trimmed(clip.pcm()))
    return voices


def ten_voices(data: Path) -> dict[str, list[bytes]]:
    """Those, the two talks' speakers, and six people from the conversations where they speak alone."""
    voices = two_voices(data)
    for path in sorted((data / "talks").glob("*.flac")):
        voices[path.stem] = [_trimmed(_part(path, start, start + 6)) for start in range(1, 80, 6)]
    others: dict[str, list[bytes]] = {}
    for path, turns in recorded(data).values():
        for start, end, name in turns:
            theirs = [(first, last) for first, last, other in turns if other != name]
            for first, last in _outside(start, end, theirs):
                pieces = np.linspace(first, last, 2 + int((last - first) // 7))
                if last - first >= 2:
                    others.setdefault(name, []).extend(_part(path, *each) for each in pairwise(pieces))
    longest = sorted(others, key=lambda name: sum(map(len, others[name])), reverse=True)
    return voices | {name: others[name] for name in longest[:6]}


def record(path: Path, voices: Mapping[str, Sequence[bytes]], minutes: float, seed: int) -> list[Said]:
    """Write clips with pauses of 0.2 to 1 s, by speakers who take turns in rounds of a random order.

    Each clip has a level of its own and a little noise, so that one that comes again is not the same sound.
    """
    chance, noise = random.Random(seed), np.random.default_rng(seed)
    waiting: dict[str, list[bytes]] = {name: [] for name in voices}
    turns: list[Said] = []
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        while file.tell() < minutes * 60 * RATE:
            for name in chance.sample(list(voices), len(voices)):
                waiting[name] = waiting[name] or chance.sample(voices[name], len(voices[name]))
                clip = np.frombuffer(waiting[name].pop(), np.int16).astype(np.float32)
                clip *= chance.uniform(1000, 2500) / clip.std()
                turns.append((file.tell() / RATE, (file.tell() + len(clip)) / RATE, name))
                clip = np.pad(clip, (0, int(chance.uniform(0.2, 1.0) * RATE)))
                file.writeframes((clip + noise.normal(0, 8, len(clip))).clip(-32767, 32767).astype(np.int16))
    return turns


def _outside(
    start: float, end: float, others: Iterable[tuple[float, float]]
) -> Iterable[tuple[float, float]]:
    for first, last in sorted(others):
        if first < end and last > start:
            yield start, first
            start = last
    yield start, end


@cache
def _sound(path: Path) -> bytes:
    with Recording(path, path.name) as recording:
        return b"".join(chunk.pcm for chunk in recording)


def _part(path: Path, start: float, end: float) -> bytes:
    return _sound(path)[2 * int(start * RATE) : 2 * int(end * RATE)]


def _trimmed(pcm: bytes) -> bytes:
    """From the first to the last 10 ms that are within 30 dB of the loudest."""
    size = RATE // _FRAMES
    samples = np.frombuffer(pcm, np.int16)
    energy = np.square(samples[: len(samples) // size * size].reshape(-1, size), dtype=np.float32).mean(
        axis=1
    )
    loud = np.flatnonzero(energy > energy.max() / 1000)
    return pcm[2 * size * loud[0] : 2 * size * (loud[-1] + 1)]
