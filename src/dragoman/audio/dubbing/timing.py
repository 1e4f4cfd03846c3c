"""When each line of a dub is said, and how fast."""

from dataclasses import dataclass

FASTEST = 1.35
# Seconds of silence between two lines.
BREATH = 0.08


@dataclass(frozen=True, slots=True)
class Delivery:
    """When a line is heard, and at how many times its own tempo."""

    start: float
    end: float
    speed: float


def placed(seconds: float, due: float, until: float, before: Delivery | None) -> Delivery:
    """A line that takes `seconds` at its own pace, and has the time from when it is `due` `until` the next.

    One that is too long even at the fastest runs over. The next then waits for it, and hurries to catch up.
    """
    start = max(due, before.end + BREATH) if before else due
    room = until - BREATH - start
    speed = max(seconds / room, 1.0) if room * FASTEST > seconds else FASTEST
    return Delivery(start, start + seconds / speed, speed)


def overrun(delivery: Delivery, until: float) -> float:
    """The seconds by which it makes the next line late."""
    return max(round(delivery.end + BREATH - until, 3), 0.0)
