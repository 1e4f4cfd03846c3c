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


def _address(hooks):
    assert len(hooks.url) == len(_HOOKS)
    return hooks.url.encode()
