"""A note that a host was out of reach, so that each pair and each start need not wait for it again."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

_SECONDS = 3600


class Outage:
    """The note is an empty file's date, which every process that shares the library's folder sees."""

    def __init__(self, folder: Path, url: str) -> None:
        self._file = folder / "outages" / hashlib.sha256(url.encode()).hexdigest()[:16]
        self._noted = 0.0

    def note(self) -> None:
        self._noted = time.time()
        with suppress(OSError):  # The folder may be read-only.
            self._file.parent.mkdir(exist_ok=True)
            self._file.touch()

    def is_recent(self, *, here: bool) -> bool:
        """Whether one was noted within the hour: `here` by this object, and else by anyone."""
        noted = self._noted
        if not here:
            with suppress(OSError):
                noted = max(noted, self._file.stat().st_mtime)
        return abs(time.time() - noted) < _SECONDS
