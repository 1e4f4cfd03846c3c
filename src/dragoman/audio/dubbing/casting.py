"""Giving each speaker a voice of like pitch, which no other speaker has. Distances are in semitones."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

# Voices are shifted only within this range, in Hz.
_LOWEST, _HIGHEST = 80, 290
# A voice this near to a speaker is like enough, and two speakers this far apart are told apart.
_LIKE, _APART = 1.5, 2.0
# A voice that is taken already counts as this much further away, and so does each place down the list.
_TAKEN, _WORSE = 5.0, 0.3
# A smaller shift would be heard only as a flaw.
_SLIGHT = 0.4


@dataclass(frozen=True, slots=True)
class CastVoice:
    """A voice by its name, and the ratio by which its pitch is shifted."""

    name: str
    shift: float


def cast(pitches: Mapping[str, float | None], voices: Sequence[tuple[str, float]]) -> dict[str, CastVoice]:
    """Speakers choose in the order given. Pitches are in Hz, or None if unknown. The best voice is first."""
    own = [_semitones(pitch) for _, pitch in voices]
    chosen: dict[str, int] = {}
    wanted: dict[str, float] = {}
    for speaker, pitch in pitches.items():
        heard = _semitones(min(max(pitch, _LOWEST), _HIGHEST)) if pitch else None
        costs = [
            (0 if heard is None else abs(heard - its)) + _TAKEN * [*chosen.values()].count(at) + _WORSE * at
            for at, its in enumerate(own)
        ]
        chosen[speaker] = at = costs.index(min(costs))
        wanted[speaker] = own[at] if heard is None else min(max(own[at], heard - _LIKE), heard + _LIKE)

    order = sorted(wanted, key=lambda speaker: (wanted[speaker], pitches[speaker] or 0))
    shifts = {
        speaker: pitch - own[chosen[speaker]]
        for speaker, pitch in zip(order, _spread([wanted[each] for each in order]), strict=True)
    }
    return {
        speaker: CastVoice(
            voices[at][0], 2 ** (shifts[speaker] / 12) if abs(shifts[speaker]) > _SLIGHT else 1
        )
        for speaker, at in chosen.items()
    }


def _spread(rising: Sequence[float]) -> list[float]:
    """The nearest pitches that are far enough apart. Each crowd of them is spaced around its mean."""
    if len(rising) < 2:
        return list(rising)
    low, high = _semitones(_LOWEST), _semitones(_HIGHEST)
    gap = min(_APART, (high - low) / (len(rising) - 1))
    crowds: list[list[float]] = []
    for place, pitch in enumerate(rising):
        crowds.append([pitch - gap * place])
        while len(crowds) > 1 and fmean(crowds[-2]) > fmean(crowds[-1]):
            crowds[-2:] = [crowds[-2] + crowds[-1]]
    bases = (min(max(fmean(crowd), low), high - gap * (len(rising) - 1)) for crowd in crowds for _ in crowd)
    return [base + gap * place for place, base in enumerate(bases)]


def _semitones(hertz: float) -> float:
    return 12 * math.log2(hertz)
