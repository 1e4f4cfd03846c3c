"""Measuring the pitch of speech, and changing it at the same tempo."""

import numpy as np
import soxr
from numpy.typing import NDArray

from dragoman.flow import Audio

Samples = NDArray[np.float32]

_RATE = 8000
# In samples: from one frame to the next, what is compared with its own future, and the periods looked for.
_HOP, _WINDOW = 80, 240
_SHORTEST, _LONGEST = _RATE // 420, _RATE // 60
# A frame is voiced if it differs from itself a period later by less than this share of the usual difference.
_PERIODIC = 0.25
# A frame with less than this share of the loudest one's energy is a pause, whatever hums in it.
_QUIET = 1e-3
# A voice an octave higher has formants about a fifth higher. They follow the pitch by this power.
_FORMANTS = 0.25
_UNVOICED_STEP = 0.005


def contour(audio: Audio) -> Samples:
    """The pitch in Hz for each hundredth of a second, or 0 where there is none. The method is YIN."""
    samples = np.pad(soxr.resample(audio.samples, audio.rate, _RATE), (_WINDOW // 2, _WINDOW + _LONGEST))
    frames = np.lib.stride_tricks.sliding_window_view(samples, _WINDOW + _LONGEST)[::_HOP]
    spectra = np.fft.rfft(frames, 512) * np.fft.rfft(frames[:, :_WINDOW], 512).conj()
    products = np.fft.irfft(spectra)[:, :_LONGEST]
    sums = np.pad(np.cumsum(np.square(frames), axis=1), ((0, 0), (1, 0)))
    energy = sums[:, _WINDOW : _WINDOW + _LONGEST] - sums[:, :_LONGEST]
    difference = np.maximum(energy[:, :1] + energy - 2 * products, 0)
    relative = difference * np.arange(_LONGEST) / np.maximum(np.cumsum(difference, axis=1), 1e-9)

    # The first dip that is nearly as deep as any. The deepest is often at twice the period.
    before, here, after = (relative[:, _SHORTEST + step : _LONGEST - 2 + step] for step in range(3))
    deep = np.minimum(here.min(axis=1, keepdims=True) + 0.1, _PERIODIC)
    dips = (here < deep) & (here <= before) & (here <= after)
    rows, first = np.arange(len(frames)), dips.argmax(axis=1)
    left, middle, right = (each[rows, first] for each in (before, here, after))
    periods = _SHORTEST + 1 + first + (left - right) / np.maximum(2 * (left - 2 * middle + right), 1e-9)
    voiced = dips.any(axis=1) & (energy[:, 0] > max(_QUIET * energy[:, 0].max(), 1e-7))
    pitches: Samples = (voiced * _RATE / np.maximum(periods, _SHORTEST)).astype(np.float32)
    return pitches


def typical(pitches: Samples) -> float | None:
    """The median of a `contour`, unless it has under a tenth of a second of voice."""
    voiced = pitches[pitches > 0]
    return float(np.median(voiced)) if len(voiced) >= 10 else None


def shifted(audio: Audio, ratio: float) -> Audio:
    """The same speech at `ratio` times its pitch, as if from a smaller or a larger throat.

    Resampling moves the formants. Then single periods are laid closer together or further apart (PSOLA).
    """
    if ratio == 1 or not audio.pcm:
        return audio
    scale, rate, length = ratio**_FORMANTS, audio.rate, len(audio.pcm) // 2
    source = soxr.resample(audio.samples, rate * scale, rate)
    marks, is_voiced = _marks(source, rate)
    periods, margin = np.diff(marks), rate // 20
    source = np.pad(source, margin)
    output = np.zeros(length + 2 * margin, np.float32)
    place = 0.0
    while place < length:
        nearest = int(np.abs(marks[:-1] - place / scale).argmin())
        period = int(periods[nearest])
        step = period * scale / ratio if is_voiced[nearest] else period
        half = min(period, round(step))
        taken, put = margin + marks[nearest], margin + round(place)
        output[put - half : put + half] += source[taken - half : taken + half] * np.hanning(2 * half + 1)[:-1]
        place += step
    return Audio.from_samples(output[margin : margin + length], rate)


def _marks(samples: Samples, rate: int) -> tuple[NDArray[np.int64], list[bool]]:
    """The peak of each period, with even steps where there is no voice, and whether each is voiced."""
    pitches = contour(Audio.from_samples(samples, rate))
    # Recordings differ in whether a period's peak points up or down.
    sign = 1 if np.mean(samples**3) >= 0 else -1
    upright = sign * np.convolve(samples, np.hanning(rate // 1000), "same")
    marks = [0]
    is_voiced: list[bool] = []
    while (last := marks[-1]) < len(samples) or not is_voiced:
        pitch = pitches[min(last * 100 // rate, len(pitches) - 1)]
        is_voiced.append(bool(pitch))
        if pitch:
            first, stop = (last + round(share * rate / pitch) for share in (0.8, 1.2))
            marks.append(first + int(upright[first:stop].argmax()) if first < len(samples) else first)
        else:
            marks.append(last + round(_UNVOICED_STEP * rate))
    return np.array(marks), is_voiced
