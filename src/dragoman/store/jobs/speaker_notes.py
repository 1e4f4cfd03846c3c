"""What a job knows of its recording's speakers: first each input's voices, and then in their place its turns.

Voices are kept by the models that found them, since those of different models cannot be compared. Turns are
written once, by whoever is first, and that is what makes every consumer's labels agree.
"""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, delete, exists, select

from dragoman.store.database import Database
from dragoman.store.jobs.shapes import JobInput
from dragoman.store.schema import inputs, jobs
from dragoman.store.schema import speaker_notes as notes

# The `models` of a note that has turns.
_LINKED = ""


def turns(database: Database, job: int, places: Sequence[int]) -> dict[int, bytes]:
    """By place. There are none until the job is linked."""
    wanted = notes.c.job == job, notes.c.models == _LINKED, notes.c.place.in_(places)
    rows = database.rows(select(notes.c.place, notes.c.content).where(*wanted))
    return {row.place: row.content for row in rows}


def all_turns(database: Database, job: int) -> list[bytes]:
    """In the order of their inputs."""
    return voices(database, job, _LINKED)


def unsurveyed(database: Database, job: int, models: str) -> list[int]:
    """The places of the inputs that have neither turns, nor voices by these models."""
    noted = exists().where(
        notes.c.job == job, notes.c.models.in_([models, _LINKED]), notes.c.place == inputs.c.place
    )
    return [place for (place,) in database.rows(select(inputs.c.place).where(inputs.c.job == job, ~noted))]


def inputs_at(database: Database, job: int, places: Sequence[int]) -> dict[int, JobInput]:
    query = select(inputs.c.place, inputs.c.size, inputs.c.label, inputs.c.content)
    rows = database.rows(query.where(inputs.c.job == job, inputs.c.place.in_(places)))
    return {place: JobInput(*rest) for place, *rest in rows}


def add_voices(database: Database, job: int, models: str, found: Mapping[int, bytes]) -> None:
    """Keep those that nobody else has found meanwhile."""
    with database.writing() as connection:
        if _lock_unless_linked(connection, job):
            own = notes.c.job == job, notes.c.models == models, notes.c.place.in_(found)
            known = set(connection.scalars(select(notes.c.place).where(*own)))
            if rows := [
                (job, models, place, content) for place, content in found.items() if place not in known
            ]:
                database.backend.load(connection, notes, rows)


def voices(database: Database, job: int, models: str) -> list[bytes]:
    """In the order of their inputs."""
    query = select(notes.c.content).where(notes.c.job == job, notes.c.models == models)
    return [content for (content,) in database.rows(query.order_by(notes.c.place))]


def link(database: Database, job: int, found: Sequence[bytes]) -> None:
    """Put every input's turns in the place of the voices, unless that has been done."""
    with database.writing() as connection:
        if _lock_unless_linked(connection, job):
            connection.execute(delete(notes).where(notes.c.job == job))
            database.backend.load(connection, notes, ((job, _LINKED, *each) for each in enumerate(found)))


def _lock_unless_linked(connection: Connection, job: int) -> bool:
    """False too for a job that has been deleted, whose notes nothing would purge."""
    alive = select(jobs.c.number).where(jobs.c.number == job, jobs.c.queue.is_not(None))
    is_linked = exists().where(notes.c.job == job, notes.c.models == _LINKED)
    return bool(connection.scalar(alive.with_for_update(key_share=True))) and not connection.scalar(
        select(is_linked)
    )
