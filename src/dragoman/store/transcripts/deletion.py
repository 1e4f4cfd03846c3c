"""Deleting lines, a few at a time, and then clearing their terms out of the index.

FTS5 only notes that a row was deleted, and keeps its terms until all of the index is merged. So a source that
has lost lines says when a `scrub` is due, and one that is forgotten keeps a nameless row until then.
"""

import time
from collections.abc import Collection, Iterator
from itertools import islice

from sqlalchemy import ColumnElement, Connection, case, delete, func, select, update

from dragoman.store import storage
from dragoman.store.database import Database
from dragoman.store.schema import kept_lines, kept_sources
from dragoman.store.transcripts import numbering
from dragoman.store.transcripts.sources import KeptSource

# What one transaction does: the lines that it deletes, or the pages of the index that it writes.
_LINES, _PAGES = 500, 200
# A channel's lines expire all the time, so the index is merged for their sake once in this many seconds.
_AFTER_EXPIRY = 86_400
# The part of the time that merging may take, and its steps in one sweep.
_MERGING, _STEPS = 0.02, 30


def expire(database: Database, source: KeptSource, before: float) -> bool:
    """Delete some of a source's lines from before a clock time. Says whether there may be more."""
    old = kept_lines.c.number < numbering.first_at(before)
    if database.scalar(select(kept_lines.c.number).where(_of(source.number), old).limit(1)) is None:
        return False
    with database.writing(freeing=True) as connection:
        return _delete(connection, source.number, old, database.now() + _AFTER_EXPIRY) == _LINES


def remove_places(
    database: Database,
    connection: Connection,
    source: KeptSource,
    places: Collection[int],
    *,
    urgent: bool = True,
) -> None:
    """Delete the lines of some items or segments, within the caller's transaction.

    Clearing their terms out of the index is not `urgent` if the same words are about to be added again.
    """
    scrub = database.now() + (0 if urgent else _AFTER_EXPIRY)
    while _delete(connection, source.number, kept_lines.c.place.in_(places), scrub) == _LINES:
        pass


def forget(database: Database, source: KeptSource) -> None:
    """From now on nobody finds it, and its name is free. `purge` deletes its lines."""
    nameless = update(kept_sources).values(name=None, title=None, scrub=database.now())
    database.change(nameless.where(kept_sources.c.number == source.number), freeing=True)


def purge(database: Database, number: int | None = None) -> Iterator[None]:
    """Delete the lines of this forgotten source, or of every one, in short steps."""
    forgotten = select(kept_sources.c.number).where(
        kept_sources.c.scrub.is_not(None), kept_sources.c.name.is_(None), kept_sources.c.lines > 0
    )
    for row in database.rows(forgotten.where(kept_sources.c.number == number) if number else forgotten):
        deleted = _LINES
        while deleted == _LINES:
            with database.writing(freeing=True) as connection:
                deleted = _delete(connection, row.number, kept_lines.c.number >= 0, database.now())
            yield


class IndexScrubber:
    """Clears deleted lines' terms out of SQLite's index. On PostgreSQL that is left to autovacuum."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._next = 0.0
        self._under_way: Iterator[None] = iter(())

    def steps(self) -> Iterator[None]:
        """A large index takes many calls, so that the rest of a sweep does not wait for it."""
        if not next((True for _ in self._under_way), False):
            self._under_way = self._scrub()
        yield from islice(self._under_way, _STEPS)

    def _scrub(self) -> Iterator[None]:
        database, began = self._database, time.monotonic()
        due = database.scalar(select(func.min(kept_sources.c.scrub)))
        if began < self._next or due is None or due > database.now():
            return
        waiting = select(*kept_sources.c["number", "deletions"]).where(kept_sources.c.scrub.is_not(None))
        covered = database.rows(waiting)
        if database.backend.engine.dialect.name == "sqlite":
            pages, spent = -_PAGES, 0.0  # Less than none begins a merge of everything.
            while pages:
                step = time.monotonic()
                pages = _PAGES if _merge(database, pages) else 0
                spent += time.monotonic() - step
                yield
            self._next = began + spent / _MERGING
        for number, deletions in covered:
            # One that has lost more lines meanwhile waits for the next merge.
            same = (kept_sources.c.number == number) & (kept_sources.c.deletions == deletions)
            named = kept_sources.c.name.is_not(None)
            with database.writing(freeing=True) as connection:
                connection.execute(delete(kept_sources).where(same, ~named, kept_sources.c.lines == 0))
                connection.execute(update(kept_sources).where(same, named).values(scrub=None))
            yield


def _merge(database: Database, pages: int) -> bool:
    """Says whether there was anything to merge."""
    with database.writing(freeing=True) as connection:
        if pages < 0:  # Or a few new segments would make it seem that nothing is left to do.
            connection.exec_driver_sql("INSERT INTO kept_index (kept_index, rank) VALUES ('usermerge', 2)")
        before: int = connection.execute(select(func.total_changes())).scalar_one()
        connection.exec_driver_sql("INSERT INTO kept_index (kept_index, rank) VALUES ('merge', ?)", (pages,))
        after: int = connection.execute(select(func.total_changes())).scalar_one()
    return after - before > 1


def _delete(connection: Connection, source: int, which: ColumnElement[bool], scrub: float) -> int:
    """Delete the oldest of these lines, and say how many that was."""
    own = kept_sources.c.number == source
    tenant = connection.scalar(select(kept_sources.c.tenant).where(own).with_for_update())
    some = select(kept_lines.c.number).where(_of(source), which).order_by(kept_lines.c.number).limit(_LINES)
    deleting = delete(kept_lines).where(kept_lines.c.number.in_(some.correlate(None)))
    sizes = connection.scalars(deleting.returning(kept_lines.c.size)).all()
    if tenant is not None and sizes:
        oldest = connection.scalar(select(func.min(kept_lines.c.number)).where(_of(source)))
        changes = {
            "lines": kept_sources.c.lines - len(sizes),
            "stored": kept_sources.c.stored - sum(sizes),
            "deletions": kept_sources.c.deletions + 1,
            "scrub": case((kept_sources.c.scrub < scrub, kept_sources.c.scrub), else_=scrub),
            "first": None if oldest is None else numbering.time_of(oldest),
            "last": None if oldest is None else kept_sources.c.last,
        }
        connection.execute(update(kept_sources).where(own).values(changes))
        storage.refund(connection, {tenant: sum(sizes)})
    return len(sizes)


def _of(source: int) -> ColumnElement[bool]:
    return kept_lines.c.source == source
