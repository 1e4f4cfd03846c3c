"""The routes of talks. Whoever has a talk's id may read it, with no key."""

import asyncio
import io
from dataclasses import replace
from typing import Any, Literal

import segno
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from dragoman.audio.captions import subtitles
from dragoman.documents.formats import FORMATS
from dragoman.errors import DragomanError, InputError, LanguageError
from dragoman.server.http import disconnects, schemas
from dragoman.server.routes import language_list
from dragoman.server.state import ServerState, base_url, state_of
from dragoman.server.talk_rooms import Room

router = APIRouter(prefix="/v1/talks")

_OPEN: dict[str, Any] = {"security": []}


class TalkRequest(schemas.Choice):
    """With no `target`, listeners may choose any language."""


class Talk(BaseModel):
    id: str
    link: str = Field(description="The page for its listeners")
    state: Literal["waiting", "live", "interrupted", "ended"]
    source: str | None
    languages: list[schemas.Language] = Field(description="Those that a listener may choose")
    segment: int = Field(description="The last that is final, or -1")
    listeners: int


@router.post("", status_code=201, openapi_extra=schemas.body_of(TalkRequest))
async def open_talk(request: Request) -> Talk:
    """Make a talk. Speak into it at `/v1/live?talk=ID`, and listen at the WebSocket `/v1/talks/ID/listen`."""
    state = state_of(request)
    caller = await state.admit(request)
    asked = await TalkRequest.read(request)
    chosen = asked.source, asked.profile
    plan = state.profiles.plan(asked.target, *chosen) if asked.target else state.profiles.open(*chosen)
    plan = await state.lexicons.equip(replace(plan, tenant=caller.tenant), asked.glossary, asked.memory)
    if not plan.targets and plan.lexicon and plan.lexicon.serves_one_target:
        raise LanguageError("the glossary or memory does not name its languages, so give the talk one target")
    return _view(request, state.rooms.open(Room(caller=caller, plan=plan)))


@router.get("/{talk}", openapi_extra=_OPEN)
async def show_talk(request: Request, talk: str) -> Talk:
    """Its state and its languages."""
    return _view(request, await state_of(request).rooms.find(talk))


@router.delete("/{talk}", status_code=204)
async def delete_talk(request: Request, talk: str) -> None:
    """End it for everyone, and forget its words."""
    state = state_of(request)
    state.rooms.close(await state.rooms.find(talk, await state.admit(request)))


@router.get("/{talk}/qr", openapi_extra=_OPEN, **schemas.giving("image/svg+xml"))
async def talk_code(request: Request, talk: str) -> Response:
    """Its link as a QR code, in SVG."""
    link = _link(request, await state_of(request).rooms.find(talk))
    if len(link) > 1000:
        raise InputError("the server's address is too long for a QR code")
    code = await asyncio.to_thread(segno.make, link, error="m", micro=False)
    code.save(image := io.BytesIO(), kind="svg", light="white", omitsize=True)
    return Response(image.getvalue(), media_type="image/svg+xml")


@router.get(
    "/{talk}/subtitles", openapi_extra=_OPEN, **schemas.giving(FORMATS["srt"].media, FORMATS["vtt"].media)
)
async def talk_subtitles(
    request: Request,
    talk: str,
    target: str | None = None,
    format: Literal["srt", "vtt"] = "srt",  # noqa: A002
) -> Response:
    """All that has been said, in a `target` or as it was heard. What nobody listened to is translated now."""
    state = state_of(request)
    room = await state.rooms.find(talk)
    lines = list(room.talk.lines)
    if target:
        channel = await state.rooms.channel(room, target)
        filling = disconnects.unless_hung_up(request, channel.fill(range(len(lines))))
        await state.attend_guest(room.caller.tenant, filling)
        lines = [channel.said[index] for index in range(len(lines))]
    if failed := next((line.event.error for line in lines if line.event.error), None):
        raise DragomanError(f"a segment could not be translated: {failed.message}")
    passages = (passage for line in lines for passage in line.passages())
    text = await state.engines.threads.bulk(lambda: subtitles.render(passages, format))
    name = ".".join(filter(None, ["talk", lines[0].event.target if lines else None, format]))
    headers = {"content-disposition": f'attachment; filename="{name}"'}
    return Response(text.encode(errors="replace"), headers=headers, media_type=FORMATS[format].media)


def _link(request: Request, room: Room) -> str:
    """The id is in the fragment, which a browser sends to no other site."""
    return f"{base_url(request)}/#talk={room.id}"


def _view(request: Request, room: Room) -> Talk:
    return Talk(
        id=room.id,
        link=_link(request, room),
        state=room.talk.state,
        source=room.plan.source,
        languages=_languages(state_of(request), room),
        segment=room.talk.last_segment,
        listeners=room.listeners,
    )


def _languages(state: ServerState, room: Room) -> list[schemas.Language]:
    offered, source = {each.code: each for each in language_list.offered(state)}, room.plan.source or "en"
    codes = room.plan.targets or ([source, *offered[source].targets] if source in offered else [])
    return [
        offered[code].model_copy(update={"targets": []})
        if code in offered
        else language_list.language(state, code, [])
        for code in codes
    ]
