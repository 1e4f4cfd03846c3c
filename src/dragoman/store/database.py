"""Opening the database, and bringing its tables up to date."""

import copy
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import sqlalchemy
from sqlalchemy import Connection, Executable, Row, exc

from dragoman.errors import DatabaseError, SettingsError, StoreError
from dragoman.flow.tenancy import FairPool
from dragoman.settings import home_folder
from dragoman.store.backend import Backend
from dragoman.store.schema import metadata
from dragoman.store.sqlite import Sqlite
from dragoman.store.watchdog import Watchdog

P = ParamSpec("P")
T = TypeVar("T")

# A file's name begins with its revision, so the usual start, with nothing to migrate, need not load Alembic.
_MIGRATIONS = Path(__file__).with_name("migrations")
# Alembic keeps the migration that is under way in its modules.
_ALEMBIC = threading.Lock()


class Database:
    """The database at `url`, or SQLite in the home folder. Any number of threads and processes may use it."""

    def __init__(self, url: str | None = None) -> None:
        self.backend = _backend(url)
        self.now = self.backend.now
        self._threads = FairPool("store", 8, 4)
        self._watchdog: Watchdog | None = Watchdog(self._probe)
        try:
            with self._explained():
                self._migrate()
        except StoreError:
            self.close()
            raise

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A connection on which each statement sees what was committed before it."""
        with self._explained(), self.backend.engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self, *, freeing: bool = False, urgent: bool = False) -> Iterator[Connection]:
        """One transaction, which is durable once it is left.

        One that is `freeing` works on a full disk. One that is `urgent` is live work's, and goes first.
        """
        with self._explained(), self.backend.transaction(urgent=urgent) as connection:
            if freeing:
                self.backend.before_freeing()
            yield connection

    def rows(self, query: Executable, **parameters: object) -> Sequence[Row[*tuple[Any, ...]]]:
        with self.reading() as connection:
            return connection.execute(query, parameters).all()

    def scalar(self, query: Executable) -> Any:
        """The first column of a query's first row, or None."""
        with self.reading() as connection:
            return connection.scalar(query)

    def change(self, statement: Executable, *, freeing: bool = False) -> int:
        """Run one statement as a transaction, and give the number of rows that it changed."""
        with self.writing(freeing=freeing) as connection:
            return connection.execute(statement).rowcount

    async def call(
        self, work: Callable[Concatenate["Database", P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run one of the store's functions on a thread, in its tenant's turn.

        It raises within seconds if the database is frozen. Once begun it goes on, whatever the caller does.
        """
        return await self.run(partial(work, self, *args, **kwargs))

    async def run(self, work: Callable[[], T], tenant: Hashable = None) -> T:
        """As `call`, for any function that uses the database, and in the turn of any `tenant`."""
        running = self._threads.run(work, tenant)
        return await (self._watchdog.watching(running) if self._watchdog else running)

    def apart(self, threads: int, each: int | None = None, *, patient: bool = False) -> "Database":
        """The same database, for calls that must not wait behind everyone else's. It needs no closing.

        A tenant gets `each` of the threads. Calls that are `patient` wait for a frozen database.
        """
        view = copy.copy(self)
        view._threads = FairPool("store", threads, each or threads)
        view._watchdog = None if patient else self._watchdog
        return view

    def ping(self) -> None:
        """Raise unless a table can be read."""
        with self.reading() as connection:
            connection.exec_driver_sql("SELECT version_num FROM alembic_version").all()

    def notify(self, topic: str) -> None:
        with suppress(StoreError), self._explained():
            self.backend.notify(topic)

    def shrink(self) -> bool:
        with self._explained():
            return self.backend.shrink()

    def scrub(self, *, thoroughly: bool = False) -> None:
        with self._explained():
            self.backend.scrub(thoroughly=thoroughly)

    def close(self) -> None:
        self._threads.close()
        self.backend.close()

    def _probe(self) -> None:
        with self._explained():
            self.backend.probe()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turn a driver's error into a `StoreError`, with only its first line: the others may quote rows."""
        driver = self.backend.engine.dialect.loaded_dbapi.Error
        try:
            yield
        except (exc.DBAPIError, exc.TimeoutError, OSError, driver) as error:
            cause = str(getattr(error, "orig", None) or getattr(error, "strerror", None) or error)
            first = cause.partition("\n")[0]
            raise DatabaseError(f"cannot use the database {self.backend.name}: {first}") from None

    def _migrate(self) -> None:
        known = revisions()

        def check(connection: Connection) -> None:
            version, name = _version(connection), self.backend.name
            if version is None or version in known:
                return
            if version > known[-1]:
                raise StoreError(f"the database {name} is from a newer release; upgrade Dragoman")
            raise StoreError(f"the database {name} is at revision {version}, of no release; use a new one")

        with _ALEMBIC, self.backend.migrating(check) as connection:
            if _version(connection) != known[-1]:
                _upgrade(connection)


def revisions() -> list[str]:
    """The schema's revisions, oldest first."""
    return sorted(file.name.partition("_")[0] for file in _MIGRATIONS.glob("versions/[0-9]*.py"))


def _version(connection: Connection) -> str | None:
    if not sqlalchemy.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _upgrade(connection: Connection) -> None:
    """Migrate a database. A new one is made from the schema, and stamped with the newest revision."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "dragoman.store:migrations")
    if _version(connection):
        command.upgrade(config, "head")
    else:
        metadata.create_all(connection, checkfirst=False)  # Another program's table must not pass for ours.
        command.stamp(config, "head")


def _backend(url: str | None) -> Backend:
    if not url:
        return Sqlite(home_folder() / "dragoman.db")
    with suppress(exc.ArgumentError, ValueError):
        parsed = sqlalchemy.make_url(url)
        if parsed.drivername == "sqlite" and parsed.database not in (None, "", ":memory:"):
            return Sqlite(Path(str(parsed.database)).expanduser().absolute())
        if parsed.get_backend_name() in ("postgresql", "postgres"):
            try:
                from dragoman.store.postgres import Postgres
            except ImportError:
                raise SettingsError(
                    "PostgreSQL needs a driver: install Dragoman's extra `postgres`"
                ) from None
            return Postgres(parsed)
    raise SettingsError(
        "server.database must look like sqlite:////var/lib/dragoman.db or postgresql://USER:PASSWORD@HOST/NAME"
    )
