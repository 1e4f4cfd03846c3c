"""Asking the full-text index for the numbers of lines, newest first, a bounded batch at a time.

FTS5 gives them in that order. PostgreSQL's index has no order, and a common word is in millions of lines. So
there each line also has a term for each of the periods that it lies in. A search asks for the shortest period
first and then for longer ones, and takes a period that has too many lines in parts.
"""

import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from dragoman.store.full_text import VECTOR
from dragoman.store.transcripts import terms
from dragoman.store.transcripts.numbering import PERIODS

# The most numbers that a statement gives, and the seconds after which one is stopped.
_MOST, _TIMEOUT = 1000, 5
_FIRST_BATCH = 64

_SQLITE = (
    "SELECT rowid FROM kept_index WHERE kept_index MATCH ? AND rowid >= ? AND rowid <= ? "
    "ORDER BY rowid DESC LIMIT ?"
)
# Adding 0 leaves the planner no way but the full-text index.
_POSTGRES = f"SELECT number FROM kept_lines WHERE {VECTOR} @@ %s::tsquery AND number + 0 BETWEEN %s AND %s"
_POSTGRES_SETTINGS = (
    f"BEGIN READ ONLY; SET LOCAL statement_timeout = '{_TIMEOUT}s'; SET LOCAL enable_bitmapscan = on; "
    "SET LOCAL max_parallel_workers_per_gather = 0; SET LOCAL work_mem = '32MB'"
)

Batch = tuple[list[int], int]
"""Numbers, the highest first, and the number down to which the index has now been read."""


@dataclass(frozen=True, slots=True)
class IndexQuery:
    """A line must have all the `labels`, and in one of the `readings` a term from each list."""

    readings: Sequence[Sequence[Sequence[str]]]
    labels: Sequence[str]

    def spelt(self, both: str, either: str) -> str:
        readings = (both.join(f"({either.join(some)})" for some in reading) for reading in self.readings)
        return both.join([f"({either.join(f'({reading})' for reading in readings)})", *self.labels])


def batches(
    connection: Connection, scopes: Mapping[str, int], wanted: IndexQuery, low: int, high: int
) -> Generator[Batch]:
    """Those from `high` down to `low`. Close it before the connection."""
    if connection.dialect.name == "sqlite":
        yield from _from_sqlite(connection, wanted.spelt(" AND ", " OR "), low, high)
        return
    connection.exec_driver_sql(_POSTGRES_SETTINGS)
    try:
        level, query = 0, wanted.spelt(" & ", " | ")
        while high >= low:
            yield from _from_period(connection, scopes, query, level, low, high)
            high = _start(level, high) - 1
            level = min(level + 1, len(PERIODS) - 1)
    finally:
        connection.rollback()


def _from_sqlite(connection: Connection, query: str, low: int, high: int) -> Iterator[Batch]:
    size = _FIRST_BATCH
    while high >= low:
        with _stopped_in_time(connection):
            numbers = list(connection.exec_driver_sql(_SQLITE, (query, low, high, size)).scalars())
        reached = numbers[-1] if len(numbers) == size else low
        yield numbers, reached
        high, size = reached - 1, min(4 * size, _MOST)


@contextmanager
def _stopped_in_time(connection: Connection) -> Iterator[None]:
    driver: Any = connection.connection.driver_connection
    deadline = time.monotonic() + _TIMEOUT
    driver.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
    try:
        yield
    finally:
        driver.set_progress_handler(None, 0)


def _from_period(
    connection: Connection, scopes: Mapping[str, int], query: str, level: int, low: int, high: int
) -> Iterator[Batch]:
    """Those in the period that `high` lies in."""
    low = max(low, _start(level, high))
    within = f"{query} & {terms.period(scopes, PERIODS[level], high)}"
    # The shortest period has no parts, so it is sorted.
    ending = f"LIMIT {_MOST}" if level else f"ORDER BY number + 0 DESC LIMIT {_MOST}"
    while high >= low:
        numbers = list(connection.exec_driver_sql(f"{_POSTGRES} {ending}", (within, low, high)).scalars())
        if len(numbers) < _MOST:
            yield sorted(numbers, reverse=True), low
            return
        if level:
            break
        yield numbers, numbers[-1]
        high = numbers[-1] - 1
    while high >= low:
        yield from _from_period(connection, scopes, query, level - 1, low, high)
        high = _start(level - 1, high) - 1


def _start(level: int, number: int) -> int:
    return number >> PERIODS[level] << PERIODS[level]
