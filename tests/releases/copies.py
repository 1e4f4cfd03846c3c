"""A database of either kind as bytes, and back."""

import gzip
import re
import sqlite3
import subprocess
from contextlib import closing

import psycopg

FILES = {"sqlite": "sqlite.db.gz", "postgres": "postgres.sql.gz"}
# Stands for the address that notifications go to. Any port that the system picks has as many digits, so
# it can be replaced even inside SQLite's file, with no knowledge of that release's tables.
_HOOKS = b"http://127.0.0.1:#####"
_PART = 1 << 20


def packed(url, hooks):
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection:
            content = connection.serialize()
    else:
        dump = subprocess.run(["pg_dump", "--inserts", "--no-owner", url], capture_output=True, check=True)
        content = re.sub(rb"(?m)^(--|\\(un)?restrict ).*\n", b"", dump.stdout)
    return gzip.compress(content.replace(_address(hooks), _HOOKS), mtime=0)


def unpacked(kind, file, home, postgres, hooks):
    """The URL of a new copy."""
    content = gzip.decompress(file).replace(_HOOKS, _address(hooks))
    if kind == "sqlite":
        (home / "copy.db").write_bytes(content)
        return f"sqlite:///{home}/copy.db"
    with psycopg.connect(url := postgres.new_database()) as connection:
        connection.execute(content)
    return url


def take_out(url, export):
    """Leave a mark for each part of an engine's version, so that a release's folder has the weights once."""
    for mark, part in _parts(export):
        _replace_part(url, part, mark)


def put_back(url, export):
    for mark, part in _parts(export):
        _replace_part(url, mark, part)


def _parts(export):
    return [(b"the export from %d" % at, export[at : at + _PART]) for at in range(0, len(export), _PART)]


def _replace_part(url, old, new):
    statement = "UPDATE blob_parts SET content = ? WHERE content = ?"
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection, connection:
            connection.execute("PRAGMA secure_delete = ON")  # Or free pages would keep the weights.
            assert connection.execute(statement, (new, old)).rowcount
    else:
        with psycopg.connect(url) as connection:
            assert connection.execute(statement.replace("?", "%s"), (new, old)).rowcount


def _address(hooks):
    assert len(hooks.url) == len(_HOOKS)
    return hooks.url.encode()
