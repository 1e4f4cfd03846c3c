"""What each kind of database must provide, and two statements that SQLAlchemy has no common form for."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any, Protocol

from sqlalchemy import CTE, Column, ColumnElement, Connection, Engine, Table, select
from sqlalchemy.dialects import postgresql, sqlite


class Backend(Protocol):
    engine: Engine
    name: str
    """What messages call it. It has no password."""

    def now(self) -> float:
        """Seconds since 1970, by a clock that all of the database's users share."""

    def transaction(self, *, urgent: bool = False) -> AbstractContextManager[Connection]:
        """Where writers take turns, one that is `urgent` goes before those that wait."""

    def migrating(self, check: Callable[[Connection], None]) -> AbstractContextManager[Connection]:
        """A transaction that no other process has at the same time. Nothing is written before `check`."""

    def load(self, connection: Connection, table: Table, rows: Iterable[tuple[Any, ...]]) -> None:
        """Insert whole rows, as fast as can be."""

    def notify(self, topic: str) -> None:
        """Tell listeners that there is something to look for. They may miss it, so they also poll."""

    def listen(self, hear: Callable[[str], None]) -> None: ...

    def probe(self) -> None:
        """Return as soon as the database shows that it could take a write."""

    def room(self, connection: Connection) -> float:
        """The bytes by which it may still grow, as far as that can be known."""

    def before_freeing(self) -> None:
        """Make room for a transaction that deletes or revokes, even on a full disk."""

    def scrub(self, *, thoroughly: bool) -> None:
        """Clear what was deleted out of the files, unless they are in use. `thoroughly` takes longer."""

    def shrink(self) -> bool:
        """Give some of the space of deleted rows back, and say whether there is more."""

    def close(self) -> None: ...


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def distinct(column: Column[Any], *conditions: ColumnElement[bool], after: Any = None) -> CTE:
    """Each `value` of a column that leads an index, by a loose index scan. The last is null."""
    least = select(column).where(*conditions).order_by(column).limit(1)
    first = least if after is None else least.where(column > after)
    found = select(first.scalar_subquery().label("value")).cte("found", recursive=True)
    following = least.where(column > found.c.value).correlate(found).scalar_subquery()
    return found.union_all(select(following).where(found.c.value.is_not(None)))
