"""PostgreSQL, for any number of machines."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
import sqlalchemy
from sqlalchemy import URL, Connection, Table, event, func, select

_CHANNEL = "dragoman"
_MIGRATION_LOCK = int.from_bytes(b"dragoman")
_TYPES = {
    "BigInteger": "int8",
    "Integer": "int4",
    "Float": "float8",
    "String": "text",
    "LargeBinary": "bytea",
}
# The URL's own query overrides these. A server that vanishes is noticed within half a minute.
_CONNECTING = {
    "application_name": "dragoman",
    "client_encoding": "utf8",
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "30000",
}
# A process that freezes inside a transaction must lose its locks. And a queue's tables go from empty to huge
# between two analyses, so a plan that once scanned one whole must not be kept: every query has an index.
_SESSION = """
SET idle_in_transaction_session_timeout = '10s'; SET lock_timeout = '30s';
SET default_transaction_isolation = 'read committed';
SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off
"""


class Postgres:
    """The `Backend` for a PostgreSQL server. Topics go out by `NOTIFY`."""

    def __init__(self, url: URL) -> None:
        self.name = url.set(query={}).render_as_string(hide_password=True)
        self.engine = sqlalchemy.create_engine(
            url.set(drivername="postgresql+psycopg", query={**_CONNECTING, **url.query}),
            isolation_level="AUTOCOMMIT",
            pool_size=4,
            max_overflow=-1,
            pool_pre_ping=True,
            hide_parameters=True,
        )
        event.listen(self.engine, "connect", self._configure)
        self._ahead = 0.0
        self._closed = threading.Event()

    def now(self) -> float:
        return time.time() + self._ahead

    @contextmanager
    def transaction(self, *, urgent: bool = False) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection
            connection.commit()

    @contextmanager
    def migrating(self, check: Callable[[Connection], None]) -> Iterator[Connection]:
        with self.transaction() as connection:
            connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
            connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            check(connection)
            yield connection

    def load(self, connection: Connection, table: Table, rows: Iterable[tuple[Any, ...]]) -> None:
        driver: Any = connection.connection.driver_connection
        with driver.cursor() as cursor, cursor.copy(f"COPY {table.name} FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types([_TYPES[type(column.type).__name__] for column in table.columns])
            for row in rows:
                copy.write_row(row)

    def notify(self, topic: str) -> None:
        with self.engine.connect() as connection:
            connection.execute(select(func.pg_notify(_CHANNEL, topic)))

    def listen(self, hear: Callable[[str], None]) -> None:
        threading.Thread(target=self._listen, args=(hear,), name="dragoman-listen", daemon=True).start()

    def probe(self) -> None:
        with self.engine.connect() as connection:
            connection.execute(select(1))

    def room(self, connection: Connection) -> float:
        return math.inf

    def before_freeing(self) -> None:
        """Its disk is on its own machine."""

    def scrub(self, *, thoroughly: bool) -> None:
        """Its files are its own affair."""

    def shrink(self) -> bool:
        return False  # Autovacuum does it.

    def close(self) -> None:
        self._closed.set()
        self.engine.dispose()

    def _configure(self, connection: psycopg.Connection[Any], _: object) -> None:
        connection.execute(_SESSION)
        [(theirs,)] = connection.execute("SELECT extract(epoch FROM clock_timestamp())::float8")
        # Less than this is more likely the time that the answer took.
        self._ahead = ahead if abs(ahead := theirs - time.time()) > 0.25 else 0.0
        connection.commit()

    def _listen(self, hear: Callable[[str], None]) -> None:
        _, arguments = self.engine.dialect.create_connect_args(self.engine.url)
        while not self._closed.is_set():
            with suppress(psycopg.Error), psycopg.connect(**arguments, autocommit=True) as connection:
                connection.execute(f"LISTEN {_CHANNEL}")
                while not self._closed.is_set():
                    for notice in connection.notifies(timeout=1):
                        hear(notice.payload)
            self._closed.wait(1)
