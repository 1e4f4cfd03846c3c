"""What the benchmarks of queues share."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

sys.path.append(str(Path(__file__).parents[1]))

from tests.support import postgres

ECHO = '[profiles.echo]\nsource = "en"\ntarget = "de"\ntranslator = "echo"\n'


@contextmanager
def databases() -> Iterator[dict[str, Callable[[], str]]]:
    """For each kind, a function that gives the URL of an empty one. PostgreSQL has its default settings."""
    with postgres.running() as server, TemporaryDirectory() as folder:
        yield {
            "PostgreSQL": server.new_database,
            "SQLite": lambda: f"sqlite:///{mkdtemp(dir=folder)}/jobs.db",
        }


def settings(url: str, more: str = ECHO) -> str:
    return f'[server]\ndatabase = "{url}"\n{more}'


def seconds(moment: str) -> float:
    return datetime.fromisoformat(moment).timestamp()


def until(condition: Callable[[], object], every: float = 0.1, most: float = 3600) -> None:
    for _ in range(int(most / every)):
        if condition():
            return
        time.sleep(every)
    sys.exit("It took too long")
