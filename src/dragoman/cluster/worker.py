"""A member that runs nodes for any number of callers, and forwards their results to their readers."""

import asyncio
import json
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from cachetools import LRUCache

from dragoman.cluster.blobs import Fetches, ReadBlob
from dragoman.cluster.calls import failing, supervised
from dragoman.cluster.codec import ProtocolError, dumps, error_fields, error_from
from dragoman.cluster.credentials import Credentials
from dragoman.cluster.edges import Edges, Path
from dragoman.cluster.load import ServiceTimer
from dragoman.cluster.member import Member, Peer
from dragoman.flow import Service
from dragoman.flow.step import CALLER, Step

log = logging.getLogger(__name__)

# From a service's name, a caller's request and the way to read that caller's blobs, to the service.
Bind = Callable[[str, Mapping[str, Any], ReadBlob | None], Service[Any, Any]]

# In seconds: for another worker to answer, before the caller passes frames on; until that one is dialled
# again; and for the `Open` of a run whose data came first.
_DIAL_TIMEOUT, _DIAL_AGAIN, _OPEN_TIMEOUT = 1.0, 30.0, 300.0
_REMEMBERED = 4096


@dataclass(slots=True)
class _Run:
    """This worker's part in one attempt at a segment. It has `forwarded` results to these other workers."""

    edges: Edges
    caller: Peer | None = None
    began: float = field(default_factory=time.monotonic)
    calls: list[asyncio.Task[None]] = field(default_factory=list)
    forwarded: set[Peer] = field(default_factory=set)
    routes: defaultdict[str, asyncio.Queue[Any]] = field(default_factory=lambda: defaultdict(asyncio.Queue))


