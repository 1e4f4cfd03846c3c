"""What routes ask for: the server's state, a caller whose key has been checked, a slot, and cancellation.

Dependencies are async, since FastAPI would run a plain function on a thread. Bodies are not parameters, since
FastAPI would read those before the key is checked, and with no bound: routes read them with `bodies`.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AbstractContextManager, asynccontextmanager
from typing import Annotated, Any

from fastapi import Depends
from fastapi.security import HTTPBearer
from starlette.requests import HTTPConnection, Request
from starlette.websockets import WebSocket

from dragoman.errors import DragomanError, LimitError
from dragoman.server.auth import Identity, bearer
from dragoman.server.errors import HungUp, ShuttingDown
from dragoman.server.state import ServerState, state_of

_OVERDUE = "the server shut down before this request was finished (server.drain); try again"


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


def while_connected(connection: Request | WebSocket) -> AbstractAsyncContextManager[None]:
    """Cancel the block if the caller hangs up. Read the body first: this discards what is left of it."""

    async def disconnect() -> None:
        while (await connection.receive())["type"] not in ("http.disconnect", "websocket.disconnect"):
            pass

    return cancelled_when(disconnect, HungUp("the caller hung up"))


@asynccontextmanager
async def request_slot(state: ServerState, tenant: str, *, guest: bool = False) -> AsyncIterator[None]:
    """Count a request as under way. The block is cancelled if it outlasts the server's drain."""
    with under_way(state, tenant, guest=guest):
        async with cancelled_when(state.overdue.wait, ShuttingDown(_OVERDUE)):
            yield


def under_way(state: ServerState, tenant: str, *, guest: bool = False) -> AbstractContextManager[None]:
    """Hold one of a tenant's `limits.requests`.

    A `guest` has shown no key, and is counted apart so that it cannot use up the tenant's own.
    """
    if not state.requests.allows((tenant, guest)):
        who = "callers with no key already have" if guest else "this tenant already has"
        raise LimitError(f"{who} {state.settings.limits.requests:,} requests under way (limits.requests)")
    return state.requests.holding((tenant, guest))


class _KeyCheck(HTTPBearer):
    """Identifies the caller. As a security scheme, it also marks its routes in OpenAPI as needing a key."""

    def __init__(self, *, rate_limited: bool) -> None:
        super().__init__(scheme_name="key")
        self._rate_limited = rate_limited

    async def __call__(self, request: HTTPConnection) -> Any:
        gate, secret = state_of(request).gate, bearer(request.headers)
        return await gate.admit(request, secret, rate_limited=self._rate_limited)


async def _state(request: HTTPConnection) -> ServerState:
    return state_of(request)


State = Annotated[ServerState, Depends(_state)]
KeyHolder = Annotated[Identity, Depends(_KeyCheck(rate_limited=True))]
UnmeteredKeyHolder = Annotated[Identity, Depends(_KeyCheck(rate_limited=False))]
