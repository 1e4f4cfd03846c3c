"""Freeing the space of jobs that are over, a little at a time."""

from bisect import bisect_left
from collections import Counter
from itertools import accumulate

from sqlalchemy import Connection, Table, delete, exists, func, select, tuple_, update

from dragoman.store import storage
from dragoman.store.database import Database
from dragoman.store.jobs.control import GONE
from dragoman.store.schema import (
    consumers,
    inputs,
    jobs,
    notifications,
    originals,
    queues,
    results,
    speaker_notes,
)

# What a transaction deletes at most. SQLite writes as many bytes to its log, to overwrite them.
_JOBS, _ROWS, _BYTES = 500, 5000, 2 << 20
_CONTENT = {
    notifications: func.length(notifications.c.body),
    results: func.length(results.c.line) + func.coalesce(func.length(results.c.attachment), 0),
    inputs: func.length(inputs.c.content),
    originals: func.length(originals.c.content),
    speaker_notes: func.length(speaker_notes.c.content),
}


def expire(database: Database, retention: float, timeout: float) -> bool:
    """Mark jobs for purging: drafts that were left, and those that finished `retention` seconds ago.

    One with a notification still to be tried is kept for `timeout` seconds, if that is longer. Says whether
    there may be more.
    """
    now = database.now()
    telling = exists().where(notifications.c.job == jobs.c.number, notifications.c.due.is_not(None))
    marked = 0
    for due in (
        (jobs.c.finished < now - retention) & ((jobs.c.finished < now - timeout) | ~telling),
        (jobs.c.expires > 0) & (jobs.c.expires < now),
    ):
        found = select(jobs.c.number).where(due).limit(_JOBS)
        if database.scalar(found) is None:
            continue
        with database.writing(freeing=True) as connection:
            numbers = connection.scalars(found.with_for_update(skip_locked=True)).all()
            marked += connection.execute(update(jobs).where(jobs.c.number.in_(numbers)).values(GONE)).rowcount
    return marked >= _JOBS


def purge(database: Database, number: int | None = None) -> bool:
    """Delete some rows of this marked job, or of any. Says whether there may be more."""
    marked = select(jobs.c.number, jobs.c.tenant, jobs.c.stored).where(jobs.c.expires == 0).limit(_JOBS)
    marked = marked.where(jobs.c.number == number) if number else marked
    if database.scalar(marked) is None:
        return False
    with database.writing(freeing=True) as connection:
        found = connection.execute(marked.with_for_update(skip_locked=True)).all()
        numbers = [job.number for job in found]
        if not all(_delete_some(connection, table, numbers) for table in _CONTENT):
            return True
        connection.execute(delete(jobs).where(jobs.c.number.in_(numbers)))
        freed: Counter[str] = Counter()
        for job in found:
            freed[job.tenant] += job.stored
        storage.refund(connection, freed)
    return len(numbers) == _JOBS


def _delete_some(connection: Connection, table: Table, numbers: list[int]) -> bool:
    """Delete the first of these jobs' rows in a table, and say whether those were all."""
    own, key = table.c.job.in_(numbers), list(table.primary_key)
    sizes = connection.scalars(select(_CONTENT[table]).where(own).order_by(*key).limit(_ROWS)).all()
    count = bisect_left(list(accumulate(sizes)), _BYTES) + 1
    if sizes:
        some = select(*key).where(own).order_by(*key).limit(min(count, _ROWS)).correlate(None)
        connection.execute(delete(table).where(tuple_(*key).in_(some)))
    return len(sizes) < min(count + 1, _ROWS)


def tidy(database: Database) -> None:
    """Forget queues that have no jobs, unless they are paused, and consumers that have gone."""
    unused = ~queues.c.paused, ~exists().where(jobs.c.queue == queues.c.number)
    idle = select(queues.c.number).where(*unused).limit(_JOBS)
    gone = consumers.c.expires < database.now()
    if database.scalar(idle) is None and not database.scalar(select(exists().where(gone))):
        return
    with database.writing() as connection:
        # Asked again once they are locked, since a job may have joined one meanwhile.
        numbers = connection.scalars(idle.with_for_update(skip_locked=True)).all()
        connection.execute(delete(queues).where(queues.c.number.in_(numbers), *unused))
        connection.execute(delete(consumers).where(gone))
