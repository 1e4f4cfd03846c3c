"""`/v1/channels`: the state of the streams that the settings name. No route adds one, or shows a URL."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query
from prometheus_client.core import Metric
from pydantic import BaseModel, Field

from dragoman.pipelines.search.hits import seconds_at
from dragoman.server.auth import Identity
from dragoman.server.http import schemas
from dragoman.server.http.dependencies import KeyHolder, State
from dragoman.server.metrics import family
from dragoman.server.routes.jobs import PageSize
from dragoman.server.state import ServerState
from dragoman.store.channels import gaps, leases
from dragoman.store.channels.leases import ChannelRow
from dragoman.timestamps import rfc3339

router = APIRouter(prefix="/v1/channels")

_STATES = ("connecting", "live", "stalled", "ended", "unattended")
_Time = Annotated[str | None, Query(description="In UTC unless it has a zone, or how long ago: 2h")]


class ChannelInfo(BaseModel):
    tenant: str
    name: str
    state: Literal["connecting", "live", "stalled", "ended", "unattended"]
    error: str | None = Field(description="Why it has no sound, no lines or no translations")
    heard: str | None = Field(description="The clock time up to which its transcript is stored")
    behind: float = Field(description="Seconds of sound that wait to be recognised")
    source: str | None
    target: list[str]
    keywords: list[str] | None = Field(description="Null for another tenant's")
    retention: float = Field(description="In seconds")
    server: str | None = Field(description="For an admin: the host and the process that follow it")


class GapInfo(BaseModel):
    start: str
    end: str
    seconds: float
    cause: Literal["interrupted", "overloaded", "unattended", "failed", "not_stored"]


async def _own_channel(state: State, caller: KeyHolder, name: str) -> ChannelRow:
    return await state.database.call(leases.find, caller.tenant, name)


_OwnChannel = Annotated[ChannelRow, Depends(_own_channel)]


@router.get("", response_model=schemas.list_of("channels", ChannelInfo))
async def list_channels(state: State, caller: KeyHolder) -> Any:
    """The tenant's channels. An admin sees the state of every tenant's."""
    rows = await state.database.call(leases.listed, caller.scope)
    return {"channels": [_shown(row, caller, state.database.now()) for row in rows]}


@router.get("/{name}")
async def show_channel(state: State, caller: KeyHolder, channel: _OwnChannel) -> ChannelInfo:
    """Its lines are at `/v1/transcripts/channel/NAME`."""
    return _shown(channel, caller, state.database.now())


@router.get("/{name}/gaps", response_model=schemas.list_of("gaps", GapInfo, paged=True))
async def list_gaps(
    state: State,
    channel: _OwnChannel,
    since: _Time = None,
    until: _Time = None,
    after: Annotated[float | None, Query(allow_inf_nan=False, description="The last page's `next`")] = None,
    limit: PageSize = 100,
) -> Any:
    """The times of which it has no transcript, oldest first. An outage is here once it is over."""
    times = seconds_at("since", since, is_local=False), seconds_at("until", until, is_local=False)
    found = await state.database.call(gaps.between, channel.number, *times, after, limit + 1)
    shown = [
        {
            "start": rfc3339(gap.start),
            "end": rfc3339(gap.end),
            "seconds": round(gap.seconds, 2),
            "cause": gap.cause,
        }
        for gap in found[:limit]
    ]
    return {"gaps": shown, "next": repr(found[limit - 1].start) if found[limit:] else None}


async def metrics(state: ServerState, caller: Identity) -> list[Metric]:
    """From the database, so that every server gives the same."""
    rows = {(row.tenant, row.name): row for row in await state.database.call(leases.listed, caller.scope)}
    now, labels = state.database.now(), ("tenant", "channel")
    states = {(*key, name): _state(row, now) == name for key, row in rows.items() for name in _STATES}
    found = [family("gauge", "channel_state", "1 for the state that it is in", states, *labels, "state")]
    for kind, name, field, meaning in (
        ("gauge", "behind_seconds", "behind", "Sound that waits to be recognised"),
        ("counter", "gap_seconds", "lost", "Time of which it has no transcript"),
        ("counter", "keyword_lines", "matches", "Lines that had a keyword"),
    ):
        values = {key: getattr(row, field) for key, row in rows.items()}
        found.append(family(kind, f"channel_{name}", meaning, values, *labels))
    return found


def _state(row: ChannelRow, now: float) -> Any:
    return row.state if row.is_held(now) else "unattended"


def _shown(row: ChannelRow, caller: Identity, now: float) -> ChannelInfo:
    is_own, is_held = row.tenant == caller.tenant, row.is_held(now)
    return ChannelInfo(
        tenant=row.tenant,
        name=row.name,
        state=_state(row, now),
        error=row.error if is_held else None,
        heard=rfc3339(row.bookmark["clock"] if row.bookmark else None),
        behind=row.behind if is_held else 0,
        source=row.task["source"],
        target=row.task["target"],
        keywords=row.task["keywords"] if is_own else None,
        retention=row.retention,
        server=row.server if is_held and caller.admin else None,
    )
