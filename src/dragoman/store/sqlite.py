"""SQLite, for the processes of one machine: a write-ahead log, full sync and group commit."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import sqlalchemy
from filelock import FileLock
from sqlalchemy import URL, Connection, Table, event, exc

from dragoman.errors import DragomanError
from dragoman.store import disk

# In seconds: how long to wait for another process that writes, and how long a group stays open to more.
_BUSY_TIMEOUT, _GROUP = 20, 0.01
_INCREMENTAL = 2
# The most bytes of a database that is rebuilt after deletions, and the part of the time that this may take.
_LARGEST_REBUILT, _REBUILDING = 128 << 20, 0.02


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
        self._ballast = disk.Ballast(Path(f"{path}.reserve"))
        self._needs_checkpoint = self._needs_rebuild = True
        self._next_rebuild = 0.0
        self._turn = threading.Lock()
        # Writers that are not urgent line up here first, so that at most one of them waits for the turn.
        self._line = threading.Lock()
        self._waiting: set[int] = set()
        self._urgent: set[int] = set()
        self._group: _Group | None = None
        self._listeners: list[Callable[[str], None]] = []

    def now(self) -> float:
        return time.time()

    @contextmanager
    def transaction(self, *, urgent: bool = False) -> Iterator[Connection]:
        """A thread that finds others of its kind waiting leaves its commit to them, to share one sync."""
        waiting = self._urgent if urgent else self._waiting
        waiting.add(threading.get_ident())
        with nullcontext() if urgent else self._line, self._turn:
            waiting.discard(threading.get_ident())
            group = self._group = self._group or self._begin()
            refusal = None
            try:
                group.connection.exec_driver_sql("SAVEPOINT member")
                try:
                    yield group.connection
                except DragomanError as error:  # It concerns nobody else. Any other error ends the group.
                    refusal = error
                    group.connection.exec_driver_sql("ROLLBACK TO member")
                if not waiting or time.monotonic() > group.closes:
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
        self._ballast.give_way()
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
        self._ballast.require_room()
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

    def probe(self) -> None:
        with self.transaction():
            pass

    def room(self, connection: Connection) -> float:
        unused = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
        return disk.room(self._path.parent) + int(connection.exec_driver_sql(unused).scalar_one())

    def before_freeing(self) -> None:
        self._ballast.give_way()
        self._needs_checkpoint = self._needs_rebuild = True

    def scrub(self, *, thoroughly: bool) -> None:
        """Deleted rows are overwritten in the database, but their old pages stay in the log until this.

        And a row that SQLite has moved may have left a copy in the unused part of a page that is still in
        use. Only rebuilding the file clears those, which holds up all writers, so that is rationed.
        """
        with self.engine.connect() as connection, self._turn:
            if self._group is not None:
                return
            connection.exec_driver_sql("PRAGMA busy_timeout = 100")  # Writers wait while it waits.
            try:
                if thoroughly and self._needs_rebuild and time.monotonic() > self._next_rebuild:
                    self._rebuild(connection)
                if self._needs_checkpoint:
                    is_busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
                    self._needs_checkpoint = bool(is_busy)
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {1000 * _BUSY_TIMEOUT}")

    def _rebuild(self, connection: Connection) -> None:
        began, size = time.monotonic(), self._path.stat().st_size
        if size <= _LARGEST_REBUILT and disk.room(self._path.parent) > 2 * size:
            with suppress(exc.OperationalError):  # Another process is writing.
                connection.exec_driver_sql("VACUUM")
                self._needs_rebuild, self._needs_checkpoint = False, True
            self._next_rebuild = began + (time.monotonic() - began) / _REBUILDING

    def shrink(self) -> bool:
        with self.engine.connect() as connection:
            if not connection.exec_driver_sql("PRAGMA freelist_count").scalar():
                self._ballast.restore()
                return False
            self.before_freeing()
            # It frees a page for each step, and only a script is stepped to its end.
            with self._turn:
                if self._group is None:
                    driver: Any = connection.connection.driver_connection
                    driver.executescript("PRAGMA incremental_vacuum(500)")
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
    connection.execute("PRAGMA secure_delete = ON")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA journal_size_limit = 4000000")