class Worker(Member):
    """A member that runs services. `offers` have the fields of the protocol's `Offer`, but for the load."""

    def __init__(
        self,
        offers: Sequence[Mapping[str, Any]],
        bind: Bind,
        credentials: Credentials | None,
        advertised: str | None = None,
    ) -> None:
        super().__init__(credentials, advertised)
        self._offers, self._bind = offers, bind
        self._fetches = Fetches()
        self._runs: dict[str, _Run] = {}
        self._retired: LRUCache[str, bool] = LRUCache(_REMEMBERED)
        # A stream's segments share a service, which may remember hints such as the language last heard.
        self._bound: LRUCache[tuple[str, str], Service[Any, Any]] = LRUCache(_REMEMBERED)
        self._timers: defaultdict[tuple[str, bool], ServiceTimer] = defaultdict(ServiceTimer)
        self._pending: Counter[tuple[str, bool]] = Counter()
        self._dialled: LRUCache[str, tuple[Peer, float]] = LRUCache(_REMEMBERED)

    @property
    def busy(self) -> bool:
        return any(run.caller for run in self._runs.values())

    def describe(self, peer: Peer) -> dict[str, Any]:
        def load(offer: Mapping[str, Any], bulk: bool) -> dict[str, Any]:
            key = offer["name"], bulk
            return {"pending": self._pending[key] - peer.pending[key], "seconds": self._timers[key].seconds}

        offers = [{**each, "live": load(each, False), "bulk": load(each, True)} for each in self._offers]
        return {"offers": offers}

    def on_met(self, peer: Peer) -> None:
        if peer.dialled and peer.found == "join":
            log.info("Joined %s", peer.dialled)

    def on_frame(self, peer: Peer, frame: Any, kind: str, bulk: bool) -> None:
        if kind == "retire":
            self._retire(frame.run)
        elif kind == "part":
            self._fetches.receive(peer, frame.part)
        elif frame.run not in self._retired:
            if frame.run not in self._runs:
                self._runs[frame.run] = _Run(Edges(frame.run, bulk))
            run = self._runs[frame.run]
            if kind == "open":
                self._open(run, peer, frame.node, frame.open)
            elif kind == "route":
                run.routes[frame.node].put_nowait(frame.route)
            else:
                run.edges.receive(peer, frame, kind)

    def on_parted(self, peer: Peer, reason: str) -> None:
        for name, run in list(self._runs.items()):
            if run.caller is peer:
                self._retire(name)
            elif run.caller and peer in run.forwarded:
                run.edges.send(Path(run.caller), lost={"member": peer.id})

    def on_tick(self) -> None:
        for name, run in list(self._runs.items()):
            if not run.caller and time.monotonic() - run.began > _OPEN_TIMEOUT:
                self._retire(name)

    def _open(self, run: _Run, caller: Peer, node: str, order: Any) -> None:
        if not order.inputs or not run.edges.run.startswith(f"{caller.id}:"):
            raise ProtocolError("a call has no inputs, or belongs to another caller's run")
        run.caller, key = caller, (order.service, run.edges.bulk)

        def count(change: int) -> None:
            self._pending[key] += change
            caller.pending[key] += change

        count(1)
        run.calls.append(self.spawn(self._call(run, Path(caller), node, order)))
        run.calls[-1].add_done_callback(lambda _: count(-1))

    async def _call(self, run: _Run, home: Path, node: str, order: Any) -> None:
        edges = run.edges

        async def choose(meta: Mapping[str, Any]) -> list[str]:
            edges.send(home, node=node, ask={"meta": dumps(meta)})
            route = await run.routes[node].get()
            if route.HasField("error"):
                raise error_from(route.error, edges.errors)
            return list(route.readers)

        outputs = {
            edge.reader: edges.outlet(node, edge.reader, await self._path(run, home, edge), lossy=edge.lossy)
            for edge in order.outputs
        }
        step = Step(
            node,
            self._service(home.peer, node, order),
            {source: edges.inlet(source, node) for source in order.inputs},
            dict(sorted(outputs.items(), key=lambda output: output[0] != CALLER)),
            "metadata" if order.metadata_only else True,
            choose if order.routed else None,
            order.deadline if order.HasField("deadline") else None,
            set(order.optional),
        )

        def decline(error: Exception) -> None:
            edges.send(home, node=node, done={"declined": error_fields(error)})

        try:
            timer = self._timers[order.service, edges.bulk]
            await supervised(step, timer, decline if order.may_decline else None, self.name).run()
        finally:
            edges.send(home, node=node, done={}, hurry=False)

    def _service(self, caller: Peer, node: str, order: Any) -> Service[Any, Any]:
        if (key := (order.stream, node)) not in self._bound:
            try:
                self._bound[key] = self._bind(
                    order.service, json.loads(order.request), partial(self._read, caller.id)
                )
            except Exception as error:
                return failing(error)
        return self._bound[key]

    async def _read(self, caller: str, blob: str, part: int) -> bytes:
        """By the caller's id, since a stream may outlast a link."""
        return await self._fetches.read(self.peer(caller), blob, part)

    async def _path(self, run: _Run, home: Path, edge: Any) -> Path | None:
        """The way to an edge's reader: None if it is here, or a direct link, or else through the caller."""
        if edge.member == self.id:
            return None
        if edge.member == home.peer.id:
            return home
        if not self.peer(edge.member) and edge.address.rpartition(":")[2].isdecimal():
            await self._reach(edge.member, edge.address)
        if peer := self.peer(edge.member):
            run.forwarded.add(peer)
            return Path(peer)
        return Path(home.peer, edge.member)

    async def _reach(self, member: str, address: str) -> None:
        """Dial another worker. Only the first try is waited for: after that, the caller relays meanwhile."""
        now = time.monotonic()
        if member not in self._dialled:
            self._dialled[member] = self.dial(address, "forwarding"), now
        peer, since = self._dialled[member]
        if peer.parted.done() and now > since + _DIAL_AGAIN:
            self._dialled[member] = self.dial(address, "forwarding"), now - _DIAL_TIMEOUT
        elif not peer.met.done() and now < since + _DIAL_TIMEOUT:
            await asyncio.wait([peer.met], timeout=since + _DIAL_TIMEOUT - now)

    def _retire(self, name: str) -> None:
        self._retired[name] = True
        if run := self._runs.pop(name, None):
            run.edges.mute()
            for call in run.calls:
                call.cancel()

    async def close(self) -> None:
        for name in list(self._runs):
            self._retire(name)
        await super().close()
