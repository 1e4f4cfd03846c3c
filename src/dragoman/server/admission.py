"""What one request holds while it lasts: a place among its tenant's connections, and perhaps a turn."""

import asyncio
from contextlib import AbstractAsyncContextManager, AsyncExitStack, nullcontext
from contextvars import ContextVar
from typing import Any, Literal

from starlette.types import Scope

from dragoman.flow.tenancy import TENANT, Semaphores
from dragoman.server.connections import ClientSocket, Connections

LargeWork = Literal["requests", "jobs", "lines", "files", "mixes"]

# Large work holds its input and a window of sentences in memory. A tenant's further work waits unread.
LARGE_AT_ONCE = 4
# The characters of a tenant's short requests that are worked on at once, which is many batches of a model.
SHORT_AT_ONCE = 32_000
# The bytes in memory of all bodies whose key is still to come.
STRANGERS_BODIES = 64 << 20


class Admission(AsyncExitStack):
    """A request's claims, given up when it is left. Until it is claimed, its address is its tenant."""

    def __init__(self, scope: Scope, connections: Connections, turns: Semaphores) -> None:
        super().__init__()
        self._connection: ClientSocket = scope["state"]["connection"]
        self._connections, self._turns = connections, turns
        self.has_key = self.is_large = self._has_turn = False
        self._is_claimed = False
        ADMISSION.set(self)
        TENANT.set(f"/{scope['client'][0] if scope.get('client') else ''}")  # No tenant has such a name.

    def claim(self, tenant: str, *, guest: bool = False) -> None:
        """Charge the request to a tenant. A `guest` has one of the tenant's links, and no key."""
        TENANT.set(tenant)
        if not self._is_claimed:
            self.enter_context(self._connections.claimed(self._connection, tenant, guest=guest))
            self._is_claimed, self.has_key = True, not guest

    def turn(self, kind: LargeWork | None) -> AbstractAsyncContextManager[Any]:
        """The tenant's semaphore for large work of a `kind`. Small work has no kind, and never waits.

        A request has one turn at most, so none can hold one while it waits for another.
        """
        return self._turns[TENANT.get(), kind] if kind and not self._has_turn else nullcontext()

    async def take_turn(self, kind: LargeWork) -> None:
        """Wait for a turn, and keep it to the request's end.

        With no key it gets none, since all who share its address would wait for the same.
        """
        self.is_large = True
        if self.has_key:
            await self.enter_async_context(self.turn(kind))
            self._has_turn = True

    async def pace(self, kind: LargeWork | None) -> None:
        """Wait to handle one more chunk of a large body. A tenant gets few in each turn of the event loop."""
        if kind:
            await self.take_turn(kind)
        async with self._turns[TENANT.get(), "chunks"]:
            await asyncio.sleep(0)


ADMISSION: ContextVar[Admission] = ContextVar("admission")
"""That of the request which the current task serves."""
