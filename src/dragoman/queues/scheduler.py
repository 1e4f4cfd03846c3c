"""Whose turn it is. Pure logic: it knows no clock but the engine time that it hands out.

A tenant's share is the highest priority among its backlogged queues, which divide it by their priorities.
"""

import random
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Generic, TypeVar

from dragoman.store.jobs.claims import QueueSource
from dragoman.store.jobs.queues import INFINITE, StoredQueue

K = TypeVar("K", bound=Hashable)

# The engine time in a round of claims, in seconds, and the number of turns that it is dealt in. Turns are
# short, and each goes to whoever is owed most, so even a priority of 1000 makes no long burst.
ROUND, _TURNS = 2.0, 16
# Queues that prove empty or tiny must not make a round endless.
_MOST_TURNS = 4 * _TURNS
# Seconds for a unit of size, where an engine has not been measured.
GUESS = 5e-4


class Deficits(Generic[K]):
    """Deficit round robin, smoothed: whatever one is served, all earn by weight, and the most owed goes next.

    One who leaves in debt goes on earning until that is paid, so leaving and coming back gains nothing.
    """

    def __init__(self) -> None:
        self._owed: dict[K, float] = {}
        self._weights: dict[K, float] = {}
        self._present: Mapping[K, float] = {}

    def attend(self, weights: Mapping[K, float]) -> None:
        """Say who is waiting now. What is owed to those who have left is shared among them."""
        forfeited = 0.0
        for key in [key for key, owed in self._owed.items() if owed >= 0 and key not in weights]:
            forfeited += self._owed.pop(key)
            del self._weights[key]
        self._present = weights
        self._weights |= weights
        total = sum(weights.values())
        for key, weight in weights.items():
            self._owed[key] = self._owed.get(key, 0.0) + forfeited * weight / total

    def is_due(self, key: K, turn: float) -> bool:
        """Whether one is waiting, and no more than a turn ahead of its share."""
        return key in self._present and self._owed[key] > -turn

    def next(self, turn: float) -> K:
        """Who would be owed most after one more turn."""
        share = turn / sum(self._weights.values())
        return max(self._present, key=lambda key: self._owed[key] + share * self._weights[key])

    def charge(self, served: K, cost: float) -> None:
        if served not in self._owed:
            return
        share = cost / sum(self._weights.values())
        for key, weight in self._weights.items():
            self._owed[key] += share * weight
        self._owed[served] -= cost


class Scheduler:
    """Deficit round robin in two levels: tenants, and then their queues. Deficits carry over between rounds.

    Each consumer has one for all its engines, since those share its cores.
    Ties are broken by chance, or all consumers would start on the same queues.
    """

    def __init__(self, seconds: float = ROUND, seed: int | str = 0) -> None:
        self._chance = random.Random(seed)
        self._seconds = seconds
        self._tenants: Deficits[str] = Deficits()
        self._queues: dict[str, Deficits[int]] = {}
        self._known: set[int] = set()
        self._corrections: deque[tuple[str, int, float]] = deque()

    def deal(self, backlog: Sequence[StoredQueue], source: QueueSource) -> None:
        """Take one round's work from the backlogged queues."""
        waiting = {queue.number: queue for queue in backlog}
        left, turn = self._seconds, self._seconds / _TURNS
        self._attend(backlog)
        for _ in range(_MOST_TURNS):
            if not waiting or source.full or left <= 0:
                return
            tenant = self._tenants.next(turn)
            number = self._queues[tenant].next(turn)
            cost = self._serve(waiting[number], source, min(turn, left))
            if cost is None:
                del waiting[number]
                self._attend(waiting.values())
            left -= cost or 0

    def deal_to_new(self, backlog: Sequence[StoredQueue], source: QueueSource) -> None:
        """Between rounds, give queues that have just filled a first turn early. They pay for it as usual."""
        new, turn = [queue for queue in backlog if queue.number not in self._known], self._seconds / _TURNS
        self._attend(backlog)
        for queue in sorted(new, key=lambda queue: -queue.weight)[:_TURNS]:
            tenant_due = self._tenants.is_due(queue.tenant, turn)
            if tenant_due and self._queues[queue.tenant].is_due(queue.number, turn) and not source.full:
                self._serve(queue, source, turn)

    def correct(self, tenant: str, queue: int, seconds: float) -> None:
        """Charge for work that took so much longer than estimated. It is thread-safe, even during a round."""
        self._corrections.append((tenant, queue, seconds))

    def _serve(self, queue: StoredQueue, source: QueueSource, seconds: float) -> float | None:
        cost = source.take(queue, seconds)
        self._charge(queue.tenant, queue.number, cost or 0)
        return cost

    def _charge(self, tenant: str, queue: int, cost: float) -> None:
        self._tenants.charge(tenant, cost)
        if tenant in self._queues:
            self._queues[tenant].charge(queue, cost)

    def _attend(self, backlog: Iterable[StoredQueue]) -> None:
        while self._corrections:
            self._charge(*self._corrections.popleft())
        by_tenant = of_tenants(sorted(backlog, key=lambda _: self._chance.random()))
        self._known = {queue.number for own in by_tenant.values() for queue in own}
        self._tenants.attend({tenant: max(each.weight for each in own) for tenant, own in by_tenant.items()})
        self._queues = {tenant: self._queues.get(tenant) or Deficits() for tenant in by_tenant}
        for tenant, own in by_tenant.items():
            infinite = {queue.number: 1 for queue in own if queue.priority == INFINITE}
            self._queues[tenant].attend(infinite or {queue.number: queue.weight for queue in own})


def of_tenants(queues: Iterable[StoredQueue]) -> dict[str, list[StoredQueue]]:
    by_tenant = defaultdict(list)
    for queue in queues:
        by_tenant[queue.tenant].append(queue)
    return by_tenant
