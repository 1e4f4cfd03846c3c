"""The bounded buffer that carries one segment along one edge."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from dragoman.errors import DragomanError
from dragoman.flow.message import Message

CAPACITY = 16
STARTING_OVER = Message(b"")


class FellBehind(DragomanError):
    """An optional branch, or an input of a join, was too slow for a segment."""

    code = "fell_behind"


class Pipe(AsyncIterator[Message[Any]]):
    """A bounded queue of messages. Iteration ends when it is closed, and raises the error that closed it.

    A draft that has not been read gives way to whatever follows it, so a slow reader skips drafts. A final
    waits for room, unless the pipe is `lossy`: then the reader loses the segment, and the writer goes on.
    """

    def __init__(self, *, lossy: bool = False) -> None:
        self.lossy = lossy
        self._messages: deque[Message[Any]] = deque()
        self._closed = False
        self.error: Exception | None = None
        self._waiting: list[asyncio.Future[None]] = []
        self._released = False
        self._current: Message[Any] | None = None
        self._only_drafts = True
        self._reading: asyncio.Timeout | None = None

    async def put(self, message: Message[Any]) -> None:
        while not self.offer(message) and message.final:
            if self.lossy:
                self._messages.clear()
                self.close(FellBehind("an optional branch fell behind"))
            else:
                await self._change()

    def offer(self, message: Message[Any]) -> bool:
        """Put it without waiting. False if there is no room."""
        if self._closed:
            return True
        if self._messages and not self._messages[-1].final:
            self._messages.pop()
        if len(self._messages) >= CAPACITY:
            return False
        self._messages.append(message)
        self._wake()
        if not message.rough:
            self._interrupt()
        return True

    def close(self, error: Exception | None = None) -> None:
        """The writer has finished. Only the first call counts."""
        if not self._closed:
            self._closed, self.error = True, error
            self._wake()
            if self._messages and not self._messages[-1].final:
                self._messages.pop()
            self._interrupt()

    def start_over(self) -> None:
        """Take back what has been put. A reader that has had finals reads `STARTING_OVER`."""
        self._messages.clear()
        if not self._only_drafts and not self._closed:
            self._messages.append(STARTING_OVER)
        self._wake()

    async def feed(self, read: Callable[[], Awaitable[None]]) -> None:
        """Have `read` consume the pipe. While it has had only drafts, it may be started over.

        That happens if it fails on a draft, or is still busy with a rough one when something better arrives:
        rough drafts are served last, and a final must not wait for one.
        """
        while await self.ready():
            if self._messages[0].final:
                await read()
                return
            try:
                async with asyncio.timeout(None) as self._reading:
                    await read()
                return
            except Exception:
                if not (self._current and self._only_drafts):
                    raise
            finally:
                self._reading = self._current = None

    def release(self) -> None:
        """The reader has finished: whatever is left, or still comes, is dropped."""
        self._messages.clear()
        self.close()
        self._released = True
        self._wake()

    async def released(self) -> None:
        while not self._released:
            await self._change()

    async def ready(self) -> bool:
        """Wait until there is a message to read, or it is certain that there will be none."""
        while not self._messages and not self._closed:
            await self._change()
        if not self._messages and self.error:
            raise self.error
        return bool(self._messages)

    async def __anext__(self) -> Message[Any]:
        self._current = None
        if self._reading and not self._reading.expired():
            self._reading.reschedule(None)
        if not await self.ready():
            raise StopAsyncIteration
        self._wake()
        self._current = self._messages.popleft()
        self._only_drafts = self._current is STARTING_OVER or (self._only_drafts and not self._current.final)
        return self._current

    def _interrupt(self) -> None:
        """Cancel a reader that is busy with a rough draft, so that `feed` starts it over."""
        busy = self._current and self._current.rough and self._only_drafts
        if busy and self._reading and not self._reading.expired():
            self._reading.reschedule(0)

    def _change(self) -> asyncio.Future[None]:
        self._waiting.append(asyncio.get_running_loop().create_future())
        return self._waiting[-1]

    def _wake(self) -> None:
        while self._waiting:
            if not (waiter := self._waiting.pop()).done():
                waiter.set_result(None)
