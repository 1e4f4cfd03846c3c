"""`/v1/search`, and `/v1/transcripts`: what is kept, keeping more, reading it and forgetting it."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import Field

from dragoman.errors import InputError
from dragoman.pipelines.search import searching
from dragoman.pipelines.search.hits import Hit, KeptKind, KeptLine, KeptTranscript, SearchOptions, seconds_at
from dragoman.pipelines.talks import keeping
from dragoman.server.errors import as_json
from dragoman.server.http import schemas
from dragoman.server.http.dependencies import KeyHolder, State, request_slot
from dragoman.server.routes.jobs import PageSize
from dragoman.server.state import ServerState
from dragoman.store import Database, talks
from dragoman.store.jobs import backfill
from dragoman.store.transcripts import deletion, lines, sources
from dragoman.store.transcripts.sources import KeptSource

router = APIRouter(prefix="/v1")

_Cursor = Annotated[int | None, Query(ge=0, lt=2**62, description="The last page's `next`")]
_Moment = Annotated[str | None, Query(description="A time, in UTC unless it has a zone, or how long ago: 2h")]
_Name = Annotated[str | None, Query(max_length=256)]

# The steps of a deletion that its caller waits for. The sweeper takes the rest.
_STEPS = 20


class KeepRequest(schemas.RequestModel):
    title: Annotated[str, Field(max_length=256, pattern=schemas.PRINTABLE)] | None = Field(
        None, description="a string of up to 256 printable characters"
    )


async def _own_source(state: State, caller: KeyHolder, kind: KeptKind, name: str) -> KeptSource:
    return await state.database.call(sources.find, caller.tenant, kind, name)


_OwnSource = Annotated[KeptSource, Depends(_own_source)]


@router.get("/search", response_model=schemas.list_of("hits", Hit, paged=True))
async def search(
    state: State,
    caller: KeyHolder,
    q: Annotated[str, Query(description="Words, in any language. Quote a phrase.")],
    channel: _Name = None,
    recording: Annotated[str | None, Query(max_length=256, description="Its job's id")] = None,
    talk: _Name = None,
    kind: KeptKind | None = None,
    speaker: _Name = None,
    language: Annotated[str | None, Query(description="The one that the words must be found in")] = None,
    since: _Moment = None,
    until: _Moment = None,
    after: _Cursor = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 20,
) -> Response:
    """The kept lines that have all the words, newest first. Even a short page may have a `next`."""
    options = SearchOptions(channel=channel, recording=recording, talk=talk, kind=kind, speaker=speaker)
    options |= {"language": language, "since": since, "until": until}
    only = searching.filter_of(options, is_local=False)

    def answer(database: Database) -> Response:
        hits, following = searching.page(database, caller.tenant, q, only, limit, after)
        return as_json({"hits": hits, "next": following and str(following)})

    async with request_slot(state, caller.tenant):
        return await state.searches.call(answer)


@router.get("/transcripts", response_model=schemas.list_of("transcripts", KeptTranscript, paged=True))
async def list_transcripts(
    state: State,
    caller: KeyHolder,
    kind: KeptKind | None = None,
    after: _Cursor = None,
    limit: PageSize = 100,
) -> Response:
    """The tenant's channels, and the recordings and talks that it keeps. The one kept last is first."""

    def answer(database: Database) -> Response:
        found = sources.page(database, caller.tenant, kind, after, limit + 1)
        following = str(found[limit - 1].number) if found[limit:] else None
        return as_json({"transcripts": list(map(searching.shown_source, found[:limit])), "next": following})

    return await state.database.call(answer)


@router.put("/transcripts/{kind}/{name}", openapi_extra=schemas.taking(KeepRequest))
async def keep_transcript(
    request: Request, state: State, caller: KeyHolder, kind: KeptKind, name: str
) -> KeptTranscript:
    """Keep a recording, by its job's id, or a talk: what it has so far, and all that follows."""
    database, most = state.database, state.settings.limits.storage
    async with request_slot(state, caller.tenant):
        title = (await KeepRequest.read(request)).title
        if kind == "channel":
            raise InputError("a channel is kept for as long as the server's settings say")
        if kind == "recording":
            await _take(state, backfill.keep(database, caller.tenant, name, title, most))
        elif (talk := await database.call(talks.find, name)).tenant == caller.tenant:
            await _take(state, keeping.keep(database, talk, title, most))
        else:
            raise talks.NoTalk
    return searching.shown_source(await _own_source(state, caller, kind, name))


@router.get("/transcripts/{kind}/{name}", response_model=schemas.list_of("lines", KeptLine, paged=True))
async def read_transcript(
    state: State,
    source: _OwnSource,
    since: _Moment = None,
    until: _Moment = None,
    after: _Cursor = None,
    limit: PageSize = 100,
) -> Response:
    """Its lines from `since` to before `until`, oldest first."""
    times = seconds_at("since", since, is_local=False), seconds_at("until", until, is_local=False)

    def answer(database: Database) -> Response:
        found, following = lines.page(database, source, *times, after, limit)
        return as_json(
            {"lines": list(map(searching.shown_line, found)), "next": following and str(following)}
        )

    return await state.searches.call(answer)


@router.delete("/transcripts/{kind}/{name}", status_code=204)
async def forget_transcript(state: State, source: _OwnSource) -> None:
    """Delete its kept lines. Its job or talk stays, and a channel that is still followed begins afresh."""
    await state.database.call(deletion.forget, source)
    await _take(state, islice(deletion.purge(state.database, source.number), _STEPS))
    await state.database.call(Database.scrub)


async def _take(state: ServerState, steps: Iterator[None]) -> None:
    """Run each step in the tenant's turn."""
    going = (True for _ in steps)
    while await state.searches.run(lambda: next(going, False)):
        pass
