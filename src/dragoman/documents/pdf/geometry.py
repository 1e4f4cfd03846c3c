"""Places on a page, in points, with y going up.

Text that is set at an angle is measured in its own *frame*: the page, turned so that this text is level.
"""

import math
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple


class Affine(NamedTuple):
    """A transformation as PDF writes it."""

    a: float = 1
    b: float = 0
    c: float = 0
    d: float = 1
    e: float = 0
    f: float = 0

    def then(self, other: "Affine") -> "Affine":
        a, b, c, d, e, f = self
        return Affine(
            a * other.a + b * other.c,
            a * other.b + b * other.d,
            c * other.a + d * other.c,
            c * other.b + d * other.d,
            *other.point(e, f),
        )

    def point(self, x: float, y: float) -> tuple[float, float]:
        return x * self.a + y * self.c + self.e, x * self.b + y * self.d + self.f


@cache
def rotation(degrees: int) -> Affine:
    """From the frame of text at this angle to the page. The opposite angle leads back."""
    cos, sin = (round(function(math.radians(degrees)), 12) for function in (math.cos, math.sin))
    return Affine(cos, sin, -sin, cos)


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.bottom <= y <= self.top

    def shared_width(self, other: "Box") -> float:
        """Negative for the gap between two that are apart."""
        return min(self.right, other.right) - max(self.left, other.left)

    def shared_height(self, other: "Box") -> float:
        return min(self.top, other.top) - max(self.bottom, other.bottom)

    def grown(self, across: float, upright: float) -> "Box":
        return Box(self.left - across, self.bottom - upright, self.right + across, self.top + upright)

    def corners(self, matrix: Affine) -> list[tuple[float, float]]:
        left, bottom, right, top = self
        return [matrix.point(*each) for each in ((left, bottom), (right, bottom), (right, top), (left, top))]

    def turned(self, degrees: int) -> "Box":
        return spanning(self.corners(rotation(degrees))) if degrees else self


def spanning(points: Iterable[tuple[float, float]]) -> Box:
    across, upright = zip(*points, strict=True)
    return Box(min(across), min(upright), max(across), max(upright))


def around(boxes: Iterable[Box]) -> Box:
    lefts, bottoms, rights, tops = zip(*boxes, strict=True)
    return Box(min(lefts), min(bottoms), max(rights), max(tops))
