"""What the endless loops of this package share: waking up, and outliving the database's bad moments."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dragoman.errors import StoreError

log = logging.getLogger("dragoman.queues")

_COMPLAIN_EVERY = 30.0


class Wakeup(asyncio.Event):
    """An event that cuts a loop's sleep short. Loops still poll: SQLite cannot notify other processes."""

    async def sleep(self, seconds: float) -> None:
        """Wait for so long, or until it has been set since the last sleep."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.wait()
        self.clear()


_complained: dict[str, float] = {}


@contextmanager
def surviving(task: str) -> Iterator[None]:
    """Suppress any error, and log it, at most twice a minute for each task."""
    try:
        yield
    except Exception as error:
        if time.monotonic() - _complained.get(task, -_COMPLAIN_EVERY) >= _COMPLAIN_EVERY:
            _complained[task] = time.monotonic()
            if isinstance(error, StoreError):
                log.warning("Cannot %s for now: %s", task, error)
            else:
                log.error("Unexpected error while trying to %s", task, exc_info=error)
