"""`/v1/talks`, and a listener's WebSocket. Whoever has a talk's id may read it, with no key."""

import asyncio
import io
from contextlib import aclosing, suppress
from typing import Annotated, Any, Literal, NoReturn

import segno
from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, Field
from starlette.websockets import WebSocket

from dragoman.audio.captions import subtitles
from dragoman.documents.formats import FORMATS
from dragoman.engines.trained import PinnedVersion
from dragoman.errors import DragomanError, InputError, explained
from dragoman.flow import first_of
from dragoman.pipelines import serialize
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.results import Event
from dragoman.pipelines.talks import listener
from dragoman.pipelines.talks.lines import TalkLine
from dragoman.server.errors import GONE, HungUp, ShuttingDown, as_json, fatal, status_of
from dragoman.server.http import bodies, heartbeats, schemas
from dragoman.server.http.dependencies import KeyHolder, State, request_slot, while_connected
from dragoman.server.routes import info
from dragoman.server.state import ServerState, base_url
from dragoman.server.talk_rooms import Room
from dragoman.store.talks import NoTalk, StoredTalk, TalkState, TalkStatus
from dragoman.timestamps import rfc3339

router = APIRouter(prefix="/v1/talks")

_RECHECK_EVERY = 2.0


class TalkRequest(schemas.PlanRequest):
    """With no `target`, listeners may choose any language that is installed or that the operator offers."""

    vocabulary: schemas.VocabularyField = None
    keep: schemas.KeepField = False


class TalkInfo(BaseModel):
    id: str
    link: str = Field(description="The page for its listeners")
    state: TalkState
    source: str | None
    languages: list[info.Language] = Field(description="Those that a listener may choose")
    segment: int = Field(description="The last that is final, or -1")
    listeners: int
    created: str
    expires: str | None = Field(description="When it is deleted unless someone speaks. Null while they do.")


class OwnTalkInfo(TalkInfo):
    """A talk as its tenant sees it. Whoever has only its link is not told the engine's name."""

    engine: str | None = Field(description="The trained engine that it keeps, as NAME@VERSION")


class TalkLanguages(BaseModel):
    languages: list[info.Language]


class TranscriptPage(BaseModel):
    events: list[dict[str, Any]] = Field(description="Oldest first, as a listener's socket has them")
    more: bool = Field(description="Whether there are earlier ones")


async def _find(state: State, talk: str) -> Room:
    return await state.rooms.visit(talk)


_LinkedRoom = Annotated[Room, Depends(_find)]


@router.post("", status_code=201, openapi_extra=schemas.taking(TalkRequest))
async def open_talk(request: Request, state: State, caller: KeyHolder) -> OwnTalkInfo:
    """Make a talk. Speak into it at `/v1/live?talk=ID`, and listen at the WebSocket `/v1/talks/ID/listen`."""
    asked = await TalkRequest.read(request)
    plan = state.open_plan(caller, asked.source, asked.profile, asked.target, asked.engine)
    task = await state.rooms.plans.describe(plan.expecting(asked.vocabulary), asked.glossary, asked.memory)
    room = await state.rooms.open(caller, task | {"keep": asked.keep})
    return _for_owner(await show_talk(request, state, room), room.stored)


@router.get("", response_model=schemas.list_of("talks", OwnTalkInfo))
async def list_talks(request: Request, state: State, caller: KeyHolder) -> Response:
    """The tenant's talks, newest first."""
    shown: list[dict[str, Any]] = []
    for talk, status in await state.rooms.of(caller):
        languages = await _languages(state, talk, trying=False)
        shown.append(_for_owner(_info(request, talk, status, languages), talk).model_dump())
        await asyncio.sleep(0)
    return as_json({"talks": shown})


@router.get("/languages")
async def new_talks_languages(
    state: State,
    caller: KeyHolder,
    source: str | None = None,
    profile: str | None = None,
    engine: schemas.ShortString | None = None,
) -> TalkLanguages:
    """The languages in which a new talk could be read. It makes no talk, and downloads nothing."""
    plan = await state.rooms.plans.with_engine(state.open_plan(caller, source, profile, None, engine))
    return TalkLanguages(languages=await _offered(state, plan, trying=False))


