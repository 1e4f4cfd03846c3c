import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import date
from pathlib import Path
from subprocess import PIPE, Popen

import psycopg
import pytest
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import event, select

from dragoman import DragomanError, InputError
from dragoman.store import Database, Keys, Usage, schema, sqlite, tenants
from dragoman.store.database import revisions
from dragoman.store.usage import add_usage, usage_totals
from tests.server.running import eventually
from tests.support.postgres import free_port


def test_the_migrations_files_are_named_for_their_revisions():
    config = Config()
    config.set_main_option("script_location", "dragoman.store:migrations")
    assert [each.revision for each in ScriptDirectory.from_config(config).walk_revisions()][
        ::-1
    ] == revisions()


def test_only_its_owner_can_read_an_sqlite_file(tmp_path):
    Database(f"sqlite:///{tmp_path}/store.db").close()
    assert (tmp_path / "store.db").stat().st_mode & 0o077 == 0


def test_processes_that_start_together_migrate_once(url):
    start = [
        sys.executable,
        "-c",
        "import sys, dragoman.store as s; print(flush=True); input(); s.Database(sys.argv[1])",
        url,
    ]
    with ExitStack() as stack:
        starters = [stack.enter_context(Popen(start, stdin=PIPE, stdout=PIPE, bufsize=0)) for _ in range(4)]
        for starter in starters:
            starter.stdout.readline()
        for starter in starters:
            starter.stdin.write(b"\n")
        assert [starter.wait(60) for starter in starters] == [0] * 4


def test_a_new_database_takes_over_no_table_that_was_there(database, url):
    with database.writing() as connection:
        connection.exec_driver_sql("DROP TABLE alembic_version")
    with pytest.raises(DragomanError, match="already exists"):
        Database(url)


def test_writers_that_wait_share_a_commit_and_a_refused_one_leaves_the_others_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "_GROUP", 60)
    with closing(Database(f"sqlite:///{tmp_path}/store.db")) as database, ThreadPoolExecutor(3) as threads:
        commits = []
        event.listen(database.backend.engine, "commit", commits.append)

        def write(name):
            with database.writing() as connection:
                tenants.add_tenant(connection, name)
                if name == "ann":
                    others.extend(threads.submit(write, other) for other in ("bob", "refused"))
                    eventually(lambda: len(database.backend._waiting) == 2)
                if name == "refused":
                    raise InputError("no")

        others = []
        write("ann")
        assert [type(other.exception()) for other in others] == [type(None), InputError]
        with database.reading() as connection:
            assert sorted(connection.scalars(select(schema.tenants.c.name))) == ["ann", "bob"]
        assert len(commits) == 1


def test_many_may_open_a_new_database_and_write_at_once(url):
    def use(_):
        with closing(Database(url)) as database:
            for _ in range(5):
                add_usage(database, {"ann": Usage(1, 10, 0.5)})

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(use, range(6)))
    with closing(Database(url)) as database:
        assert usage_totals(database) == {"ann": Usage(30, 300, 15.0)}
        assert usage_totals(database, since=date.max) == {}


def test_a_failed_transaction_leaves_nothing(database):
    with pytest.raises(DragomanError, match=r"(?i)not.null"):
        add_usage(database, {"ann": Usage(1), "bob": Usage(None)})
    assert usage_totals(database) == {}


@pytest.mark.parametrize(("revision", "why"), [("9999", "newer release"), ("0002", "0002, of no release")])
def test_a_database_at_an_unknown_revision_is_refused_untouched(database, url, revision, why):
    def contents():
        if url.startswith("sqlite"):
            return Path(database.backend.name).read_bytes()
        with psycopg.connect(url) as raw:
            return raw.execute(
                "SELECT xmin::text FROM pg_class UNION SELECT xmin::text FROM alembic_version ORDER BY 1"
            ).fetchall()

    with database.writing() as connection:
        connection.exec_driver_sql(f"UPDATE alembic_version SET version_num = '{revision}'")
    database.close()
    before = contents()
    with pytest.raises(DragomanError, match=why):
        Database(url)
    assert contents() == before


def test_a_server_that_is_not_there_is_named_without_its_password():
    with pytest.raises(DragomanError, match=r"ann:\*\*\*@127.0.0.1.*refused") as raised:
        Database(f"postgresql://ann:hunter2@127.0.0.1:{free_port()}/jobs?password=hunter2")
    assert "hunter2" not in str(raised.value)


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "notes").write_text("My notes. " * 100)
    with pytest.raises(DragomanError, match="notes: file is not a database"):
        Database(f"sqlite:///{tmp_path}/notes")


def test_a_key_is_found_by_its_secret_and_revoked_by_either_name(database):
    keys = Keys(database)
    assert not keys.ever_made()
    (one, secret), (two, other) = keys.create("ann", rate=5, admin=True), keys.create("ann")
    assert (keys.find(secret), keys.find(secret[:-1]), keys.find(one.id), two.priority) == (
        one,
        None,
        None,
        10,
    )
    assert (keys.revoke(one.id).id, keys.revoke(other).id) == (one.id, two.id)
    assert all(key.revoked for key in keys.all())
    assert keys.ever_made()
    with pytest.raises(InputError, match="was revoked"):
        keys.create("bob", secret)
    with pytest.raises(InputError, match="no such key"):
        keys.revoke("\udcff")


@pytest.mark.parametrize(
    ("tenant", "secret"), [("", None), ("a\nb", None), ("ann", ""), ("ann", "with a space")]
)
def test_a_bad_name_or_secret_is_refused(database, tenant, secret):
    with pytest.raises(InputError):
        Keys(database).create(tenant, secret)
