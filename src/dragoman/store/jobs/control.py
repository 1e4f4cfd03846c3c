"""What a tenant can do to a job: move it, cancel it, retry it, add to it and delete it."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Row, and_, delete, select, tuple_, update

from dragoman.errors import Conflict
from dragoman.store import schema
from dragoman.store.database import Database
from dragoman.store.jobs import queues, settling
from dragoman.store.jobs.lookup import FAILED, missing, named
from dragoman.store.jobs.shapes import WORK, JobInput, Span, joined
from dragoman.store.schema import inputs, jobs, leases, results, spans
from dragoman.store.tenants import lock_tenant

_AT_ONCE = 5000


def change(
    database: Database, tenant: str, name: str, changes: Mapping[str, Any], highest: int, most: int
) -> None:
    """Set any of `queue`, `priority` and `deadline`. A job that moves joins the back of its new queue."""
    with database.writing() as connection:
        lock_tenant(connection, tenant)
        job = locked(connection, tenant, name)
        if job.finished is not None:
            raise Conflict(f"this job is {job.state}, so it has nothing left to move")
        old = connection.execute(select(schema.queues).where(schema.queues.c.number == job.queue)).one()
        own = update(jobs).where(jobs.c.number == job.number)
        if "deadline" in changes:
            connection.execute(own.values(deadline=changes["deadline"], highest=highest))
        new = changes.get("queue") or old.name, changes.get("priority") or old.priority
        if new != (old.name, old.priority):
            connection.execute(queues.locking(job.queue))
            place = {
                "queue": queues.enter(connection, tenant, *new, highest, most),
                "position": database.now(),
            }
            connection.execute(own.values(place))
            connection.execute(update(spans).where(spans.c.job == job.number).values(place))
    database.notify(WORK)


def cancel(database: Database, tenant: str, name: str) -> None:
    """Drop a job's waiting and running items, and keep its results so far."""
    with database.writing(freeing=True) as connection:
        job = locked(connection, tenant, name)
        if job.finished is None:
            _withdraw(connection, job, state="cancelled", finished=database.now())
        elif job.state != "cancelled":
            raise Conflict(f"this job is {job.state} already")


def remove(database: Database, tenant: str, name: str) -> int:
    """Hide a job for good, and give its number. Its rows are left to be purged."""
    with database.writing(freeing=True) as connection:
        job = locked(connection, tenant, name)
        _withdraw(connection, job, **GONE)
    return int(job.number)


def retry(database: Database, tenant: str, name: str) -> None:
    """Failed items give up their results, and wait again with all their attempts."""
    after: tuple[int, int] | None = -1, 0
    while after:
        with database.writing() as connection:
            after = _retry_some(database, connection, locked(connection, tenant, name), after)
    database.notify(WORK)


def extend(
    database: Database, tenant: str, name: str, task: Mapping[str, Any], total: int, more: Sequence[JobInput]
) -> bool:
    """Give a job further inputs in each target, and a new `task`.

    Nothing happens, and the answer is False, if it was cancelled or has no longer the `total` that the caller
    saw. So of two callers who found the same inputs lacking, only one adds them.
    """
    with database.writing() as connection:
        job = locked(connection, tenant, name)
        if job.total != total or job.state == "cancelled":
            return False
        slots, size = len(job.targets), sum(each.size for each in more)
        start = total // slots
        rows = ((job.number, place, *each) for place, each in enumerate(more, start))
        database.backend.load(connection, inputs, rows)
        waiting = [
            Span(job.number, slot, start, start + len(more), size, engine)
            for slot, engine in enumerate(job.engines)
        ]
        grown = {"total": total + slots * len(more), "size": job.size + slots * size}
        _reopen(database, connection, job, waiting, task=task, **grown)
    database.notify(WORK)
    return True


GONE = {
    "state": "deleted",
    "queue": None,
    "expires": 0,
    "idempotency": None,
    "deadline": None,
    "finished": None,
}


def _retry_some(
    database: Database, connection: Connection, job: Row[Any], after: tuple[int, int]
) -> tuple[int, int] | None:
    if job.state == "cancelled":
        raise Conflict("this job was cancelled; submit it again")
    item = tuple_(results.c.place, results.c.slot)
    following = results.c.job == job.number, FAILED, item > after
    failed = connection.execute(
        select(results.c.place, results.c.slot, inputs.c.size)
        .join(inputs, and_(inputs.c.job == results.c.job, inputs.c.place == results.c.place))
        .where(*following)
        .order_by(results.c.place, results.c.slot)
        .limit(_AT_ONCE)
    ).all()
    if not failed:
        return None
    last = failed[-1].place, failed[-1].slot
    connection.execute(delete(results).where(*following, item <= last))
    again = [
        Span(job.number, slot, place, place + 1, size, job.engines[slot]) for place, slot, size in failed
    ]
    _reopen(database, connection, job, joined(again), failed=job.failed - len(failed))
    return last if len(failed) == _AT_ONCE else None


def _reopen(
    database: Database, connection: Connection, job: Row[Any], waiting: Sequence[Span], **values: object
) -> None:
    """Give a locked job more to do. One that had finished joins the back of its queue."""
    position = job.position if job.finished is None else database.now()
    values |= {"state": "running" if job.done else "queued", "finished": None, "position": position}
    reopened = update(jobs).where(jobs.c.number == job.number).values(values).returning(jobs)
    settling.enqueue(connection, connection.execute(reopened).one(), [(span, 0) for span in waiting])


def locked(connection: Connection, tenant: str, name: str) -> Row[Any]:
    job = connection.execute(select(jobs).where(named(tenant, name)).with_for_update(key_share=True)).first()
    if job is None:
        raise missing()
    return job


def _withdraw(connection: Connection, job: Row[Any], **values: object) -> None:
    connection.execute(queues.locking(job.queue))
    for table in (spans, leases):
        connection.execute(delete(table).where(table.c.job == job.number))
    connection.execute(update(jobs).where(jobs.c.number == job.number).values(values))
