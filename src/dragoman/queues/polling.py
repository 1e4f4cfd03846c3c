"""What the endless loops of this package share: waking up, and outliving the database's bad moments."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dragoman.errors import StoreError

log = logging.getLogger("dragoman.queues")

_COMPLAIN_EVERY = 30.0


class Bell:
    def __init__(self) -> None:
        self._rung = asyncio.Event()

    def ring(self) -> None:
        self._rung.set()

    async def wait(self, seconds: float) -> None:
        """Until it has been rung since the last wait, or for so long."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._rung.wait()
        self._rung.clear()


_complained: dict[str, float] = {}


@contextmanager
def surviving(task: str) -> Iterator[None]:
    """Log an error, though not again and again, and go on."""
    try:
        yield
    except Exception as error:
        if time.monotonic() - _complained.get(task, -_COMPLAIN_EVERY) >= _COMPLAIN_EVERY:
            _complained[task] = time.monotonic()
            if isinstance(error, StoreError):
                log.warning("Cannot %s for now: %s", task, error)
            else:
                log.error("Unexpected error while trying to %s", task, exc_info=error)
