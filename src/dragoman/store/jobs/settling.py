"""Ending leases. One transaction deletes a lease and writes its results, retries, usage and notifications."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, delete, select, update

from dragoman.store import schema, usage
from dragoman.store.database import Database
from dragoman.store.jobs import keeping, outbox
from dragoman.store.jobs.shapes import NEWS, WORK, Claim, Span
from dragoman.store.schema import jobs, leases, spans
from dragoman.store.usage import Usage


class StoredResult(NamedTuple):
    """A result. `line` is its JSON, and `attachment` its part of the job's file.

    `heard` has the passages that a recording's result translates, for its kept transcript.
    """

    job: int
    place: int
    slot: int
    failed: int
    line: bytes
    attachment: bytes | None = None
    heard: bytes | None = None


@dataclass(slots=True)
class Settlement:
    """What becomes of one piece: results, and spans that wait again, each after a delay in seconds."""

    results: list[StoredResult] = field(default_factory=list)
    again: list[tuple[Span, float]] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)


_JOBS = (
    select(jobs)
    .where(jobs.c.number.in_(bindparam("numbers", expanding=True)))
    .order_by(jobs.c.number)
    .with_for_update(key_share=True)
)
_END = (
    delete(leases)
    .where(leases.c.token == bindparam("token"))
    .returning(leases.c.piece, leases.c.job, leases.c.since)
)
_ADVANCE = update(jobs).where(jobs.c.number == bindparam("which"))


def settle(
    database: Database, claim: Claim, settlements: Mapping[int, Settlement], *, lapsed: bool = False
) -> int:
    """Write the `settlements`, by piece, whose leases the claim still has, and say how many it had.

    So this may be repeated, and a consumer that comes back late changes nothing. With `lapsed`, a lease that
    has been renewed is left alone.
    """
    by_job: defaultdict[int, list[Settlement]] = defaultdict(list)
    used: defaultdict[str, Usage] = defaultdict(Usage)
    with database.writing() as connection:
        now = database.now()
        locked = connection.execute(
            _JOBS, {"numbers": list({piece.span.job for piece in claim.pieces})}
        ).all()
        ended = connection.execute(
            _END.where(leases.c.expires < now) if lapsed else _END, {"token": claim.token}
        ).all()
        for lease in ended:
            by_job[lease.job].append(settlements[lease.piece])
        progress = []
        for job in (job for job in locked if job.number in by_job):
            own = by_job[job.number]
            enqueue(
                connection, job, [(span, delay and now + delay) for each in own for span, delay in each.again]
            )
            if results := [result for each in own for result in each.results]:
                progress.append((job, results, ended[0].since))
                used[job.tenant] += sum((each.usage for each in own), Usage())
        news = advance(database, connection, progress)
        usage.count(connection, used)
    if news:
        database.notify(NEWS)
    if any(not delay for own in by_job.values() for each in own for _, delay in each.again):
        database.notify(WORK)
    return len(ended)


def enqueue(connection: Connection, job: Row[Any], waiting: Iterable[tuple[Span, float]]) -> None:
    """Put spans in a locked job's place in its queue, each to be due at its time."""
    place = {"queue": job.queue, "position": job.position}
    if rows := [{**span._asdict(), **place, "due": due} for span, due in waiting]:
        connection.execute(spans.insert(), rows)


def advance(
    database: Database,
    connection: Connection,
    progress: Sequence[tuple[Row[Any], Sequence[StoredResult], float]],
) -> bool:
    """Add results to locked jobs, with the times they were claimed. Says whether there is news to send."""
    if not progress:
        return False
    now, changes = database.now(), []
    news: list[outbox.OutboxEntry] = []
    for job, results, claimed in progress:
        failures = sum(result.failed for result in results)
        done, failed = job.done + len(results) - failures, job.failed + failures
        over = done + failed == job.total
        state = "running" if not over else "failed" if failed and not done else "done"
        counts = {"state": state, "done": done, "failed": failed}
        times = {"started": min(job.started or claimed, claimed), "finished": now if over else None}
        changes.append({"which": job.number, **counts, **times})
        if job.notify == "item":
            news += outbox.of_items(job, [(bool(result.failed), result.line) for result in results], now)
        elif over:
            news += outbox.of_job(job, {"total": job.total, **counts}, now)
    database.backend.load(
        connection, schema.results, (each for _, results, _ in progress for each in results)
    )
    connection.execute(_ADVANCE, changes)
    # In the order in which tenants' storage is locked. Work that is done is never refused for its size.
    for job, results, _ in sorted(progress, key=lambda each: each[0].tenant):
        keeping.update(database, connection, job, (result.place for result in results), None)
    if news:
        database.backend.load(connection, schema.notifications, news)
    return bool(news)
