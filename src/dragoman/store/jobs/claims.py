"""Leasing work to a consumer."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Protocol

from sqlalchemy import Row, and_, bindparam, delete, select, tuple_, update

from dragoman.store.database import Database
from dragoman.store.jobs import queues
from dragoman.store.jobs.dequeue import Dequeuer
from dragoman.store.jobs.queues import StoredQueue
from dragoman.store.jobs.shapes import ALL_SLOTS, Claim, JobInput, LeasedSpan, Span
from dragoman.store.schema import inputs, jobs, leases, spans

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
        taking = Dequeuer(connection, rates, lines, now)
        deal(list({line.queue: None for line in lines}), taking)
        if not taking.cuts:
            return []
        if spent := [cut.number for cut in taking.cuts if cut.spent]:
            connection.execute(delete(spans).where(spans.c.number.in_(spent)))
        if rests := [cut.rest for cut in taking.cuts if not cut.spent]:
            connection.execute(_SHORTEN, rests)
        rows = [
            (tokens[cut.span.engine], piece, *cut.taken, now, now + lease)
            for piece, cut in enumerate(taking.cuts)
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
    with database.reading() as connection:
        query = select(leases.c.token).where(leases.c.expires < database.now()).distinct()
        return list(connection.scalars(query))


def _piece(row: Row[Any], contents: list[JobInput]) -> LeasedSpan:
    span = Span(*(getattr(row, name) for name in Span._fields))
    targets = {slot: target for slot, target in enumerate(row.targets) if span.slot in (slot, ALL_SLOTS)}
    return LeasedSpan(row.piece, span, row.tenant, row.task, targets, contents, row.queue)
