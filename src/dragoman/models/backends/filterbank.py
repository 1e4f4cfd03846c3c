"""Kaldi's log mel filterbank, which is what models of speakers are trained on."""

from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from dragoman.audio.decoding.recording import RATE

Window = Literal["povey", "hamming"]

# A frame has 25 ms, and one begins every 10 ms.
_LENGTH, _HOP, _FOURIER = 400, 160, 512
_PREEMPHASIS = 0.97
_LOWEST_HERTZ = 20


def log_mels(samples: NDArray[np.float32], bands: int, window: Window) -> NDArray[np.float32]:
    """A row for each frame of sound at 16 kHz, and at least one."""
    samples = np.pad(samples * np.float32(1 << 15), (0, max(_LENGTH - len(samples), 0)))
    frames = np.lib.stride_tricks.sliding_window_view(samples, _LENGTH)[::_HOP]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames -= _PREEMPHASIS * np.concatenate([frames[:, :1], frames[:, :-1]], axis=1)
    shape = np.hamming(_LENGTH) if window == "hamming" else np.hanning(_LENGTH) ** 0.85
    power = np.square(np.abs(np.fft.rfft(frames * shape.astype(np.float32), _FOURIER)))
    energies: NDArray[np.float32] = np.log(np.maximum(power @ _filters(bands), np.finfo(np.float32).eps))
    return energies


@cache
def _filters(bands: int) -> NDArray[np.float32]:
    """Triangles that are evenly spaced on the mel scale, with a column for each."""
    mels = 1127 * np.log1p(np.fft.rfftfreq(_FOURIER, 1 / RATE) / 700)
    edges, width = np.linspace(1127 * np.log1p(_LOWEST_HERTZ / 700), mels[-1], bands + 2, retstep=True)
    heights: NDArray[np.float64] = 1 - np.abs(mels[:, None] - edges[1:-1]) / width
    return heights.clip(0).astype(np.float32)