@router.get("/{talk}")
async def show_talk(request: Request, state: State, room: _LinkedRoom) -> TalkInfo:
    """A talk's state and languages."""
    languages = await _languages(state, room.stored, trying=True)
    return _info(request, room.stored, room.status, languages)


@router.delete("/{talk}", status_code=204)
async def delete_talk(state: State, caller: KeyHolder, talk: str) -> None:
    """End a talk for everyone, and delete its words."""
    await state.rooms.delete(talk, caller)


@router.get("/{talk}/qr", **schemas.giving("image/svg+xml"))
async def talk_code(request: Request, state: State, room: _LinkedRoom) -> Response:
    """A talk's link as a QR code, in SVG."""
    link = _link(request, room.stored)
    if len(link) > 1000:
        raise InputError("the server's address is too long for a QR code")
    code = await state.engines.threads.bulk(lambda: segno.make(link, error="m", micro=False))
    code.save(image := io.BytesIO(), kind="svg", light="white", omitsize=True)
    return Response(image.getvalue(), media_type="image/svg+xml")


@router.get("/{talk}/subtitles", **schemas.giving(FORMATS["srt"].media, FORMATS["vtt"].media))
async def talk_subtitles(
    request: Request,
    state: State,
    room: _LinkedRoom,
    target: str | None = None,
    format: Literal["srt", "vtt"] = "srt",  # noqa: A002
) -> Response:
    """All that has been said, in a `target` or as it was heard. What nobody listened to is translated now."""
    lines = list(room.talk.lines)
    if target:
        lines = await _translated(request, state, room, target, lines)
    if failed := next((line.event.error for line in lines if line.event.error), None):
        raise DragomanError(f"a segment could not be translated: {failed.message}")
    passages = (passage for line in lines for passage in line.passages())
    text = await state.engines.threads.bulk(lambda: subtitles.render(passages, format))
    name = ".".join(filter(None, ["talk", lines[0].event.target if lines else None, format]))
    headers = {"content-disposition": f'attachment; filename="{name}"'}
    return Response(text.encode(errors="replace"), headers=headers, media_type=FORMATS[format].media)


