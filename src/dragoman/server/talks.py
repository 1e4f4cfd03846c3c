"""The routes of talks. Whoever has a talk's id may read it, with no key."""

import asyncio
import io
from dataclasses import replace
from typing import Any, Literal

import segno
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from dragoman.audio import subtitles
from dragoman.documents.formats import FORMATS
from dragoman.errors import DragomanError, InputError, LanguageError
from dragoman.server import answering, offer, shapes
from dragoman.server.hall import Room
from dragoman.server.state import State, base_url, state_of

router = APIRouter(prefix="/v1/talks")

_OPEN: dict[str, Any] = {"security": []}


class TalkRequest(shapes.Choice):
    """With no `target`, listeners may choose any language."""


class Talk(BaseModel):
    id: str
    link: str = Field(description="The page for its listeners")
    state: Literal["waiting", "live", "interrupted", "ended"]
    source: str | None
    languages: list[shapes.Language] = Field(description="Those that a listener may choose")
    segment: int = Field(description="The last that is final, or -1")
    listeners: int


@router.post("", status_code=201, openapi_extra=shapes.body_of(TalkRequest))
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
    return _view(request, state.hall.open(Room(caller=caller, plan=plan)))


@router.get("/{talk}", openapi_extra=_OPEN)
async def show_talk(request: Request, talk: str) -> Talk:
    """Its state and its languages."""
    return _view(request, await state_of(request).hall.find(talk))


@router.delete("/{talk}", status_code=204)
async def delete_talk(request: Request, talk: str) -> None:
    """End it for everyone, and forget its words."""
    state = state_of(request)
    state.hall.close(await state.hall.find(talk, await state.admit(request)))


@router.get("/{talk}/qr", openapi_extra=_OPEN, **shapes.giving("image/svg+xml"))
async def talk_code(request: Request, talk: str) -> Response:
    """Its link as a QR code, in SVG."""
    link = _link(request, await state_of(request).hall.find(talk))
    if len(link) > 1000:
        raise InputError("the server's address is too long for a QR code")
    code = await asyncio.to_thread(segno.make, link, error="m", micro=False)
    code.save(image := io.BytesIO(), kind="svg", light="white", omitsize=True)
    return Response(image.getvalue(), media_type="image/svg+xml")


@router.get(
    "/{talk}/subtitles", openapi_extra=_OPEN, **shapes.giving(FORMATS["srt"].media, FORMATS["vtt"].media)
)
async def talk_subtitles(
    request: Request,
    talk: str,
    target: str | None = None,
    format: Literal["srt", "vtt"] = "srt",  # noqa: A002
) -> Response:
    """All that has been said, in a `target` or as it was heard. What nobody listened to is translated now."""
    state = state_of(request)
    room = await state.hall.find(talk)
    lines = list(room.talk.lines)
    if target:
        channel = await state.hall.channel(room, target)
        filling = answering.unless_hung_up(request, channel.fill(range(len(lines))))
        await state.attend_guest(room.caller.tenant, filling)
        lines = [channel.said[index] for index in range(len(lines))]
    if failed := next((line.event.error for line in lines if line.event.error), None):
        raise DragomanError(f"a segment could not be translated: {failed.message}")
    passages = (passage for line in lines for passage in line.passages())
    text = await state.engines.chores.bulk(lambda: subtitles.render(passages, format))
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


def _languages(state: State, room: Room) -> list[shapes.Language]:
    offered, source = {each.code: each for each in offer.offered(state)}, room.plan.source or "en"
    codes = room.plan.targets or ([source, *offered[source].targets] if source in offered else [])
    return [
        offered[code].model_copy(update={"targets": []})
        if code in offered
        else offer.language(state, code, [])
        for code in codes
    ]
