"""Leasing work to a consumer, by cutting it from the fronts of queues."""

import heapq
import secrets
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, Protocol

from sqlalchemy import Connection, Row, and_, bindparam, delete, select, tuple_, update

from dragoman.store.database import Database
from dragoman.store.jobs import queues
from dragoman.store.jobs.queues import EngineLine, StoredQueue
from dragoman.store.jobs.shapes import ALL_SLOTS, Claim, JobInput, LeasedSpan, Span
from dragoman.store.schema import inputs, jobs, leases, spans

# A span whose lease has lapsed this often may hold an item that kills its consumer, so it goes out singly.
SUSPECT = 2
# However fast the engine, a round of claims has no more inputs, size or spans than these.
_INPUTS, _SIZE, _SPANS = 2000, 400_000, 256

_SHORTEN = update(spans).where(spans.c.number == bindparam("which"))
_LEASED = leases.c.token == bindparam("token")
_PIECES = (
    select(leases, jobs.c.tenant, jobs.c.queue, jobs.c.task, jobs.c.targets)
    .join(jobs, jobs.c.number == leases.c.job)
    .where(_LEASED)
    .order_by(leases.c.piece)
)
_CONTENTS = (
    select(leases.c.piece, inputs.c.size, inputs.c.label, inputs.c.content)
    .join(
        inputs,
        and_(inputs.c.job == leases.c.job, inputs.c.place >= leases.c.start, inputs.c.place < leases.c.stop),
    )
    .where(_LEASED)
    .order_by(leases.c.piece, inputs.c.place)
)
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


class QueueSource(Protocol):
    """Queues, as a scheduler sees them."""

    full: bool
    """Whether no more can be taken in this round."""

    def take(self, queue: StoredQueue, seconds: float) -> float | None:
        """Take at least one item and about so much engine time, and say how much. None if there is none."""


Deal = Callable[[Sequence[StoredQueue], QueueSource], None]


def claim(
    database: Database, deal: Deal, rates: Mapping[str, float], avoiding: Collection[str], lease: float
) -> list[Claim]:
    """One round: what `deal` takes, as a claim for each engine. `rates` are in seconds for a unit of size."""
    if not (lines := queues.backlogged(database, avoiding)):
        return []
    tokens: defaultdict[str, str] = defaultdict(lambda: secrets.token_hex(8))
    with database.writing() as connection:
        now = database.now()
        dequeuer = _Dequeuer(connection, rates, lines, now)
        deal(list({line.queue: None for line in lines}), dequeuer)
        if not dequeuer.cuts:
            return []
        if spent := [cut.number for cut in dequeuer.cuts if cut.spent]:
            connection.execute(delete(spans).where(spans.c.number.in_(spent)))
        if rests := [cut.rest for cut in dequeuer.cuts if not cut.spent]:
            connection.execute(_SHORTEN, rests)
        rows = [
            (tokens[cut.span.engine], piece, *cut.taken, now, now + lease)
            for piece, cut in enumerate(dequeuer.cuts)
        ]
        database.backend.load(connection, leases, rows)
    return [found for token in tokens.values() if (found := read(database, token))]


def read(database: Database, token: str) -> Claim | None:
    """What is still under a claim's lease."""
    contents: defaultdict[int, list[JobInput]] = defaultdict(list)
    with database.reading() as connection:
        for piece, size, label, content in connection.execute(_CONTENTS, {"token": token}).all():
            contents[piece].append(JobInput(size, label, content))
        rows = connection.execute(_PIECES, {"token": token}).all()
    pieces = [_piece(row, contents[row.piece]) for row in rows]
    return Claim(token, pieces[0].span.engine, pieces) if pieces else None


def renew(database: Database, tokens: Collection[str], lease: float) -> None:
    """A lease that is locked is being ended, so there is no need to wait for it."""
    key = leases.c.token, leases.c.piece
    free = select(*key).where(leases.c.token.in_(tokens)).with_for_update(skip_locked=True)
    with database.writing() as connection:
        connection.execute(
            update(leases).where(tuple_(*key).in_(free)).values(expires=database.now() + lease)
        )


def lapsed(database: Database) -> list[str]:
    query = select(leases.c.token).where(leases.c.expires < database.now()).distinct()
    return [row.token for row in database.rows(query)]


def _piece(row: Row[Any], contents: list[JobInput]) -> LeasedSpan:
    span = Span(*(getattr(row, name) for name in Span._fields))
    targets = {slot: target for slot, target in enumerate(row.targets) if span.slot in (slot, ALL_SLOTS)}
    return LeasedSpan(row.piece, span, row.tenant, row.task, targets, contents, row.queue)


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


class _Dequeuer:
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
