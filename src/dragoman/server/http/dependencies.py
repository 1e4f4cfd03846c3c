"""What routes ask FastAPI for: the server's state, and a caller whose key has been checked.

All are async, since FastAPI would run a plain function on a thread. Bodies are not parameters, since FastAPI
would read those before the key is checked, and with no bound: routes read them with `bodies`.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any

from fastapi import Depends
from fastapi.security import HTTPBearer
from starlette.requests import HTTPConnection

from dragoman.errors import LimitError
from dragoman.server.auth import Identity, bearer
from dragoman.server.errors import ShuttingDown
from dragoman.server.http.cancellation import cancelled_when
from dragoman.server.state import ServerState, state_of

_OVERDUE = "the server shut down before this request was finished (server.drain); try again"


@asynccontextmanager
async def request_slot(state: ServerState, tenant: str, *, guest: bool = False) -> AsyncIterator[None]:
    """Hold one of a tenant's `limits.requests`. The block is cancelled if it outlasts the server's drain.

    A `guest` has shown no key, and is counted apart so that it cannot use up the tenant's own slots.
    """
    most = state.settings.limits.requests
    if state.slots_taken[tenant, guest] >= most:
        who = "callers with no key already have" if guest else "this tenant already has"
        raise LimitError(f"{who} {most:,} requests under way (limits.requests)")
    state.slots_taken[tenant, guest] += 1
    try:
        async with cancelled_when(state.overdue.wait, ShuttingDown(_OVERDUE)):
            yield
    finally:
        state.slots_taken[tenant, guest] -= 1


class _KeyCheck(HTTPBearer):
    """Identifies the caller. As a security scheme, it also marks its routes in OpenAPI as needing a key."""

    def __init__(self, *, rate_limited: bool) -> None:
        super().__init__(scheme_name="key")
        self._rate_limited = rate_limited

    async def __call__(self, request: HTTPConnection) -> Any:
        state, secret = state_of(request), bearer(request.headers)
        return await (state.admit(request, secret) if self._rate_limited else state.gate.identify(secret))


async def _state(request: HTTPConnection) -> ServerState:
    return state_of(request)


State = Annotated[ServerState, Depends(_state)]
KeyHolder = Annotated[Identity, Depends(_KeyCheck(rate_limited=True))]
UnmeteredKeyHolder = Annotated[Identity, Depends(_KeyCheck(rate_limited=False))]
