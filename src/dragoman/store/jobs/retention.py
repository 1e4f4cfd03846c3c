"""Freeing the space of jobs that are over, a little at a time."""

from sqlalchemy import delete, exists, select, tuple_, update

from dragoman.store.database import Database
from dragoman.store.jobs.control import GONE
from dragoman.store.schema import consumers, inputs, jobs, notifications, originals, queues, results

# Rows to a transaction. One of a recording's or of a file's may hold a megabyte.
_JOBS, _TEXTS, _SOUNDS = 500, 5000, 32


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
        with database.writing() as connection:
            numbers = connection.scalars(found.with_for_update(skip_locked=True)).all()
            marked += connection.execute(update(jobs).where(jobs.c.number.in_(numbers)).values(GONE)).rowcount
    return marked >= _JOBS


def purge(database: Database, number: int | None = None) -> bool:
    """Delete some rows of this marked job, or of any. Says whether there may be more."""
    marked = select(jobs.c.number, jobs.c.task).where(jobs.c.expires == 0).limit(_JOBS)
    marked = marked.where(jobs.c.number == number) if number else marked
    if database.scalar(marked) is None:
        return False
    with database.writing() as connection:
        found = connection.execute(marked.with_for_update(skip_locked=True)).all()
        numbers = [job.number for job in found]
        most = _SOUNDS if any(job.task.get("heavy") for job in found) else _TEXTS
        for table in (notifications, results, inputs, originals):
            most = _SOUNDS if table is originals else most
            some = select(*table.primary_key).where(table.c.job.in_(numbers)).limit(most).correlate(None)
            if connection.execute(delete(table).where(tuple_(*table.primary_key).in_(some))).rowcount == most:
                return True
        connection.execute(delete(jobs).where(jobs.c.number.in_(numbers)))
    return len(numbers) == _JOBS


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
