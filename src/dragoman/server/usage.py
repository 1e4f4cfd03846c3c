"""Usage, counted in memory and written behind, so that no request waits for the disk."""

import asyncio
import logging
from collections import defaultdict
from contextlib import suppress
from datetime import date

from dragoman.errors import StoreError
from dragoman.server.auth import Identity
from dragoman.store import Database, Usage
from dragoman.store.usage import add_usage, usage_totals

log = logging.getLogger(__name__)

_WRITE_EVERY = 1.0


class UsageMeter:
    def __init__(self, database: Database) -> None:
        # A write that was given up might still commit, and then be counted twice.
        self._database, self._writer = database, database.apart(1, patient=True)
        self._unwritten: defaultdict[str, Usage] = defaultdict(Usage)
        self._writing = asyncio.Lock()

    def count(self, caller: Identity, usage: Usage) -> None:
        self.charge(caller.tenant, usage)

    def charge(self, tenant: str, usage: Usage) -> None:
        self._unwritten[tenant] += usage

    async def totals(self, caller: Identity, since: date = date.min) -> dict[str, Usage]:
        """Usage by tenant: the caller's own, and for an admin everyone's."""
        with suppress(TimeoutError):  # What is not written by then shows next time.
            await asyncio.wait_for(asyncio.shield(self._write()), 2 * _WRITE_EVERY)
        totals = {caller.tenant: Usage()} | await self._database.call(usage_totals, since)
        return totals if caller.admin else {caller.tenant: totals[caller.tenant]}

    async def keep_writing(self, until: asyncio.Future[None]) -> None:
        while True:
            stopping, _ = await asyncio.wait([until], timeout=_WRITE_EVERY)
            await self._write()
            if stopping:
                return

    async def _write(self) -> None:
        async with self._writing:
            used, self._unwritten = self._unwritten, defaultdict(Usage)
            try:
                if used:
                    await self._writer.call(add_usage, used)
            except StoreError as error:
                log.warning("Usage is kept in memory for now: %s", error)
                for tenant, usage in used.items():
                    self._unwritten[tenant] += usage
