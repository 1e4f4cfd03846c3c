"""Trainings as durable work: submitted, leased by a consumer, checkpointed, and ended."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple, TypedDict

from sqlalchemy import ColumnElement, Connection, Row, delete, func, insert, select, update

from dragoman.errors import Conflict, NotFound, Problem
from dragoman.settings import LimitSettings
from dragoman.store.backend import upsert
from dragoman.store.database import Database
from dragoman.store.engines import blobs, versions
from dragoman.store.engines.versions import NewVersion
from dragoman.store.jobs import outbox
from dragoman.store.jobs.shapes import NEWS
from dragoman.store.schema import engines, lexicons, notifications, trainers, trainings

_IS_OPEN = trainings.c.state.in_(("queued", "running"))
# In seconds: how long a consumer's word holds that it can train.
_ANNOUNCED = 90


class TrainingTask(TypedDict):
    """What a training is to do. This is a stored format. Two with one `fingerprint` are the same work."""

    base: str | None
    minutes: float
    pairs: int
    dropped: int
    fingerprint: str
    automatic: bool
    on_success: str | None
    on_failure: str | None


class Following(NamedTuple):
    """The stored memory that was all of a training's data, its size, and the growth that calls for more."""

    memory: str | None = None
    entries: int = 0
    retrain_after: int | None = None


class TrainingLease(NamedTuple):
    """One consumer's right to a training. `lapses` counts those that lost it since its last checkpoint."""

    token: str
    tenant: str
    name: str
    source: str
    target: str
    task: TrainingTask
    pairs: str
    checkpoint: str | None
    lapses: int


class Lost(Conflict):
    """A training was cancelled, or another consumer has it now."""


def submit(
    database: Database,
    tenant: str,
    name: str,
    pair: tuple[str, str],
    task: TrainingTask,
    pairs: str,
    following: Following,
    limits: LimitSettings,
    lease: float | None = None,
) -> TrainingLease | None:
    """Queue a training of the blob `pairs`, or with a `lease`, take it at once.

    Whoever takes it at once also takes over from a lost trainer, and from its checkpoint if that fits.
    """
    with database.writing() as connection:
        engine, now = versions.enter(database, connection, tenant, name, pair, limits.engines), database.now()
        own = trainings.c.engine == engine.number
        before = connection.execute(select(trainings).where(own, _IS_OPEN).with_for_update()).first()
        if before and not (lease and before.expires and before.expires < now):
            raise under_way(name)
        if task["automatic"]:
            following = _still_following(engine, following)
        is_same = before and before.task["fingerprint"] == task["fingerprint"]
        blobs.attach(connection, pairs)
        connection.execute(
            update(engines).where(engines.c.number == engine.number).values(following._asdict())
        )
        served = connection.scalar(select(func.max(trainings.c.served)).where(trainings.c.tenant == tenant))
        connection.execute(delete(trainings).where(own))
        row = {"engine": engine.number, "id": secrets.token_hex(12), "tenant": tenant, "task": task}
        row |= {"pairs": pairs, "checkpoint": before.checkpoint if before and is_same else None}
        connection.execute(
            insert(trainings).values(
                **row, state="queued", status={}, lapses=0, served=served or 0, created=now
            )
        )
        return _lease(connection, engine.number, now, lease) if lease else None


def under_way(name: str) -> Conflict:
    return Conflict(f"the engine {name} is being trained already; wait for that, or cancel it")


def claim(database: Database, lease: float) -> TrainingLease | None:
    """The oldest training of the tenant that has gone longest without."""
    for engine in _waiting(database):
        with database.writing() as connection:
            if taken := _lease(connection, engine.engine, database.now(), lease):
                return taken
    return None


def others_wait(database: Database, tenant: str) -> bool:
    return any(row.tenant != tenant for row in _waiting(database))


def renew(database: Database, held: TrainingLease, lease: float, status: Mapping[str, Any]) -> None:
    now = database.now()
    if not database.change(
        update(trainings).where(_is(held)).values(expires=now + lease, served=now, status=status)
    ):
        raise _lost()


def keep_checkpoint(database: Database, held: TrainingLease, blob: str) -> None:
    with database.writing() as connection:
        blobs.attach(connection, blob)
        connection.execute(update(trainings).where(_is(held)).values(checkpoint=blob, lapses=0))


def release(database: Database, held: TrainingLease) -> None:
    """Put it back, to go on from its checkpoint."""
    database.change(update(trainings).where(_is(held)).values(state="queued", token=None, expires=None))


def finish(
    database: Database,
    held: TrainingLease,
    status: Mapping[str, Any],
    new: NewVersion,
    rival: int | None,
    *,
    wins: bool,
) -> None:
    """Store its version. That goes live if it `wins`, and its `rival` is still the one that is live."""
    with database.writing() as connection:
        engine = _engine_of(connection, held)
        live = wins and (engine.live or None) == rival
        number = versions.add(connection, engine, new, database.now(), live=live)
        verdict = new.summary["verdict"]
        if wins and not live:
            verdict += " Another version went live meanwhile, and stays so."
        outcome = {"version": number, "promoted": live, "verdict": verdict}
        _end(database, connection, engine, _is(held), "done", status, outcome)
    database.notify(NEWS)


def fail(database: Database, held: TrainingLease, status: Mapping[str, Any], problem: Problem) -> None:
    with database.writing(freeing=True) as connection:
        engine = _engine_of(connection, held)
        _end(database, connection, engine, _is(held), "failed", status, {"error": asdict(problem)})
    database.notify(NEWS)


