"""One process's links to the others: making them, keeping them, and noticing when one has died."""

import asyncio
import logging
import secrets
import socket
import time
from collections import Counter
from collections.abc import Coroutine, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from dragoman.cluster import addresses
from dragoman.cluster.codec import ProtocolError
from dragoman.cluster.credentials import Credentials
from dragoman.cluster.link import Link
from dragoman.flow.tasks import cancel_all

if TYPE_CHECKING:
    from dragoman.cluster.transport import Listener

log = logging.getLogger(__name__)

# Silence is counted in ticks, not seconds, so that a member which was itself held up blames nobody.
_TICK, _TICKS_A_STATUS, _SILENT_TICKS = 0.25, 2, 9
_FIRST_WAIT = 0.1


class Peer:
    """The member at the other end of a link. It has an `id` once it has sent its `status`.

    `found` says how the link came about. `pending` counts the calls on it, by service and lane.
    """

    def __init__(
        self, member: "Member", loop: asyncio.AbstractEventLoop, host: str, dialled: str | None, found: str
    ) -> None:
        self.link = Link(loop, host, partial(member.receive, self), partial(member.part, self))
        self.dialled, self.found = dialled, found
        self.id = ""
        self.status: Any = None
        self.offers: dict[str, Any] = {}
        self.pending: Counter[tuple[str, bool]] = Counter()
        self.round_trip = self.heard_at = 0.0
        self.silent = 0
        self.met: asyncio.Future[bool] = loop.create_future()
        self.parted: asyncio.Future[str] = loop.create_future()

    @property
    def address(self) -> str | None:
        """Where others can dial it. One that dialled from an address that is not its own is behind NAT."""
        own = (each for each in self.status.listening if addresses.split(each)[0] == self.link.host)
        return self.status.advertised or self.dialled or next(own, None)

    def note(self, status: Any) -> None:
        if not status.id or (self.id and status.id != self.id):
            raise ProtocolError("a status has no id, or another than before")
        for address in filter(None, [status.advertised, *status.listening]):
            if not address.rpartition(":")[2].isdecimal():
                raise ProtocolError("a status has an address that is not HOST:PORT")
        self.id, self.status, self.heard_at = status.id, status, time.monotonic()
        self.offers = {offer.name: offer for offer in status.offers}
        if status.echo and (trip := self.heard_at - status.echo) >= 0:
            # A busy event loop only ever lengthens it.
            self.round_trip = min(trip, 0.9 * self.round_trip + 0.1 * trip) if self.round_trip else trip


