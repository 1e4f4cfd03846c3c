"""`/v1/talks`. Whoever has a talk's id may read it, with no key."""

import asyncio
import io
from typing import Annotated, Literal

import segno
from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, Field

from dragoman.audio.captions import subtitles
from dragoman.documents.formats import FORMATS
from dragoman.errors import DragomanError, InputError, LanguageError
from dragoman.server.http import schemas
from dragoman.server.http.cancellation import while_connected
from dragoman.server.http.dependencies import KeyHolder, State, request_slot
from dragoman.server.routes import language_list
from dragoman.server.state import ServerState, base_url
from dragoman.server.talk_rooms import Room

router = APIRouter(prefix="/v1/talks")


class TalkRequest(schemas.PlanRequest):
    """With no `target`, listeners may choose any language."""


class TalkInfo(BaseModel):
    id: str
    link: str = Field(description="The page for its listeners")
    state: Literal["waiting", "live", "interrupted", "ended"]
    source: str | None
    languages: list[schemas.Language] = Field(description="Those that a listener may choose")
    segment: int = Field(description="The last that is final, or -1")
    listeners: int


async def _find(state: State, talk: str) -> Room:
    return await state.rooms.find(talk)


_LinkedRoom = Annotated[Room, Depends(_find)]


@router.post("", status_code=201, openapi_extra=schemas.taking(TalkRequest))
async def open_talk(request: Request, state: State, caller: KeyHolder) -> TalkInfo:
    """Make a talk. Speak into it at `/v1/live?talk=ID`, and listen at the WebSocket `/v1/talks/ID/listen`."""
    asked = await TalkRequest.read(request)
    plan = state.open_plan(caller, asked.source, asked.profile, asked.target)
    plan = await state.lexicons.equip(plan, asked.glossary, asked.memory)
    if not plan.targets and plan.lexicon and plan.lexicon.serves_one_target:
        raise LanguageError("the glossary or memory does not name its languages, so give the talk one target")
    return await show_talk(request, state, state.rooms.open(Room(caller=caller, plan=plan)))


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
    )


@router.delete("/{talk}", status_code=204)
async def delete_talk(state: State, caller: KeyHolder, talk: str) -> None:
    """End a talk for everyone, and forget its words."""
    state.rooms.close(await state.rooms.find(talk, caller))


@router.get("/{talk}/qr", **schemas.giving("image/svg+xml"))
async def talk_code(request: Request, room: _LinkedRoom) -> Response:
    """A talk's link as a QR code, in SVG."""
    link = _link(request, room)
    if len(link) > 1000:
        raise InputError("the server's address is too long for a QR code")
    code = await asyncio.to_thread(segno.make, link, error="m", micro=False)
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


def _link(request: Request, room: Room) -> str:
    """The listeners' page. The id is in the fragment, which a browser sends to no other site."""
    return f"{base_url(request)}/#talk={room.id}"


def _languages(state: ServerState, room: Room) -> list[schemas.Language]:
    """The languages that a listener may choose."""
    offered, source = {each.code: each for each in language_list.offered(state)}, room.plan.source or "en"
    codes = room.plan.targets or ([source, *offered[source].targets] if source in offered else [])
    return [
        offered[code].model_copy(update={"targets": []})
        if code in offered
        else language_list.language(state, code, [])
        for code in codes
    ]
