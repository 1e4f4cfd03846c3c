"""Blocking work in Python, kept off the event loop and in its own lane."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from dragoman.errors import DragomanError
from dragoman.flow import Message, Urgency, urgency_of

T = TypeVar("T")


class Threads:
    """Bulk work's Python (splitting, masks, checks) shares one thread. Live work takes any."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "dragoman-bulk")
        self._closed = False

    async def bulk(self, work: Callable[[], T]) -> T:
        """One thread does it all, since each more would slow the event loop further."""
        if self._closed:
            raise DragomanError("Dragoman was closed")
        return await asyncio.wrap_future(self._thread.submit(work))

    async def in_lane(self, work: Callable[[], T], *, bulk: bool) -> T:
        return await (self.bulk(work) if bulk else asyncio.to_thread(work))

    async def in_lane_of(self, message: Message[Any], work: Callable[[], T]) -> T:
        return await self.in_lane(work, bulk=urgency_of(message) is Urgency.BULK)

    def close(self) -> None:
        self._closed = True
        self._thread.shutdown()
