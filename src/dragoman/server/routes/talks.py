"""`/v1/talks`, and a listener's WebSocket. Whoever has a talk's id may read it, with no key."""

import asyncio
import io
from bisect import bisect_left
from contextlib import aclosing, suppress
from functools import partial
from typing import Annotated, Any, Literal, NoReturn

import segno
from cachetools.func import ttl_cache
from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, Field
from starlette.websockets import WebSocket

from dragoman.audio.captions import subtitles
from dragoman.documents.formats import FORMATS
from dragoman.errors import DragomanError, InputError, LanguageError, LimitError, explained
from dragoman.flow import first_of
from dragoman.models.routes import routes
from dragoman.pipelines import serialize
from dragoman.pipelines.results import Event
from dragoman.pipelines.talks import listener
from dragoman.server.errors import GONE, HungUp, ShuttingDown, as_json, fatal, status_of
from dragoman.server.http import bodies, heartbeats, schemas
from dragoman.server.http.dependencies import KeyHolder, State, request_slot, while_connected
from dragoman.server.routes import info
from dragoman.server.state import ServerState, base_url
from dragoman.server.talk_rooms import Room
from dragoman.timestamps import rfc3339

router = APIRouter(prefix="/v1/talks")

_RECHECK_EVERY = 2.0


class TalkRequest(schemas.PlanRequest):
    """With no `target`, listeners may choose any language that is installed or that the operator offers."""

    vocabulary: schemas.VocabularyField = None


class TalkInfo(BaseModel):
    id: str
    link: str = Field(description="The page for its listeners")
    state: Literal["waiting", "live", "interrupted", "ended"]
    source: str | None
    languages: list[info.Language] = Field(description="Those that a listener may choose")
    segment: int = Field(description="The last that is final, or -1")
    listeners: int
    created: str
    expires: str | None = Field(description="When it is deleted unless someone speaks. Null while they do.")


class TranscriptPage(BaseModel):
    events: list[dict[str, Any]] = Field(description="Oldest first, as a listener's socket has them")
    more: bool = Field(description="Whether there are earlier ones")


async def _find(state: State, talk: str) -> Room:
    return await state.rooms.visit(talk)


_LinkedRoom = Annotated[Room, Depends(_find)]


@router.post("", status_code=201, openapi_extra=schemas.taking(TalkRequest))
async def open_talk(request: Request, state: State, caller: KeyHolder) -> TalkInfo:
    """Make a talk. Speak into it at `/v1/live?talk=ID`, and listen at the WebSocket `/v1/talks/ID/listen`."""
    asked = await TalkRequest.read(request)
    plan = state.open_plan(caller, asked.source, asked.profile, asked.target, asked.engine)
    plan = await state.equip(plan.expecting(asked.vocabulary), asked.glossary, asked.memory, any_target=True)
    if not plan.targets and plan.lexicon and plan.lexicon.serves_one_target:
        raise LanguageError("the glossary or memory does not name its languages, so give the talk one target")
    return await show_talk(request, state, state.rooms.open(Room(caller=caller, plan=plan)))


@router.get("", response_model=schemas.list_of("talks", TalkInfo))
async def list_talks(request: Request, state: State, caller: KeyHolder) -> Any:
    """The tenant's talks, newest first."""
    return {"talks": [await show_talk(request, state, room) for room in state.rooms.of(caller.tenant)]}


@router.get("/{talk}")
async def show_talk(request: Request, state: State, room: _LinkedRoom) -> TalkInfo:
    """A talk's state and languages."""
    return TalkInfo(
        id=room.id,
        link=_link(request, room),
        state=room.talk.state,
        source=room.plan.source,
        languages=_languages(state, room),
        segment=room.talk.last_segment,
        listeners=room.listeners,
        created=rfc3339(room.created),
        expires=None if room.talk.speaker else rfc3339(room.talk.spoken_at + state.settings.live.talk),
    )


@router.delete("/{talk}", status_code=204)
async def delete_talk(state: State, caller: KeyHolder, talk: str) -> None:
    """End a talk for everyone, and forget its words."""
    state.rooms.close(await state.rooms.find(talk, caller))


@router.get("/{talk}/qr", **schemas.giving("image/svg+xml"))
async def talk_code(request: Request, state: State, room: _LinkedRoom) -> Response:
    """A talk's link as a QR code, in SVG."""
    link = _link(request, room)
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
        channel = await state.rooms.channel(room, target)
        async with request_slot(state, room.caller.tenant, guest=True), while_connected(request):
            await channel.fill(range(len(lines)))
        lines = [channel.said[index] for index in range(len(lines))]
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
    lines = room.talk.lines
    stop = len(lines) if before is None else bisect_left(lines, before, key=lambda line: line.segment)
    indices = range(max(stop - limit, 0), stop)
    columns = [[lines[index].event for index in indices]]
    if target:
        channel = await state.rooms.channel(room, target)
        async with request_slot(state, room.caller.tenant, guest=True), while_connected(request):
            await channel.fill(indices)
        columns.append([channel.said[index].event for index in indices])
    return as_json(
        {"events": [each for row in zip(*columns, strict=True) for each in row], "more": indices.start > 0}
    )


@router.websocket("/{talk}/listen")
async def listen(socket: WebSocket, state: State, talk: str) -> None:
    """Send a talk's events. An error is an event too, since a browser cannot see a handshake's status."""
    code = 1000
    last: object = Event(type="done")
    await socket.accept()
    try:
        room = await state.rooms.visit(talk)
        if room.listeners >= (most := state.settings.limits.listeners):
            raise LimitError(f"this talk already has {most:,} listeners (limits.listeners)")
        room.listeners += 1
        try:
            async with while_connected(socket):
                sending = asyncio.Lock()  # Nothing may come between an `audio` event and its sound.

                async def beat() -> None:
                    async with sending:
                        await _send(socket, serialize.encoded({"type": "heartbeat"}))

                events = _send_events(socket, state, room, sending)
                await first_of(events, _watch(state, room), heartbeats.if_asked(socket, beat))
        finally:
            room.listeners -= 1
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
        await state.rooms.find(room.id)
        if leaving:
            break
    raise ShuttingDown("the server is shutting down, and its talks end with it")


def _link(request: Request, room: Room) -> str:
    """The listeners' page. The id is in the fragment, which a browser sends to no other site."""
    return f"{base_url(request)}/#talk={room.id}"


# Every listener asks, and it reads each model's manifest.
@ttl_cache(64, 2)
def _at_hand(state: ServerState, source: str, codes: tuple[str, ...]) -> list[str]:
    """The targets that need no download."""
    pairs = state.engines.library.pairs_at_hand()
    return [code for code in codes if routes(source, code, partial(info.is_served, pairs))]


def _languages(state: ServerState, room: Room) -> list[info.Language]:
    """The languages that a listener may choose."""
    offered, source = {each.code: each for each in info.offered_languages(state)}, room.plan.source or "en"
    codes = room.plan.targets or ([source, *offered[source].targets] if source in offered else [])
    if room.plan.translator.finds_models and not room.downloads:
        codes = _at_hand(state, source, tuple(codes))
    return [
        offered[code].model_copy(update={"targets": []})
        if code in offered
        else info.language(state, code, [])
        for code in codes
    ]
