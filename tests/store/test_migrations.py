"""A released database, once migrated, is built like one that is made from the schema."""

import re
import subprocess
from contextlib import closing
from types import SimpleNamespace

import pytest
from sqlalchemy import select

from dragoman.store import Database, schema
from dragoman.store.database import revisions
from tests.releases import copies
from tests.releases.test_databases import RELEASES

HOOKS = SimpleNamespace(url="http://127.0.0.1:10000")


def sqlite_structure(connection):
    """Each table's columns in order, and the clauses of each statement, whose order depends on its past."""
    ask = connection.exec_driver_sql
    structure = {pragma: ask(f"PRAGMA {pragma}").scalar() for pragma in ("auto_vacuum", "journal_mode")}
    for name, statement in ask("SELECT name, sql FROM sqlite_master").all():
        clauses = re.split(r",\s+(?![^()]*\))|,? ?\n", statement or "")
        columns = ask(f"PRAGMA table_info({name})").all()
        structure[name] = columns, sorted(clause.strip() for clause in clauses)
    return structure


def structure(url):
    with closing(Database(url)) as database, database.reading() as connection:
        version = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalars().all()
        assert version == revisions()[-1:]
        if url.startswith("sqlite"):
            return sqlite_structure(connection)
    dump = subprocess.run(["pg_dump", "--schema-only", url], capture_output=True, check=True, text=True)
    return [line for line in dump.stdout.splitlines() if not line.startswith("\\")]


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_the_migrations_make_the_schema(release, url, tmp_path, request):
    kind = "sqlite" if url.startswith("sqlite") else "postgres"
    postgres = request.getfixturevalue("postgres") if kind == "postgres" else None
    released = copies.unpacked(kind, (release / copies.FILES[kind]).read_bytes(), tmp_path, postgres, HOOKS)
    assert structure(released) == structure(url)


def test_a_new_database_has_no_rows(database):
    with database.reading() as connection:
        assert not any(connection.execute(select(table)).all() for table in schema.metadata.sorted_tables)
