"""Self-hosted translation of speech and text. The names in `__all__` are the whole public API."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from dragoman.errors import (
    AuthError,
    DragomanError,
    GraphError,
    InputError,
    LanguageError,
    LimitError,
    ModelError,
    Problem,
)

# ONNX Runtime reports its use to its maker unless this is set before it starts.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from dragoman.client import BlockingClient, Client
    from dragoman.evaluation.report import Report
    from dragoman.flow import Audio, Closed, Emit, Graph, Inbox, Message, Node, model, service
    from dragoman.pipelines.api import Dragoman
    from dragoman.pipelines.blocking import BlockingDragoman
    from dragoman.pipelines.results import (
        Event,
        Job,
        JobSegment,
        Result,
        ReviewReceipt,
        Segment,
        Suggestions,
        Transcript,
        Translation,
        Update,
    )
    from dragoman.pipelines.search.hits import Hit, KeptLine, KeptTranscript
    from dragoman.pipelines.training.status import EngineVersion, TrainedEngine, Training
    from dragoman.pipelines.try_out import try_out

__all__ = [
    "Audio",
    "AuthError",
    "BlockingClient",
    "BlockingDragoman",
    "Client",
    "Closed",
    "Dragoman",
    "DragomanError",
    "Emit",
    "EngineVersion",
    "Event",
    "Graph",
    "GraphError",
    "Hit",
    "Inbox",
    "InputError",
    "Job",
    "JobSegment",
    "KeptLine",
    "KeptTranscript",
    "LanguageError",
    "LimitError",
    "Message",
    "ModelError",
    "Node",
    "Problem",
    "Report",
    "Result",
    "ReviewReceipt",
    "Segment",
    "Suggestions",
    "TrainedEngine",
    "Training",
    "Transcript",
    "Translation",
    "Update",
    "model",
    "service",
    "try_out",
]

# These are imported on first use, so that `dragoman --help` does not wait for the inference libraries.
_HOMES = {
    **dict.fromkeys(
        ("Audio", "Closed", "Emit", "Graph", "Inbox", "Message", "Node", "model", "service"), "flow"
    ),
    **dict.fromkeys(("JobSegment", "ReviewReceipt", "Suggestions"), "pipelines.results"),
    "Report": "evaluation.report",
    **dict.fromkeys(("EngineVersion", "TrainedEngine", "Training"), "pipelines.training.status"),
    **dict.fromkeys(("Hit", "KeptLine", "KeptTranscript"), "pipelines.search.hits"),
    "try_out": "pipelines.try_out",
    "BlockingDragoman": "pipelines.blocking",
    "Dragoman": "pipelines.api",
    **dict.fromkeys(("BlockingClient", "Client"), "client"),
    **dict.fromkeys(
        ("Event", "Job", "Result", "Segment", "Transcript", "Translation", "Update"), "pipelines.results"
    ),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dragoman' has no attribute {name!r}")
    return getattr(importlib.import_module(f"dragoman.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
