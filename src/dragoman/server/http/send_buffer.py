"""The bounded queue between a live stream and a client that may be slow."""

import asyncio

from starlette.websockets import WebSocket

from dragoman.errors import LimitError
from dragoman.pipelines import serialize
from dragoman.pipelines.results import Event


class SlowReader(LimitError):
    code = "slow_reader"


class SendBuffer:
    """Events that wait to be sent. Adding never blocks, so a slow client holds up no model.

    Above a sixteenth of the `limit`, in bytes, drafts are dropped. Above the limit, `overflow` raises.
    """

    def __init__(self, socket: WebSocket, limit: int) -> None:
        self._socket = socket
        self._limit = limit
        self._entries: asyncio.Queue[tuple[str, bytes | None] | None] = asyncio.Queue()
        self.sent = 0
        self._bytes = 0
        self._overflowed = asyncio.Event()

    def add(self, event: Event) -> None:
        if event.final is False and self._bytes > self._limit / 16:
            return
        if self._bytes > self._limit:
            self._overflowed.set()
        else:
            self._append(event, event.audio.pcm if event.audio else None)

    def end(self, last: object) -> None:
        self._append(last, None)
        self._entries.put_nowait(None)

    async def overflow(self) -> None:
        await self._overflowed.wait()
        raise SlowReader(f"over {self._limit:,} bytes of results were left unread (limits.unread)")

    async def deliver(self) -> None:
        """Send everything, until `end` has been called."""
        while entry := await self._entries.get():
            text, pcm = entry
            await self._socket.send_text(text)
            if pcm is not None:
                await self._socket.send_bytes(pcm)
            self._bytes -= len(text) + len(pcm or b"")
            self.sent += 1

    def _append(self, event: object, pcm: bytes | None) -> None:
        text = serialize.encoded(event).decode()
        self._entries.put_nowait((text, pcm))
        self._bytes += len(text) + len(pcm or b"")
