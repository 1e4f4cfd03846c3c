"""Telling a database that is frozen from one that is slow, so that callers hear of it within seconds."""

import asyncio
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from dragoman.errors import StoreError

T = TypeVar("T")

# In seconds: how long a call waits before the database is probed, and how long the probe may take.
_SUSPICIOUS, _PROBE_TIMEOUT = 1.0, 3.0


class Watchdog:
    """Ends the wait for a call while `probe`, the smallest use of the database, does not return either."""

    def __init__(self, probe: Callable[[], object]) -> None:
        self._probe = probe
        self._latest: tuple[Future[None], float] | None = None

    async def watching(self, call: Coroutine[Any, Any, T]) -> T:
        loop = asyncio.get_running_loop()

        def check() -> None:
            if self._is_frozen():
                timeout.reschedule(0)
            else:
                timers[0] = loop.call_later(_SUSPICIOUS / 2, check)

        timers = [loop.call_later(_SUSPICIOUS, check)]
        try:
            async with asyncio.timeout(None) as timeout:
                return await call
        except TimeoutError:
            if timeout.expired():
                raise StoreError("the database does not answer") from None
            raise
        finally:
            timers[0].cancel()

    def _is_frozen(self) -> bool:
        now = time.monotonic()
        if self._latest is None or (self._latest[0].done() and now > self._latest[1] + _SUSPICIOUS):
            self._latest = Future(), now
            threading.Thread(
                target=self._run, args=self._latest[:1], name="dragoman-probe", daemon=True
            ).start()
        probed, began = self._latest
        return not probed.done() and now > began + _PROBE_TIMEOUT

    def _run(self, probed: Future[None]) -> None:
        try:
            self._probe()
        except StoreError:
            pass  # A database that fails has answered, and so will fail the calls itself.
        finally:
            probed.set_result(None)
