"""The server's log. Each line names its request, and none can hold a key or a user's text."""

import logging
import time
import traceback
from contextvars import ContextVar
from dataclasses import dataclass

request_id: ContextVar[str] = ContextVar("request_id", default="-")


class Formatter(logging.Formatter):
    """Formats a log line. An exception shows its type and frames, but no message, which may quote a text."""

    def format(self, record: logging.LogRecord) -> str:
        when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created))
        lines = [f"{when} {record.levelname} {request_id.get()} {record.getMessage().strip()}"]
        error = record.exc_info[1] if record.exc_info else None
        while error and len(lines) < 200:
            lines.append(f"  {type(error).__name__}")
            frames = traceback.extract_tb(error.__traceback__)
            lines += (f"    {frame.filename}:{frame.lineno} in {frame.name}" for frame in frames)
            error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__
        return "\n".join(lines)


def configure() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter())
    # At INFO, uvicorn would log every path and query.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("dragoman").setLevel(logging.INFO)


@dataclass(frozen=True, slots=True)
class ModelProgress:
    """How far a model's download or conversion has come."""

    label: str
    done: int
    total: int | None


class ProgressLog:
    """A progress callback that logs the start of each download or conversion, and keeps its latest report."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[ModelProgress, float]] = {}

    def __call__(self, label: str, done: int, total: int | None) -> None:
        if label not in ("Listening", "Translating", "Speaking"):
            if label not in self._latest:
                logging.getLogger("dragoman.server").info("%s", label)
            self._latest[label] = ModelProgress(label, done, total), time.monotonic()

    def under_way(self) -> list[ModelProgress]:
        """The unfinished ones. Work that fails reports no more, so a long silence counts as its end."""
        recent = time.monotonic() - 15
        return [each for each, at in list(self._latest.values()) if at > recent and each.done != each.total]
