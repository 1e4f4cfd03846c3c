"""The client's end of a live stream."""

import asyncio
import json
from collections.abc import AsyncGenerator, Mapping

from pydantic import TypeAdapter
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from dragoman.client.connection import (
    Connection,
    Unreachable,
    from_code,
    from_response,
    unreachable,
    with_query,
)
from dragoman.errors import Problem
from dragoman.flow import Audio
from dragoman.pipelines.arguments import Sound, chunks
from dragoman.pipelines.results import Event

_KNOWN = {"ready", "transcript", "translation", "audio", "restart", "error", "done"}
_FRAME_SIZE = 1 << 16
_EVENT = TypeAdapter(Event)


async def events(connection: Connection, query: Mapping[str, object], sound: Sound) -> AsyncGenerator[Event]:
    """Send `sound` to `/v1/live`, and yield its events. Those of an unknown type are skipped."""
    url = with_query(f"ws{str(connection.url).removeprefix('http')}v1/live", query)
    try:
        # Pings are the server's to send: the answer to one of ours could wait behind our own sound.
        socket = await connect(
            url,
            additional_headers=connection.headers,
            max_size=None,
            compression=None,
            ping_timeout=None,
            close_timeout=1,
            proxy=None if connection.direct else True,
        )
    except InvalidStatus as refused:
        response = refused.response
        raise from_response(response.status_code, response.headers, bytes(response.body or b"")) from None
    except (OSError, WebSocketException) as error:
        raise unreachable(url.partition("/v1/")[0], error) from None
    ready = asyncio.Event()
    sending = asyncio.create_task(_send(socket, sound, ready, has_key=bool(connection.headers)))
    try:
        while True:
            said = json.loads(await socket.recv())
            if said["type"] == "error":
                if said.get("fatal"):
                    raise from_code(said["code"], said["message"])
                said["error"] = Problem(said["code"], said["message"])
            if said["type"] == "audio":
                said["audio"] = Audio(await socket.recv(decode=False), said["rate"])
            ready.set()
            if said["type"] in _KNOWN:
                yield _EVENT.validate_python(said)
            if said["type"] == "done":
                await sending
                return
    except ConnectionClosed as error:
        raise Unreachable(f"the connection to the server was lost ({error})") from None
    finally:
        sending.cancel()
        await asyncio.gather(sending, return_exceptions=True)
        await socket.close()


async def _send(socket: ClientConnection, sound: Sound, ready: asyncio.Event, has_key: bool) -> None:
    """Send the sound. If reading it fails, what was sent is still answered before the error is raised."""
    if not has_key:
        await socket.send('{"type": "auth"}')  # A server that wants a key would otherwise wait for one.
    await ready.wait()
    try:
        async for chunk in chunks(sound):
            for start in range(0, len(chunk), _FRAME_SIZE):
                await socket.send(chunk[start : start + _FRAME_SIZE])
    except Exception:
        await socket.send('{"type": "end"}')
        raise
    await socket.send('{"type": "end"}')
