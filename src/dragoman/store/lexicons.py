"""Tenants' glossaries and memories. One that is replaced or deleted stays, nameless, while a job needs it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    String,
    Table,
    and_,
    cast,
    delete,
    exists,
    func,
    select,
    update,
)

from dragoman.errors import Conflict, LimitError, NotFound
from dragoman.store.backend import upsert
from dragoman.store.database import Database
from dragoman.store.schema import jobs, lexicons
from dragoman.store.tenants import lock_tenant

# Seconds between two looks at whether one is still needed. A job that has just pinned it is stored by then.
_GRACE = 3600


class Dictionary(NamedTuple):
    """One direction of a glossary that a DeepL client has made, with the number of its entries."""

    source: str
    target: str
    entries: int


class PackedLexicon(NamedTuple):
    """What is stored. If it has `dictionaries`, the column `languages` holds those in place of codes."""

    languages: Sequence[str]
    entries: int
    data: bytes
    title: str | None = None
    dictionaries: Sequence[Dictionary] = ()


@dataclass(frozen=True, slots=True)
class StoredLexicon:
    id: str
    name: str | None
    languages: Sequence[str]
    entries: int
    created: float
    title: str | None
    dictionaries: Sequence[Dictionary] = ()


_STORED = select(*lexicons.c["id", "name", "languages", "entries", "created", "title"])


def put(
    database: Database,
    tenant: str,
    kind: str,
    name: str | None,
    pin: str,
    content: PackedLexicon,
    most: int,
    edited: StoredLexicon | None = None,
) -> StoredLexicon:
    """Store or replace one. `pin` is a hash of all the rest, so a repeated submission has the same.

    An edit keeps the age of the `edited` version, and raises `Conflict` if that is no longer the current one.
    """
    with database.writing() as connection:
        lock_tenant(connection, tenant)
        now = database.now()
        if name:
            retiring = update(lexicons).where(_named(tenant, kind, name))
            if edited:  # It counts from now among those that were dropped.
                retiring = retiring.where(lexicons.c.id == edited.id).values(created=now)
            if not connection.execute(retiring.values(name=None, review=now + _GRACE)).rowcount and edited:
                raise Conflict(f"the {kind} was changed meanwhile")
            owned = lexicons.c.tenant == tenant, lexicons.c.name.is_not(None)
            if connection.execute(select(func.count()).where(*owned)).scalar_one() >= most:
                raise LimitError(
                    f"a tenant may have at most {most:,} glossaries and memories (limits.glossaries)"
                )
        created = edited.created if edited else now
        current = {"name": name, "created": created, "review": None if name else now + _GRACE}
        columns = content._asdict()
        columns["languages"] = columns.pop("dictionaries") or content.languages
        row = upsert(connection, lexicons).values(id=pin, tenant=tenant, kind=kind, **current, **columns)
        connection.execute(row.on_conflict_do_update(index_elements=["id"], set_=current))
        _check_spare(connection, tenant, now, most)
    return _stored(pin, name, columns["languages"], content.entries, created, content.title)


def _stored(pin: str, name: str | None, languages: Sequence[Any], *rest: Any) -> StoredLexicon:
    """One from its columns."""
    stored = StoredLexicon(pin, name, languages, *rest)
    if dictionaries := [Dictionary(*each) for each in languages if not isinstance(each, str)]:
        codes = dict.fromkeys(code for each in dictionaries for code in (each.source, each.target))
        return replace(stored, languages=list(codes), dictionaries=dictionaries)
    return stored


def _check_spare(connection: Connection, tenant: str, now: float, most: int) -> None:
    """Limit those with no name, which take room too. Each job may bring one of each kind.

    Asking which of them the jobs really need would read every job for each.
    """

    def recent(table: Table, *conditions: ColumnElement[bool]) -> int:
        own = table.c.tenant == tenant, table.c.created > now - _GRACE
        return connection.execute(select(func.count()).where(*own, *conditions)).scalar_one()

    spare = recent(lexicons, lexicons.c.name.is_(None)) - most
    if spare > 0 and spare > 2 * recent(jobs):
        raise LimitError(
            f"a tenant may make and drop at most {most:,} glossaries and memories in an hour "
            "(limits.glossaries)"
        )


def find(database: Database, tenant: str, kind: str, name: str) -> StoredLexicon:
    if rows := database.rows(_STORED.where(_named(tenant, kind, name))):
        return _stored(*rows[0])
    raise _missing(kind, name)


def every(database: Database, tenant: str, kind: str) -> list[StoredLexicon]:
    owned = lexicons.c.tenant == tenant, lexicons.c.kind == kind, lexicons.c.name.is_not(None)
    return [_stored(*row) for row in database.rows(_STORED.where(*owned).order_by(lexicons.c.name))]


def content(database: Database, pin: str) -> bytes | None:
    data: bytes | None = database.scalar(select(lexicons.c.data).where(lexicons.c.id == pin))
    return data


def remove(database: Database, tenant: str, kind: str, name: str) -> None:
    retiring = update(lexicons).where(_named(tenant, kind, name))
    if not database.change(retiring.values(name=None, review=database.now() + _GRACE)):
        raise _missing(kind, name)


def purge(database: Database) -> None:
    now = database.now()
    due = lexicons.c.review < now
    if not database.scalar(select(exists().where(due))):
        return
    needed = exists().where(
        jobs.c.tenant == lexicons.c.tenant, cast(jobs.c.task, String).contains(lexicons.c.id)
    )
    with database.writing() as connection:
        connection.execute(delete(lexicons).where(due, ~needed))
        connection.execute(update(lexicons).where(due).values(review=now + _GRACE))


def _named(tenant: str, kind: str, name: str) -> ColumnElement[bool]:
    storable = name if name.isprintable() else ""
    return and_(lexicons.c.tenant == tenant, lexicons.c.kind == kind, lexicons.c.name == storable)


def _missing(kind: str, name: str) -> NotFound:
    return NotFound(f"there is no {kind} named {name[:64]!r}")
