"""A talk's transcript as one server has it in memory. It outlasts its speaker's connections."""

import asyncio
import time
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from dragoman.flow import Message
from dragoman.pipelines.results import Event
from dragoman.pipelines.talks.lines import TalkLine, trimmed, withdrawn
from dragoman.store.talks import TalkState


class Talk:
    """A list of a transcript's finals, in which each reader keeps a place and waits for `changed`.

    Nothing is queued for a listener, so a stalled one holds no memory, and resuming is the same as starting.
    """

    def __init__(self) -> None:
        self.lines: list[TalkLine] = []
        self.draft: TalkLine | None = None
        self.state: TalkState = "waiting"
        self.speaker: Speaker | None = None
        self.rewinds: list[int] = []
        """The length to which `lines` was cut, each time that some were refused by the database."""
        self._changes: defaultdict[object, asyncio.Event] = defaultdict(asyncio.Event)

    @property
    def last_segment(self) -> int:
        return self.lines[-1].segment if self.lines else -1

    @property
    def heard_until(self) -> float:
        return next((line.event.end or 0 for line in reversed(self.lines) if line.event.text), 0.0)

    def count_to(self, segment: int) -> int:
        """The number of lines up to a segment, and with it."""
        return bisect_right(self.lines, segment, key=lambda line: line.segment)

    def has(self, line: TalkLine) -> bool:
        index = bisect_left(self.lines, line.segment, key=lambda each: each.segment)
        return line in self.lines[index : index + 1]

    def rewind(self, count: int) -> None:
        if count < len(self.lines):
            del self.lines[count:]
            self.rewinds.append(count)
            self.notify()

    def changed(self, channel: object = None) -> asyncio.Event:
        """The next change to the talk, or to that channel of it. Take this before looking, and wait after."""
        return self._changes[channel]

    def notify(self, channel: object = None) -> None:
        """A channel's news wakes only its own readers."""
        for each in [channel] if channel else list(self._changes):
            if changed := self._changes.pop(each, None):
                changed.set()

    @contextmanager
    def speaking(self) -> Iterator["Speaker"]:
        """It takes over from any other, whose connection may be dead without anyone's knowing yet."""
        self.dismiss()
        self.speaker, self.state = (speaker := Speaker(self)), "live"
        self.notify()
        try:
            yield speaker
        finally:
            if self.speaker is speaker:
                self.dismiss()
                self.state = "ended" if speaker.finished else "interrupted"
                self.notify()

    def dismiss(self) -> None:
        if self.speaker:
            self.speaker.dismissed.set()
        if self.draft:
            self.lines.append(TalkLine(withdrawn(self.draft.event, final=True), Message(""), 0))
        self.speaker = self.draft = None


class Speaker:
    """One connection of the speaker's. Its segments and times go on from the talk's last."""

    def __init__(self, talk: Talk) -> None:
        self.dismissed = asyncio.Event()
        self.finished = False
        self._talk, self._first, self._offset = talk, talk.last_segment + 1, talk.heard_until
        # Sound may have come faster than it was spoken, and yet no line is to be dated before an earlier one.
        self._epoch = max([time.time() - self._offset, *(line.epoch for line in talk.lines[-2:])])

    def shifted(self, event: Event) -> Event:
        if event.type == "ready":
            return replace(event, start=self._offset)
        moved: dict[str, Any] = {} if event.segment is None else {"segment": event.segment + self._first}
        if event.start is not None and event.end is not None:
            moved |= {
                "start": round(event.start + self._offset, 2),
                "end": round(event.end + self._offset, 2),
            }
        return replace(event, **moved)

    def hear(self, event: Event, meta: Mapping[str, Any]) -> TalkLine:
        """The event as a line, which the talk takes unless this speaker has been dismissed."""
        message = trimmed(event.text or "", meta, final=bool(event.final))
        line = TalkLine(self.shifted(event), message, self._offset, self._epoch)
        if (talk := self._talk).speaker is self:
            talk.draft = None if event.final else line
            if event.final:
                talk.lines.append(line)
            talk.notify()
        return line