@router.get("/{talk}/transcript", response_model=TranscriptPage)
async def talk_transcript(
    request: Request,
    state: State,
    room: _LinkedRoom,
    target: str | None = None,
    before: int | None = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> Response:
    """The last `limit` finals before a segment, or of all, each followed by its translation into `target`."""
    stop = len(room.talk.lines) if before is None else room.talk.count_to(before - 1)
    columns = [room.talk.lines[max(stop - limit, 0) : stop]]
    if target:
        columns.append(await _translated(request, state, room, target, columns[0]))
    events = [line.event for row in zip(*columns, strict=True) for line in row]
    return as_json({"events": events, "more": stop > limit})


async def _translated(
    request: Request, state: ServerState, room: Room, target: str, lines: list[TalkLine]
) -> list[TalkLine]:
    channel = await state.rooms.channel(room, target)
    async with request_slot(state, room.stored.tenant, guest=True), while_connected(request):
        return await channel.fill(lines)


@router.websocket("/{talk}/listen")
async def listen(socket: WebSocket, state: State, talk: str) -> None:
    """Send a talk's events. An error is an event too, since a browser cannot see a handshake's status."""
    code = 1000
    last: object = Event(type="done")
    await socket.accept()
    try:
        room = await state.rooms.visit(talk)
        with room.listening(state.settings.limits.listeners):
            async with while_connected(socket):
                sending = asyncio.Lock()  # Nothing may come between an `audio` event and its sound.

                async def beat() -> None:
                    async with sending:
                        await _send(socket, serialize.encoded({"type": "heartbeat"}))

                events = _send_events(socket, state, room, sending)
                await first_of(events, _watch(state, room), heartbeats.if_asked(socket, beat))
    except Exception as raised:
        socket.scope["error"] = error = explained(raised)
        code = 4000 + status_of(error)
        last = fatal(error)
    with suppress(TimeoutError, *GONE):
        async with asyncio.timeout(2):
            await socket.send_text(serialize.encoded(last).decode())
            await socket.close(code)


async def _send_events(socket: WebSocket, state: ServerState, room: Room, sending: asyncio.Lock) -> None:
    asked = bodies.from_query(socket)
    target, after, speak = (bodies.single(asked, name) for name in ("target", "after", "speak"))
    if after and not (after.removeprefix("-").isdecimal() and len(after) < 12):
        raise InputError("after must be a segment's number, or -1 for all of them")
    if (aloud := bodies.is_on(speak)) and not target:
        raise InputError("only a target can be spoken")
    channel = await state.rooms.channel(room, target) if target else None
    events = listener.events(room.talk, channel, int(after) if after else None, aloud=aloud)
    async with aclosing(events):
        async for event in events:
            is_caption = isinstance(event, Event) and event.text
            frame = room.encoded(event) if is_caption else serialize.encoded(event)
            async with sending:
                await _send(
                    socket, frame, event.audio.pcm if isinstance(event, Event) and event.audio else None
                )
            await asyncio.sleep(0)  # A long replay would otherwise keep the event loop.


async def _send(socket: WebSocket, frame: bytes, pcm: bytes | None = None) -> None:
    try:
        await socket.send_text(frame.decode())
        if pcm is not None:
            await socket.send_bytes(pcm)
    except GONE:
        raise HungUp("the listener left") from None


async def _watch(state: ServerState, room: Room) -> NoReturn:
    """Raise when the talk or the server ends. In a drain, listeners stay a moment past their speaker."""
    while not state.overdue.is_set():
        leaving = state.draining.is_set() and not room.talk.speaker
        await first_of(room.closed.wait(), asyncio.sleep(_RECHECK_EVERY))
        if room.closed.is_set():
            raise NoTalk
        if leaving:
            break
    raise ShuttingDown("the server is shutting down, and the talk goes on when it is back; connect again")


def _link(request: Request, talk: StoredTalk) -> str:
    """The listeners' page. The id is in the fragment, which a browser sends to no other site."""
    return f"{base_url(request)}/#talk={talk.id}"


def _info(request: Request, talk: StoredTalk, status: TalkStatus, languages: list[info.Language]) -> TalkInfo:
    return TalkInfo(
        id=talk.id,
        link=_link(request, talk),
        state=status.state,
        source=talk.task["source"],
        languages=languages,
        segment=status.segment,
        listeners=sum(each.listeners for each in status.audiences.values()),
        created=rfc3339(talk.created),
        expires=None if status.state == "live" else rfc3339(status.expires),
    )


def _for_owner(shown: TalkInfo, talk: StoredTalk) -> OwnTalkInfo:
    pin = talk.task.get("engine")
    return OwnTalkInfo(**dict(shown), engine=PinnedVersion(**pin).label if pin else None)


async def _languages(state: ServerState, talk: StoredTalk, *, trying: bool) -> list[info.Language]:
    """The languages that a listener may choose."""
    try:
        plan = state.rooms.plans.outline(talk)
    except InputError:
        # The settings have lost its profile. It can still be read as it was heard, and deleted.
        return []
    return await _offered(state, plan, trying=trying)


async def _offered(state: ServerState, plan: Plan, *, trying: bool) -> list[info.Language]:
    offered, source = {each.code: each for each in info.offered_languages(state)}, plan.source or "en"
    reached = (
        code for start in (source, "en") if start in offered for code in (start, *offered[start].targets)
    )
    codes = plan.targets or tuple(dict.fromkeys((source, *reached) if plan.source else reached))
    return [
        offered[code].model_copy(update={"targets": []})
        if code in offered
        else info.language(state, code, [])
        for code in await state.rooms.offers.among(plan, codes, trying=trying)
    ]
