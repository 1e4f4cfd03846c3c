"""What the Python API, the client, the HTTP routes and `--json` say of an engine. Times are RFC 3339."""

import re
from dataclasses import dataclass

from dragoman.errors import InputError, Problem
from dragoman.evaluation.training_record import CurvePoint

MINUTES = 10.0
LOCAL_TENANT = "default"
"""Whose the engines are that commands and the Python API make and use."""
STAGES = {
    "installing": "Installing PyTorch",
    "preparing": "Preparing",
    "training": "Training",
    "evaluating": "Evaluating",
}

_NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"
_DESCRIBED = {"use_attribute_docstrings": True, "json_schema_serialization_defaults_required": True}


@dataclass(frozen=True, slots=True, kw_only=True)
class Training:
    """An engine's latest training."""

    __pydantic_config__ = _DESCRIBED

    id: str
    state: str
    """`queued`, `running`, `done`, `failed` or `cancelled`"""
    pairs: int
    """Those that were left after cleaning"""
    dropped: int
    stage: str | None = None
    """`installing`, `preparing`, `training` or `evaluating`"""
    progress: float = 0.0
    """From 0 to 1"""
    eta_seconds: float | None = None
    curve: tuple[CurvePoint, ...] = ()
    version: int | None = None
    """The one that it made"""
    promoted: bool = False
    """Whether that went live"""
    verdict: str | None = None
    error: Problem | None = None
    created: str
    finished: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class EngineVersion:
    """The scores are on its own test set, so only those of one version can be compared."""

    __pydantic_config__ = _DESCRIBED

    version: int
    live: bool
    origin: str
    """`trained`, `automatic` or `imported`"""
    base: str
    pairs: int
    """Those that it was trained on"""
    chrf: float
    base_chrf: float
    verdict: str
    size: int
    """In bytes"""
    created: str


@dataclass(frozen=True, slots=True, kw_only=True)
class TrainedEngine:
    __pydantic_config__ = _DESCRIBED

    name: str
    source: str
    target: str
    live: int | None
    """The version that its name stands for. 0 is its base model, after a rollback of the first."""
    versions: tuple[EngineVersion, ...]
    training: Training | None
    memory: str | None
    """The stored memory that was all of its last training's data"""
    retrain_after: int | None
    """It is trained again when that memory has grown by so many entries."""
    created: str


def checked_name(name: str) -> str:
    if not re.fullmatch(_NAME, name):
        raise InputError("an engine's name is up to 64 ASCII letters, digits, dots, hyphens and underscores")
    return name


def name_and_version(engine: str) -> tuple[str, int | None]:
    """Read `NAME` or `NAME@VERSION`."""
    name, at, number = engine.partition("@")
    if at and not re.fullmatch(r"[0-9]{1,9}", number):
        raise InputError("name an engine as NAME, or as NAME@VERSION with the version's number")
    return checked_name(name), int(number) if at else None
