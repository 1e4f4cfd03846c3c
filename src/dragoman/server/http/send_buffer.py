"""What a live stream has to say, on its way to a client that may be slow."""

import asyncio
from collections import deque

from starlette.websockets import WebSocket

from dragoman.errors import LimitError
from dragoman.pipelines import serialize
from dragoman.pipelines.results import Event


class SlowReader(LimitError):
    code = "slow_reader"


class SendBuffer:
    """Adding never waits, so a slow client holds up no model. Its drafts go first, then its stream."""

    def __init__(self, socket: WebSocket, limit: int) -> None:
        self._socket = socket
        self._limit = limit
        self._entries: deque[tuple[str, bytes | None]] = deque()
        self.sent = 0
        self._bytes = 0
        self._ended = False
        self._changed = asyncio.Event()
        self._overflowed = asyncio.Event()

    def add(self, event: Event) -> None:
        if event.final is False and self._bytes > self._limit / 16:
            return
        if self._bytes > self._limit:
            self._overflowed.set()
        else:
            self._append(serialize.dumps(event), event.audio.pcm if event.audio else None)

    def end(self, last: object) -> None:
        self._append(serialize.dumps(last), None)
        self._ended = True

    async def overflow(self) -> None:
        await self._overflowed.wait()
        raise SlowReader(f"over {self._limit:,} bytes of results were left unread (limits.unread)")

    async def deliver(self) -> None:
        """Send everything, until `end` has been called."""
        while self._entries or not self._ended:
            if not self._entries:
                self._changed.clear()
                await self._changed.wait()
                continue
            text, pcm = self._entries.popleft()
            await self._socket.send_text(text.encode(errors="replace").decode())
            if pcm is not None:
                await self._socket.send_bytes(pcm)
            self._bytes -= len(text) + len(pcm or b"")
            self.sent += 1

    def _append(self, text: str, pcm: bytes | None) -> None:
        self._entries.append((text, pcm))
        self._bytes += len(text) + len(pcm or b"")
        self._changed.set()
