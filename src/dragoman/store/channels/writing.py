"""What a channel's holder writes. Lines, gaps, notifications and the bookmark are in one transaction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Connection, Row, select, update

from dragoman.errors import Conflict
from dragoman.store.channels import gaps, leases
from dragoman.store.channels.gaps import ChannelGap
from dragoman.store.channels.leases import ChannelRow
from dragoman.store.database import Database
from dragoman.store.jobs import outbox
from dragoman.store.schema import channels, notifications
from dragoman.store.transcripts import lines, sources
from dragoman.store.transcripts.lines import SpokenLine
from dragoman.timestamps import rfc3339

ChannelState = Literal["connecting", "live", "stalled", "ended"]


class Fenced(Conflict):
    """Another server has taken the channel."""


@dataclass(frozen=True, slots=True)
class ChannelEntry:
    """What was heard up to a `bookmark`. Entries are numbered from 1 in each turn.

    `matches` are the data of `channel.keyword` notifications.
    """

    number: int
    bookmark: Mapping[str, Any]
    lines: Sequence[SpokenLine] = ()
    matches: Sequence[Mapping[str, Any]] = ()
    gap: ChannelGap | None = None


@dataclass(frozen=True, slots=True)
class ChannelStatus:
    state: ChannelState
    error: str | None = None
    behind: float = 0.0
    began: float | None = None


@dataclass(frozen=True, slots=True)
class ChannelPolicy:
    """After one notification of a gap or a stall, the next of that type waits for `quiet` seconds."""

    lease: float
    storage: int
    on_keyword: str | None
    on_failure: str | None
    quiet: float


def write(
    database: Database,
    channel: ChannelRow,
    policy: ChannelPolicy,
    status: ChannelStatus,
    entries: Sequence[ChannelEntry],
) -> None:
    """It renews the lease too. Entries may be given again: a commit that seemed to fail may not have."""
    with database.writing() as connection:
        row = connection.execute(select(channels).where(leases.in_turn(channel)).with_for_update()).first()
        if row is None:
            raise Fenced("another server has taken it")
        now, new = database.now(), [entry for entry in entries if entry.number > row.written]
        changes: dict[str, Any] = {"state": status.state, "error": status.error, "behind": status.behind}
        changes |= {"began": status.began, **leases.renewed(now, policy.lease)}
        matches = [match for entry in new for match in entry.matches]
        if new:
            lost = sum(gaps.add(connection, row.number, entry.gap) for entry in new if entry.gap)
            changes |= {"written": new[-1].number, "bookmark": new[-1].bookmark}
            changes |= {"lost": row.lost + lost, "matches": row.matches + len(matches)}
        if said := [line for entry in new for line in entry.lines]:
            source = sources.ensure(database, connection, row.tenant, "channel", row.name)
            lines.append(database, connection, source, said, policy.storage)
        for match in matches:
            _notify(connection, row, policy.on_keyword, "channel.keyword", match, now)
        changes |= _tell_of_trouble(
            connection, row, policy, status, changes.get("bookmark", row.bookmark), now
        )
        connection.execute(update(channels).where(channels.c.number == row.number).values(changes))


def _tell_of_trouble(
    connection: Connection,
    row: Row[Any],
    policy: ChannelPolicy,
    status: ChannelStatus,
    bookmark: Mapping[str, Any] | None,
    now: float,
) -> dict[str, Any]:
    """An outage is told of once, whoever holds the channel. It gives the columns that change."""
    changes: dict[str, Any] = {"is_stall_told": False} if status.state == "live" else {}
    heard = rfc3339(bookmark["clock"] if bookmark else None)
    if status.state == "stalled" and not row.is_stall_told and now >= row.stall_told + policy.quiet:
        _notify(
            connection,
            row,
            policy.on_failure,
            "channel.stalled",
            {"heard": heard, "error": status.error},
            now,
        )
        changes |= {"is_stall_told": True, "stall_told": now}
    if status.state == "ended" and row.state != "ended":
        _notify(connection, row, policy.on_failure, "channel.ended", {"heard": heard}, now)
    if now >= row.gap_told + policy.quiet and (untold := gaps.tell(connection, row.number)):
        longest = max(untold, key=lambda gap: gap.seconds)
        times = {"start": rfc3339(untold[0].start), "end": rfc3339(untold[-1].end)}
        sums = {"seconds": round(sum(gap.seconds for gap in untold), 2), "gaps": len(untold)}
        _notify(
            connection, row, policy.on_failure, "channel.gap", {**times, **sums, "cause": longest.cause}, now
        )
        changes["gap_told"] = now
    return changes


def _notify(
    connection: Connection, row: Row[Any], url: str | None, kind: str, data: Mapping[str, Any], now: float
) -> None:
    for entry in outbox.of_channel(row.tenant, row.number, url, kind, {"channel": row.name, **data}, now):
        connection.execute(notifications.insert().values(entry._asdict()))
