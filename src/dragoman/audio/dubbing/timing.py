"""When each line of a dub is said, and how fast."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

FASTEST = 1.35
# Seconds of silence between two lines.
BREATH = 0.08
# A line that would run over may begin so many seconds before its time.
EARLIEST = 0.2


@dataclass(frozen=True, slots=True)
class Delivery:
    """When a line is heard, and at how many times its own tempo."""

    start: float
    end: float
    speed: float


def placed(seconds: float, due: float, until: float, before: Delivery | None) -> Delivery:
    """A line that takes `seconds` at its own pace, and has the time from when it is `due` `until` the next.

    One that is too long even at the fastest begins a little early, if there is silence, and else runs over.
    The next then waits for it, and hurries to catch up.
    """
    latest = until - BREATH - seconds / FASTEST
    start = max(min(due, latest), due - EARLIEST, before.end + BREATH if before else 0.0)
    room = until - BREATH - start
    speed = max(seconds / room, 1.0) if room * FASTEST > seconds else FASTEST
    return Delivery(start, start + seconds / speed, speed)


def overrun(delivery: Delivery, until: float) -> float:
    """The seconds by which it makes the next line late."""
    return max(round(delivery.end + BREATH - until, 3), 0.0)


def deadlines(starts: Sequence[float], end: float | None) -> list[float]:
    """For each line, when the next begins. The last has until the `end`, which a file may understate."""
    return [*starts[1:], end if end and end >= starts[-1] else math.inf] if starts else []
