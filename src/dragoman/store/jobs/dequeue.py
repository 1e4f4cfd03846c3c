"""Cutting work from the fronts of queues."""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

from sqlalchemy import Connection, bindparam, select

from dragoman.store.jobs import queues
from dragoman.store.jobs.queues import EngineLine, StoredQueue
from dragoman.store.jobs.shapes import Span
from dragoman.store.schema import inputs, spans

# A span whose lease has lapsed this often may hold an item that kills its consumer, so it goes out singly.
SUSPECT = 2
# However fast the engine, a round of claims has no more inputs, size or spans than these.
_INPUTS, _SIZE, _SPANS = 2000, 400_000, 256

_ORDER = [spans.c[name] for name in queues.ORDER]
_FRONT = (
    select(spans.c.number, spans.c.position, *(spans.c[name] for name in Span._fields))
    .where(
        spans.c.queue == bindparam("queue"),
        spans.c.engine == bindparam("engine"),
        spans.c.due <= bindparam("now"),
    )
    .order_by(*_ORDER)
    .limit(bindparam("most"))
)
_SIZES = (
    select(inputs.c.size)
    .where(
        inputs.c.job == bindparam("job"),
        inputs.c.place >= bindparam("start"),
        inputs.c.place < bindparam("stop"),
    )
    .order_by(inputs.c.place)
)
_LOCK_FIRST, _LOCK_NEXT = (queues.locking(bindparam("queue"), wait=wait) for wait in (True, False))


@dataclass(slots=True)
class _Cut:
    """A waiting span, and how much of its front has been taken."""

    number: int
    span: Span
    count: int = 0
    size: int = 0
    sizes: deque[int] = field(default_factory=deque)

    @property
    def spent(self) -> bool:
        return self.span.start + self.count == self.span.stop

    @property
    def taken(self) -> Span:
        return self.span._replace(stop=self.span.start + self.count, size=self.size)

    @property
    def rest(self) -> dict[str, int]:
        return {
            "which": self.number,
            "start": self.span.start + self.count,
            "size": self.span.size - self.size,
        }


class Dequeuer:
    """Takes work from the queues within one transaction.

    A queue is locked and read when its turn comes, which keeps it first in, first out for all consumers.
    """

    def __init__(
        self, connection: Connection, rates: Mapping[str, float], lines: Sequence[EngineLine], now: float
    ) -> None:
        self.full = False
        self.cuts: list[_Cut] = []
        self._connection = connection
        self._rates = rates
        self._now = now
        self._lines: defaultdict[int, list[EngineLine]] = defaultdict(list)
        for line in lines:
            self._lines[line.queue.number].append(line)
        self._fronts: dict[int, Iterator[_Cut]] = {}
        self._count = self._size = 0

    def take(self, queue: StoredQueue, seconds: float) -> float | None:
        if queue.number not in self._fronts:
            # Waiting for a second lock could deadlock, and passing the queue over would bend the order.
            locking = _LOCK_NEXT if self._fronts else _LOCK_FIRST
            paused = self._connection.execute(locking, {"queue": queue.number}).scalar()
            self.full = paused is None
            self._fronts[queue.number] = self._front(queue.number) if paused is False else iter(())
        before, cost = self._count, 0.0
        while cost < seconds and not self.full and (cut := next(self._fronts[queue.number], None)):
            rate, suspect = self._rates.get(cut.span.engine), cut.span.lapses >= SUSPECT
            if rate and not suspect:
                cost += rate * self._cut(cut, (seconds - cost) / rate)
                self.full = max(self._count / _INPUTS, self._size / _SIZE, len(self.cuts) / _SPANS) >= 1
                continue
            # An engine that has not been measured gets one item, and so does a suspect. That costs the turn.
            self.full = True
            if not (suspect and self.cuts):
                cost = max(seconds, cost + (rate or 0) * self._cut(cut, 0))
        return cost if self._count > before or self.full else None

    def _front(self, queue: int) -> Iterator[_Cut]:
        """The span at the front, as often as it is asked for, until it is spent."""
        for _, cut in heapq.merge(*map(self._read, self._lines[queue]), key=itemgetter(0)):
            while cut and not cut.spent:
                yield cut

    def _read(self, line: EngineLine) -> Iterator[tuple[tuple[Any, ...], _Cut | None]]:
        """A line's spans with their places. Its known front stands first, so it is read only if reached."""
        yield line.front, None
        seen: set[int] = set()
        asked = {"queue": line.queue.number, "engine": line.engine, "now": self._now}
        for most in (4, 32, _SPANS):
            rows = self._connection.execute(_FRONT, {**asked, "most": most}).all()
            for row in (row for row in rows if row.number not in seen):
                seen.add(row.number)
                yield (row.position, row.job, row.slot, row.stop), _Cut(row.number, Span(*row[2:]))
            if len(rows) < most:
                return

    def _cut(self, cut: _Cut, wanted: float) -> int:
        """Take inputs until they add up to the `wanted` size, or the round is full."""
        if not cut.count:
            self.cuts.append(cut)
        wanted, taken = min(wanted, _SIZE - self._size), 0
        while not taken or (taken < wanted and not cut.spent and self._count < _INPUTS):
            if not cut.sizes:
                cut.sizes += self._sizes(cut, wanted)
            size = cut.sizes.popleft()
            taken += size
            cut.size += size
            cut.count += 1
            self._count += 1
        self._size += taken
        return taken

    def _sizes(self, cut: _Cut, wanted: float) -> Sequence[int]:
        """The next inputs' sizes: about enough for this turn, and more if there have been turns before."""
        start, left = cut.span.start + cut.count, cut.span.size - cut.size
        if cut.span.stop - start == 1:
            return [left]
        count = min(int(wanted / left * (cut.span.stop - start)) + 4 * cut.count + 8, _INPUTS - self._count)
        stretch = {"job": cut.span.job, "start": start, "stop": min(start + count, cut.span.stop)}
        return self._connection.scalars(_SIZES, stretch).all()
