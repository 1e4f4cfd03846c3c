"""Reading a job's inputs beside their results, and replacing results with a reviewer's."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import and_, func, literal, null, select, update

from dragoman.errors import Conflict
from dragoman.store import storage
from dragoman.store.database import Database
from dragoman.store.jobs import control, keeping, lookup
from dragoman.store.jobs.lookup import StoredJob
from dragoman.store.schema import inputs, jobs, results


class StoredSegment(NamedTuple):
    """An input with its result in one target, which may have failed."""

    place: int
    label: str | None
    content: bytes
    line: bytes
    attachment: bytes | None


class Replacement(NamedTuple):
    place: int
    line: bytes
    attachment: bytes | None


def segments(
    database: Database, job: StoredJob, slot: int, start: int, stop: int, *, attached: bool = True
) -> list[StoredSegment]:
    """The finished items of one target, from `start` to before `stop`. Heavy inputs lack their content."""
    content = literal(b"") if job.task["heavy"] else inputs.c.content
    own = and_(inputs.c.job == results.c.job, inputs.c.place == results.c.place)
    query = (
        select(results.c.place, inputs.c.label, content, results.c.line)
        .add_columns(results.c.attachment if attached else null())
        .join_from(results, inputs, and_(own, inputs.c.place.between(start, stop)))
        .where(results.c.job == job.number, results.c.slot == slot, results.c.place.between(start, stop - 1))
        .order_by(results.c.place)
    )
    return [StoredSegment(*row) for row in lookup.rows_of(database, job.number, query)]


def replace(
    database: Database, tenant: str, name: str, slot: int, replacements: Sequence[Replacement], most: int
) -> None:
    """Replace results, all or none. One that had failed is then done. The tenant may store `most` bytes."""
    size = func.length(results.c.line) + func.coalesce(func.length(results.c.attachment), 0)
    with database.writing() as connection:
        job = control.locked(connection, tenant, name)
        growth = mended = 0
        for place, line, attachment in replacements:
            own = results.c.job == job.number, results.c.place == place, results.c.slot == slot
            if (old := connection.execute(select(results.c.failed, size).where(*own)).first()) is None:
                raise unfinished(place)
            connection.execute(update(results).where(*own).values(failed=0, line=line, attachment=attachment))
            mended += old[0]
            growth += len(line) + len(attachment or b"") - old[1]
        keeping.update(database, connection, job, (each.place for each in replacements), most)
        if (growth := max(growth, -job.stored)) > 0:
            storage.charge(database, connection, tenant, growth, most)
        else:
            storage.refund(connection, {tenant: -growth})
        counts = {"done": job.done + mended, "failed": job.failed - mended, "stored": job.stored + growth}
        state = "done" if job.state == "failed" and mended else job.state
        connection.execute(update(jobs).where(jobs.c.number == job.number).values(state=state, **counts))


def unfinished(place: int) -> Conflict:
    return Conflict(f"item {place} has no result to correct; its job has not come to it, or was cancelled")
