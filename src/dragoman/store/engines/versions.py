"""Tenants' engines, their versions, and which one is live. Every change locks the engine's row first."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, delete, func, insert, select, update

from dragoman import languages
from dragoman.errors import Conflict, LimitError, NotFound
from dragoman.store.database import Database
from dragoman.store.engines import blobs
from dragoman.store.schema import engine_versions, engines, notifications, trainings
from dragoman.store.tenants import lock_tenant

BASE = 0
"""The number under which an engine's base model counts as its version."""
# The versions of automatic trainings that an engine keeps. Each is as large as its base.
_AUTOMATIC = 5

_VERSIONS = select(*(each for each in engine_versions.c if each.name != "report"))
_DELETING = delete(engine_versions).returning(engine_versions.c.digest)


class NewVersion(NamedTuple):
    """`base` is what the engine takes as its own if this goes live. `summary` is for listings."""

    blob: str
    digest: str
    size: int
    base: str | None
    summary: Mapping[str, Any]
    report: bytes
    automatic: bool = False


class StoredEngine(NamedTuple):
    engine: Row[Any]
    versions: Sequence[Row[Any]]
    training: Row[Any] | None


def every(database: Database, tenant: str, name: str | None = None) -> list[StoredEngine]:
    """A tenant's engines, or only the one with a name. A training that has ended has its version there."""
    own = select(engines).where(engines.c.tenant == tenant if name is None else _named(tenant, name))
    numbers = own.with_only_columns(engines.c.number)
    latest = {
        row.engine: row for row in database.rows(select(trainings).where(trainings.c.engine.in_(numbers)))
    }
    found = database.rows(own.order_by(engines.c.name))
    rows = database.rows(_VERSIONS.where(engine_versions.c.engine.in_(numbers)).order_by("number"))
    return [
        StoredEngine(each, [row for row in rows if row.engine == each.number], latest.get(each.number))
        for each in found
    ]


def find(database: Database, tenant: str, name: str) -> StoredEngine:
    if found := every(database, tenant, name):
        return found[0]
    raise _missing(name)


def version(database: Database, tenant: str, name: str, number: int | None) -> Row[Any]:
    """An engine with one `version`, or else its live one, in one query. The base has no `blob`."""
    wanted = engines.c.live if number is None else number
    is_wanted = (engine_versions.c.engine == engines.c.number) & (engine_versions.c.number == wanted)
    query = select(
        *engines.c["name", "source", "target", "base"],
        func.coalesce(engine_versions.c.number, BASE).label("version"),
        *engine_versions.c["blob", "digest", "size"],
        engines.c.live,
    )
    rows = database.rows(
        query.outerjoin_from(engines, engine_versions, is_wanted).where(_named(tenant, name))
    )
    if not rows:
        raise _missing(name)
    if number is None and rows[0].live is None:
        raise Conflict(f"the engine {name} has no live version; train it, or promote one")
    if number and rows[0].blob is None:
        raise _no_version(name, number)
    return rows[0]


def report(database: Database, tenant: str, name: str, number: int | None) -> tuple[int, bytes]:
    """A version's number and report. By default it is the newest."""
    engine, own, _ = find(database, tenant, name)
    if number is None and not own:
        raise NotFound(f"the engine {name} has no version yet")
    number = own[-1].number if number is None else number
    if data := database.scalar(select(engine_versions.c.report).where(*_numbered(engine.number, number))):
        return number, bytes(data)
    raise _no_version(name, number)


def enter(
    database: Database, connection: Connection, tenant: str, name: str, pair: tuple[str, str], most: int
) -> Row[Any]:
    """Lock an engine, which is made if need be. It keeps to one pair of languages once it has a version."""
    lock_tenant(connection, tenant)
    source, target = pair
    engine = connection.execute(select(engines).where(_named(tenant, name)).with_for_update()).first()
    if engine is None:
        if connection.execute(select(func.count()).where(engines.c.tenant == tenant)).scalar_one() >= most:
            raise LimitError(f"a tenant may have at most {most:,} engines (limits.engines)")
        new = {"tenant": tenant, "name": name, "latest": BASE, "entries": 0, "created": database.now()}
        connection.execute(insert(engines).values(source=source, target=target, **new))
    elif (engine.source, engine.target) != pair:
        is_training = select(trainings.c.id).where(
            trainings.c.engine == engine.number, trainings.c.finished.is_(None)
        )
        if engine.latest != BASE or connection.scalar(is_training):
            raise other_pair(engine)
        _change(connection, engine, source=source, target=target)
    return locked(connection, tenant, name)


def other_pair(engine: Row[Any]) -> Conflict:
    pair = f"{languages.name(engine.source)} into {languages.name(engine.target)}"
    return Conflict(f"the engine {engine.name} translates {pair}; give another pair another name")


def locked(connection: Connection, tenant: str, name: str) -> Row[Any]:
    if engine := connection.execute(select(engines).where(_named(tenant, name)).with_for_update()).first():
        return engine
    raise _missing(name)


