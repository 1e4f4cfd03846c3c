"""All that one process does for the queues."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from dragoman.flow import first_of, together
from dragoman.queues import outcomes
from dragoman.queues.consumer import Consumer
from dragoman.queues.eta import Eta
from dragoman.queues.outcomes import RunClaim
from dragoman.queues.polling import log, surviving
from dragoman.queues.sweeper import Sweeper
from dragoman.queues.webhooks.notifier import Notifier
from dragoman.settings import QueueSettings, Settings
from dragoman.store import Database, talks
from dragoman.store.jobs import backlog, claims, queues, settling
from dragoman.store.jobs.shapes import RETRY, WORK

# How long notifications that are under way get, in seconds, once all else has stopped.
_GRACE = 2.0


class Background:
    """A process's consumers, its notifier and its upkeep."""

    def __init__(
        self, database: Database, run: RunClaim, settings: Settings, is_live_busy: Callable[[], bool]
    ) -> None:
        self.notifier = Notifier(database, settings.webhooks)
        self._consumers = [Consumer(database, run, settings.queues) for _ in range(settings.server.consumers)]
        self._database = database
        self._settings = settings
        self._failure_line = run.failure_line
        self._sweeper = Sweeper(database, settings, is_live_busy)

    async def work(self, draining: asyncio.Event, overdue: asyncio.Event) -> None:
        """Run them all until the consumers have stopped, as `Consumer.work` describes."""
        loop, stopped = asyncio.get_running_loop(), asyncio.Event()

        def wake(topic: str) -> None:
            if topic.startswith(RETRY):
                self.notifier.reset_backoff(topic.partition(" ")[2])
            if topic == WORK:
                for consumer in self._consumers:
                    consumer.wakeup.set()
            elif not topic.startswith(talks.TOPIC):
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
        await first_of(consume(), self.notifier.work(stopped), self._upkeep())

    async def _upkeep(self) -> None:
        """The periodic tasks. Every server and consumer runs them, and any number may at once."""
        call, own = self._database.call, self._settings.queues
        await first_of(
            _every(min(1, own.lease / 4), "take back leases", partial(call, reap, own, self._failure_line)),
            _every(1, "heed deadlines", partial(call, heed_deadlines), duty=0.05),
            _every(min(5, own.retention), "free space", self._sweeper.sweep),
        )


def reap(database: Database, settings: QueueSettings, failure_line: outcomes.FailureLine) -> None:
    """Put the work of lost consumers back in its queues."""
    for token in claims.lapsed(database):
        if claim := claims.read(database, token):
            settlements = {
                piece.number: outcomes.lapsed(piece, settings, failure_line) for piece in claim.pieces
            }
            if settling.settle(database, claim, settlements, lapsed=True):
                log.warning("A consumer's lease lapsed, and its items wait again")


def heed_deadlines(database: Database) -> None:
    """Raise queues as far as their jobs' deadlines need, and let the others fall back."""
    now = database.now()
    deadlines = [(job.number, job.deadline - now, job.highest) for job in backlog.deadlines(database)]
    wanted = Eta(backlog.snapshot(database)).priorities(deadlines) if deadlines else {}
    queues.raise_to(database, wanted)


async def _every(seconds: float, task: str, work: Callable[[], Awaitable[None]], duty: float = 1) -> None:
    """Repeat `work` for ever, and less often if it would take more than the fraction `duty` of the time."""
    while True:
        began = time.monotonic()
        with surviving(task):
            await work()
        await asyncio.sleep(max(seconds, min(30, (time.monotonic() - began) * (1 / duty - 1))))
