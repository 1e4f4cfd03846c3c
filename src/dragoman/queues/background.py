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
_GRACE = 2.0


class Background:
    """A process's consumers, its notifier and its upkeep."""

    def __init__(self, database: Database, run: RunClaim, settings: Settings) -> None:
        self.notifier = Notifier(database, settings.webhooks)
        self._consumers = [Consumer(database, run, settings.queues) for _ in range(settings.server.consumers)]
        self._database = database
        self._settings = settings
        self._run = run

    async def work(self, draining: asyncio.Event, overdue: asyncio.Event) -> None:
        """Run them all until the consumers have stopped, as `Consumer.work` describes."""
        loop, stopped = asyncio.get_running_loop(), asyncio.Event()

        def wake(topic: str) -> None:
            if topic.startswith(RETRY):
                self.notifier.reset_backoff(topic.partition(" ")[2])
            if topic == WORK:
                for consumer in self._consumers:
                    consumer.wakeup.set()
            else:
                self.notifier.wakeup.set()

        def hear(topic: str) -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(wake, topic)

        async def consume() -> None:
            await together([wake_to_drain(), *(each.work(draining, overdue) for each in self._consumers)])
            stopped.set()
            self.notifier.wakeup.set()
            await asyncio.sleep(_GRACE)  # The notifier ends first, unless an endpoint is slow.

        async def wake_to_drain() -> None:
            await draining.wait()
            wake(WORK)

        self._database.backend.listen(hear)
        tidying = upkeep(self._database, self._settings, self._run.failure_line)
        await first_of(consume(), self.notifier.work(stopped), tidying)