class Member:
    """The base of `Caller` and `Worker`: links, heartbeats and statuses. They fill in the `on_` hooks."""

    def __init__(self, credentials: Credentials | None, advertised: str | None = None) -> None:
        self.id = secrets.token_hex(6)
        self.name = socket.gethostname()
        self.credentials = credentials
        self.peers: list[Peer] = []
        self.listening: list[str] = []
        self.draining = False
        self._advertised = advertised
        self._listener: Listener | None = None
        self._links: set[Peer] = set()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._ticking: asyncio.Task[None] | None = None

    @property
    def running(self) -> bool:
        return bool(self._ticking and not self._ticking.done())

    def start(self) -> None:
        self._ticking = self.spawn(self._tick())

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Start a task that is cancelled when the member closes."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def listen(self, host: str, port: int) -> int:
        from dragoman.cluster.transport import Listener

        loop = asyncio.get_running_loop()

        def accept(host: str) -> Link:
            peer = Peer(self, loop, host, None, "join")
            loop.call_soon_threadsafe(self._greet, peer)
            return peer.link

        self._listener = Listener(host, port, self.credentials, accept)
        self.listening = [addresses.joined(each, self._listener.port) for each in self._listener.hosts]
        return self._listener.port

    def dial(self, address: str, found: str) -> Peer:
        from dragoman.cluster import transport

        host = addresses.split(address)[0]
        peer = Peer(self, asyncio.get_running_loop(), host, address, found)
        self._greet(peer)
        if self.credentials or addresses.is_loopback(host):
            transport.dial(address, self.credentials, peer.link)
        else:
            peer.link.close(addresses.NEEDS_CREDENTIALS)
        return peer

    async def keep(self, choices: Sequence[str], found: str, longest_wait: float = 1) -> None:
        """Stay linked to a member at one of these addresses, however often it goes."""
        wait, said = _FIRST_WAIT, ""
        while True:
            for address in choices:
                peer = self.dial(address, found)
                reason = await asyncio.shield(peer.parted)
                if peer.id:
                    wait, said = _FIRST_WAIT, ""
                    break
            else:
                if reason != said:
                    log.warning("Cannot reach %s, and will keep trying: %s", choices[0], reason)
                    said = reason
                wait = min(2 * wait, longest_wait)
            await asyncio.sleep(wait)

    def peer(self, member: str) -> Peer | None:
        return next((peer for peer in self.peers if peer.id == member and not peer.link.closed), None)

    def tell_status(self, peers: Sequence[Peer] | None = None) -> None:
        """Send this member's status, which is also its heartbeat, to these peers or to all."""
        ours = {"id": self.id, "name": self.name, "advertised": self._advertised, "clock": time.monotonic()}
        for peer in list(self._links) if peers is None else peers:
            echo = peer.status.clock + time.monotonic() - peer.heard_at if peer.id else 0
            state = {"listening": self.listening, "draining": self.draining, "echo": echo}
            peer.link.send(status={**ours, **state, **self.describe(peer)})

    async def close(self) -> None:
        await cancel_all(self._tasks)
        if self._listener:
            await asyncio.to_thread(self._listener.close)

    def receive(self, peer: Peer, frame: Any, bulk: bool) -> None:
        kind = frame.WhichOneof("body")
        if peer.parted.done() or kind is None:  # A later release may have further kinds.
            return
        if kind == "status":
            peer.note(frame.status)
            if not peer.met.done():
                peer.met.set_result(True)
                self.peers.append(peer)
                self.tell_status([peer])
                self.on_met(peer)
            self.on_status(peer)
        elif peer.id:
            self.on_frame(peer, frame, kind, bulk)
        else:
            raise ProtocolError("the first frame must be a status")

    def part(self, peer: Peer, reason: str) -> None:
        self._links.discard(peer)
        peer.parted.set_result(reason)
        if peer.link.fault:
            log.warning("Ended the link to %s: %s", peer.link.host, reason)
        if peer.met.done():
            self.peers.remove(peer)
            self.on_parted(peer, reason)
        else:
            peer.met.set_result(False)

    def describe(self, peer: Peer) -> dict[str, Any]:
        """Further fields of the status that a peer is sent."""
        return {}

    def on_met(self, peer: Peer) -> None: ...

    def on_status(self, peer: Peer) -> None: ...

    def on_frame(self, peer: Peer, frame: Any, kind: str, bulk: bool) -> None: ...

    def on_parted(self, peer: Peer, reason: str) -> None: ...

    def on_tick(self) -> None: ...

    def _greet(self, peer: Peer) -> None:
        self._links.add(peer)
        self.tell_status([peer])
        if not self.running:
            peer.link.close("this member has stopped")

    async def _tick(self) -> None:
        try:
            while True:
                for _ in range(_TICKS_A_STATUS):
                    await asyncio.sleep(_TICK)
                    for peer in self._links:
                        peer.silent = 0 if peer.link.heard else peer.silent + 1
                        peer.link.heard = False
                        if peer.silent >= _SILENT_TICKS:
                            peer.link.close("it has fallen silent" if peer.id else "it does not answer")
                self.tell_status()
                self.on_tick()
        finally:
            for peer in self._links:
                peer.link.close("this member has stopped")
