"""Keeping a recording after its job was submitted."""

from collections.abc import Iterator

from dragoman.errors import InputError
from dragoman.store.database import Database
from dragoman.store.jobs import control, keeping

# The items that one transaction takes.
_AT_ONCE = 20


def keep(database: Database, tenant: str, name: str, title: str | None, most: int) -> Iterator[None]:
    """Keep the results so far, in short steps, and all that follow. It may be repeated."""
    with database.writing() as connection:
        job = control.locked(connection, tenant, name)
        if job.task["kind"] not in ("recording", "dub"):
            raise InputError("only a recording's job has a transcript to keep")
        keeping.begin(database, connection, job, title)
    for start in range(0, job.total // len(job.targets), _AT_ONCE):
        yield
        with database.writing() as connection:
            job = control.locked(connection, tenant, name)
            if not keeping.update(database, connection, job, range(start, start + _AT_ONCE), most):
                return
