"""The sound as Whisper's encoder takes it.

It was trained on 30-second windows, and most of its time on an utterance goes to encoding the padding. A
window that is only a little longer than the clip is several times faster, and nearly always as good.
"""

import math

import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor
from numpy.typing import NDArray

from dragoman.flow import Audio
from dragoman.models.tasks import Clip

FULL_WINDOW = 30
# Below so many seconds a model starts to loop. Base and small, known by their widths, need the fewest.
SHORTEST_WINDOW, _LONGER_WINDOW = 8, 15
HARDY_WIDTHS = (512, 768)
_SILENCE_AFTER = 2

FRAMES_A_SECOND, POSITIONS_A_SECOND = 100, 50
_WIDTH, _HOP = 400, 160


def shortest_window(width: int) -> int:
    """In seconds, for a model of this width."""
    return SHORTEST_WINDOW if width in HARDY_WIDTHS else _LONGER_WINDOW


def window(clip: Clip, shortest: int) -> int:
    """The whole seconds that the encoder is given for a clip."""
    wanted = max(shortest, math.ceil(clip.audio.seconds + _SILENCE_AFTER - clip.context.unfinished))
    return FULL_WINDOW if clip.thorough else min(wanted, FULL_WINDOW)


class Spectrogram:
    """Log-mel features, as faster-whisper's. That uses BLAS, whose threads then spin on the model's cores."""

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
