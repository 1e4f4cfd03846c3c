"""What a training adds to its report. This is a stored format: add to it, and never change it."""

from dataclasses import dataclass

from dragoman.text.corpus.pairs import Dropped


@dataclass(frozen=True, slots=True)
class CurvePoint:
    """The mean loss for each token, on the pairs trained on since the last point and on the tuning set."""

    step: int
    seconds: float
    passes: float
    training_loss: float | None
    tuning_loss: float


@dataclass(frozen=True, slots=True, kw_only=True)
class TrainingRecord:
    base: str
    device: str
    read: int
    """Pairs, before any was dropped"""
    dropped: tuple[Dropped, ...]
    training: int
    tuning: int
    test: int
    characters: tuple[str, ...]
    """Those that the base lacked, and that were learnt"""
    curve: tuple[CurvePoint, ...]
    stopped: str
    """Why it ended, as a phrase for people"""
    general: float | None
    """On general sentences that it was not trained on, its chrF with the base's translations as references"""
    change_kept: float = 1.0
    """The part of what it had learnt that was kept, where the whole cost general text too much"""
    verdict: str
    """A sentence that says whether it was better, and by how much"""
