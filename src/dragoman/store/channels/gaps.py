"""The times of which a channel has no transcript."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, select, update

from dragoman.store.database import Database
from dragoman.store.schema import channel_gaps

_COLUMNS = channel_gaps.c["start", "stop", "cause"]
# Only the latest gaps can be untold, so no more than this many are looked at.
_UNTOLD = 1000


@dataclass(frozen=True, slots=True)
class ChannelGap:
    start: float
    end: float
    cause: str

    @property
    def seconds(self) -> float:
        return self.end - self.start


def add(connection: Connection, channel: int, gap: ChannelGap) -> float:
    """One that begins within the latest makes that longer, and is not told. It gives the seconds added."""
    latest = select(*_COLUMNS).where(_of(channel)).order_by(channel_gaps.c.start.desc()).limit(1)
    last = connection.execute(latest).first()
    if last and (gap.start <= last.start or (gap.start <= last.stop and gap.cause == last.cause)):
        longer = update(channel_gaps).where(_of(channel), channel_gaps.c.start == last.start)
        connection.execute(longer.values(stop=max(gap.end, last.stop)))
        return float(max(gap.end - last.stop, 0))
    values = {"start": gap.start, "stop": gap.end, "cause": gap.cause}
    connection.execute(channel_gaps.insert().values(channel=channel, is_told=False, **values))
    return gap.seconds


def tell(connection: Connection, channel: int) -> list[ChannelGap]:
    """Those that have not been told of, oldest first. From now on they have."""
    latest = (
        select(*_COLUMNS, channel_gaps.c.is_told).where(_of(channel)).order_by(channel_gaps.c.start.desc())
    )
    last = connection.execute(latest.limit(1)).first()
    if not last or last.is_told:
        return []
    untold = [ChannelGap(*row[:3]) for row in connection.execute(latest.limit(_UNTOLD)) if not row.is_told]
    since = channel_gaps.c.start >= untold[-1].start
    connection.execute(update(channel_gaps).where(_of(channel), since).values(is_told=True))
    return untold[::-1]


def between(
    database: Database,
    channel: int,
    since: float | None,
    until: float | None,
    after: float | None,
    limit: int,
) -> list[ChannelGap]:
    """Those that reach into these times, oldest first. A page goes on `after` the last one's start."""
    query = select(*_COLUMNS).where(_of(channel), channel_gaps.c.stop > (since or 0))
    if until is not None:
        query = query.where(channel_gaps.c.start < until)
    if after is not None:
        query = query.where(channel_gaps.c.start > after)
    return [ChannelGap(*row) for row in database.rows(query.order_by(channel_gaps.c.start).limit(limit))]


def _of(channel: int) -> ColumnElement[bool]:
    return channel_gaps.c.channel == channel
