"""Frames between two members, in two lanes. The event loop sends and receives; two threads move the bytes."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from google.protobuf.message import DecodeError

from dragoman.cluster.codec import LARGEST_CONTENT, VERSION, Frames, Packet, ProtocolError

# Small enough that a status is never long behind a piece, and live work never long behind the bulk window.
_PIECE, _BULK_WINDOW = 256 << 10, 512 << 10
# A packet costs each end far more than a frame does.
_LINGER = 0.01
_LARGEST_FRAME = LARGEST_CONTENT + (1 << 20)


class Link:
    """One two-way stream of frames. Both ends send alike, so a worker behind NAT is like any other.

    `receive` gets each frame with its lane, and `ended` the reason, once. Both run on the event loop.

    `host` is that of the other end. `fault` is what it did wrong, if that ended the link.
    """

    def __init__(
        self,
        loop: asyncio.AbstractEventLoop,
        host: str,
        receive: Callable[[Any, bool], None],
        ended: Callable[[str], None],
    ) -> None:
        self.host = host
        self.heard = self.closed = False
        self.fault: str | None = None
        self.unsent = 0
        self.hang_up: Callable[[], object] = lambda: None
        self._loop, self._receive, self._ended = loop, receive, ended
        self._gathered: list[tuple[bool, bytes]] = []
        self._hurried = False
        self._lanes: tuple[deque[memoryview], deque[memoryview]] = deque(), deque()
        self._bulk_sent = self._bulk_acknowledged = self._bulk_received = self._bulk_confirmed = 0
        self._changed = threading.Condition()

    def send(self, *, bulk: bool = False, hurry: bool = True, **frame: Any) -> None:
        """Queue a frame for this turn of the loop's packet. Without `hurry`, it lingers for a later one."""
        if self.closed:
            return
        if hurry and not self._hurried:
            self._hurried = True
            self._loop.call_soon(self._flush)
        elif not self._gathered:
            self._loop.call_later(_LINGER, self._flush)
        self._gathered.append((bulk, Frames(frames=[frame]).SerializeToString()))

    def close(self, reason: str, *, fault: bool = False) -> None:
        """End the link, from any thread."""
        with self._changed:
            if self.closed:
                return
            self.closed, self.fault = True, reason if fault else None
            self._changed.notify()
        self.hang_up()
        with suppress(RuntimeError):  # The loop has ended.
            self._loop.call_soon_threadsafe(self._ended, reason)

    def outgoing(self) -> Iterator[bytes]:
        """The packets to send, live before bulk. This blocks, on the transport's thread."""
        while True:
            with self._changed:
                self._changed.wait_for(self._has_news)
                if self.closed:
                    return
                bulk = not self._lanes[False]
                pieces, more = self._take(bulk) if not bulk or self._may_send_bulk() else ([], False)
                self._bulk_confirmed = self._bulk_received
            packet = Packet(
                version=VERSION,
                piece=b"".join(pieces),
                more=more,
                bulk=bulk,
                acknowledged=self._bulk_confirmed,
            )
            yield packet.SerializeToString()

    def consume(self, incoming: Iterable[bytes]) -> None:
        """Read packets and deliver their frames, until the other end finishes or breaks the protocol."""
        partial = bytearray(), bytearray()
        try:
            for data in incoming:
                packet = Packet.FromString(data)
                if packet.version != VERSION:
                    versions = f"version {packet.version} met version {VERSION}"
                    raise ProtocolError(f"protocol {versions}; run one release of Dragoman on every machine")
                self.heard, piece, lane = True, packet.piece, partial[packet.bulk]
                self._count(len(piece) if packet.bulk else 0, packet.acknowledged)
                if lane or packet.more:
                    lane += piece
                    if len(lane) > _LARGEST_FRAME:
                        raise ProtocolError(f"a frame is over {_LARGEST_FRAME >> 20} MB")
                if piece and not packet.more:
                    frames = Frames.FromString(bytes(lane) if lane else piece).frames
                    lane.clear()
                    self._loop.call_soon_threadsafe(self._deliver, frames, packet.bulk)
        except DecodeError:
            self.close("a frame is malformed", fault=True)
        except ProtocolError as error:
            self.close(str(error), fault=True)
        except RuntimeError:
            self.close("the event loop has ended")

    def _deliver(self, frames: Iterable[Any], bulk: bool) -> None:
        try:
            for frame in frames:
                if not self.fault:
                    self._receive(frame, bulk)
        except ProtocolError as error:
            self.close(str(error), fault=True)

    def _flush(self) -> None:
        self._hurried = False
        if not self._gathered:
            return
        with self._changed:
            for bulk, data in self._gathered:
                self._lanes[bulk].append(memoryview(data))
                if not bulk:
                    self.unsent += len(data)
            self._gathered.clear()
            self._changed.notify()

    def _count(self, received: int, acknowledged: int) -> None:
        if received or acknowledged > self._bulk_acknowledged:
            with self._changed:
                self._bulk_received += received
                self._bulk_acknowledged = acknowledged
                self._changed.notify()

    def _may_send_bulk(self) -> bool:
        return bool(self._lanes[True]) and self._bulk_sent - self._bulk_acknowledged < _BULK_WINDOW

    def _has_news(self) -> bool:
        owed = self._bulk_received - self._bulk_confirmed >= _PIECE // 2
        return self.closed or bool(self._lanes[False]) or self._may_send_bulk() or owed

    def _take(self, bulk: bool) -> tuple[list[memoryview], bool]:
        """Whole frames up to the size of a piece, or a piece of a larger one, and whether it goes on."""
        lane, pieces, room = self._lanes[bulk], [], _PIECE
        while lane and len(lane[0]) <= room:
            pieces.append(lane.popleft())
            room -= len(pieces[-1])
        more = not pieces
        if more:
            pieces, lane[0], room = [lane[0][:_PIECE]], lane[0][_PIECE:], 0
        if bulk:
            self._bulk_sent += _PIECE - room
        else:
            self.unsent -= _PIECE - room
        return pieces, more
