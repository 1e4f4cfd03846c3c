"""SQLite, for the processes of one machine: a write-ahead log, full sync and group commit."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import sqlalchemy
from filelock import FileLock
from sqlalchemy import URL, Connection, Table, event

from dragoman.errors import DragomanError

# In seconds: how long to wait for another process that writes, and how long a group stays open to more.
_BUSY_TIMEOUT, _GROUP = 20, 0.01
_INCREMENTAL = 2


@dataclass(slots=True)
class _Group:
    """A transaction that several writers share. It takes no more of them once it `closes`."""

    connection: Connection
    closes: float
    committed: Future[None] = field(default_factory=Future)


class Sqlite:
    """The `Backend` for a file. Only this process hears its notices, so other processes rely on polling."""

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self.engine = sqlalchemy.create_engine(
            URL.create("sqlite", database=self.name),
            connect_args={"timeout": _BUSY_TIMEOUT, "isolation_level": None},
            max_overflow=-1,
            hide_parameters=True,
        )
        event.listen(self.engine, "connect", _configure)
        self._path = path
        self._turn = threading.Lock()
        self._waiting: set[int] = set()
        self._group: _Group | None = None
        self._listeners: list[Callable[[str], None]] = []

    def now(self) -> float:
        return time.time()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """A thread that finds others waiting leaves its commit to them, so that they share one sync."""
        self._waiting.add(threading.get_ident())
        with self._turn:
            self._waiting.discard(threading.get_ident())
            group = self._group = self._group or self._begin()
            refusal = None
            try:
                group.connection.exec_driver_sql("SAVEPOINT member")
                try:
                    yield group.connection
                except DragomanError as error:  # It concerns nobody else. Any other error ends the group.
                    refusal = error
                    group.connection.exec_driver_sql("ROLLBACK TO member")
                if not self._waiting or time.monotonic() > group.closes:
                    group.connection.commit()
                    group.committed.set_result(None)
            except BaseException as error:
                group.committed.set_exception(error)
            if group.committed.done():
                self._group = None
                group.connection.close()
        group.committed.result()
        if refusal:
            raise refusal

    @contextmanager
    def migrating(self, check: Callable[[Connection], None]) -> Iterator[Connection]:
        self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
        if not self._path.exists():
            self._path.touch(0o600)
        # Changing the journal's mode does not wait for other connections, as a transaction does.
        with FileLock(f"{self._path}.lock"):
            with self.engine.connect() as connection:
                check(connection)
                if connection.exec_driver_sql("PRAGMA auto_vacuum").scalar() != _INCREMENTAL:
                    connection.exec_driver_sql("PRAGMA auto_vacuum = INCREMENTAL")
                    connection.exec_driver_sql("VACUUM")
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            with self.transaction() as connection:
                yield connection

    def load(self, connection: Connection, table: Table, rows: Iterable[tuple[Any, ...]]) -> None:
        """Many rows to a statement, since each lets go of the interpreter and must wait to have it back."""
        values, width = [value for row in rows for value in row], len(table.columns)
        done, row = 0, f"({','.join('?' * width)})"
        for count in (1000, 100, 10, 1):  # Few lengths, since the driver keeps each statement.
            statement = f"INSERT INTO {table.name} VALUES {','.join([row] * count)}"
            while len(values) - done >= count * width:
                connection.exec_driver_sql(statement, tuple(values[done : done + count * width]))
                done += count * width

    def notify(self, topic: str) -> None:
        for hear in self._listeners:
            hear(topic)

    def listen(self, hear: Callable[[str], None]) -> None:
        self._listeners.append(hear)

    def shrink(self) -> bool:
        with self.engine.connect() as connection:
            if not connection.exec_driver_sql("PRAGMA freelist_count").scalar():
                return False
            # It frees a page for each step, and only a script is stepped to its end.
            with self._turn:
                if self._group is None:
                    driver: Any = connection.connection.driver_connection
                    driver.executescript("PRAGMA incremental_vacuum(1000)")
            connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")
            return True

    def close(self) -> None:
        self._listeners.clear()
        self.engine.dispose()

    def _begin(self) -> _Group:
        """The lock is taken first, since SQLite cannot wait for it halfway through."""
        connection = self.engine.connect()
        try:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        except BaseException:
            connection.close()
            raise
        return _Group(connection, time.monotonic() + _GROUP)


def _configure(connection: Any, _: object) -> None:
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA journal_size_limit = 4000000")
