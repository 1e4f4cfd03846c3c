"""Cancelling a request's work when its caller hangs up, or the server stops."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from starlette.requests import Request

from dragoman.errors import DragomanError
from dragoman.server.errors import HungUp


@asynccontextmanager
async def cancelled_when(event: Callable[[], Awaitable[object]], error: DragomanError) -> AsyncIterator[None]:
    """Like a timeout, but set off by an `event`: the block is cancelled, and `error` is raised."""
    timeout = asyncio.timeout(None)

    async def watch() -> None:
        await event()
        timeout.reschedule(0)

    watcher = asyncio.create_task(watch())
    try:
        async with timeout:
            yield
    except TimeoutError:
        if timeout.expired():
            raise error from None
        raise
    finally:
        watcher.cancel()


def while_connected(request: Request) -> AbstractAsyncContextManager[None]:
    """Cancel the block if the caller hangs up. Read the body first: this discards what is left of it."""

    async def disconnect() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    return cancelled_when(disconnect, HungUp("the caller hung up"))
