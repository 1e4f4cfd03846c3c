"""How busy a service is, and where a segment will be done soonest."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

# Seconds of work after which an earlier call counts for a third, and of rest after which nothing is known.
_MEMORY, _STALE = 3.0, 20.0
# What a call is taken to cost before any has been timed, and what sending one away adds to the round trip.
GUESS, SENDING = 0.05, 0.001


class ServiceTimer:
    """Times a service in one lane by its busy time, so calls that overlap or share a batch count less."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._active = 0
        self._since = -math.inf
        self._busy = self._calls = 0.0

    @property
    def seconds(self) -> float:
        """The time for a call, or 0 if there is no recent one, so that a once slow service is tried again."""
        fresh = self._active or self._clock() - self._since < _STALE
        return self._busy / self._calls if self._calls and fresh else 0

    @contextmanager
    def timing(self, *, counts: bool = True) -> Iterator[None]:
        self._advance()
        self._active += 1
        try:
            yield
        finally:
            self._advance()
            self._active -= 1
        self._calls += counts  # Only if it succeeded: failing fast must not attract work.

    def _advance(self) -> None:
        before, self._since = self._since, self._clock()
        passed = self._since - before
        if self._active:
            kept = math.exp(-passed / _MEMORY)
            self._busy, self._calls = self._busy * kept + passed, self._calls * kept
        elif passed > _STALE:
            self._busy = self._calls = 0


@dataclass(frozen=True, slots=True)
class Candidate:
    """A member that could take a node. Its `pending` calls take `seconds` each, which `latency` adds up."""

    name: str
    address: str | None
    local: bool
    pending: int
    seconds: float
    round_trip: float

    @property
    def latency(self) -> float:
        return (self.pending + 1) * self.seconds + (0 if self.local else self.round_trip + SENDING)


Policy = Callable[[Sequence[Candidate], Mapping[str, Any]], Candidate]


def lowest_latency(candidates: Sequence[Candidate], meta: Mapping[str, Any]) -> Candidate:
    return min(candidates, key=lambda candidate: candidate.latency)
