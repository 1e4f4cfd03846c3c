"""TTML's times: clock times, offsets, frames and ticks, each counted from its parent's or its sibling's."""

import re
from typing import NamedTuple

from dragoman.documents.subtitles.cues import Refusal
from dragoman.documents.xml_tree import XmlElement, XmlTree

_NUMBER = r"\d{1,18}(?:[.,]\d{1,18})?"
# Players also take a bare number of seconds, and a time with no hours.
_OFFSET = re.compile(rf"({_NUMBER})(h|ms|m|s|f|t|)")
_CLOCK = re.compile(rf"(?:(\d{{1,6}}):)?(\d\d?):({_NUMBER})(?:[:;](\d{{1,4}})(?:\.(\d{{1,4}}))?)?")
_TIMING = ("begin", "end", "dur")


class ActiveTime(NamedTuple):
    """In seconds. One with no `end` lasts as long as the film."""

    start: float
    end: float | None


def is_timed(element: XmlElement) -> bool:
    return any(name in element.attributes for name in _TIMING)


class TtmlTimeline:
    """When each element of a body is active."""

    def __init__(self, tree: XmlTree, refusal: Refusal) -> None:
        self._tree, self._refusal = tree, refusal
        self._frames = self._rate("frameRate") or 30
        self._frame_rate = self._frames * (self._rate("frameRateMultiplier") or 1)
        self._subframes = self._rate("subFrameRate") or 1
        by_frames = self._frame_rate * self._subframes if self._rate("frameRate") else 1
        self._tick_rate = self._rate("tickRate") or by_frames
        self._is_time_code, self._drop_mode = (
            self._parameter("timeBase") == "smpte",
            self._parameter("dropMode"),
        )
        self.intervals: dict[XmlElement, ActiveTime] = {}
        self._lay_out(tree.root, ActiveTime(0, None))
        # A broadcaster's programme usually starts at ten hours.
        starts = (each for each in tree.root.descendants() if each.local == "documentStartOfProgramme")
        self.origin = next((self._seconds(tree.own_text(each)) or 0 for each in starts), 0)

    def _parameter(self, name: str) -> str:
        return self._tree.root.get(self._tree.root.name_for(name)).strip()

    def _rate(self, name: str) -> float | None:
        """A positive number, or the ratio of two."""
        if not (said := self._parameter(name)):
            return None
        found = re.fullmatch(r"(\d{1,12}(?:\.\d{1,9})?)(?:[\s:]+(\d{1,12}))?", said)
        if not (found and float(found[1]) and int(found[2] or 1)):
            raise self._refusal(f"its {name} must be a positive number", self._tree.line(self._tree.root))
        return float(found[1]) / int(found[2] or 1)

    def _lay_out(self, parent: XmlElement, within: ActiveTime) -> float:
        """Time a parent's children, and return when the last of them ends."""
        base = latest = within.start
        for child in parent.children:
            if child.local not in ("body", "div", "p", "span"):
                continue
            begin, end, duration = (self._time(child, name) for name in _TIMING)
            start = base + (begin or 0)
            ends = [None if end is None else base + end, None if duration is None else start + duration]
            known = [each for each in (*ends, within.end) if each is not None]
            own = self.intervals[child] = ActiveTime(start, min(known, default=None))
            inner = self._lay_out(child, own)
            latest = max(latest, inner if own.end is None or ends == [None, None] else own.end)
            if parent.get("timeContainer") == "seq":
                base = latest
        return latest

    def _time(self, element: XmlElement, name: str) -> float | None:
        if not (said := element.get(name)):
            return None
        if (seconds := self._seconds(said)) is None:
            cause = "a cue's times cannot be read; write them as 00:01:02.500 or 62.5s"
            raise self._refusal(cause, self._tree.line(element))
        return seconds

    def _seconds(self, time: str) -> float | None:
        time = time.strip().replace(",", ".")
        if found := _OFFSET.fullmatch(time):
            each = {"h": 3600, "m": 60, "ms": 0.001, "f": 1 / self._frame_rate, "t": 1 / self._tick_rate}
            return float(found[1]) * each.get(found[2], 1)
        if not (found := _CLOCK.fullmatch(time)):
            return None
        hours, minutes, seconds, frames, subframes = map(float, found.groups("0"))
        minutes += 60 * hours
        frames += subframes / self._subframes
        if not (self._is_time_code and found[4]):
            return 60 * minutes + seconds + frames / self._frame_rate
        # A time code only numbers the frames, and may skip some numbers to keep up with the clock.
        skipped = {"dropNTSC": 2 * (minutes - minutes // 10), "dropPAL": 4 * (minutes // 2 - minutes // 20)}
        frames += (60 * minutes + seconds) * self._frames - skipped.get(self._drop_mode, 0)
        return frames / self._frame_rate
