"""Changing the sample rate of a stream."""

import numpy as np
import soxr
from numpy.typing import NDArray

from dragoman.flow import Audio

_NOTHING: NDArray[np.float32] = np.zeros(0, np.float32)


class Resampler:
    """A streaming resampler. Blocks may come at any rate, and leave at `rate` with no seam between them."""

    def __init__(self, rate: int) -> None:
        self.rate = rate
        self._from_rate = rate
        self._filter: soxr.ResampleStream | None = None

    def push(self, samples: NDArray[np.float32], rate: int) -> NDArray[np.float32]:
        """Take a block, and return as much as is ready; the filter holds a little back."""
        tail = _NOTHING
        if rate != self._from_rate:
            tail = self.flush()
            self._from_rate = rate
            self._filter = soxr.ResampleStream(rate, self.rate, 1) if rate != self.rate else None
        return np.concatenate([tail, self._filter.resample_chunk(samples) if self._filter else samples])

    def flush(self) -> NDArray[np.float32]:
        """Return what was held back."""
        tail = self._filter.resample_chunk(_NOTHING, last=True) if self._filter else _NOTHING
        self._from_rate, self._filter = self.rate, None
        return tail


def resampled(audio: Audio, rate: int) -> Audio:
    if audio.rate == rate:
        return audio
    return Audio.from_samples(soxr.resample(audio.samples, audio.rate, rate), rate)
