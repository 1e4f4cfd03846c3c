"""How far live streams are behind their speakers, and what gives way when that is too far.

Pure logic with an injected clock.
"""

import math
import statistics
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from dragoman.errors import LimitError, Overloaded
from dragoman.flow.tenancy import Shares

StreamClock = Callable[[], float]

# In seconds: how long a segment's lag stands for its stream's, and how long an ended stream takes to tell.
_RECENT = 5.0
_REVIEW_EVERY = 2.0
# Sound that arrives more than this many seconds before it could have been spoken is a recording.
_AHEAD = 3.0


class Pace:
    """One stream's lag. Sound is due when it arrives, but never faster than it could have been spoken."""

    def __init__(self, clock: StreamClock, tenant: str = "") -> None:
        self.tenant = tenant
        self.shed = False
        self._clock = clock
        self._heard = self._excused = clock()
        self._pending: deque[float] = deque()
        self._hearing: list[float] = []
        self._last = -math.inf, 0.0

    def arrived(self, seconds: float, *, awaited: bool) -> float:
        """When more sound is due. If it was `awaited` with nothing to do, a burst before it is forgotten."""
        now = self._clock()
        self._heard = now if awaited and not self._dues else max(self._heard + seconds, now)
        return self._heard

    def is_ahead(self, due: float) -> bool:
        return due > self._clock() + _AHEAD

    @contextmanager
    def hearing(self, due: float) -> Iterator[None]:
        """Sound is late while it waits for the recogniser to say where its segment ends."""
        self._hearing = [due]
        try:
            yield
        finally:
            self._hearing = []

    def segment_cut(self, due: float) -> None:
        self._pending.append(due)

    def segment_finished(self) -> float | None:
        """The segment's lag, unless it was sent ahead of its time."""
        lag = self.waiting
        if self.is_ahead(self._pending.popleft()):
            return None
        self._last = self._clock(), lag
        return lag

    def excuse(self) -> None:
        self._excused = self._clock()

    @property
    def waiting(self) -> float:
        """For how long the oldest unfinished segment has been due."""
        return max(0.0, self._clock() - max(self._dues[0], self._excused)) if self._dues else 0.0

    @property
    def _dues(self) -> Sequence[float]:
        return self._pending or self._hearing

    @property
    def lag(self) -> float | None:
        """None for a stream that says nothing of the load: one that is silent, or ahead."""
        when, last = self._last
        return max(self.waiting, last) if self._clock() - when < _RECENT else self.waiting or None


class Load:
    """Load shedding: drafts stop at 1/8 of the `worst` lag, new streams at 1/4, and the newest at all.

    A tenant may have so many `streams`, and others half of what is left of twice that. Of those that are
    behind, the one with the most streams gives way.
    """

    def __init__(self, streams: int, worst: float, clock: StreamClock = time.monotonic) -> None:
        self.streams: list[Pace] = []
        self._shares = Shares(2 * streams + 1, streams)
        self._worst = worst
        self._clock = clock
        self._reviewed = -math.inf, 0.0

    @property
    def lag(self) -> float:
        """The median, so that one stream with a slow service of its own does not count against the rest."""
        return statistics.median_low([lag for pace in self.streams if (lag := pace.lag) is not None] or [0.0])

    @property
    def allows_drafts(self) -> bool:
        return self.lag < self._worst / 8

    @contextmanager
    def admit(self, tenant: str = "") -> Iterator[Pace]:
        held = self._shares.held
        if not self._shares.allows(tenant):
            raise LimitError(
                f"this tenant already has {held(tenant)} live streams, which is its share (limits.streams); "
                "try again later"
            )
        late = [pace for pace in self.streams if (pace.lag or 0) > self._worst / 4]
        is_crowded_out = any(held(pace.tenant) > held(tenant) + 1 for pace in late)
        if len(late) > 1 and not is_crowded_out and (lag := self.lag) > self._worst / 4:
            raise Overloaded(
                f"live streams are {lag:.0f} s behind (live.lag), so no more start; try again later"
            )
        self.streams.append(pace := Pace(self._clock, tenant))
        try:
            with self._shares.holding(tenant):
                yield pace
        finally:
            self.streams.remove(pace)

    def review(self) -> None:
        """If the lag is too great and not falling, mark the newest quarter of the late streams to be shed."""
        when, before = self._reviewed
        if self._clock() - when < _REVIEW_EVERY:
            return
        late = [pace for pace in self.streams if pace.waiting > self._worst / 2 and not pace.shed]
        worst = max((pace.waiting for pace in late), default=0.0)
        self._reviewed = self._clock(), worst
        if worst > self._worst and worst >= before:
            heaviest = max((pace.tenant for pace in reversed(late)), key=self._shares.held)
            late = [pace for pace in late if pace.tenant == heaviest]
            for pace in late[-math.ceil(len(late) / 4) :]:
                pace.shed = True
