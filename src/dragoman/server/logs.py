"""The server's log. Each line names its request, and none can hold a key or a user's text."""

import logging
import time
import traceback
from contextvars import ContextVar

request_id: ContextVar[str] = ContextVar("request_id", default="-")


class Formatter(logging.Formatter):
    """An exception is shown by its kind and its place, since its message may quote anything."""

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


class Announcer:
    """Logs that a download or a conversion has begun, and knows how far each has come."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[int, int | None, float]] = {}

    def __call__(self, label: str, done: int, total: int | None) -> None:
        if label not in ("Listening", "Translating", "Speaking"):
            if label not in self._latest:
                logging.getLogger("dragoman.server").info("%s", label)
            self._latest[label] = done, total, time.monotonic()

    def under_way(self) -> list[tuple[str, int, int | None]]:
        """Work that fails says no more, so a long silence counts as its end."""
        recent = time.monotonic() - 15
        latest = list(self._latest.items())
        return [(label, done, total) for label, (done, total, at) in latest if at > recent and done != total]
