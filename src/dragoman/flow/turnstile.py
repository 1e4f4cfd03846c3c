"""A priority semaphore, for engines that are awaited and not batched: programs and chat endpoints."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from dragoman.flow.batch_queue import BatchQueue, Ticket
from dragoman.flow.batcher import turn_of, urgency_of
from dragoman.flow.message import Message


class Turnstile:
    """Lets in `places` messages at a time, in a batcher's order: by urgency, then tenants by turns."""

    def __init__(self, places: int) -> None:
        self._free = places
        self._waiting: BatchQueue[asyncio.Future[None]] = BatchQueue(1, math.inf)

    @asynccontextmanager
    async def turn(self, message: Message[Any]) -> AsyncIterator[None]:
        admitted: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        ticket = Ticket(admitted, 1, urgency_of(message), turn_of(message.meta))
        self._waiting.add(ticket)
        self._admit()
        try:
            await ticket.value
            yield
        finally:
            self._waiting.discard(ticket)
            if ticket.value.done() and not ticket.value.cancelled():
                self._free += 1
                self._admit()

    def _admit(self) -> None:
        while self._free and self._waiting:
            [ticket] = self._waiting.take(1)
            if not ticket.value.done():
                self._free -= 1
                ticket.value.set_result(None)
