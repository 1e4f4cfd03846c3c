"""What ETAs are worked out from: all the work that is left, and what consumers say of their speed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import delete, func, select

from dragoman.store.backend import distinct, upsert
from dragoman.store.database import Database
from dragoman.store.jobs.queues import StoredQueue
from dragoman.store.schema import consumers, jobs, leases, queues, spans


class ConsumerReport(NamedTuple):
    """A consumer's measured `rates`, and why each engine that is `down` is so, both by engine."""

    rates: Mapping[str, float]
    down: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Backlog:
    queues: Mapping[int, StoredQueue]
    running: Sequence[Any]
    waiting: Sequence[Any]
    """Both have a queue, a job, an engine and a size, in the order that they are served."""
    reports: Sequence[ConsumerReport]


def snapshot(database: Database) -> Backlog:
    running = (
        select(jobs.c.queue, leases.c.job, leases.c.engine, leases.c.size)
        .join(jobs, jobs.c.number == leases.c.job)
        .order_by(leases.c.since)
    )
    line = spans.c.queue, spans.c.position, spans.c.job
    waiting = select(spans.c.queue, spans.c.job, spans.c.engine, func.sum(spans.c.size))
    with database.reading() as connection:
        claimed = connection.execute(running).all()
        unclaimed = connection.execute(waiting.group_by(*line, spans.c.engine).order_by(*line)).all()
        busy = queues.c.number.in_(select(distinct(spans.c.queue))) | queues.c.number.in_(
            select(jobs.c.queue).join(leases, jobs.c.number == leases.c.job)
        )
        found = {row.number: StoredQueue(*row) for row in connection.execute(select(queues).where(busy))}
        alive = select(consumers.c.rates, consumers.c.down).where(consumers.c.expires > database.now())
        return Backlog(found, claimed, unclaimed, [ConsumerReport(*row) for row in connection.execute(alive)])


def deadlines(database: Database) -> Sequence[Any]:
    """Each unfinished job that has one: its `number`, `deadline` and `highest` priority."""
    query = select(jobs.c.number, jobs.c.deadline, jobs.c.highest)
    return database.rows(query.where(jobs.c.deadline.is_not(None), jobs.c.finished.is_(None)))


def announce(database: Database, consumer: str, report: ConsumerReport, lease: float) -> None:
    values = {"expires": database.now() + lease, **report._asdict()}
    with database.writing() as connection:
        row = upsert(connection, consumers).values(id=consumer, **values)
        connection.execute(row.on_conflict_do_update(index_elements=["id"], set_=values))


def resign(database: Database, consumer: str) -> None:
    database.change(delete(consumers).where(consumers.c.id == consumer))
