"""What lines come from: a channel, a kept recording or a kept talk."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, Connection, select, update

from dragoman.errors import NotFound
from dragoman.store.backend import upsert
from dragoman.store.database import Database
from dragoman.store.schema import kept_sources

SourceKind = Literal["channel", "recording", "talk"]


@dataclass(frozen=True, slots=True)
class KeptSource:
    """`name` is a channel's, or the id of a job or a talk. No line is before `first` or after `last`."""

    number: int
    tenant: str
    kind: SourceKind
    name: str
    title: str | None
    created: float
    first: float | None
    last: float | None
    lines: int
    stored: int


COLUMNS = kept_sources.c[tuple(KeptSource.__slots__)]


def ensure(
    database: Database,
    connection: Connection,
    tenant: str,
    kind: SourceKind,
    name: str,
    title: str | None = None,
) -> KeptSource:
    """The source of this name, which is made if need be. It is locked until the transaction ends."""
    row = upsert(connection, kept_sources).values(tenant=tenant, kind=kind, name=name, title=title)
    row = row.values(created=database.now(), lines=0, stored=0, deletions=0)
    while not (source := locked(connection, tenant, kind, name)):
        connection.execute(row.on_conflict_do_nothing())
    return source


def locked(connection: Connection, tenant: str, kind: SourceKind, name: str) -> KeptSource | None:
    row = connection.execute(select(*COLUMNS).where(_named(tenant, kind, name)).with_for_update()).first()
    return KeptSource(*row) if row else None


def find(database: Database, tenant: str, kind: SourceKind, name: str) -> KeptSource:
    if name.isprintable():
        for row in database.rows(select(*COLUMNS).where(_named(tenant, kind, name))):
            return KeptSource(*row)
    raise NotFound(f"nothing is kept of a {kind} by that name")


def retitle(connection: Connection, source: KeptSource, title: str) -> None:
    connection.execute(update(kept_sources).where(kept_sources.c.number == source.number).values(title=title))


def page(
    database: Database, tenant: str, kind: SourceKind | None, before: int | None, limit: int
) -> list[KeptSource]:
    """A tenant's sources, newest first."""
    query = select(*COLUMNS).where(kept_sources.c.tenant == tenant, kept_sources.c.name.is_not(None))
    if kind:
        query = query.where(kept_sources.c.kind == kind)
    if before is not None:
        query = query.where(kept_sources.c.number < before)
    return [
        KeptSource(*row) for row in database.rows(query.order_by(kept_sources.c.number.desc()).limit(limit))
    ]


def _named(tenant: str, kind: SourceKind, name: str) -> ColumnElement[bool]:
    return (kept_sources.c.tenant == tenant) & (kept_sources.c.kind == kind) & (kept_sources.c.name == name)
