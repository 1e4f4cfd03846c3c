"""Large files in the database, where every server and consumer can reach them. They count as their tenant's.

Each part is a transaction of its own, so no writer waits long. Nothing deletes a blob but `clean_up`.
"""

import secrets
from collections.abc import Iterator

from sqlalchemy import Connection, delete, exists, insert, select, update

from dragoman.errors import NotFound
from dragoman.store import storage
from dragoman.store.database import Database
from dragoman.store.schema import blob_parts, blobs, engine_versions, trainings
from dragoman.store.tenants import tasks_of

PART = 1 << 20
# Seconds for which one is held while it is written, or while the job that has pinned it is submitted.
_GRACE = 3600
# What `held` is from the moment that its parts begin to go.
_PURGING = -1

_IS_UNUSED = (
    ~exists().where(engine_versions.c.blob == blobs.c.id),
    ~exists().where((trainings.c.pairs == blobs.c.id) | (trainings.c.checkpoint == blobs.c.id)),
)


def create(database: Database, tenant: str, size: int, most: int) -> str:
    """Charge for a blob, whose parts are still to be written."""
    blob = secrets.token_hex(16)
    with database.writing() as connection:
        connection.execute(
            insert(blobs).values(id=blob, tenant=tenant, size=size, held=database.now() + _GRACE)
        )
        storage.charge(database, connection, tenant, size, most)
    return blob


def write(database: Database, blob: str, part: int, content: bytes) -> None:
    with database.writing() as connection:
        _hold(connection, blob, database.now() + _GRACE)
        connection.execute(insert(blob_parts).values(blob=blob, part=part, content=content))


def read(database: Database, blob: str, part: int) -> bytes:
    """A part, or nothing after the last."""
    own = select(blob_parts.c.content).where(blob_parts.c.blob == blob, blob_parts.c.part == part)
    if content := database.scalar(own):
        return bytes(content)
    if database.scalar(select(blobs.c.id).where(blobs.c.id == blob, blobs.c.held > _PURGING)) is None:
        raise _gone()
    return b""


def hold(database: Database, blob: str) -> None:
    """Keep it for a job that is about to be stored."""
    with database.writing() as connection:
        _hold(connection, blob, database.now() + _GRACE)


def attach(connection: Connection, blob: str) -> None:
    """Call this in the transaction that first refers to it. It then lasts while something does."""
    _hold(connection, blob, 0)


def abandon(database: Database, blob: str) -> None:
    """Give up one that was never attached."""
    database.change(update(blobs).where(blobs.c.id == blob, blobs.c.held > 0).values(held=0), freeing=True)


def clean_up(database: Database, tenant: str | None = None) -> Iterator[None]:
    """Delete those that nothing needs, of one tenant or of all, in short steps."""
    now = database.now()
    due = select(*blobs.c["id", "tenant", "size", "held"]).where(blobs.c.held < now, *_IS_UNUSED)
    found = database.rows(due.where(blobs.c.tenant == tenant) if tenant else due)
    pinned: set[str] = set()
    for owner in {row.tenant for row in found if row.held > 0}:  # No job has pinned the others.
        for tasks in tasks_of(database, owner):
            pinned.update(task["engine"]["blob"] for task in tasks if "engine" in task)
            yield
    for blob, owner, size, _ in found:
        own = update(blobs).where(blobs.c.id == blob, blobs.c.held < now)
        if blob in pinned:
            database.change(own.values(held=now + _GRACE), freeing=True)
        elif database.change(own.where(*_IS_UNUSED).values(held=_PURGING), freeing=True):
            yield from _purge(database, blob, owner, size)


def _purge(database: Database, blob: str, tenant: str, size: int) -> Iterator[None]:
    for part in range(0, size // PART + 1, 2):
        some = blob_parts.c.blob == blob, blob_parts.c.part < part + 2
        database.change(delete(blob_parts).where(*some), freeing=True)
        yield
    with database.writing(freeing=True) as connection:
        if connection.execute(delete(blobs).where(blobs.c.id == blob)).rowcount:
            storage.refund(connection, {tenant: size})


def _hold(connection: Connection, blob: str, until: float) -> None:
    holding = update(blobs).where(blobs.c.id == blob, blobs.c.held > _PURGING).values(held=until)
    if not connection.execute(holding).rowcount:
        raise _gone()


def _gone() -> NotFound:
    return NotFound("that version of the engine is no longer stored")
