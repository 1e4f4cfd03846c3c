"""Tenants' glossaries and memories. One that is replaced or deleted stays, nameless, while a job needs it."""

import secrets
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Table,
    and_,
    delete,
    func,
    insert,
    select,
    update,
)

from dragoman.errors import Conflict, LimitError, NotFound
from dragoman.settings import LimitSettings
from dragoman.store import storage
from dragoman.store.database import Database
from dragoman.store.schema import jobs, lexicon_parts, lexicons
from dragoman.store.tenants import lock_tenant, tasks_of

# The revision under which the base is among the parts.
BASE = 0
# Seconds between two looks at whether one is still needed. A job that has just pinned it is stored by then.
_GRACE = 3600
# What one statement of the clean-up takes on: rows, and bytes to delete.
_AT_ONCE, _BYTES = 500, 2 << 20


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
    summary: bytes = b""
    title: str | None = None
    dictionaries: Sequence[Dictionary] = ()

    @property
    def size(self) -> int:
        return len(self.data) + len(self.summary)

    @property
    def listed(self) -> Sequence[str | Dictionary]:
        """The column `languages`."""
        return self.dictionaries or self.languages

    def part(self, pin: str, revision: int) -> dict[str, object]:
        return {"lexicon": pin, "revision": revision, "summary": self.summary, "data": self.data}


@dataclass(frozen=True, slots=True)
class StoredLexicon:
    id: str
    name: str | None
    languages: Sequence[str]
    entries: int
    created: float
    title: str | None
    revision: int = 0
    dictionaries: Sequence[Dictionary] = ()


_STORED = select(*lexicons.c["id", "name", "languages", "entries", "created", "title", "revision"])


def put(
    database: Database,
    tenant: str,
    kind: str,
    name: str | None,
    digest: str,
    content: PackedLexicon,
    limits: LimitSettings,
    edited: StoredLexicon | None = None,
    *,
    replacing: bool = True,
) -> StoredLexicon:
    """Store or replace one. `digest` is a hash of all the rest, so a repeated submission has the same pin.

    An edit keeps the age of the `edited` version, and raises `Conflict` if that is no longer the current one.
    So does a name that is taken, if it is not `replacing`.
    """
    with database.writing() as connection:
        lock_tenant(connection, tenant)
        now, most = database.now(), limits.glossaries
        if name:
            retiring = update(lexicons).where(_named(tenant, kind, name))
            if edited:  # It counts from now among those that were dropped.
                unchanged = lexicons.c.id == edited.id, lexicons.c.revision == edited.revision
                retiring = retiring.where(*unchanged).values(created=now)
            retired = connection.execute(retiring.values(name=None, review=now + _GRACE)).rowcount
            if (edited and not retired) or (retired and not replacing):
                raise Conflict(f"the {kind} was changed meanwhile")
            owned = lexicons.c.tenant == tenant, lexicons.c.name.is_not(None)
            if connection.execute(select(func.count()).where(*owned)).scalar_one() >= most:
                raise LimitError(
                    f"a tenant may have at most {most:,} glossaries and memories (limits.glossaries)"
                )
        created = edited.created if edited else now
        current = {"name": name, "created": created, "review": None if name else now + _GRACE}
        # One with a name can be edited, so its pin is never given again: a server may still have it loaded.
        is_same = lexicons.c.id.startswith(digest) if name else lexicons.c.id == digest
        same = select(lexicons.c.id).where(lexicons.c.tenant == tenant, is_same, lexicons.c.revision == 0)
        known = connection.scalar(same.with_for_update())
        pin = known or digest + (secrets.token_hex(4) if name else "")
        if known:
            connection.execute(update(lexicons).where(lexicons.c.id == pin).values(current))
        else:
            row: dict[str, object] = {
                "id": pin,
                "tenant": tenant,
                "kind": kind,
                "title": content.title,
                **current,
            }
            row |= {"languages": content.listed, "entries": content.entries, "size": content.size}
            connection.execute(insert(lexicons).values(row))
            connection.execute(insert(lexicon_parts).values(content.part(pin, BASE)))
        _check_spare(connection, tenant, now, most)
        if not known:
            storage.charge(database, connection, tenant, content.size, limits.storage)
    return _stored(pin, name, content.listed, content.entries, created, content.title)


def _stored(pin: str, name: str | None, languages: Sequence[Any], *rest: Any) -> StoredLexicon:
    """One from its columns."""
    stored = StoredLexicon(pin, name, languages, *rest)
    if dictionaries := [Dictionary(*each) for each in languages if not isinstance(each, str)]:
        codes = dict.fromkeys(code for each in dictionaries for code in (each.source, each.target))
        return replace(stored, languages=list(codes), dictionaries=dictionaries)
    return stored


def _check_spare(connection: Connection, tenant: str, now: float, most: int) -> None:
    """Limit those with no name, which take room too. Each job may bring one of each kind.

    Asking which of them the jobs really need would read every job.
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


def remove(database: Database, tenant: str, kind: str, name: str) -> None:
    retiring = update(lexicons).where(_named(tenant, kind, name))
    if not database.change(retiring.values(name=None, review=database.now() + _GRACE), freeing=True):
        raise _missing(kind, name)


def clean_up(database: Database) -> Iterator[None]:
    """Delete those that are due and that no job needs, and put the others off, in short steps.

    Each job of their tenants is read once, with no lock held.
    """
    now = database.now()
    due = database.rows(select(*lexicons.c["id", "tenant", "size"]).where(_is_due(now)))
    needed: set[str] = set()
    for tenant in {row.tenant for row in due}:
        for tasks in tasks_of(database, tenant):
            needed.update(pin for task in tasks for _, pin in task.get("lexicons", ()))
            yield
    kept = [row.id for row in due if row.id in needed]
    for first in range(0, len(kept), _AT_ONCE):
        some = lexicons.c.id.in_(kept[first : first + _AT_ONCE])
        database.change(update(lexicons).where(some, _is_due(now)).values(review=now + _GRACE))
        yield
    for pins in _batches({pin: length for pin, _, length in due if pin not in needed}):
        _purge(database, pins)
        yield


def _batches(sizes: Mapping[str, int]) -> Iterator[list[str]]:
    batch: list[str] = []
    total = 0
    for pin, size in sizes.items():
        batch.append(pin)
        total += size
        if len(batch) == _AT_ONCE or total > _BYTES:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def _purge(database: Database, pins: Sequence[str]) -> None:
    """Delete these, unless they have been stored again meanwhile."""
    deleting = delete(lexicons).where(lexicons.c.id.in_(pins), _is_due(database.now()))
    freed: Counter[str] = Counter()
    with database.writing(freeing=True) as connection:
        deleted = connection.execute(deleting.returning(*lexicons.c["id", "tenant", "size"])).all()
        for _, tenant, size in deleted:
            freed[tenant] += size
        connection.execute(
            delete(lexicon_parts).where(lexicon_parts.c.lexicon.in_([row.id for row in deleted]))
        )
        storage.refund(connection, freed)


def _is_due(now: float) -> ColumnElement[bool]:
    return lexicons.c.review < now


def _named(tenant: str, kind: str, name: str) -> ColumnElement[bool]:
    storable = name if name.isprintable() else ""
    return and_(lexicons.c.tenant == tenant, lexicons.c.kind == kind, lexicons.c.name == storable)


def _missing(kind: str, name: str) -> NotFound:
    return NotFound(f"there is no {kind} named {name[:64]!r}")
