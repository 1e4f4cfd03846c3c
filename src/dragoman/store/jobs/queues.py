"""Queues: making them, finding those with work, pausing them, and counting what they hold."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, bindparam, case, exists, func, select, update

from dragoman.errors import LimitError, NotFound
from dragoman.store.database import Database
from dragoman.store.jobs.shapes import ALL_SLOTS, WORK
from dragoman.store.schema import jobs, leases, queues, spans
from dragoman.store.tenants import lock_tenant

INFINITE = -1


class StoredQueue(NamedTuple):
    number: int
    tenant: str
    name: str
    priority: int
    highest: int = 1000
    raised: int | None = None
    paused: bool = False

    @property
    def weight(self) -> int:
        """Its priority, as it counts between tenants."""
        return self.highest if self.priority == INFINITE else self.raised or self.priority


@dataclass(frozen=True, slots=True)
class Tally:
    """A queue's unfinished `jobs`, and its items by state, of the jobs that are still kept."""

    queue: StoredQueue
    jobs: int
    waiting: int
    running: int
    done: int
    failed: int


class EngineLine(NamedTuple):
    """One engine's spans in a queue. The first of them was at this place in `ORDER`."""

    queue: StoredQueue
    engine: str
    front: tuple[Any, ...]


ORDER = "position", "job", "slot", "stop"


def _lines() -> Select[*tuple[Any, ...]]:
    """The query for lines that have work. It steps through the index from one line's front to the next."""
    here, other = spans.alias("here"), spans.alias("other")
    first = select(other.c.number).order_by(*(other.c[name] for name in ("queue", "engine", *ORDER))).limit(1)
    fronts = select(first.scalar_subquery().label("number")).cte("fronts", recursive=True)
    steps = (other.c.queue == here.c.queue) & (other.c.engine > here.c.engine), other.c.queue > here.c.queue
    following = func.coalesce(*(first.where(step).correlate(here).scalar_subquery() for step in steps))
    fronts = fronts.union_all(select(following).join_from(fronts, here, here.c.number == fronts.c.number))
    due = select(1).where(
        other.c.queue == spans.c.queue, other.c.engine == spans.c.engine, other.c.due <= bindparam("now")
    )
    return (
        select(queues, spans.c.engine, *(spans.c[name] for name in ORDER))
        .join_from(fronts, spans, spans.c.number == fronts.c.number)
        .join(queues, queues.c.number == spans.c.queue)
        .where(~queues.c.paused, due.limit(1).correlate(spans).scalar_subquery() == 1)
    )


_LINES = _lines()


def backlogged(database: Database, avoiding: Collection[str]) -> list[EngineLine]:
    """The lines that have work due. The cost grows with their number, and not with what they hold."""
    width = len(StoredQueue._fields)
    rows = database.rows(_LINES, now=database.now())
    return [
        EngineLine(StoredQueue(*row[:width]), row[width], row[width + 1 :])
        for row in rows
        if row[width] not in avoiding
    ]


def enter(connection: Connection, tenant: str, name: str, priority: int, highest: int, most: int) -> int:
    """Lock a queue, which is made if need be, and give its number. The tenant must be locked.

    Every claim looks at every queue that has work, so a tenant may have only so many.
    """
    named = queues.c.tenant == tenant, queues.c.name == name
    found = update(queues).where(*named, queues.c.priority == priority).values(highest=highest)
    number: int | None = connection.execute(found.returning(queues.c.number)).scalar()
    if number is None:
        in_use = queues.c.paused | exists().where(spans.c.queue == queues.c.number)
        count = connection.execute(select(func.count()).where(queues.c.tenant == tenant, in_use)).scalar_one()
        if count >= most:
            raise LimitError(
                f"this tenant already has {most:,} queues that are paused or have work (limits.queues)"
            )
        paused = connection.execute(select(exists().where(*named, queues.c.paused))).scalar_one()
        made = queues.insert().values(
            tenant=tenant, name=name, priority=priority, highest=highest, paused=paused
        )
        number = connection.execute(made.returning(queues.c.number)).scalar_one()
    return number


def locking(number: Any, *, wait: bool = True) -> Select[Any]:
    query = select(queues.c.paused).where(queues.c.number == number)
    return query.with_for_update(key_share=True, skip_locked=not wait)


def pause(database: Database, tenant: str, name: str, paused: bool, most: int) -> None:
    """Pause or resume a queue at every priority. One that is not there is made, unless `most` is 0."""
    change = update(queues).where(queues.c.tenant == tenant, queues.c.name == name).values(paused=paused)
    with database.writing() as connection:
        lock_tenant(connection, tenant)
        if not connection.execute(change).rowcount:
            if not (paused and most):
                raise NotFound("there is no queue of that name")
            enter(connection, tenant, name, 1, 1, most)
            connection.execute(change)
    database.notify(WORK)


def raise_to(database: Database, priorities: Mapping[int, int]) -> None:
    """Raise these queues, by number, and let all others fall back to their own priority."""
    raised = select(queues.c.number, queues.c.raised).where(queues.c.raised.is_not(None))
    before = {row.number: row.raised for row in database.rows(raised)}
    for number in {*before, *priorities}:
        priority = priorities.get(number)
        if priority != before.get(number):
            database.change(update(queues).where(queues.c.number == number).values(raised=priority))


def tallies(database: Database, tenant: str | None) -> list[Tally]:
    """The counts of one tenant's queues, or of everyone's."""

    def unfinished(value: Any) -> ColumnElement[Any]:
        return func.sum(case((jobs.c.finished.is_(None), value), else_=0))

    left = jobs.c.total - jobs.c.done - jobs.c.failed
    counted = (
        select(
            queues,
            unfinished(case((left > 0, 1))),
            unfinished(left),
            func.sum(jobs.c.done),
            func.sum(jobs.c.failed),
        )
        .outerjoin(jobs, jobs.c.queue == queues.c.number)
        .group_by(queues.c.number)
        .order_by(queues.c.tenant, queues.c.name, queues.c.priority)
    )
    if tenant is not None:
        counted = counted.where(queues.c.tenant == tenant)
    leased = select(jobs.c.queue, jobs.c.targets, leases.c.slot, leases.c.stop - leases.c.start).join(
        jobs, jobs.c.number == leases.c.job
    )
    running: Counter[int] = Counter()
    with database.reading() as connection:
        rows = connection.execute(counted).all()
        for number, targets, slot, count in connection.execute(leased).all():
            running[number] += count * (len(targets) if slot == ALL_SLOTS else 1)
    found = []
    for row in rows:
        open_jobs, remaining, done, failed = (int(value or 0) for value in row[-4:])
        held = min(running[row.number], remaining)
        found.append(Tally(StoredQueue(*row[:-4]), open_jobs, remaining - held, held, done, failed))
    return found
