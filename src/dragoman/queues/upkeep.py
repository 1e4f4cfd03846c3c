"""What must be done now and then. Every server and consumer does it, and any number may at once."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial

from dragoman.flow import together
from dragoman.queues import outcomes
from dragoman.queues.eta import Eta
from dragoman.queues.polling import log, surviving
from dragoman.settings import QueueSettings, Settings
from dragoman.store import Database, lexicons
from dragoman.store.jobs import backlog, claims, queues, retention, settling

# Between two steps of a purge, in seconds, so that other processes get SQLite's lock.
_BREATHER = 0.05


async def upkeep(database: Database, settings: Settings, failure_line: outcomes.FailureLine) -> None:
    own = settings.queues
    reaping = partial(database.call, reap, own, failure_line)
    await together(
        [
            _every(min(1, own.lease / 4), "take back leases", reaping),
            _every(1, "heed deadlines", partial(database.call, heed_deadlines), duty=0.05),
            _every(min(5, own.retention), "free space", partial(_sweep, database, settings)),
        ]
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
    now, before = database.now(), queues.raised(database)
    deadlines = [(job.number, job.deadline - now, job.highest) for job in backlog.deadlines(database)]
    wanted = Eta(backlog.census(database)).priorities(deadlines) if deadlines else {}
    changed = [number for number in {*before, *wanted} if before.get(number) != wanted.get(number)]
    queues.raise_to(database, {number: wanted.get(number) for number in changed})


async def _sweep(database: Database, settings: Settings) -> None:
    """Delete what has expired, step by step, and give its space back."""
    retry_window, more = sum(settings.webhooks.schedule), True
    while more:
        more = await database.call(retention.expire, settings.queues.retention, retry_window)
        more |= await database.call(retention.purge)
        more = more or await database.call(Database.shrink)
        await asyncio.sleep(_BREATHER)
    await database.call(retention.tidy)
    await database.call(lexicons.purge)


async def _every(seconds: float, task: str, work: Callable[[], Awaitable[None]], duty: float = 1) -> None:
    """Repeat `work` for ever, and less often if it would take more than the fraction `duty` of the time."""
    while True:
        began = time.monotonic()
        with surviving(task):
            await work()
        await asyncio.sleep(max(seconds, min(30, (time.monotonic() - began) * (1 / duty - 1))))
