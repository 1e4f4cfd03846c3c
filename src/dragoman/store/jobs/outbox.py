"""Notifications: what they say, and their life from being due to being delivered or given up."""

import hashlib
import json
import secrets
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Row, bindparam, case, delete, func, select, update

from dragoman.store.backend import distinct
from dragoman.store.database import Database
from dragoman.store.jobs.shapes import RETRY
from dragoman.store.schema import jobs, notifications
from dragoman.timestamps import rfc3339

_AT_ONCE, _AT_A_LOOK = 5000, 500
# In place of a job's number, a channel's notifications have this less the channel's.
_CHANNELS = -(1 << 48)


class OutboxEntry(NamedTuple):
    id: str
    tenant: str
    job: int
    endpoint: str
    url: str
    type: str
    body: bytes
    attempts: int
    due: float | None
    error: str | None


class Endpoint(NamedTuple):
    key: str
    tenant: str
    url: str


_PENDING = notifications.c.due.is_not(None)
_ENDPOINTS = (
    select(distinct(notifications.c.endpoint, _PENDING, after=bindparam("after")))
    .limit(_AT_A_LOOK)
    .subquery()
)
_FIRST_DUE = (
    select(notifications.c.id)
    .where(notifications.c.endpoint == _ENDPOINTS.c.value, notifications.c.due <= bindparam("now"))
    .order_by(notifications.c.due)
    .limit(1)
    .correlate(_ENDPOINTS)
)
_DUE = notifications.alias()
_LOOK = (
    select(_ENDPOINTS.c.value, _DUE.c.tenant, _DUE.c.url)
    .outerjoin_from(_ENDPOINTS, _DUE, _DUE.c.id == _FIRST_DUE.scalar_subquery())
    .order_by(_ENDPOINTS.c.value)
)


def of_items(job: Row[Any], results: Sequence[tuple[bool, bytes]], now: float) -> Iterator[OutboxEntry]:
    """The notifications for results, each given as whether it failed and its JSON."""
    for failure, url in ((False, job.on_success), (True, job.on_failure)):
        lines = [line for failed, line in results if failed == failure]
        yield from _made(job, url, "item.failed" if failure else "item.done", lines, now)


def of_job(job: Row[Any], counts: Mapping[str, Any], now: float) -> Iterator[OutboxEntry]:
    fields = [json.dumps(counts).encode()]
    if counts["state"] == "done":
        yield from _made(job, job.on_success, "job.done", fields, now)
    if counts["failed"]:
        yield from _made(job, job.on_failure, "job.failed", fields, now)


def of_training(
    tenant: str, engine: int, url: str | None, kind: str, data: Mapping[str, Any], now: float
) -> Iterator[OutboxEntry]:
    return _one(tenant, -engine, url, kind, data, now)


def of_channel(
    tenant: str, channel: int, url: str | None, kind: str, data: Mapping[str, Any], now: float
) -> Iterator[OutboxEntry]:
    return _one(tenant, _CHANNELS - channel, url, kind, data, now)


def about_channel(channel: int) -> ColumnElement[bool]:
    return notifications.c.job == _CHANNELS - channel


def given_up_and_older_than(time: float) -> ColumnElement[bool]:
    return ~_PENDING & (notifications.c.id < _stem(max(time, 0)))


def endpoints(database: Database, after: str = "") -> tuple[list[Endpoint], str]:
    """Endpoints with a notification due, and the key to go on `after`, which is empty once all were seen.

    An endpoint's backlog adds nothing to its cost.
    """
    rows = [row for row in database.rows(_LOOK, now=database.now(), after=after) if row.value]
    return [Endpoint(*row) for row in rows if row.url], rows[-1].value if len(rows) == _AT_A_LOOK else ""


def take(database: Database, endpoint: Endpoint, most: int, lease: float) -> list[OutboxEntry]:
    """Lease an endpoint's oldest notifications. Unless `record` hears of them, they come due again."""
    with database.writing() as connection:
        now = database.now()
        oldest = (
            select(notifications)
            .where(notifications.c.endpoint == endpoint.key, notifications.c.due <= now)
            .order_by(notifications.c.due, notifications.c.id)
            .limit(most)
            .with_for_update(skip_locked=True)
        )
        taken = [OutboxEntry(*row) for row in connection.execute(oldest).all()]
        connection.execute(
            update(notifications).where(_among(each.id for each in taken)).values(due=now + lease)
        )
    return taken


def record(database: Database, delivered: Collection[str], others: Sequence[OutboxEntry]) -> None:
    """Forget the `delivered`, and keep the attempts, due times and errors of the `others`."""
    with database.writing() as connection:
        connection.execute(delete(notifications).where(_among(delivered)))
        if others:
            connection.execute(
                update(notifications).where(notifications.c.id == bindparam("which")),
                [{"which": n.id, "attempts": n.attempts, "due": n.due, "error": n.error} for n in others],
            )


