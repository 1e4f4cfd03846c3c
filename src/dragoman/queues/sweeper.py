"""Deleting what has expired and giving its space back, in steps that yield to live work."""

import asyncio
import time
from collections.abc import Callable, Iterator

from dragoman.settings import Settings
from dragoman.store import Database, lexicons, talks
from dragoman.store.channels import expiry
from dragoman.store.engines import blobs
from dragoman.store.jobs import retention
from dragoman.store.transcripts import deletion

# Between two steps, in seconds, so that other processes get SQLite's lock.
_BREATHER = 0.05
# While live work runs, a step is followed by a rest this many times as long, of at most so many seconds.
_REST, _LONGEST_REST = 50, 5.0


class Sweeper:
    def __init__(self, database: Database, settings: Settings, is_live_busy: Callable[[], bool]) -> None:
        self._database = database
        self._settings = settings
        self._is_live_busy = is_live_busy
        self._scrubber = deletion.IndexScrubber(database)

    async def sweep(self) -> None:
        steps = (True for _ in self._steps())
        await self._give_way(_LONGEST_REST)
        while True:
            began = time.monotonic()
            if not await self._database.run(lambda: next(steps, False)):
                return
            rest = _REST * (time.monotonic() - began)
            await asyncio.sleep(_BREATHER)
            await self._give_way(min(rest, _LONGEST_REST))

    def _steps(self) -> Iterator[None]:
        database, retry_window = self._database, sum(self._settings.webhooks.schedule)
        yield from talks.purge(database)
        yield from expiry.expire(database)
        yield from deletion.purge(database)
        yield from self._scrubber.steps()
        more = True
        while more:
            more = retention.expire(database, self._settings.queues.retention, retry_window)
            more |= retention.purge(database)
            more = more or database.shrink()
            yield
        retention.tidy(database)
        yield from lexicons.clean_up(database)
        yield from blobs.clean_up(database)
        database.scrub(thoroughly=True)

    async def _give_way(self, seconds: float) -> None:
        """Wait for live work to end, but not for longer than this: a busy server needs its space too."""
        until = time.monotonic() + seconds
        while self._is_live_busy() and time.monotonic() < until:  # noqa: ASYNC110
            await asyncio.sleep(_BREATHER)
