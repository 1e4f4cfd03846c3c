"""Whisper's log-mel features.

faster-whisper's extractor gives the same values, but multiplies with BLAS, whose threads then spin for a
tenth of a second on the cores that the model needs.
"""

import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor
from numpy.typing import NDArray

from dragoman.flow import Audio

FRAMES_A_SECOND = 100
_WIDTH, _HOP = 400, 160


class Spectrogram:
    def __init__(self, bands: int) -> None:
        self._filters = FeatureExtractor(feature_size=bands).mel_filters
        self._taper = np.hanning(_WIDTH + 1)[:-1].astype(np.float32)

    def __call__(self, audio: Audio, frames: int) -> NDArray[np.float32]:
        """Padded to `frames` with the spectrum of silence, as in training. Zeros make short windows loop."""
        samples = np.pad(np.pad(audio.samples, (0, 2 * _WIDTH)), (_WIDTH // 2, 0), "reflect")
        windows = np.lib.stride_tricks.sliding_window_view(samples, _WIDTH)[::_HOP][:frames]
        power = np.square(np.abs(np.fft.rfft(windows * self._taper)))
        mel = np.log10(np.maximum(np.einsum("bf,tf->bt", self._filters, power), 1e-10))
        mel = (np.maximum(mel, mel.max() - 8) + 4) / 4
        return np.ascontiguousarray(np.pad(mel, ((0, 0), (0, frames - mel.shape[1])), "edge"), np.float32)
