"""The client's end of a live stream."""

import asyncio
import json
from collections.abc import AsyncGenerator, Mapping

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from dragoman.client.failures import Unreachable, from_event, from_response, unreachable
from dragoman.pipelines import serialize
from dragoman.pipelines.arguments import Sound, chunks
from dragoman.pipelines.results import Event

_KNOWN = {"ready", "transcript", "translation", "audio", "restart", "error", "done"}
_FRAME = 1 << 16


async def events(
    url: str, headers: Mapping[str, str], sound: Sound, *, direct: bool
) -> AsyncGenerator[Event]:
    try:
        # Pings are the server's to send: the answer to one of ours could wait behind our own sound.
        socket = await connect(
            url,
            additional_headers=headers,
            max_size=None,
            compression=None,
            ping_timeout=None,
            close_timeout=1,
            proxy=None if direct else True,
        )
    except InvalidStatus as refused:
        response = refused.response
        raise from_response(response.status_code, response.headers, bytes(response.body or b"")) from None
    except (OSError, WebSocketException) as error:
        raise unreachable(url.partition("/v1/")[0], error) from None
    ready = asyncio.Event()
    sending = asyncio.create_task(_send(socket, sound, ready, has_key=bool(headers)))
    try:
        while True:
            said = json.loads(await socket.recv())
            if said["type"] == "error" and said.get("fatal"):
                raise from_event(said["code"], said["message"])
            pcm = await socket.recv(decode=False) if said["type"] == "audio" else None
            ready.set()
            if said["type"] in _KNOWN:
                yield serialize.event_from(said, pcm)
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
    """If the sound fails, what was sent is still answered, and then its error is raised."""
    if not has_key:
        await socket.send('{"type": "auth"}')  # A server that wants a key would otherwise wait for one.
    await ready.wait()
    try:
        async for chunk in chunks(sound):
            for start in range(0, len(chunk), _FRAME):
                await socket.send(chunk[start : start + _FRAME])
    except Exception:
        await socket.send('{"type": "end"}')
        raise
    await socket.send('{"type": "end"}')
