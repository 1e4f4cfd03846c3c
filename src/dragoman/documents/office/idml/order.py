"""The order in which stories are read: by the page and the place of the frame that each starts in."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from dragoman.documents.xml import Element

_FRAMES = ("TextFrame", "EndnoteTextFrame", "TextPath")


def in_reading_order(stories: Sequence[Element], spreads: Iterable[Element]) -> Iterator[Element]:
    """A story whose frame is anchored in another follows that one. Those with no frame come last."""
    named = {story.get("Self"): story for story in stories}
    placed = [named.get(frame.get("ParentStory")) for spread in spreads for frame in _first_frames(spread)]
    waiting, seen = [*placed, *stories][::-1], set()
    while waiting:
        if (story := waiting.pop()) is not None and story not in seen:
            seen.add(story)
            waiting += [named.get(frame.get("ParentStory")) for frame in story.iter(*_FRAMES)][::-1]
            yield story


def _first_frames(spread: Element) -> list[Element]:
    edges = sorted(_moved(page, 0, 0)[0] for page in spread.iter("Page"))

    def place(frame: Element) -> tuple[int, float, float]:
        anchors = frame.iterfind("Properties/PathGeometry//PathPointType")
        corners = [_moved(frame, *_numbers(each.get("Anchor"), [0, 0])) for each in anchors]
        across, down = zip(*corners or [_moved(frame, 0, 0)], strict=True)
        page = max(bisect_right(edges, (min(across) + max(across)) / 2), 1)
        return page, round(min(down), 0), min(across)

    frames = (each for each in spread.iter(*_FRAMES) if each.get("PreviousTextFrame", "n") == "n")
    return sorted(frames, key=place)


def _moved(item: Element, x: float, y: float) -> tuple[float, float]:
    """Where a point of an item lies on the pasteboard."""
    for each in [item, *item.iterancestors()]:
        a, b, c, d, across, down = _numbers(each.get("ItemTransform"), [1, 0, 0, 1, 0, 0])
        x, y = a * x + c * y + across, b * x + d * y + down
    return x, y


def _numbers(said: str | None, default: list[float]) -> list[float]:
    with suppress(ValueError):
        if said and len(numbers := list(map(float, said.split()))) == len(default):
            return numbers
    return default
