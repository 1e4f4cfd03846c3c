"""Which member gets a node."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from cachetools import TTLCache

from dragoman.cluster.load import GUESS, Candidate, Policy, ServiceTimer
from dragoman.cluster.member import Peer
from dragoman.errors import GraphError, ModelError
from dragoman.flow import first_of
from dragoman.flow.remote import Remote

# In seconds: how long a member whose engine is down is passed over, and a worker on standby is waited for.
_DOWN, _STANDBY_WAIT = 10, 300


class Placement:
    """The load balancer. As a member, None is this process. Until `expected_until`, a worker may turn up."""

    def __init__(self, peers: Sequence[Peer], policy: Policy, *, secure: bool) -> None:
        self.expected_until = 0.0
        self.timers: defaultdict[tuple[str, bool], ServiceTimer] = defaultdict(ServiceTimer)
        self._peers, self._policy, self._secure = peers, policy, secure
        self._pending: Counter[tuple[str, bool]] = Counter()
        self._outstanding: Counter[tuple[str, bool]] = Counter()
        self._peaks: Counter[tuple[str, bool]] = Counter()
        self._down: TTLCache[tuple[str | None, str], bool] = TTLCache(4096, _DOWN)
        self._changed = asyncio.Event()

    def offering(self, remote: Remote, *, standby: bool = False) -> list[Peer]:
        """The workers with a service. Without credentials, mDNS counts only for what cannot run here."""
        found: dict[str, Peer] = {}
        for peer in self._peers:
            offer = peer.offers.get(remote.name)
            trusted = self._secure or peer.found != "mdns" or not remote.here
            ready = not (peer.status.draining or peer.link.closed)
            if offer and offer.standby == standby and trusted and ready and remote.fits(offer.languages):
                found.setdefault(peer.id, peer)
        return list(found.values())

    def choose(
        self, remote: Remote, bulk: bool, meta: Mapping[str, Any], declined: Mapping[str | None, Exception]
    ) -> tuple[Peer | None, bool]:
        """Choose a member, and say whether there are others. Raises if all have `declined`."""
        members: list[Peer | None] = [None] if remote.here else []
        members += self.offering(remote)
        members = [each for each in members if member_id(each) not in declined]
        if not members:
            raise [*declined.values()][-1]
        up = [each for each in members if _outage_key(each, remote) not in self._down]
        return self._pick(up or members, remote.name, bulk, meta), len(members) > 1

    async def await_worker(self, remote: Remote, *, standby: bool = True) -> None:
        """Wait for a worker with a service, or raise. With `standby`, also wait for one to be started."""
        began = time.monotonic()
        while not self.offering(remote):
            # If one is running, another from standby would have no other languages.
            unfit = self.offering(replace(remote, fits=lambda _: True))
            coming = standby and not unfit and self.offering(remote, standby=True)
            if (left := (began + _STANDBY_WAIT if coming else self.expected_until) - time.monotonic()) <= 0:
                remedy = " for these languages" if unfit else "; start one with `dragoman worker`"
                raise ModelError(f"no worker offers {remote.name}{remedy}")
            await first_of(self._changed.wait(), asyncio.sleep(left))

    def changed(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    def pass_over(self, member: Peer | None, remote: Remote) -> None:
        """Avoid a member for a while, since this service is down there."""
        self._down[_outage_key(member, remote)] = True

    def count(self, member: Peer | None, name: str, bulk: bool, change: int) -> None:
        pending = member.pending if member else self._pending
        pending[name, bulk] += change

    def want(self, name: str, bulk: bool, change: int) -> None:
        """Count a call from before it has a member until it ends."""
        self._outstanding[name, bulk] += change
        self._peaks[name, bulk] = max(self._peaks[name, bulk], self._outstanding[name, bulk])

    def wanted(self) -> dict[str, float]:
        """By service, the most seconds of work that were under way since this was last asked."""
        seconds: defaultdict[str, float] = defaultdict(float)
        for (name, bulk), calls in self._peaks.items():
            offers = [peer.offers[name] for peer in self._peers if name in peer.offers]
            known = [each for offer in offers if (each := (offer.bulk if bulk else offer.live).seconds)]
            seconds[name] += calls * min(known, default=self.timers[name, bulk].seconds or GUESS)
        self._peaks = +self._outstanding
        return dict(seconds)

    def _pick(
        self, members: Collection[Peer | None], name: str, bulk: bool, meta: Mapping[str, Any]
    ) -> Peer | None:
        candidates = [self._candidate(each, name, bulk) for each in members]
        # One that has not been timed is taken to be as fast as the best, so that it gets its chance.
        best = min((each.seconds for each in candidates if each.seconds), default=GUESS)
        candidates = [each if each.seconds else replace(each, seconds=best) for each in candidates]
        chosen = self._policy(candidates, meta)
        for member, candidate in zip(members, candidates, strict=True):
            if candidate is chosen:
                return member
        raise GraphError("cluster.policy must return one of the candidates that it is given")

    def _candidate(self, peer: Peer | None, name: str, bulk: bool) -> Candidate:
        if peer is None:
            seconds = self.timers[name, bulk].seconds
            return Candidate("here", None, True, self._pending[name, bulk], seconds, 0)
        load = peer.offers[name].bulk if bulk else peer.offers[name].live
        pending = load.pending + peer.pending[name, bulk]
        return Candidate(peer.status.name, peer.address, False, pending, load.seconds, peer.round_trip)


def member_id(member: Peer | None) -> str | None:
    return member.id if member else None


def _outage_key(member: Peer | None, remote: Remote) -> tuple[str | None, str]:
    return member_id(member), repr(remote.request) + remote.name
