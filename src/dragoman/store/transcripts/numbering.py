"""A line's number is its clock time in milliseconds, and ten more bits that tell simultaneous lines apart.

So the index's own order is that of time, and a span of time is a range of numbers.
"""

import zlib

_SPARE_BITS = 10
_LATEST = 1 << 40

PERIODS = tuple(bits + _SPARE_BITS for bits in (19, 22, 25, 28, 31, 34))
"""Numbers that differ only in so many last bits lie in one period: from 9 minutes long to 199 days."""


def first_at(time: float) -> int:
    """The least number that a line at this time can have."""
    return round(min(max(time, 0), _LATEST) * 1000) << _SPARE_BITS


def proposed(time: float, source_name: str) -> int:
    """A line has this number, or a later one if that is taken."""
    return first_at(time) | zlib.crc32(source_name.encode()) % (1 << (_SPARE_BITS - 1))


def time_of(number: int) -> float:
    return (number >> _SPARE_BITS) / 1000


def last_beside(number: int) -> int:
    """The highest number in the same millisecond."""
    return number | ((1 << _SPARE_BITS) - 1)
