"""A member that has graphs to run: it finds workers, gives them nodes, and starts over when one is lost."""

import logging
import time
from collections.abc import Sequence
from functools import partial
from itertools import count
from typing import Any

from cachetools import TTLCache

from dragoman.cluster import blobs
from dragoman.cluster.attempt import Attempt
from dragoman.cluster.blobs import ReadBlob
from dragoman.cluster.credentials import Credentials
from dragoman.cluster.edges import Edges
from dragoman.cluster.failover import Failover
from dragoman.cluster.load import Policy
from dragoman.cluster.member import Member, Peer
from dragoman.cluster.placement import Placement
from dragoman.flow import Urgency
from dragoman.flow.segment import SegmentState, SegmentWork
from dragoman.flow.step import CALLER
from dragoman.settings import ClusterSettings

log = logging.getLogger(__name__)

# A segment on which this many workers have been lost may be what kills them.
_MOST_LOSSES = 4
# In seconds: for workers to be found after the start, for a lost one to come back, and until two workers
# that lost each other are trusted to forward again.
_DISCOVERY_WAIT, _RECONNECT_WAIT, _APART = 3.0, 0.5, 30.0


class Caller(Member):
    def __init__(
        self, settings: ClusterSettings, credentials: Credentials | None, policy: Policy, read: ReadBlob
    ) -> None:
        super().__init__(credentials)
        self.placement = Placement(self.peers, policy, secure=bool(credentials))
        self._settings, self._read = settings, read
        self._attempts: dict[str, Attempt] = {}
        self._numbers = count()
        self._apart: TTLCache[frozenset[str], bool] = TTLCache(4096, _APART)
        self._wanted: dict[str, float] = {}

    def start(self) -> None:
        super().start()
        self.placement.expected_until = time.monotonic() + _DISCOVERY_WAIT
        for address in self._settings.workers:
            self.spawn(self.keep([address], "address"))
        if self._settings.discovery is not False:
            from dragoman.cluster import discovery

            async def follow(places: Sequence[str], _: object) -> None:
                await self.keep(places, "mdns", longest_wait=10)

            self.spawn(discovery.browse(self._settings, follow, secure=bool(self.credentials)))

    def place(self, segment: SegmentState) -> SegmentWork | None:
        """The work that runs a segment on the cluster, or None if no worker is needed or on offer."""
        remotes = [node.bound.remote for node in segment.graph.nodes.values() if node.bound.remote]
        offering = self.placement.offering
        if all(each.here and not (offering(each) or offering(each, standby=True)) for each in remotes):
            return None
        failover = Failover(segment)
        calls = {name: partial(failover.deliver, name) for name in failover.ended}
        return SegmentWork([failover], {CALLER: partial(self._supervise, failover), **calls})

    def describe(self, peer: Peer) -> dict[str, Any]:
        return {"wanted": self._wanted}

    def on_tick(self) -> None:
        self._wanted = self.placement.wanted()

    def on_met(self, peer: Peer) -> None:
        if peer.offers and self.peer(peer.id) is peer:  # It may be both found and joined.
            where = peer.status.name, peer.address or "joined"
            log.info("Found a worker on %s (%s): %s", *where, ", ".join(peer.offers))

    def on_status(self, peer: Peer) -> None:
        self.placement.changed()

    def on_parted(self, peer: Peer, reason: str) -> None:
        if peer.offers and self.running and not any(each.id == peer.id for each in self.peers):
            where = peer.status.name, peer.address or "joined"
            if peer.status.draining:
                log.info("The worker on %s (%s) has left", *where)
            else:
                log.warning("Lost the worker on %s (%s): %s", *where, reason)
        self.placement.expected_until = max(self.placement.expected_until, time.monotonic() + _RECONNECT_WAIT)
        self.placement.changed()
        for attempt in self._attempts.values():
            attempt.lose(peer)

    def on_frame(self, peer: Peer, frame: Any, kind: str, bulk: bool) -> None:
        if kind == "fetch":
            self.spawn(blobs.answer(peer, frame.fetch, self._read))
            return
        if not (attempt := self._attempts.get(frame.run)):
            return
        if frame.to:  # It is relayed, between two workers that cannot reach each other.
            if reader := attempt.host(frame.to):
                edge = {"node": frame.node, "reader": frame.reader, kind: getattr(frame, kind)}
                reader.link.send(bulk=bulk, run=frame.run, sender=peer.id, **edge)
            return
        if kind == "lost":
            self._apart[frozenset((peer.id, frame.lost.member))] = True
        attempt.receive(peer, frame, kind)

    async def _supervise(self, failover: Failover) -> None:
        """Make one attempt after another. Each has a new name, so frames of an old one are ignored."""
        bulk = failover.segment.first.known.get("urgency") == Urgency.BULK
        lost: set[Peer] = set()
        while True:
            run = f"{self.id}:{next(self._numbers)}"
            attempt = self._attempts[run] = Attempt(
                failover, Edges(run, bulk), self.id, self.placement, self._apart
            )
            try:
                if peer := await attempt.run(too_many_losses=len(lost) >= _MOST_LOSSES):
                    lost.add(peer)
            finally:
                del self._attempts[run]
            failover.start_over()