def give_up(database: Database, endpoint: Endpoint, error: str) -> None:
    """Stop trying all that waits for an endpoint."""
    while ids := _some(database, [notifications.c.endpoint == endpoint.key, _PENDING], notifications.c.due):
        _change(database, ids, due=None, error=error)


def unsubscribe(database: Database, endpoint: Endpoint) -> None:
    """The tenant's unfinished jobs will not tell this endpoint any more."""
    columns = jobs.c.on_success, jobs.c.on_failure
    telling = (columns[0] == endpoint.url) | (columns[1] == endpoint.url)
    found = select(jobs.c.number).where(jobs.c.tenant == endpoint.tenant, jobs.c.finished.is_(None), telling)
    cleared = {column.name: func.nullif(column, endpoint.url) for column in columns}
    locked = found.order_by(jobs.c.number).with_for_update(key_share=True)
    database.change(update(jobs).where(jobs.c.number.in_(locked.correlate(None))).values(cleared))


def retry(database: Database, tenant: str, job: int | None = None) -> int:
    """Make due, with their schedule from its start, all that have failed at least once."""
    failed = [*_own(tenant, job), notifications.c.error.is_not(None)]
    count, last = 0, ""
    while ids := _some(database, [*failed, notifications.c.id > last], notifications.c.id):
        count, last = count + _change(database, ids, due=database.now(), attempts=0, error=None), ids[-1]
    database.notify(f"{RETRY} {tenant}")
    return count


def page(
    database: Database, tenant: str, job: int | None, failed: bool | None, after: str | None, most: int
) -> Sequence[Any]:
    """The notifications not yet delivered, oldest first, without their bodies."""
    shown = (notifications.c[name] for name in ("id", "url", "type", "attempts", "due", "error"))
    query = select(*shown, jobs.c.id.label("job")).outerjoin(jobs, jobs.c.number == notifications.c.job)
    is_visible = jobs.c.queue.is_not(None) | (notifications.c.job < 0)
    query = query.where(*_own(tenant, job), notifications.c.id > (after or ""), is_visible)
    if failed is not None:
        query = query.where(~_PENDING if failed else _PENDING)
    return database.rows(query.order_by(notifications.c.id).limit(most))


def counts(database: Database, tenant: str | None) -> list[tuple[str, int, int]]:
    """Each tenant, with how many are pending and how many have been given up."""
    query = select(notifications.c.tenant, func.count(notifications.c.due), func.count(case((~_PENDING, 1))))
    own = query if tenant is None else query.where(*_own(tenant, None))
    return [tuple(row) for row in database.rows(own.group_by(notifications.c.tenant))]


def _one(
    tenant: str, job: int, url: str | None, kind: str, data: Mapping[str, Any], now: float
) -> Iterator[OutboxEntry]:
    if url:
        body = json.dumps({"type": kind, "timestamp": rfc3339(now), "data": data}).encode()
        yield OutboxEntry(f"{_stem(now)}00000", tenant, job, _key(tenant, url), url, kind, body, 0, now, None)


def _made(
    job: Row[Any], url: str | None, kind: str, objects: Sequence[bytes], now: float
) -> Iterator[OutboxEntry]:
    """A notification for each JSON object, whose fields follow the job's in its `data`."""
    if url and objects:
        endpoint, stem = _key(job.tenant, url), _stem(now)
        body = {"type": kind, "timestamp": rfc3339(now), "data": {"job": job.id, "reference": job.reference}}
        opening = json.dumps(body).encode().removesuffix(b"}}")
        for number, fields in enumerate(objects):
            whole = b"%s, %s}" % (opening, fields[1:])
            yield OutboxEntry(
                f"{stem}{number:05x}", job.tenant, job.number, endpoint, url, kind, whole, 0, now, None
            )


def _key(tenant: str, url: str) -> str:
    return hashlib.sha256(f"{tenant}\n{url}".encode()).hexdigest()[:32]


def _stem(now: float) -> str:
    """Ids sort by age, which keeps their index compact and their order of delivery natural."""
    return f"msg_{int(now * 1e6):014x}{secrets.token_hex(6)}"


def _own(tenant: str, job: int | None) -> list[ColumnElement[bool]]:
    own = notifications.c.tenant == tenant
    return [own, notifications.c.job == job] if job else [own]


def _among(ids: Iterable[str]) -> ColumnElement[bool]:
    return notifications.c.id.in_(list(ids))


def _some(
    database: Database, conditions: list[ColumnElement[bool]], order: ColumnElement[Any]
) -> Sequence[str]:
    """The ids of as many notifications as suit a short transaction."""
    query = select(notifications.c.id).where(*conditions).order_by(order).limit(_AT_ONCE)
    return [row.id for row in database.rows(query)]


def _change(database: Database, ids: Sequence[str], **values: object) -> int:
    free = select(notifications.c.id).where(_among(ids)).with_for_update(skip_locked=True).correlate(None)
    return database.change(update(notifications).where(notifications.c.id.in_(free)).values(values))
