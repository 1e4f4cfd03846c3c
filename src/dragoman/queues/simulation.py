"""When work will be done if nothing new arrives, and what priorities would meet deadlines. Pure logic."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dragoman.queues.scheduler import of_tenants
from dragoman.store.jobs.queues import INFINITE, StoredQueue

# A deadline is aimed at with this part of the time that is left, since estimates err.
_MARGIN = 0.8
_TRIES = 24


class Forecast:
    """A fluid model of the scheduler. `backlog` is each queue's work, in seconds of all consumers together.

    *Progress* is a tenant's work divided by its weight. It is the same for all tenants that have work left.
    """

    def __init__(self, backlog: Mapping[StoredQueue, float]) -> None:
        self._tenants = {
            tenant: _Tenant(own, [backlog[queue] for queue in own])
            for tenant, own in of_tenants(backlog).items()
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
        infinite, backlog = np.array([queue.priority == INFINITE for queue in queues]), np.array(backlogs)
        weights = np.array([queue.weight for queue in queues], float)
        self._first, self._rest, self._weights = backlog[infinite], backlog[~infinite], weights[~infinite]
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


def priorities(backlog: Mapping[StoredQueue, float], deadlines: Sequence[DueJob]) -> dict[int, int]:
    """The queues to raise, by number. Each is raised by the factor by which it is late, until none is."""
    raised: dict[int, int] = {}

    def current(queue: StoredQueue) -> StoredQueue:
        return queue._replace(raised=raised.get(queue.number))

    for tries_left in reversed(range(_TRIES)):
        forecast, wanted = Forecast({current(queue): work for queue, work in backlog.items()}), dict(raised)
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
