"""The claims that one consumer holds: whether it has room for more, and what they show of its engines.

Pure logic with an injected clock.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dragoman.queues.scheduler import ROUND
from dragoman.store.jobs.shapes import Claim

# In seconds: the least that is worth measuring, and after how much more a measurement counts for half.
_ENOUGH, _HALF_LIFE = 0.05, 8.0
# Rounds of unfinished work to keep in hand: what a model's workers are running, and a full batch more. An
# engine that does not report its progress gets one round to run and one to follow.
_DEPTH, _UNREPORTED = 2.5, 1.3
# A claim that makes no progress for so many seconds beyond its estimate gives up its place, so an engine that
# hangs or is still downloading holds up only itself.
_STALLED = 3 * ROUND
_FOR_AN_ENGINE = 16


@dataclass(slots=True)
class Gauge:
    """A moving average of an engine's rate. `size` and `seconds` add up until the next reading.

    It goes by the engine and not by the claim, since a claim may spend its time waiting for another.
    """

    size: float = 0.0
    seconds: float = 0.0
    _sizes: float = 0.0
    _times: float = 0.0

    def read(self) -> float | None:
        """Seconds for a unit of size, if there is news of that."""
        if self.seconds < _ENOUGH or not self.size:
            return None
        kept: float = 0.5 ** (self.seconds / _HALF_LIFE)
        self._sizes, self._times = kept * self._sizes + self.size, kept * self._times + self.seconds
        self.discard()
        return self._times / self._sizes

    def discard(self) -> None:
        self.size = self.seconds = 0.0


@dataclass(eq=False, slots=True)
class HeldClaim:
    """A claim and its progress: the fraction that is `left`, and the time at which that last `moved`.

    `part` is its fraction of a round, and `estimate` its seconds. An `early` one came between two rounds.
    """

    claim: Claim
    part: float
    estimate: float
    moved: float
    early: bool
    left: float = 1.0


class Charge(NamedTuple):
    """What a queue paid for a size, in seconds for each unit."""

    tenant: str
    queue: int
    size: int
    rate: float


class HeldClaims:
    """A consumer's prefetch window, and its measured `rates`: seconds for a unit of size, by engine."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.held: set[HeldClaim] = set()
        self.rates: dict[str, float] = {}
        self._gauges: defaultdict[str, Gauge] = defaultdict(Gauge)
        self._unchecked: defaultdict[str, list[Charge]] = defaultdict(list)
        self._reporting: set[str] = set()
        self._clock = clock
        self._counted = clock()

    @property
    def active(self) -> list[HeldClaim]:
        """The claims that have not stalled."""
        return [held for held in self.held if self._clock() < held.moved + _STALLED + min(held.estimate, 60)]

    @property
    def has_room(self) -> bool:
        rounds = sum(
            held.part * (held.left if held.claim.engine in self._reporting else _UNREPORTED)
            for held in self.active
            if not held.early
        )
        return rounds < _DEPTH

    def busy(self, most: int = _FOR_AN_ENGINE) -> set[str]:
        """The engines that have at least so many claims."""
        counts = Counter(held.claim.engine for held in self.held)
        return {engine for engine, count in counts.items() if count >= most}

    def take(self, claims: Sequence[Claim], rates: Mapping[str, float], *, early: bool) -> list[HeldClaim]:
        """Hold new claims. `rates` are those that they were charged at, which may have changed since."""
        self._count()
        now = self._clock()
        estimates = [each.size * rates.get(each.engine, 0) for each in claims]
        parts = [estimate / sum(estimates) if all(estimates) else 1 / len(claims) for estimate in estimates]
        taken = [HeldClaim(*own, now, early) for own in zip(claims, parts, estimates, strict=True)]
        self.held.update(taken)
        return taken

    def advance(self, held: HeldClaim, left: float) -> None:
        self._reporting.add(held.claim.engine)
        self._move(held, left)

    def finish(self, held: HeldClaim, *, well: bool) -> list[tuple[str, int, float]]:
        """End a claim, and return corrections for the scheduler: (tenant, queue, seconds undercharged).

        A charge waits for the next measurement of its engine. One short item, charged at a first guess, is
        too little to measure, and would otherwise leave its queue in debt for minutes.
        """
        self._move(held, 0)
        claim, engine = held.claim, held.claim.engine
        gauge = self._gauges[engine]
        if not held.estimate:
            # It was made before its engine had a rate, and waited for the model: that is only a first guess.
            if well:
                self.rates.setdefault(engine, max(gauge.seconds / claim.size, 1e-7))
            gauge.discard()
            return []
        paid = held.estimate / claim.size
        self._unchecked[engine] += (
            Charge(each.tenant, each.queue, each.span.size, paid) for each in claim.pieces
        )
        if not well:
            gauge.discard()
        elif measured := gauge.read():
            self.rates[engine] = measured
        else:
            return []
        rate, charges = self.rates[engine], self._unchecked.pop(engine)
        return [(each.tenant, each.queue, each.size * (rate - each.rate)) for each in charges]

    def _move(self, held: HeldClaim, left: float) -> None:
        """Note progress. It counts for the engine's other claims too, which only wait behind this one."""
        self._count()
        self._gauges[held.claim.engine].size += (held.left - left) * held.claim.size
        held.left = left
        for other in (held, *self.active):
            if other.claim.engine == held.claim.engine:
                other.moved = self._clock()

    def _count(self) -> None:
        """Divide the time that has passed among the engines at work. A stalled one counts only if all are."""
        now = self._clock()
        engines = {held.claim.engine for held in self.active or self.held if held.left}
        for engine in engines:
            self._gauges[engine].seconds += (now - self._counted) / len(engines)
        self._counted = now
