"""Which waiting items go into the next batch. Pure logic: no clock, lock or thread."""

import math
from collections.abc import Collection, Iterable
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import count, islice, zip_longest
from typing import Generic, TypeVar

T = TypeVar("T")

# The rank of the tickets that a task makes. Within a tenant the lowest goes first, or else the oldest.
RANK: ContextVar[float | None] = ContextVar("rank", default=None)
_ARRIVAL: ContextVar[int] = ContextVar("arrival")
_arrivals = count()


def mark_arrival() -> None:
    """Date every ticket that the current task goes on to make from now.

    A retry then keeps its place. Behind all newer work it would run last, while the other workers are idle.
    """
    _ARRIVAL.set(next(_arrivals))


class Urgency(IntEnum):
    """The priority classes of work. Lower goes first."""

    STREAM = 0
    REQUEST = 1
    DRAFT = 2
    BULK = 3


@dataclass(frozen=True, slots=True, eq=False)
class Ticket(Generic[T]):
    """An item in a `BatchQueue`, with all that decides its turn."""

    value: T
    size: int
    urgency: Urgency
    tenant: str = ""
    rank: float | None = field(default_factory=RANK.get)
    arrival: int = field(default_factory=lambda: _ARRIVAL.get(next(_arrivals)))


class BatchQueue(Generic[T]):
    """A priority queue that is emptied in batches.

    A batch holds at most `limit` items, whose sizes, padded to the largest, add up to at most `budget`.
    """

    def __init__(self, limit: int, budget: float) -> None:
        self._limit = limit
        self._budget = budget
        # Tenants in the order of their turns, each with an ordered set that a ticket leaves at no cost.
        self._waiting: dict[Urgency, dict[str, dict[Ticket[T], None]]] = {urgency: {} for urgency in Urgency}

    def __len__(self) -> int:
        return sum(len(line) for tenants in self._waiting.values() for line in tenants.values())

    def add(self, ticket: Ticket[T]) -> None:
        self._waiting[ticket.urgency].setdefault(ticket.tenant, {})[ticket] = None

    def discard(self, ticket: Ticket[T]) -> None:
        tenants = self._waiting[ticket.urgency]
        if ticket in tenants.get(ticket.tenant, ()):
            del tenants[ticket.tenant][ticket]
            if not tenants[ticket.tenant]:
                del tenants[ticket.tenant]

    def most_urgent(self) -> tuple[Urgency, dict[str, int]]:
        """The urgency whose turn it is, and how many tickets each tenant has of it."""
        urgency, tenants = next(entry for entry in self._waiting.items() if entry[1])
        return urgency, {tenant: len(line) for tenant, line in tenants.items()}

    def take_first(self, urgency: Urgency, tenant: str) -> Ticket[T]:
        ticket = next(iter(_by_rank(self._waiting[urgency][tenant])))
        self.discard(ticket)
        return ticket

    def take(self, most: int, budget: float = math.inf) -> list[Ticket[T]]:
        """Remove and return a batch of the most urgent tickets, with the oldest of the next tenant in turn.

        Urgencies are not mixed, since a batch is as slow as its slowest item. Tenants fill a batch by turns,
        except with bulk work: there each takes a whole batch of like sizes, which wastes least on padding.
        Drafts go one at a time, since a final may have to wait for them.
        """
        urgency, tenants = next(entry for entry in self._waiting.items() if entry[1])
        if urgency is Urgency.BULK:
            first = next(iter(tenants.values()))
            line = _by_likeness(first) if next(iter(first)).rank is None else _by_rank(first)
        else:
            turns = zip_longest(*map(_by_rank, tenants.values()))
            line = (ticket for turn in turns for ticket in turn if ticket)
        batch = self._fill(line, 1 if urgency is Urgency.DRAFT else min(most, self._limit), budget)
        for ticket in batch:
            tenants[ticket.tenant] = tenants.pop(ticket.tenant)
            self.discard(ticket)
        return batch

    def _fill(self, line: Iterable[Ticket[T]], most: int, budget: float) -> list[Ticket[T]]:
        batch: list[Ticket[T]] = []
        largest = 0
        for ticket in islice(line, most):
            largest = max(largest, ticket.size)
            if batch and largest * (len(batch) + 1) > min(budget, self._budget):
                break
            batch.append(ticket)
        return batch


def _by_likeness(line: Collection[Ticket[T]]) -> Iterable[Ticket[T]]:
    """The oldest ticket, and then those nearest to it in size."""
    size = min(line, key=lambda ticket: ticket.arrival).size
    return sorted(line, key=lambda ticket: (abs(ticket.size - size), ticket.arrival))


def _by_rank(line: Collection[Ticket[T]]) -> Iterable[Ticket[T]]:
    """Sort by rank, unless the first has none: a service without an `order` may share the model."""
    if next(iter(line)).rank is None:
        return line
    return sorted(line, key=lambda ticket: math.inf if ticket.rank is None else ticket.rank)
