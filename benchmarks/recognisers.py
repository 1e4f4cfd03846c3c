"""The recognisers that are compared. Each takes a file and its language, and gives the transcript."""

from pathlib import Path

import contest

from dragoman import BlockingDragoman
from dragoman.models import Need
from dragoman.models.hardware import cores


def dragoman() -> contest.System:
    ours = BlockingDragoman(settings={"models": {"recognizer": "base"}})  # As the others have.
    return lambda path, language: ours.transcribe(path, source=language).transcript


def faster_whisper(*, batched: bool = False, tuned: bool = False) -> contest.System:
    """Greedy, with a thread for each core. `tuned` is loaded our way, and writes no timestamps."""
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    def load() -> WhisperModel:
        return WhisperModel(
            str(contest.model(Need.recognizer()).path), "cpu", compute_type="int8", cpu_threads=cores()
        )

    model = contest.loaded(load) if tuned else load()
    system = BatchedInferencePipeline(model) if batched else model

    options = {"without_timestamps": True} if tuned else {}

    def transcribe(path: Path, language: str) -> str:
        segments, _ = system.transcribe(str(path), language=language, beam_size=1, **options)
        return "".join(segment.text for segment in segments)

    return transcribe