def refuse(database: Database, grown: Row[Any], problem: Problem) -> None:
    """Record that an engine whose memory has `grown` cannot be retrained. It waits for more growth."""
    with database.writing(freeing=True) as connection:
        engine = versions.locked(connection, grown.tenant, grown.name)
        own = (trainings.c.engine == engine.number) & ~_IS_OPEN
        anew = update(trainings).where(own).values(id=secrets.token_hex(12), created=database.now())
        if engine.entries == grown.entries and connection.execute(anew).rowcount:
            connection.execute(
                update(engines).where(engines.c.number == engine.number).values(entries=grown.entries_now)
            )
            _end(database, connection, engine, own, "failed", {}, {"error": asdict(problem)})
    database.notify(NEWS)


def withdraw(database: Database, held: TrainingLease) -> None:
    """Cancel one's own training. An engine that has never had a version goes with it."""
    with database.writing(freeing=True) as connection:
        engine = versions.locked(connection, held.tenant, held.name)
        ending = update(trainings).where(_is(held)).values(_ended(database, "cancelled"))
        if connection.execute(ending).rowcount and not engine.latest:
            versions.delete_locked(connection, engine)


def cancel(database: Database, tenant: str, name: str) -> None:
    with database.writing(freeing=True) as connection:
        own = trainings.c.engine == versions.locked(connection, tenant, name).number
        if not connection.execute(
            update(trainings).where(own, _IS_OPEN).values(_ended(database, "cancelled"))
        ).rowcount:
            raise Conflict(f"the engine {name} is not being trained")


def grown(database: Database) -> Sequence[Row[Any]]:
    """The engines whose memories have grown enough for another training, with their last `task`."""
    is_own = (lexicons.c.tenant == engines.c.tenant) & (lexicons.c.name == engines.c.memory)
    query = select(engines, trainings.c.task, lexicons.c.entries.label("entries_now"))
    query = query.join_from(engines, trainings).join(lexicons, is_own & (lexicons.c.kind == "memory"))
    return database.rows(
        query.where(~_IS_OPEN, lexicons.c.entries >= engines.c.entries + engines.c.retrain_after)
    )


def announce(database: Database, trainer: str, *, leaving: bool = False) -> None:
    with database.writing() as connection:
        now = database.now()
        connection.execute(delete(trainers).where((trainers.c.expires < now) | (trainers.c.id == trainer)))
        if not leaving:
            connection.execute(upsert(connection, trainers).values(id=trainer, expires=now + _ANNOUNCED))


def has_trainers(database: Database) -> bool:
    return database.scalar(select(trainers.c.id).where(trainers.c.expires > database.now())) is not None


def _still_following(engine: Row[Any], read: Following) -> Following:
    """While its memory was being read, an engine may have been retrained, told not to be, or removed."""
    after = engine.retrain_after
    if not (after and engine.memory == read.memory and read.entries >= engine.entries + after):
        raise Conflict(f"the engine {engine.name} is no longer due for a training")
    return read._replace(retrain_after=after)


def _waiting(database: Database) -> list[Row[Any]]:
    query = select(*trainings.c["engine", "tenant", "created"]).where(_is_free(database.now()))
    if not (rows := database.rows(query)):
        return []
    last = select(trainings.c.tenant, func.max(trainings.c.served)).group_by(trainings.c.tenant)
    served = {tenant: moment for tenant, moment in database.rows(last)}  # noqa: C416
    return sorted(rows, key=lambda row: (served.get(row.tenant, 0), row.created))


def _is_free(now: float) -> ColumnElement[bool]:
    return _IS_OPEN & (func.coalesce(trainings.c.expires, 0) < now)


def _lease(connection: Connection, number: int, now: float, lease: float) -> TrainingLease | None:
    free = trainings.c.engine == number, _is_free(now)
    if not (
        row := connection.execute(select(trainings).where(*free).with_for_update(skip_locked=True)).first()
    ):
        return None
    token, lapses = secrets.token_hex(12), row.lapses + (row.state == "running")
    taken = {"state": "running", "token": token, "expires": now + lease, "served": now, "lapses": lapses}
    connection.execute(update(trainings).where(*free).values(taken))
    engine = connection.execute(
        select(*engines.c["tenant", "name", "source", "target"]).where(engines.c.number == number)
    ).one()
    tenant, name, source, target = engine
    return TrainingLease(token, tenant, name, source, target, row.task, row.pairs, row.checkpoint, lapses)


def _end(
    database: Database,
    connection: Connection,
    engine: Row[Any],
    which: ColumnElement[bool],
    state: str,
    status: Mapping[str, Any],
    outcome: Mapping[str, Any],
) -> None:
    ending = update(trainings).where(which).values(**_ended(database, state), status={**status, **outcome})
    if not (row := connection.execute(ending.returning(trainings.c.id, trainings.c.task)).first()):
        raise _lost()
    url = row.task["on_success" if state == "done" else "on_failure"]
    data = {"engine": engine.name, "training": row.id, **outcome}
    for entry in outbox.of_training(
        engine.tenant, engine.number, url, f"training.{state}", data, database.now()
    ):
        connection.execute(insert(notifications).values(entry._asdict()))


def _ended(database: Database, state: str) -> dict[str, Any]:
    """Its pairs and its checkpoint are let go."""
    return {
        "state": state,
        "finished": database.now(),
        **dict.fromkeys(("token", "expires", "pairs", "checkpoint")),
    }


def _engine_of(connection: Connection, held: TrainingLease) -> Row[Any]:
    try:
        return versions.locked(connection, held.tenant, held.name)
    except NotFound:
        raise _lost() from None


def _is(held: TrainingLease) -> ColumnElement[bool]:
    return trainings.c.token == held.token


def _lost() -> Lost:
    return Lost("the training was cancelled, or was taken over")
