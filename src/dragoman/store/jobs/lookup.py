"""Reading jobs and their results. A tenant finds only its own."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import accumulate
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, case, func, literal, literal_column, select, tuple_

from dragoman.errors import NotFound
from dragoman.store.database import Database
from dragoman.store.jobs.settling import StoredResult
from dragoman.store.schema import inputs, jobs, leases, originals, queues, results

# Not a parameter, or the index of failed results could not be used.
FAILED = results.c.failed == literal_column("1")


@dataclass(frozen=True, slots=True)
class StoredJob:
    number: int
    id: str
    state: str
    queue: int
    queue_name: str
    priority: int
    raised: int | None
    paused: bool
    task: Mapping[str, Any]
    targets: Sequence[str | None]
    engines: Sequence[str]
    size: int
    total: int
    done: int
    failed: int
    reference: str | None
    created: float
    started: float | None
    finished: float | None
    deadline: float | None


class StoredItem(NamedTuple):
    """An input's `content`, with the `line` and `attachment` of its result in one target, if it succeeded."""

    place: int
    content: bytes
    line: bytes | None
    attachment: bytes | None


# A claim does not write to its jobs, so that it never waits for one. Its leases tell that they have started.
_CLAIMED = select(func.min(leases.c.since)).where(leases.c.job == jobs.c.number).scalar_subquery()
_STATE = case((and_(jobs.c.state == "queued", _CLAIMED.is_not(None)), "running"), else_=jobs.c.state)
_DERIVED: dict[str, ColumnElement[Any]] = {
    "state": _STATE,
    "started": func.coalesce(jobs.c.started, _CLAIMED),
    "queue_name": queues.c.name,
    **{name: queues.c[name] for name in ("priority", "raised", "paused")},
}
_JOBS = select(
    *(_DERIVED[f.name] if f.name in _DERIVED else jobs.c[f.name] for f in fields(StoredJob))
).join_from(jobs, queues, queues.c.number == jobs.c.queue)


def named(tenant: str, name: str) -> ColumnElement[bool]:
    return and_(jobs.c.tenant == tenant, jobs.c.id == ascii(name)[1:-1], jobs.c.queue.is_not(None))


def missing() -> NotFound:
    return NotFound("there is no such job; it may have been deleted, or have passed queues.retention")


def find(database: Database, tenant: str, name: str) -> StoredJob:
    with database.reading() as connection:
        return read(connection, tenant, name)


def owner(database: Database, name: str) -> str:
    tenant: str | None = database.scalar(select(jobs.c.tenant).where(jobs.c.id == ascii(name)[1:-1]))
    if tenant is None:
        raise missing()
    return tenant


def read(connection: Connection, tenant: str, name: str) -> StoredJob:
    if row := connection.execute(_JOBS.where(named(tenant, name))).first():
        return StoredJob(*row)
    raise missing()


def page(
    database: Database,
    tenant: str,
    most: int,
    *,
    before: int | None = None,
    states: Sequence[str] = (),
    queue: str | None = None,
    reference: str | None = None,
    failed: bool | None = None,
    file: bool | None = None,
) -> list[StoredJob]:
    """A tenant's jobs, newest first. `failed` and `file` are whether a job has a failed item, and a file."""
    conditions = [
        jobs.c.number < before if before else None,
        _STATE.in_(states) if states else None,
        queues.c.name == queue if queue else None,
        jobs.c.reference == reference if reference else None,
        None if failed is None else (jobs.c.failed > 0) == failed,
        None if file is None else jobs.c.task["file"].as_string().is_not(None) == file,
    ]
    query = _JOBS.where(jobs.c.tenant == tenant, *(each for each in conditions if each is not None))
    return [StoredJob(*row) for row in database.rows(query.order_by(jobs.c.number.desc()).limit(most))]


def original(database: Database, job: int, part: int) -> bytes | None:
    query = select(originals.c.content).where(originals.c.job == job, originals.c.part == part)
    content: bytes | None = database.scalar(query)
    return content


def results_after(
    database: Database,
    job: int,
    after: tuple[int, int],
    most: int,
    *,
    slots: Sequence[int] = (),
    failed: bool | None = None,
    budget: int | None = None,
) -> list[StoredResult]:
    """A job's results in order of place and slot, from those that follow `after`, to about `budget` bytes."""
    query = select(*results.c["job", "place", "slot", "failed", "line"])
    query = query.where(results.c.job == job, tuple_(results.c.place, results.c.slot) > after)
    if slots:
        query = query.where(results.c.slot.in_(slots))
    if failed is not None:
        query = query.where(FAILED if failed else ~FAILED)
    query = query.order_by(results.c.place, results.c.slot).limit(most)
    if budget:
        lengths = database.rows(query.with_only_columns(func.length(results.c.line)))
        query = query.limit(min(most, 1 + bisect_left(list(accumulate(each for (each,) in lengths)), budget)))
    rows = rows_of(database, job, query)
    return [StoredResult(*row) for row in rows]


def items(database: Database, job: StoredJob, slot: int, start: int, stop: int) -> list[StoredItem]:
    """The items of one target, from `start` to before `stop`. Heavy inputs come without their content."""
    content = literal(b"") if job.task["heavy"] else inputs.c.content
    result = and_(results.c.job == inputs.c.job, results.c.place == inputs.c.place, results.c.slot == slot)
    query = (
        select(inputs.c.place, content, results.c.line, results.c.attachment)
        .outerjoin_from(inputs, results, and_(result, ~FAILED, results.c.place.between(start, stop)))
        .where(inputs.c.job == job.number, inputs.c.place >= start, inputs.c.place < stop)
        .order_by(inputs.c.place)
    )
    return [StoredItem(*row) for row in rows_of(database, job.number, query)]


def rows_of(database: Database, job: int, query: Any) -> Sequence[Any]:
    """A query's rows. A job that is deleted while it is read must not seem to have had fewer results."""
    with database.reading() as connection:
        rows = connection.execute(query).all()
        if connection.scalar(select(jobs.c.queue).where(jobs.c.number == job)) is None:
            raise missing()
    return rows
