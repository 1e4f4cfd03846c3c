"""The two models that tell speakers apart, at work on one recording."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, Self

from dragoman.audio.stretch import Stretch
from dragoman.engines.engines import Engines, ModelEngine
from dragoman.engines.runtime.threads import Threads
from dragoman.engines.speakers.clustering import speakers_of
from dragoman.engines.speakers.survey import Voice, voices_in
from dragoman.flow import Message
from dragoman.flow.meta import Turn, speaker_label
from dragoman.models.speaker_tasks import SegmentationModel, VoiceprintModel


@dataclass(frozen=True, slots=True)
class Diarizer:
    """Stretches may be surveyed in any order and anywhere, and are then linked all at once."""

    segmentation: ModelEngine[SegmentationModel]
    voiceprints: ModelEngine[VoiceprintModel]
    threads: Threads

    @classmethod
    async def of(cls, engines: Engines) -> Self:
        return cls(await engines.segmentation(), await engines.voiceprints(), engines.threads)

    @property
    def names(self) -> tuple[str, str]:
        return self.segmentation.model.name, self.voiceprints.model.name

    async def survey(self, stretch: Stretch, meta: Mapping[str, Any]) -> list[Voice]:
        """Its voices, in the lane and the turn that this metadata gives."""
        message = Message(stretch.audio, meta)
        segment, identify = (
            self.segmentation.engine.serving(message),
            self.voiceprints.engine.serving(message),
        )
        return await voices_in(stretch, segment, identify)

    async def link(self, surveys: Sequence[Sequence[Voice]], count: int | None) -> list[list[Turn]]:
        """The turns in each of a recording's stretches, from the voices of them all."""
        return await self.threads.apart(partial(_turns, surveys, self.voiceprints.model, count))


def _turns(surveys: Sequence[Sequence[Voice]], model: VoiceprintModel, count: int | None) -> list[list[Turn]]:
    numbers = iter(speakers_of([voice for voices in surveys for voice in voices], model, count))
    return [
        sorted(
            (start, end, speaker_label(number))
            for voice, number in zip(voices, islice(numbers, len(voices)), strict=True)
            for start, end in voice.spoken
        )
        for voices in surveys
    ]
