"""Heartbeats on a WebSocket. A browser sees no pings, so only these show it that a connection has stalled."""

import asyncio
from collections.abc import Awaitable, Callable

from starlette.websockets import WebSocket

from dragoman.server.http import bodies

# In seconds.
_EVERY = 2.0


async def if_asked(socket: WebSocket, beat: Callable[[], Awaitable[None]]) -> None:
    """Call `beat` again and again, if the query has `heartbeat`. It never returns."""
    is_wanted = bodies.is_on(bodies.single(bodies.from_query(socket), "heartbeat"))
    while is_wanted:
        await asyncio.sleep(_EVERY)
        await beat()
    await asyncio.Event().wait()
