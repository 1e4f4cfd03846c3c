"""A graph's edges across machines, with flow control by credit, so that a slow reader slows its source."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dragoman.cluster.codec import ProtocolError, data_fields, error_fields, error_from, message_from
from dragoman.cluster.member import Peer
from dragoman.flow import Message
from dragoman.flow.graph import label
from dragoman.flow.pipe import CAPACITY, FellBehind, Pipe
from dragoman.flow.step import Outlet

# With more than this waiting to be sent on a link, a draft would be out of date when it arrived.
_CONGESTED = 1 << 20


@dataclass(frozen=True, slots=True)
class Path:
    """The way to a member: its own link, or the caller's, which passes frames on `to` it."""

    peer: Peer
    to: str = ""


class Edges:
    """The edges of one run that begin or end at this member."""

    def __init__(self, run: str, bulk: bool) -> None:
        self.run, self.bulk = run, bulk
        self.errors: dict[str, Exception] = {}
        self._inlets: dict[tuple[str, str], _Inlet] = {}
        self._outlets: dict[tuple[str, str], _Outlet] = {}
        self._muted = False

    def inlet(self, node: str, reader: str) -> "_Inlet":
        """An edge's reading end. It is made on first use, since data may come before its reader."""
        if (node, reader) not in self._inlets:
            self._inlets[node, reader] = _Inlet()
        return self._inlets[node, reader]

    def outlet(self, node: str, reader: str, path: Path | None, *, lossy: bool = False) -> Outlet:
        """An edge's writing end. With no path, the reader is here too."""
        if path is None:
            self.inlet(node, reader).lossy = lossy
            return self.inlet(node, reader)
        self._outlets[node, reader] = _Outlet(self, path, node, reader, lossy)
        return self._outlets[node, reader]

    def send(self, path: Path, **frame: Any) -> None:
        if not self._muted:
            path.peer.link.send(bulk=self.bulk, run=self.run, to=path.to, **frame)

    def mute(self) -> None:
        """Send nothing more. If a run that is given up closed its edges, that would pass for a result."""
        self._muted = True

    def receive(self, peer: Peer, frame: Any, kind: str) -> None:
        node, reader = edge = frame.node, frame.reader
        if kind == "credit":
            if outlet := self._outlets.get(edge):
                outlet.credit(frame.credit.finals, released=frame.credit.released)
            return
        inlet = self.inlet(node, reader)
        if kind == "close":
            inlet.credit = None
            inlet.close(error_from(frame.close.error, self.errors) if frame.close.HasField("error") else None)
        elif kind == "data":
            back = Path(peer, frame.sender)
            inlet.credit = inlet.credit or (
                lambda **credit: self.send(back, node=node, reader=reader, credit=credit)
            )
            inlet.take(message_from(frame.data, label(node)))


class _Inlet(Pipe):
    """A pipe that gives a remote writer `credit` for the finals that have been read."""

    def __init__(self) -> None:
        super().__init__()
        self.credit: Callable[..., None] | None = None
        self._unpaid = 0

    def take(self, message: Message[Any]) -> None:
        if self._released and self.credit:
            self.credit(released=True)
        if not self.offer(message) and message.final:
            raise ProtocolError("an edge was sent more than its credit")

    async def __anext__(self) -> Message[Any]:
        message = await super().__anext__()
        self._unpaid += message.final
        if self.credit and self._unpaid >= CAPACITY // 2:
            self.credit(finals=self._unpaid)
            self._unpaid = 0
        return message

    def release(self) -> None:
        if self.credit:
            self.credit(released=True)
        super().release()


class _Outlet:
    """The writing end of a remote edge. A final waits for credit, and a draft is dropped on a busy link."""

    def __init__(self, edges: Edges, path: Path, node: str, reader: str, lossy: bool) -> None:
        self._edges, self._path, self._lossy = edges, path, lossy
        self._edge = {"node": node, "reader": reader}
        self._room = CAPACITY
        self._over = False
        self._changed = asyncio.Event()

    async def put(self, message: Message[Any]) -> None:
        while message.final and not (self._room or self._over):
            if self._lossy:
                self.close(FellBehind("an optional branch fell behind"))
            else:
                self._changed.clear()
                await self._changed.wait()
        if not self._over and (message.final or self._path.peer.link.unsent < _CONGESTED):
            self._edges.send(self._path, data=data_fields(message), **self._edge)
            self._room -= message.final

    def close(self, error: Exception | None = None) -> None:
        if not self._over:
            self._edges.send(self._path, close={"error": error_fields(error)} if error else {}, **self._edge)
        self.credit(0, released=True)

    def credit(self, finals: int, *, released: bool) -> None:
        self._room += finals
        self._over |= released
        self._changed.set()
