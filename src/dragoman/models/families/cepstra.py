"""Voiceprints that need no download: the mean and covariance of a voice's mel cepstra.

They describe the microphone and the room as much as the voice, so they are the last resort.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from dragoman.flow import Audio
from dragoman.models.backends.filterbank import log_mels
from dragoman.models.hardware import Hardware
from dragoman.models.model import InPlace
from dragoman.models.speaker_tasks import Likeness, SpeechSeconds, VoiceprintModel, Voiceprints

_BANDS, _CEPSTRA = 48, 24
# The first coefficient, which is the level, is left out.
_COSINES = np.sqrt(2 / _BANDS) * np.cos(
    np.pi / _BANDS * np.outer(np.arange(_BANDS) + 0.5, np.arange(_CEPSTRA) + 1)
)
# A frame whose log energy is this far below that of the loud ones (26 dB) is the room's.
_QUIET = 6.0
# Added to a covariance, which a few frames would leave singular.
_RIDGE = 0.02 * np.eye(_CEPSTRA, dtype=np.float32)
# The squared Mahalanobis distance within which two long voices are one. Short ones are allowed more.
_SAME = 4.0
# The likeness that is lost as the distance grows by a factor of e. It is little beside what the clustering
# adds for the segmentation's word, which is the better judge of two people at one microphone.
_SLOPE = 0.1


class Cepstra(VoiceprintModel):
    """A voiceprint is the cepstra's means, and then those of their products. Its `path` means nothing."""

    family = "cepstra"
    same_voice = 0.0
    weights = 0

    @classmethod
    def by_name(cls, name: str) -> InPlace | None:
        return InPlace(name, cls.family, Path()) if name == cls.family else None

    def load(self, hardware: Hardware) -> Callable[[list[Audio]], list[Voiceprints]]:
        return lambda sounds: list(map(_voiceprint, sounds))

    def likeness(
        self, one: Voiceprints, seconds: float, others: Voiceprints, theirs: SpeechSeconds
    ) -> Likeness:
        (mean, covariance), (means, covariances) = _gaussians(one[None]), _gaussians(others)
        apart = means - mean
        whitened = np.linalg.solve((covariance + covariances) / 2, apart[..., None])[..., 0]
        distances = (whitened * apart).sum(axis=1) / (_SAME + 1 / seconds + 1 / theirs)
        likeness: Likeness = -_SLOPE * np.log(distances.clip(0) + 0.05)
        return likeness


def _voiceprint(audio: Audio) -> Voiceprints:
    frames = log_mels(audio.samples, _BANDS, "hamming")
    energy = np.logaddexp.reduce(frames, axis=1)
    cepstra = frames[energy >= np.percentile(energy, 95) - _QUIET] @ _COSINES
    return np.concatenate(
        [cepstra.mean(axis=0), (cepstra.T @ cepstra).ravel() / len(cepstra)], dtype=np.float32
    )


def _gaussians(voiceprints: Voiceprints) -> tuple[Voiceprints, Voiceprints]:
    means, products = voiceprints[:, :_CEPSTRA], voiceprints[:, _CEPSTRA:].reshape(-1, _CEPSTRA, _CEPSTRA)
    return means, products - means[:, :, None] * means[:, None, :] + _RIDGE
