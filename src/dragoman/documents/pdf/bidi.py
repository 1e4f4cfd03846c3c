"""The order of mixed left-to-right and right-to-left text: the implicit part of Unicode's algorithm.

A level is even for text that runs from the left. Embeddings and isolates are not followed.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import TypeVar

import regex

T = TypeVar("T")

_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_PIECE = regex.compile(
    r"""(?P<left>\p{Bidi_Class=L}[\p{Bidi_Class=L}\p{M}]*+)
    | (?P<right>[\p{Bidi_Class=R}\p{Bidi_Class=AL}][\p{Bidi_Class=R}\p{Bidi_Class=AL}\p{M}]*+)
    | (?P<number>\p{Bidi_Class=ET}?\d++(?:[\p{Bidi_Class=CS}\p{Bidi_Class=ES}\u066b\u066c]\d++)*+
        \p{Bidi_Class=ET}?)
    | (?P<neutral>.)""",
    regex.VERBOSE | regex.DOTALL,
)
_BRACKETS = {")": "(", "]": "[", "}": "{"}


def has_right_to_left(text: str) -> bool:
    return _RIGHT_TO_LEFT.search(text) is not None


def levels(text: str, right_to_left: bool) -> list[int]:
    """Each character's level, in a paragraph that runs this way."""
    if not right_to_left and not has_right_to_left(text):
        return [0] * len(text)
    pieces = list(_PIECE.finditer(text))
    # Whether each piece pulls the signs beside it to the right. A number follows the letters before it.
    pulls: list[bool | None] = []
    latest, opened = right_to_left, []
    for at, piece in enumerate(pieces):
        latest = piece.lastgroup == "right" if piece.lastgroup in ("left", "right") else latest
        pulls.append(None if piece.lastgroup == "neutral" else latest)
        if piece[0] in _BRACKETS.values():
            opened.append((at, latest))
        elif opened and pieces[opened[-1][0]][0] == _BRACKETS.get(piece[0]):
            first, before = opened.pop()
            if inside := set(pulls[first:at]) - {None}:
                pulls[first] = pulls[at] = right_to_left if right_to_left in inside else before
    found: list[int] = []
    for is_neutral, group in groupby(range(len(pieces)), lambda at: pulls[at] is None):
        run = list(group)
        sides = {pulls[at] if 0 <= at < len(pulls) else right_to_left for at in (run[0] - 1, run[-1] + 1)}
        for at in run:
            way = (sides == {True} or (len(sides) > 1 and right_to_left)) if is_neutral else pulls[at]
            level = (2 if pieces[at].lastgroup == "number" else 1) if way else 2 * right_to_left
            found += [level] * len(pieces[at][0])
    return found


def reordered(items: Sequence[T], their_levels: Sequence[int]) -> list[T]:
    """A line's items from left to right, given in the order of reading; or the other way round."""
    order = list(zip(items, their_levels, strict=True))
    for level in range(max(their_levels, default=0), 0, -1):
        runs = [(is_within, list(run)) for is_within, run in groupby(order, lambda each: each[1] >= level)]  # noqa: B023
        order = [each for is_within, run in runs for each in (reversed(run) if is_within else run)]
    return [item for item, _ in order]
