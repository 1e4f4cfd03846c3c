"""What each tenant has used, by day (UTC)."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from datetime import UTC, date, datetime

from sqlalchemy import Connection, func, select

from dragoman.store import schema
from dragoman.store.backend import upsert
from dragoman.store.database import Database
from dragoman.store.tenants import add_tenant


@dataclass(frozen=True, slots=True)
class Usage:
    """An amount of use. `characters` are the original's, once for each target that it was translated into."""

    requests: int = 0
    characters: int = 0
    audio_seconds: float = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.requests + other.requests,
            self.characters + other.characters,
            self.audio_seconds + other.audio_seconds,
        )


_COUNTS = [schema.usage.c[field.name] for field in fields(Usage)]


def add_usage(database: Database, used: Mapping[str, Usage]) -> None:
    with database.writing() as connection:
        for tenant in sorted(used):
            add_tenant(connection, tenant)
        count(connection, used)


def usage_totals(database: Database, since: date = date.min) -> dict[str, Usage]:
    tenant = schema.usage.c.tenant
    query = select(tenant, *map(func.sum, _COUNTS)).where(schema.usage.c.day >= since)
    rows = database.rows(query.group_by(tenant).order_by(tenant))
    return {
        name: Usage(int(requests), int(characters), round(seconds, 1))
        for name, requests, characters, seconds in rows
    }


def count(connection: Connection, used: Mapping[str, Usage]) -> None:
    today = datetime.now(UTC).date()
    for tenant in sorted(used):
        row = upsert(connection, schema.usage).values(tenant=tenant, day=today, **asdict(used[tenant]))
        sums = {column.name: column + row.excluded[column.name] for column in _COUNTS}
        connection.execute(row.on_conflict_do_update(index_elements=["tenant", "day"], set_=sums))