def add(connection: Connection, engine: Row[Any], new: NewVersion, now: float, *, live: bool) -> int:
    """Give a locked engine its next version, and return the number."""
    number: int = engine.latest + 1
    columns = {name: value for name, value in new._asdict().items() if name != "base"}
    blobs.attach(connection, new.blob)
    connection.execute(
        insert(engine_versions).values(engine=engine.number, number=number, created=now, **columns)
    )
    _change(connection, engine, latest=number, base=new.base if live or engine.live is None else engine.base)
    if live:
        _promote(connection, engine, number)
    own = engine_versions.c.engine == engine.number
    automatic = select(engine_versions.c.number).where(own, engine_versions.c.automatic)
    # Those that never went live go first, so that there is always one to roll back to.
    worth = engine_versions.c.number == number, engine_versions.c.promoted.is_not(None)
    by_worth = automatic.order_by(
        *(each.desc() for each in (*worth, engine_versions.c.promoted, engine_versions.c.number))
    )
    old = connection.scalars(by_worth).all()[_AUTOMATIC:]
    connection.execute(delete(engine_versions).where(own, engine_versions.c.number.in_(old)))
    return number


def import_(
    database: Database, tenant: str, name: str, pair: tuple[str, str], new: NewVersion, most: int
) -> None:
    """It has not been compared with the live version, so it goes live only if there is none."""
    with database.writing() as connection:
        engine = enter(database, connection, tenant, name, pair, most)
        add(connection, engine, new, database.now(), live=engine.live is None)


def promote(database: Database, tenant: str, name: str, number: int | None) -> None:
    """Make a version live. By default it is the newest."""
    with database.writing() as connection:
        engine = locked(connection, tenant, name)
        own = connection.scalars(
            select(engine_versions.c.number).where(engine_versions.c.engine == engine.number)
        ).all()
        if number is None and not own:
            raise Conflict(f"the engine {name} has no version yet")
        if number and number not in own:
            raise _no_version(name, number)
        _promote(connection, engine, max(own) if number is None else number)


def roll_back(database: Database, tenant: str, name: str) -> None:
    """Make the version live that was so before. Before the first, that is the base."""
    with database.writing() as connection:
        engine = locked(connection, tenant, name)
        if engine.live is None:
            raise Conflict(f"the engine {name} has no live version to roll back from")
        connection.execute(
            update(engine_versions).where(*_numbered(engine.number, engine.live)).values(promoted=None)
        )
        earlier = select(engine_versions.c.number).where(
            engine_versions.c.engine == engine.number, engine_versions.c.promoted.is_not(None)
        )
        before = connection.scalar(earlier.order_by(engine_versions.c.promoted.desc()).limit(1)) or BASE
        if before == engine.live:
            raise Conflict(f"the engine {name} is back at its base model already; promote a version")
        _change(connection, engine, live=before)


def set_retraining(database: Database, tenant: str, name: str, after: int | None) -> None:
    with database.writing() as connection:
        engine = locked(connection, tenant, name)
        if after and not engine.memory:
            raise Conflict(
                f"the engine {name} was not trained on a stored memory alone, so has none to follow"
            )
        _change(connection, engine, retrain_after=after)


def remove(database: Database, tenant: str, name: str, number: int | None) -> Sequence[str]:
    """Delete an engine, or one version that is not live. It returns the digests of the versions that went."""
    with database.writing(freeing=True) as connection:
        engine = locked(connection, tenant, name)
        if number is None:
            return delete_locked(connection, engine)
        if number == engine.live:
            raise Conflict(f"version {number} of {name} is live; roll back or promote another first")
        if gone := connection.scalars(_DELETING.where(*_numbered(engine.number, number))).all():
            return gone
        raise _no_version(name, number)


def delete_locked(connection: Connection, engine: Row[Any]) -> Sequence[str]:
    gone = connection.scalars(_DELETING.where(engine_versions.c.engine == engine.number)).all()
    connection.execute(delete(trainings).where(trainings.c.engine == engine.number))
    connection.execute(delete(notifications).where(notifications.c.job == -engine.number))
    connection.execute(delete(engines).where(engines.c.number == engine.number))
    return gone


def _promote(connection: Connection, engine: Row[Any], number: int) -> None:
    last = connection.scalar(
        select(func.max(engine_versions.c.promoted)).where(engine_versions.c.engine == engine.number)
    )
    connection.execute(
        update(engine_versions).where(*_numbered(engine.number, number)).values(promoted=(last or 0) + 1)
    )
    _change(connection, engine, live=number)


def _change(connection: Connection, engine: Row[Any], **values: object) -> None:
    connection.execute(update(engines).where(engines.c.number == engine.number).values(values))


def _named(tenant: str, name: str) -> ColumnElement[bool]:
    return (engines.c.tenant == tenant) & (engines.c.name == (name if name.isprintable() else ""))


def _numbered(engine: int, number: int) -> tuple[ColumnElement[bool], ColumnElement[bool]]:
    return engine_versions.c.engine == engine, engine_versions.c.number == number


def _missing(name: str) -> NotFound:
    return NotFound(f"there is no engine named {name[:64]!r}")


def _no_version(name: str, number: int) -> NotFound:
    return NotFound(f"the engine {name} has no version {number}")
