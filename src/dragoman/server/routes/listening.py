"""`/v1/talks/ID/listen`: a listener's WebSocket."""

import asyncio
from contextlib import aclosing, suppress
from typing import NoReturn

from fastapi import APIRouter
from starlette.websockets import WebSocket

from dragoman.errors import InputError, LimitError, explained
from dragoman.flow import first_of
from dragoman.pipelines import serialize
from dragoman.pipelines.results import Event
from dragoman.pipelines.talks import listener
from dragoman.server.errors import GONE, HungUp, ShuttingDown, fatal, status_of
from dragoman.server.http import bodies
from dragoman.server.http.dependencies import State
from dragoman.server.state import ServerState
from dragoman.server.talk_rooms import Room

router = APIRouter()

_RECHECK_EVERY = 2.0


@router.websocket("/v1/talks/{talk}/listen")
async def listen(socket: WebSocket, state: State, talk: str) -> None:
    """Send a talk's events. An error is an event too, since a browser cannot see a handshake's status."""
    code = 1000
    last: object = Event(type="done")
    await socket.accept()
    try:
        room = await state.rooms.find(talk)
        if room.listeners >= (most := state.settings.limits.listeners):
            raise LimitError(f"this talk already has {most:,} listeners (limits.listeners)")
        room.listeners += 1
        try:
            await first_of(_send_events(socket, state, room), _await_disconnect(socket), _watch(state, room))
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


async def _send_events(socket: WebSocket, state: ServerState, room: Room) -> None:
    asked = bodies.from_query(socket)
    target, after, speak = (bodies.single(asked, name) for name in ("target", "after", "speak"))
    if after and not (after.removeprefix("-").isdecimal() and len(after) < 12):
        raise InputError("after must be a segment's number, or -1 for all of them")
    if (aloud := speak not in (None, "", "0", "false")) and not target:
        raise InputError("only a target can be spoken")
    channel = await state.rooms.channel(room, target) if target else None
    events = listener.events(room.talk, channel, int(after) if after else None, aloud=aloud)
    async with aclosing(events):
        async for event in events:
            is_caption = isinstance(event, Event) and event.text
            frame = room.encoded(event) if is_caption else serialize.encoded(event)
            try:
                await socket.send_text(frame.decode())
                if isinstance(event, Event) and event.audio:
                    await socket.send_bytes(event.audio.pcm)
            except GONE:
                raise HungUp("the listener left") from None
            await asyncio.sleep(0)  # A long replay would otherwise keep the event loop.


async def _await_disconnect(socket: WebSocket) -> NoReturn:
    while (await socket.receive())["type"] != "websocket.disconnect":
        pass
    raise HungUp("the listener left")


async def _watch(state: ServerState, room: Room) -> NoReturn:
    """Raise when the talk or the server ends. In a drain, listeners stay a moment past their speaker."""
    while not state.overdue.is_set():
        leaving = state.draining.is_set() and not room.talk.speaker
        with suppress(TimeoutError):
            async with asyncio.timeout(_RECHECK_EVERY):
                await room.closed.wait()
        await state.rooms.find(room.id)
        if leaving:
            break
    raise ShuttingDown("the server is shutting down, and its talks end with it")
