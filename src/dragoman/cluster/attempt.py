"""One run of a segment: each node is given to a member, and all are told where their results go."""

import asyncio
import json
from collections.abc import Container, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from dragoman.cluster import addresses
from dragoman.cluster.calls import failing, supervised
from dragoman.cluster.codec import error_fields, error_from, loads
from dragoman.cluster.edges import Edges, Path
from dragoman.cluster.failover import Failover
from dragoman.cluster.member import Peer
from dragoman.cluster.placement import Placement, member_id
from dragoman.errors import DragomanError, ModelError
from dragoman.flow import task_group
from dragoman.flow.meta import shown
from dragoman.flow.step import CALLER, Outlet


class WorkerLost(DragomanError):
    code = "worker_lost"


class Attempt:
    """One try at running a segment. `apart` has the pairs of workers that cannot reach each other."""

    def __init__(
        self,
        failover: Failover,
        edges: Edges,
        caller: str,
        placement: Placement,
        apart: Container[frozenset[str]],
    ) -> None:
        self.edges = edges
        self._failover, self._caller, self._placement, self._apart = failover, caller, placement, apart
        self._segment, self._graph = failover.segment, failover.segment.graph
        # None is this process. A node that nobody will take fails here.
        self._hosts: dict[str, Peer | None] = {}
        self._refused: dict[str, Exception] = {}
        self._wanted: set[str] = set()
        self._replaceable: set[str] = set()
        self._done: set[str] = set()
        self._given_up: asyncio.Future[Peer | None] = asyncio.get_running_loop().create_future()

    async def run(self, *, too_many_losses: bool) -> Peer | None:
        """Place and start the nodes, and run until cancelled.

        It returns only if the segment must start over: with the lost worker, or None if one declined.
        """
        async with task_group() as self._tasks:
            started: list[asyncio.Task[None]] = []
            try:
                needed = self._failover.needed()
                for name in needed:  # All at once, so that workers on standby start together.
                    if remote := self._graph.nodes[name].bound.remote:
                        self._wanted.add(name)
                        self._placement.want(remote.name, self.edges.bulk, 1)
                meta = shown(self._segment.first.meta)
                for name in needed:
                    await self._place(name, meta, too_many_losses)
                started = await self._start()
                return await self._given_up
            finally:
                self._give_up(None)
                for peer in {peer for peer in self._hosts.values() if peer}:
                    self.edges.send(Path(peer), retire={}, hurry=False)
                self.edges.mute()
                for name in [*self._wanted]:
                    self._uncount(name)
                for task in started:
                    task.cancel()

    def receive(self, peer: Peer, frame: Any, kind: str) -> None:
        name = frame.node
        if kind == "lost":
            self._lose_link(peer, frame.lost.member)
        elif kind not in ("done", "ask"):
            self.edges.receive(peer, frame, kind)
        elif self._hosts.get(name) is not peer or self._given_up.done():
            return
        elif kind == "ask":
            self._route(peer, name, loads(frame.ask.meta))
        elif frame.done.HasField("declined"):
            self._decline(name, error_from(frame.done.declined, {}))
        else:
            self._finish(name)

    def host(self, member: str) -> Peer | None:
        return next((peer for peer in self._hosts.values() if peer and peer.id == member), None)

    def lose(self, peer: Peer) -> None:
        """Give up if a lost worker is still needed: its results may not be out, or its credit be awaited."""
        for name, host in self._hosts.items():
            sources = self._hosts.keys() & set(self._graph.nodes[name].after)
            done = self._done.issuperset([name, *sources, *self._readers(name)])
            if host is peer and (self._failover.is_awaited(name) or not done):
                self._give_up(peer)

    def _lose_link(self, sender: Peer, member: str) -> None:
        """Give up if two workers have lost the link between them while an edge still needed it."""
        for name, host in self._hosts.items():
            readers = [each for each in self._readers(name) if member_id(self._hosts[each]) == member]
            if host is sender and readers and not self._done.issuperset([name, *readers]):
                self._give_up(self.host(member))

    def _give_up(self, lost: Peer | None) -> None:
        if not self._given_up.done():
            self._given_up.set_result(lost)

    def _readers(self, name: str) -> list[str]:
        """The node's readers that run in this attempt."""
        return [reader for reader in self._graph.readers[name] if reader in self._hosts]

    async def _place(self, name: str, meta: Mapping[str, Any], too_many_losses: bool) -> None:
        remote, bulk, host = self._graph.nodes[name].bound.remote, self.edges.bulk, None
        if remote:
            declined = self._failover.declined[name]
            try:
                if too_many_losses:
                    raise WorkerLost("one worker after another was lost on this segment")
                if not (remote.here or declined):
                    await self._placement.await_worker(remote, standby=name not in self._graph.optional)
                host, spare = self._placement.choose(remote, bulk, meta, declined)
                if spare:
                    self._replaceable.add(name)
            except Exception as error:
                self._refused[name] = error
            self._placement.count(host, remote.name, bulk, 1)
        self._hosts[name] = host

    async def _start(self) -> list[asyncio.Task[None]]:
        failover, edges, work = self._failover, self.edges, []
        entry: list[Outlet] = []
        for name, host in self._hosts.items():
            if host:
                edges.send(Path(host), node=name, open=self._open_fields(name, host))
                if host.link.closed:  # It went while another node waited for its worker.
                    self.lose(host)
            else:
                work.append(self._run_here(name))
            if failover.is_awaited(name):
                work.append(failover.collect(name, edges.inlet(name, CALLER)))
            node = self._graph.nodes[name]
            if not node.after:
                entry.append(self._outlet(CALLER, name))
            for source in node.after:
                if source not in self._hosts:
                    work.append(failover.replay(source, name, self._outlet(source, name)))
        await failover.enter(entry)
        return [self._tasks.create_task(each) for each in work]

    def _outlet(self, name: str, reader: str) -> Outlet:
        host = self._hosts.get(reader)
        return self.edges.outlet(name, reader, Path(host) if host else None, lossy=self._is_lossy(reader))

    def _is_lossy(self, reader: str) -> bool:
        return reader != CALLER and self._graph.nodes[reader].optional

    def _outputs(self, name: str) -> list[str]:
        readers = self._readers(name)
        return [CALLER, *readers] if self._failover.is_awaited(name) else readers

    def _open_fields(self, name: str, host: Peer) -> dict[str, Any]:
        node = self._graph.nodes[name]
        assert node.bound.remote
        return {
            "service": node.bound.remote.name,
            "request": json.dumps(node.bound.remote.request),
            "stream": self._segment.stream,
            "inputs": node.after or [CALLER],
            "optional": self._graph.optional.intersection(node.after),
            "deadline": node.deadline,
            "outputs": [self._edge(host, reader) for reader in self._outputs(name)],
            "metadata_only": node.returns == "metadata",
            "may_decline": name in self._replaceable,
            "routed": name in self._segment.choosers,
        }

    def _edge(self, host: Peer, reader: str) -> dict[str, Any]:
        edge = {"reader": reader, "lossy": self._is_lossy(reader)}
        if not (other := self._hosts.get(reader)):
            return {**edge, "member": self._caller}
        address = None if frozenset((host.id, other.id)) in self._apart else other.address
        # Our loopback is not that of a worker on another machine.
        on_loopback = address and addresses.is_loopback(addresses.split(address)[0])
        if on_loopback and not addresses.is_loopback(host.link.host):
            address = None
        return {**edge, "member": other.id, "address": address}

    async def _run_here(self, name: str) -> None:
        node = self._graph.nodes[name]
        inputs = {source: self.edges.inlet(source, name) for source in node.after or [CALLER]}
        outputs = {reader: self._outlet(name, reader) for reader in self._outputs(name)}
        step = self._segment.step(name, inputs, outputs)
        if name in self._refused:
            step = replace(step, service=failing(self._refused[name]))
        elif remote := node.bound.remote:
            decline = partial(self._decline, name) if name in self._replaceable else None
            step = supervised(step, self._placement.timers[remote.name, self.edges.bulk], decline)
        try:
            await step.run()
        finally:
            self._finish(name)

    def _route(self, peer: Peer, name: str, meta: Mapping[str, Any]) -> None:
        try:
            route: dict[str, Any] = {"readers": self._segment.choosers[name](meta)}
        except Exception as error:
            route = {"error": error_fields(error)}
        self.edges.send(Path(peer), node=name, route=route)

    def _decline(self, name: str, error: Exception) -> None:
        host, remote = self._hosts[name], self._graph.nodes[name].bound.remote
        self._failover.declined[name][member_id(host)] = error
        if remote and isinstance(error, ModelError):
            self._placement.pass_over(host, remote)
        self._give_up(None)

    def _finish(self, name: str) -> None:
        self._done.add(name)
        self._uncount(name)
        if name not in self._segment.returns and not self._given_up.done():
            self._failover.ended[name].set()

    def _uncount(self, name: str) -> None:
        if name in self._wanted and (remote := self._graph.nodes[name].bound.remote):
            self._wanted.remove(name)
            self._placement.want(remote.name, self.edges.bulk, -1)
            if name in self._hosts:
                self._placement.count(self._hosts[name], remote.name, self.edges.bulk, -1)
