"""When each job will be done if nothing new arrives, and what priorities would meet deadlines."""

import asyncio
import math
import statistics
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from dragoman.errors import Problem
from dragoman.queues.scheduler import GUESS, of_tenants
from dragoman.store import Database
from dragoman.store.jobs import backlog
from dragoman.store.jobs.backlog import Backlog, ConsumerReport
from dragoman.store.jobs.lookup import StoredJob
from dragoman.store.jobs.queues import INFINITE, StoredQueue

# A deadline is aimed at with this part of the time that is left, since estimates err.
_MARGIN = 0.8
_TRIES = 24
# Estimates that took this many seconds to make are cached for so many times as long, up to so many seconds.
_COSTLY, _KEPT, _OLDEST = 0.05, 20, 10
# The part of the claimed work that is taken to be still undone.
_UNDONE = 0.75

_PAUSED = Problem("paused", "its queue is paused")
_NOBODY = Problem("no_consumers", "no consumer is running; start `dragoman consumer`")


class Forecast:
    """A fluid model of the scheduler. `work` is each queue's backlog, in seconds of all consumers together.

    *Progress* is a tenant's work divided by its weight. It is the same for all tenants that have work left.
    """

    def __init__(self, work: Mapping[StoredQueue, float]) -> None:
        self._tenants = {
            tenant: _Tenant(own, [work[queue] for queue in own]) for tenant, own in of_tenants(work).items()
        }
        moments = [each.progress for each in self._tenants.values()]
        self._progress = np.unique(np.concatenate([[0.0], *moments]))
        self._seconds = np.zeros_like(self._progress)
        for each in self._tenants.values():
            self._seconds += np.interp(self._progress, each.progress, each.work)

    def seconds(self, queue: StoredQueue, served: float) -> float:
        """How long it takes until a queue has been served so much."""
        tenant = self._tenants[queue.tenant]
        progress = np.interp(tenant.work_when(queue, served), tenant.work, tenant.progress)
        return float(np.interp(progress, self._progress, self._seconds))


class _Tenant:
    """A tenant's `work` and `progress` at each moment when one of its queues runs dry."""

    def __init__(self, queues: Sequence[StoredQueue], backlogs: Sequence[float]) -> None:
        infinite, work = np.array([queue.priority == INFINITE for queue in queues]), np.array(backlogs)
        weights = np.array([queue.weight for queue in queues], float)
        self._first, self._rest, self._weights = work[infinite], work[~infinite], weights[~infinite]
        ends = np.array([self.work_when(queue, own) for queue, own in zip(queues, backlogs, strict=True)])
        order = ends.argsort()
        highest_left = np.maximum.accumulate(weights[order][::-1])[::-1]
        self.work = np.concatenate([[0.0], ends[order]])
        self.progress = np.concatenate([[0.0], np.cumsum(np.diff(self.work) / highest_left)])

    def work_when(self, queue: StoredQueue, served: float) -> float:
        if queue.priority == INFINITE:
            return float(np.minimum(self._first, served).sum())
        return float(self._first.sum() + np.minimum(self._rest, served / queue.weight * self._weights).sum())


class DueJob(NamedTuple):
    """A job with `seconds` to its deadline. It ends once its queue has been `served` so much work."""

    queue: StoredQueue
    served: float
    seconds: float
    highest: int  # The priority to which its queue may be raised.


def priorities(work: Mapping[StoredQueue, float], deadlines: Sequence[DueJob]) -> dict[int, int]:
    """The queues to raise, by number. Each is raised by the factor by which it is late, until none is."""
    raised: dict[int, int] = {}

    def current(queue: StoredQueue) -> StoredQueue:
        return queue._replace(raised=raised.get(queue.number))

    for tries_left in reversed(range(_TRIES)):
        forecast, wanted = Forecast({current(queue): own for queue, own in work.items()}), dict(raised)
        for queue, served, seconds, highest in deadlines:
            late = forecast.seconds(current(queue), served) / max(_MARGIN * seconds, 1e-9)
            weight = current(queue).weight
            if late > 1 and queue.priority != INFINITE and weight < highest:
                higher = min(highest, math.ceil(weight * late)) if tries_left else highest
                wanted[queue.number] = max(higher, wanted.get(queue.number, 0))
        if wanted == raised:
            break
        raised = wanted
    return raised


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
    eta = Eta(backlog.snapshot(database))
    return eta, time.monotonic() - began


def _pace(reports: Sequence[ConsumerReport], engine: str) -> float | None:
    """Seconds for a unit of size. None if no consumer can run the engine."""
    able = [report for report in reports if engine not in report.down]
    measured = [report.rates[engine] for report in able if engine in report.rates]
    usual = statistics.fmean(measured) if measured else GUESS
    return 1 / math.fsum(1 / report.rates.get(engine, usual) for report in able) if able else None
