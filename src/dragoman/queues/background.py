"""All that one process does for the queues."""

import asyncio
from contextlib import suppress

from dragoman.flow import first_of, together
from dragoman.queues.consumer import Consumer
from dragoman.queues.outcomes import RunClaim
from dragoman.queues.upkeep import upkeep
from dragoman.queues.webhooks.notifier import Notifier
from dragoman.settings import Settings
from dragoman.store import Database
from dragoman.store.jobs.shapes import RETRY, WORK

# How long notifications that are under way get, in seconds, once all else has stopped.
_LAST_WORDS = 2.0


class Background:
    def __init__(self, database: Database, run: RunClaim, settings: Settings) -> None:
        self.notifier = Notifier(database, settings.webhooks)
        self._consumers = [Consumer(database, run, settings.queues) for _ in range(settings.server.consumers)]
        self._database = database
        self._settings = settings

    async def work(self, draining: asyncio.Event, overdue: asyncio.Event) -> None:
        """Until the consumers have stopped, as `Consumer.work` describes."""
        loop, stopped = asyncio.get_running_loop(), asyncio.Event()

        def wake(bell: str) -> None:
            if bell.startswith(RETRY):
                self.notifier.forgive(bell.partition(" ")[2])
            for listener in self._consumers if bell == WORK else [self.notifier]:
                listener.bell.ring()

        def hear(bell: str) -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(wake, bell)

        async def consume() -> None:
            await together(
                [wake_to_drain(), *(consumer.work(draining, overdue) for consumer in self._consumers)]
            )
            stopped.set()
            self.notifier.bell.ring()
            await asyncio.sleep(_LAST_WORDS)  # The notifier ends first, unless an endpoint is slow.

        async def wake_to_drain() -> None:
            await draining.wait()
            wake(WORK)

        self._database.backend.listen(hear)
        await first_of(consume(), self.notifier.work(stopped), upkeep(self._database, self._settings))
