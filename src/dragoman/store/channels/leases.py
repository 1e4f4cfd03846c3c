"""Which server follows a channel. Each holder has a new `turn`, and only the latest turn can write.

A lapsed lease is first contested, and taken only if it still is after a while. When the database has been
away, every lease has lapsed, and its holder has words in memory that a successor would lose.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, select, update

from dragoman.errors import NotFound
from dragoman.store.backend import upsert
from dragoman.store.database import Database
from dragoman.store.schema import channels
from dragoman.store.tenants import add_tenant
from dragoman.store.transcripts import sources

_NEW = {
    **dict.fromkeys(("turn", "lease", "written", "behind", "lost", "matches", "gap_told", "stall_told"), 0),
    "state": "connecting",
    "is_stall_told": False,
}


@dataclass(frozen=True, slots=True)
class ChannelRow:
    """`task` has its `source`, `target` and `keywords`. `began` is the clock time of its first sound."""

    number: int
    tenant: str
    name: str
    task: Mapping[str, Any]
    retention: float
    server: str | None
    turn: int
    lease: float
    bookmark: Mapping[str, Any] | None
    began: float | None
    state: str
    error: str | None
    behind: float
    lost: float
    matches: int

    def is_held(self, now: float) -> bool:
        return self.server is not None and self.lease >= now


_COLUMNS = channels.c[tuple(ChannelRow.__slots__)]


def listed(database: Database, tenant: str | None = None) -> list[ChannelRow]:
    """One tenant's, or with None every tenant's."""
    query = select(*_COLUMNS).order_by(channels.c.tenant, channels.c.name)
    own = query if tenant is None else query.where(channels.c.tenant == tenant)
    return [ChannelRow(*row) for row in database.rows(own)]


def find(database: Database, tenant: str, name: str) -> ChannelRow:
    if name.isprintable():
        for row in database.rows(select(*_COLUMNS).where(_named(tenant, name))):
            return ChannelRow(*row)
    raise NotFound("there is no such channel")


def take(
    database: Database,
    tenant: str,
    name: str,
    server: str,
    task: Mapping[str, Any],
    retention: float,
    lease: float,
) -> ChannelRow | None:
    """The channel with a new turn, if it can be had now. Half of the `lease` is the time to contest it."""
    with database.writing() as connection:
        add_tenant(connection, tenant)
        own = {"task": dict(task), "retention": retention}
        new = upsert(connection, channels).values(tenant=tenant, name=name, **own, **_NEW)
        connection.execute(new.on_conflict_do_nothing())
        row = connection.execute(select(channels).where(_named(tenant, name)).with_for_update()).one()
        now, change = database.now(), update(channels).where(channels.c.number == row.number)
        if row.server is not None:
            if row.lease < now and row.contested is None:
                connection.execute(change.values(contested=now))
            if row.contested is None or now < row.contested + lease / 2:
                return None
        sources.ensure(database, connection, tenant, "channel", name)
        held = change.values(**own, server=server, turn=row.turn + 1, written=0, **renewed(now, lease))
        return ChannelRow(*connection.execute(held.returning(*_COLUMNS)).one())


def renewed(now: float, lease: float) -> dict[str, float | None]:
    return {"lease": now + lease / 2, "contested": None}


def release(database: Database, channel: ChannelRow) -> None:
    """Let any server take it at once."""
    database.change(update(channels).where(in_turn(channel)).values(server=None, contested=None))


def in_turn(channel: ChannelRow) -> ColumnElement[bool]:
    is_latest = (channels.c.number == channel.number) & (channels.c.turn == channel.turn)
    return is_latest & channels.c.server.is_not(None)


def _named(tenant: str, name: str) -> ColumnElement[bool]:
    return (channels.c.tenant == tenant) & (channels.c.name == name)
