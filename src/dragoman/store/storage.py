"""Each tenant's share of the database. A job is charged for its results too, when it is submitted."""

from collections.abc import Mapping

from sqlalchemy import Connection, select, update

from dragoman.errors import StorageFull
from dragoman.store.backend import upsert
from dragoman.store.database import Database
from dragoman.store.schema import storage

_REMEDY = (
    "delete some jobs, talks, kept transcripts or engines; "
    "a glossary or memory counts for an hour after it is deleted or replaced"
)


def charge(database: Database, connection: Connection, tenant: str, size: int, most: int) -> None:
    """Count more bytes, up to `most`. Nor may a tenant have more than is then left of the disk for others."""
    _check(database, connection, add(connection, tenant, size), most)


def add(connection: Connection, tenant: str, size: int) -> int:
    """Count bytes that cannot be refused, and give the tenant's total."""
    row = upsert(connection, storage).values(tenant=tenant, size=size)
    adding = row.on_conflict_do_update(index_elements=["tenant"], set_={"size": storage.c.size + size})
    return int(connection.execute(adding.returning(storage.c.size)).scalar_one())


def require_room(database: Database, tenant: str, size: int, most: int) -> None:
    """Raise if `charge` would."""
    with database.reading() as connection:
        held = connection.scalar(select(storage.c.size).where(storage.c.tenant == tenant)) or 0
        _check(database, connection, held + size, most)


def _check(database: Database, connection: Connection, held: int, most: int) -> None:
    if held > most:
        raise StorageFull(f"a tenant may store at most {most:,} bytes (limits.storage); {_REMEDY}")
    if held > database.backend.room(connection):
        raise StorageFull(f"this tenant has its share of what is free on the server's disk; {_REMEDY}")


def refund(connection: Connection, sizes: Mapping[str, int]) -> None:
    """Take bytes off, by tenant. Rows are locked in one order, so that two of these cannot deadlock."""
    for tenant, size in sorted(sizes.items()):
        connection.execute(
            update(storage).where(storage.c.tenant == tenant).values(size=storage.c.size - size)
        )


def held(database: Database) -> dict[str, int]:
    return {tenant: size for tenant, size in database.rows(select(storage))}  # noqa: C416
