"""This process's part in a cluster, as a caller. Nothing is opened, or even imported, until it is needed."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from dragoman.cluster import addresses, credentials
from dragoman.cluster.load import Policy, lowest_latency
from dragoman.engines.engines import Engines
from dragoman.engines.services.python import imported
from dragoman.engines.trained import ReadPart
from dragoman.errors import NotFound, SettingsError
from dragoman.flow.remote import Remote
from dragoman.flow.segment import SegmentState, SegmentWork
from dragoman.flow.service import Call
from dragoman.pipelines.plans.profiles import blaming_setting
from dragoman.settings import ClusterSettings

if TYPE_CHECKING:
    from dragoman.cluster.caller import Caller

log = logging.getLogger(__name__)


class Cluster:
    """Finds workers, and places segments on them."""

    def __init__(self, settings: ClusterSettings, engines: Engines) -> None:
        self.settings = settings
        self.credentials = (
            credentials.read(settings.credentials.expanduser()) if settings.credentials else None
        )
        self.read_part: ReadPart | None = None
        """How to read the trained engines that workers ask for, once there is a database."""
        self._engines = engines
        self._caller: Caller | None = None
        self._expected: set[str] = set()
        with blaming_setting("cluster.policy"):
            self._policy: Policy = imported(settings.policy) if settings.policy else lowest_latency
        for address in (*settings.workers, *settings.join):
            if not (self.credentials or addresses.is_loopback(addresses.split(address)[0])):
                raise SettingsError(f"will not connect to {address}: {addresses.NEEDS_CREDENTIALS}")

    def start(self) -> Caller:
        """Begin to look for workers, on the running event loop, unless that has been done."""
        from dragoman.cluster.caller import Caller

        if not (self._caller and self._caller.running):
            self._caller = Caller(self.settings, self.credentials, self._policy, self._read)
            self._caller.start()
        return self._caller

    async def meet(self, names: Collection[str]) -> None:
        """Give the workers that have these services a moment to be found."""
        if names and (self.settings.configured or self.settings.discovery is None):
            until = self.start().placement.expected_until
            while time.monotonic() < until and not all(map(self.offer, names)):  # noqa: ASYNC110
                await asyncio.sleep(0.02)

    def place(self, segment: SegmentState) -> SegmentWork | None:
        refs = (node.bound.remote for node in segment.graph.nodes.values())
        if self._caller or self.settings.configured or not all(remote.here for remote in refs if remote):
            return self.start().place(segment)
        return None

    def offer(self, name: str) -> Any:
        return next((peer.offers[name] for peer in self._peers if name in peer.offers), None)

    def expects(self, name: str) -> bool:
        """Whether a worker may come for it. With no cluster set up, an unknown name is more likely a slip."""
        if name not in self._expected:
            if self.settings.configured:
                log.info("%s is not defined here, so it is looked for on the workers", name)
            elif self.settings.discovery is False or not self._is_announced(name):
                return False
            self._expected.add(name)
        return True

    async def await_worker(self, remote: Remote) -> None:
        placement = self.start().placement
        placement.want(remote.name, False, 1)
        try:
            await placement.await_worker(remote)
        finally:
            placement.want(remote.name, False, -1)

    def xmlrpc(self, name: str, url: str, timeout: float) -> Call:
        from dragoman.cluster.xmlrpc.adapter import Adapter, Handlers

        handlers = self._engines.kept(Handlers, lambda: Handlers(self.credentials))
        return Adapter(name, url, timeout, handlers)

    def report(self) -> list[dict[str, Any]]:
        """The workers that are there now."""
        return [
            {
                "id": peer.id,
                "name": peer.status.name,
                "address": peer.address,
                "found": min(each.found for each in self._peers if each.id == peer.id),
                "draining": peer.status.draining,
                "round_trip": round(peer.round_trip, 6),
                "services": [
                    {
                        "name": name,
                        "role": offer.role or None,
                        "languages": [each.replace(">", "-") for each in offer.languages],
                        "standby": offer.standby,
                        "live": offer.live.pending + peer.pending[name, False],
                        "bulk": offer.bulk.pending + peer.pending[name, True],
                        "seconds": round(offer.live.seconds or offer.bulk.seconds, 6) or None,
                    }
                    for name, offer in peer.offers.items()
                ],
            }
            for peer in {peer.id: peer for peer in reversed(self._peers) if peer.offers}.values()
        ]

    async def close(self) -> None:
        if self._caller and self._caller.running:
            await self._caller.close()

    async def _read(self, blob: str, part: int) -> bytes:
        if not self.read_part:
            raise NotFound("this caller has no trained engines")
        return await self.read_part(blob, part)

    @property
    def _peers(self) -> list[Any]:
        return self._caller.peers if self._caller and self._caller.running else []

    def _is_announced(self, name: str) -> bool:
        from dragoman.cluster import discovery

        return discovery.is_announced(self.settings, name, secure=False)
