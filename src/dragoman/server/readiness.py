"""Whether the database answers, for a route that anybody may call as often as they like."""

import asyncio
import logging
import math

from dragoman.errors import StoreError
from dragoman.store import Database

log = logging.getLogger("dragoman.server")

# In seconds: how long the database has to answer, and how long its answer stands.
_TIMEOUT, _FRESH = 2.0, 1.0


class Readiness:
    """Asks the database one question at a time, on a thread of its own. All who ask meanwhile share it."""

    def __init__(self, database: Database) -> None:
        self._database = database.apart(1)
        self._probe: asyncio.Task[bool] | None = None
        self._deadline = self._expires = -math.inf
        self._was_ready = True

    async def check(self) -> bool:
        """Never waits beyond the timeout. A change is logged, since the requests are not."""
        now = asyncio.get_running_loop().time()
        if self._probe is None or (self._probe.done() and now >= self._expires):
            self._probe, self._deadline = asyncio.create_task(self._ask()), now + _TIMEOUT
        probe = self._probe
        if not probe.done():
            await asyncio.wait([probe], timeout=max(0, self._deadline - now))
        ready = probe.done() and probe.result()
        if ready and not self._was_ready:
            log.info("Ready: the database answers again")
        elif self._was_ready and not ready:
            log.warning("Not ready: the database does not answer")
        self._was_ready = ready
        return ready

    async def _ask(self) -> bool:
        loop = asyncio.get_running_loop()
        try:
            await self._database.call(Database.ping)
        except StoreError:
            return False
        finally:
            self._expires = loop.time() + _FRESH
        return loop.time() <= self._deadline
