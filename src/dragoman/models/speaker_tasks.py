"""The two kinds of model that tell speakers apart: one within seconds, and one across a recording."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from dragoman.flow import Audio
from dragoman.models.hardware import Hardware
from dragoman.models.model import MEGABYTE, Model, Sizing
from dragoman.models.tasks import probe_speech

Activity = NDArray[np.bool_]
"""Who speaks: a row for each of a sound's equal frames, and a column for each speaker."""
Voiceprints = NDArray[np.float32]
"""Numbers that describe a voice, or a row of them for each of several. A weighted mean describes it too."""
SpeechSeconds = NDArray[np.float32]
Likeness = NDArray[np.float32]

# The most seconds that either kind of model is given at once.
WINDOW = 10.0
_WORKING_MEMORY = 60 * MEGABYTE
_WORKERS = 8


def _sizing(hardware: Hardware, *, bulk: bool) -> Sizing[Audio]:
    """These networks are too small to gain from a GPU or a batch."""
    threads = Hardware(threads=hardware.threads)
    return Sizing(threads.spread(_WORKERS if bulk else 2), _WORKING_MEMORY, limit=1)


class SegmentationModel(Model[Audio, Activity]):
    """Its columns mean nothing from one sound to the next."""

    task = "segment"

    def sizing(self, hardware: Hardware, *, bulk: bool) -> Sizing[Audio]:
        return _sizing(hardware, bulk=bulk)

    def probe(self) -> str | None:
        [activity] = self.load(Hardware())([probe_speech()])
        return None if activity.any(axis=1).mean() > 0.3 else "hears nobody in a simple sentence"


class VoiceprintModel(Model[Audio, Voiceprints]):
    """It is given one person's speech."""

    task = "identify"

    same_voice: ClassVar[float]
    """The `likeness` from which two voiceprints are taken for one person's."""

    @abstractmethod
    def likeness(
        self, one: Voiceprints, seconds: float, others: Voiceprints, theirs: SpeechSeconds
    ) -> Likeness:
        """How like `one` voiceprint, of so many `seconds` of speech, each of the `others` is.

        A tenth is about what sets a doubtful likeness apart from a clear one.
        """

    def sizing(self, hardware: Hardware, *, bulk: bool) -> Sizing[Audio]:
        return _sizing(hardware, bulk=bulk)

    def probe(self) -> str | None:
        speech = probe_speech()
        later = Audio(speech.pcm[speech.rate // 2 :], speech.rate)
        noise = Audio.from_samples(
            np.random.default_rng(0).normal(0, 0.1, speech.rate).astype(np.float32), speech.rate
        )
        one, *others = self.load(Hardware())([speech, later, noise])
        same, other = self.likeness(
            one, speech.seconds, np.stack(others), np.full(2, speech.seconds, np.float32)
        )
        return None if same > self.same_voice and same > other else "does not know a voice again"
