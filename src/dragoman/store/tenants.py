"""Tenants, their jobs' and talks' tasks, and the secrets that sign their notifications."""

import base64
import secrets
import time
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, select, update

from dragoman.store.backend import upsert
from dragoman.store.database import Database
from dragoman.store.schema import jobs, talks, tenants

# For this many seconds a secret that was replaced still signs, so that receivers have time to change.
_OVERLAP = 86_400
_PAGE = 500


def add_tenant(connection: Connection, name: str) -> None:
    row = upsert(connection, tenants).values(name=name, created=time.time())
    connection.execute(row.on_conflict_do_nothing())


def lock_tenant(connection: Connection, name: str) -> None:
    locking = select(tenants.c.name).where(tenants.c.name == name).with_for_update(key_share=True)
    if connection.execute(locking).first() is None:
        add_tenant(connection, name)
        connection.execute(locking)


def tasks_of(database: Database, tenant: str) -> Iterator[list[dict[str, Any]]]:
    """Those of all its jobs and talks, a page at a time. They name what must not be purged."""
    for table in (jobs, talks):
        own = select(table.c.number, table.c.task).where(table.c.tenant == tenant).order_by(table.c.number)
        after = 0
        while page := database.rows(own.where(table.c.number > after).limit(_PAGE)):
            yield [row.task for row in page]
            after = page[-1].number


def secrets_of(database: Database, tenant: str) -> list[str]:
    """The secrets that sign a tenant's notifications, newest first. The first is made when it is needed."""
    with database.reading() as connection:
        row = connection.execute(select(tenants).where(tenants.c.name == tenant)).first()
    if row and row.secret:
        overlapping = row.old_secret and database.now() < row.rotated + _OVERLAP
        return [row.secret, row.old_secret] if overlapping else [row.secret]
    with database.writing() as connection:
        add_tenant(connection, tenant)
        unset = update(tenants).where(tenants.c.name == tenant, tenants.c.secret.is_(None))
        connection.execute(unset.values(secret=_new_secret()))
    return secrets_of(database, tenant)


def rotate_secret(database: Database, tenant: str) -> str:
    secret = _new_secret()
    with database.writing() as connection:
        add_tenant(connection, tenant)
        connection.execute(
            update(tenants)
            .where(tenants.c.name == tenant)
            .values(secret=secret, old_secret=tenants.c.secret, rotated=database.now())
        )
    return secret


def _new_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
