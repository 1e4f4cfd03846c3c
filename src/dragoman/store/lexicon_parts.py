"""The entries of a glossary or memory: a base, and a log with a part for each later revision.

A revision that has no part was made by rewriting the base, so whoever has an earlier one must read it all.
Each write raises `Conflict` if another has come between it and the reading that it rests on.
"""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, null, select, update

from dragoman.errors import Conflict, NotFound
from dragoman.store import storage
from dragoman.store.database import Database
from dragoman.store.lexicons import BASE, PackedLexicon, StoredLexicon
from dragoman.store.schema import lexicon_parts as parts
from dragoman.store.schema import lexicons


class LexiconPart(NamedTuple):
    """Release 0.1.0 stored no `summary`."""

    summary: bytes | None
    data: bytes


class LexiconSnapshot(NamedTuple):
    """One revision's parts. The first is the base, which has the revisions up to `folded`."""

    revision: int
    folded: int
    parts: Sequence[LexiconPart]


def snapshot(database: Database, pin: str, *, summaries: bool = True, data: bool = True) -> LexiconSnapshot:
    """It is read in one statement, so no write can come between its parts."""
    columns = parts.c.summary if summaries else null(), parts.c.data if data else null()
    query = select(lexicons.c.revision, lexicons.c.folded, parts.c.revision, *columns).join_from(
        lexicons, parts, parts.c.lexicon == lexicons.c.id
    )
    is_current = (parts.c.revision == BASE) | (parts.c.revision > lexicons.c.folded)
    # The database would sort whole rows, on a disk.
    rows = sorted(database.rows(query.where(lexicons.c.id == pin, is_current)), key=lambda row: row[2])
    if not rows:
        raise _gone()
    return LexiconSnapshot(rows[0][0], rows[0][1], [LexiconPart(row[3], row[4] or b"") for row in rows])


def revision(database: Database, pin: str) -> int:
    found: int | None = database.scalar(select(lexicons.c.revision).where(lexicons.c.id == pin))
    if found is None:
        raise _gone()
    return found


def revisions(database: Database, pins: Sequence[str]) -> dict[str, int]:
    """Those of them that still have a name, since no other can change."""
    query = select(lexicons.c.id, lexicons.c.revision).where(lexicons.c.name.is_not(None))
    batches = (pins[first : first + 500] for first in range(0, len(pins), 500))
    return {
        row.id: row.revision
        for some in batches
        for row in database.rows(query.where(lexicons.c.id.in_(some)))
    }


def between(database: Database, pin: str, known: int, wanted: int) -> list[bytes] | None:
    """The data that leads from one revision to a later one, if the log has all of it."""
    later = parts.c.lexicon == pin, parts.c.revision > known, parts.c.revision <= wanted
    rows = database.rows(select(parts.c.data).where(*later).order_by(parts.c.revision))
    return [row.data for row in rows] if len(rows) == wanted - known else None


def append(database: Database, tenant: str, edited: StoredLexicon, change: PackedLexicon, most: int) -> None:
    """Log a change, whose languages and count are those of the whole. A tenant may store `most` bytes."""
    with database.writing() as connection:
        _advance(connection, edited, change, size=lexicons.c.size + change.size)
        connection.execute(insert(parts).values(change.part(edited.id, edited.revision + 1)))
        storage.charge(database, connection, tenant, change.size, most)


def rewrite(
    database: Database, tenant: str, edited: StoredLexicon, content: PackedLexicon, most: int | None
) -> None:
    """Make a revision with all its entries in the base. With no `most`, a full store does not refuse it."""
    with database.writing(freeing=most is None) as connection:
        _advance(connection, edited, content, folded=edited.revision + 1)
        growth = _replace_base(connection, edited.id, content, edited.revision)
        if most is None:
            storage.refund(connection, {tenant: -growth})
        else:
            storage.charge(database, connection, tenant, growth, most)


def fold(database: Database, tenant: str, pin: str, read: LexiconSnapshot, content: PackedLexicon) -> None:
    """Put the `content` of a snapshot into the base, which changes no entry.

    Its log stays until the next time, for the servers that have not caught up with it yet.
    """
    unchanged = lexicons.c.id == pin, lexicons.c.folded == read.folded
    with database.writing() as connection:
        if not connection.execute(update(lexicons).where(*unchanged).values(folded=read.revision)).rowcount:
            raise Conflict("it was changed meanwhile")
        storage.refund(connection, {tenant: -_replace_base(connection, pin, content, read.folded)})


def _advance(connection: Connection, edited: StoredLexicon, content: PackedLexicon, **more: object) -> None:
    unchanged = lexicons.c.name == edited.name, lexicons.c.revision == edited.revision
    values = {"revision": edited.revision + 1, "languages": content.listed, "entries": content.entries}
    advancing = update(lexicons).where(lexicons.c.id == edited.id, *unchanged).values(values | more)
    if not connection.execute(advancing).rowcount:
        raise Conflict("it was changed meanwhile")


def _replace_base(connection: Connection, pin: str, content: PackedLexicon, through: int) -> int:
    """Also drop the log up to a revision. Returns the bytes by which all that grows."""
    size = func.length(parts.c.data) + func.coalesce(func.length(parts.c.summary), 0)
    dropping = delete(parts).where(parts.c.lexicon == pin, parts.c.revision <= through).returning(size)
    growth: int = content.size - sum(connection.scalars(dropping))
    connection.execute(insert(parts).values(content.part(pin, BASE)))
    connection.execute(update(lexicons).where(lexicons.c.id == pin).values(size=lexicons.c.size + growth))
    return growth


def _gone() -> NotFound:
    return NotFound("the job's glossary or memory is no longer stored")
