"""What is ahead of each job: its ETA, or why it has none."""

import asyncio
import math
import statistics
import time
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from dragoman.errors import Problem
from dragoman.queues.rates import GUESS
from dragoman.queues.simulation import DueJob, Forecast, priorities
from dragoman.store import Database
from dragoman.store.jobs import backlog
from dragoman.store.jobs.backlog import Backlog, Report
from dragoman.store.jobs.lookup import StoredJob
from dragoman.store.jobs.queues import StoredQueue

# Estimates that took this many seconds to make are cached for so many times as long, up to so many seconds.
_COSTLY, _KEPT, _OLDEST = 0.05, 20, 10
# The part of the claimed work that is taken to be still undone.
_UNDONE = 0.75

_PAUSED = Problem("paused", "its queue is paused")
_NOBODY = Problem("no_consumers", "no consumer is running; start `dragoman consumer`")


class Eta:
    """The ETAs of all jobs and queues at one moment. Work is in seconds of all consumers together."""

    def __init__(self, found: Backlog) -> None:
        self.consumers = len(found.reports)
        self._queues = found.queues
        self._pace = cache(lambda engine: _pace(found.reports, engine))
        self._backlog: defaultdict[StoredQueue, float] = defaultdict(float)
        self._served: dict[int, tuple[StoredQueue, float]] = {}
        self._held_up: dict[int, Problem] = {}
        # What has been claimed goes first, whatever the priorities. Some of it is done already.
        self._lead, self._ends = 0.0, dict[int, float]()
        self._queue_ends: dict[int, float] = {}
        for number, job, engine, size in found.running:
            self._lead += _UNDONE * size * (self._pace(engine) or 0)
            self._ends[job] = self._queue_ends[number] = self._lead
        for number, job, engine, size in found.waiting:
            if (queue := found.queues.get(number)) is None or queue.paused:
                continue
            if (pace := self._pace(engine)) is not None:
                self._backlog[queue] += float(size) * pace
                self._served[job] = queue, self._backlog[queue]
            elif found.reports:
                self._held_up[job] = Problem("engine_down", found.reports[0].down[engine])
        self._forecast = Forecast(self._backlog)

    def of_job(self, job: StoredJob) -> tuple[float | None, Problem | None]:
        """Seconds until it is finished, or else what holds it up."""
        if job.finished is not None:
            return 0.0, None
        if job.paused:
            return None, _PAUSED
        if not self.consumers:
            return None, _NOBODY
        if job.number in self._held_up:
            return None, self._held_up[job.number]
        queue, served = self._served.get(job.number, (None, 0.0))
        if queue and queue.number == job.queue:
            return round(self._lead + self._forecast.seconds(queue, served), 1), None
        if not queue and job.number in self._ends:
            return round(self._ends[job.number], 1), None
        # It came after these estimates were made, so it is last in its queue.
        own = job.size * (self._pace(job.engines[0]) or GUESS) * (1 - (job.done + job.failed) / job.total)
        return round((self.of_queue(job.queue) or self._lead) + own, 1), None

    def of_queue(self, number: int) -> float | None:
        if (queue := self._queues.get(number)) is None or queue not in self._backlog:
            return round(self._queue_ends[number], 1) if number in self._queue_ends else None
        return round(self._lead + self._forecast.seconds(queue, self._backlog[queue]), 1)

    def priorities(self, deadlines: Sequence[tuple[int, float, int]]) -> dict[int, int]:
        """The priorities, by queue, that meet these deadlines: (job, seconds left, highest priority)."""
        known = [
            DueJob(*self._served[job], seconds - self._lead, highest)
            for job, seconds, highest in deadlines
            if job in self._served
        ]
        return priorities(self._backlog, known)


class Etas:
    """A cache of the latest `Eta`. Making one reads every unfinished job, so with many it is kept longer."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._making = asyncio.Lock()
        self._latest: tuple[Eta, float, float] | None = None

    async def get(self, *, rough: bool = False) -> Eta:
        """The current estimates. If `rough`, cached ones will do even when new ones would cost little."""
        async with self._making:
            if self._latest:
                eta, made, took = self._latest
                if (rough or took > _COSTLY) and time.monotonic() - made < min(_KEPT * took, _OLDEST):
                    return eta
            eta, took = await self._database.call(_estimate)
            self._latest = eta, time.monotonic(), took
            return eta


def _estimate(database: Database) -> tuple[Eta, float]:
    began = time.monotonic()
    eta = Eta(backlog.census(database))
    return eta, time.monotonic() - began


def _pace(reports: Sequence[Report], engine: str) -> float | None:
    """Seconds for a unit of size. None if no consumer can run the engine."""
    able = [report for report in reports if engine not in report.down]
    measured = [report.rates[engine] for report in able if engine in report.rates]
    usual = statistics.fmean(measured) if measured else GUESS
    return 1 / math.fsum(1 / report.rates.get(engine, usual) for report in able) if able else None
