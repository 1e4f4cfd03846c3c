"""A talk's transcript, which outlasts its speaker's connections."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Literal

from dragoman.engines.passages import retimed
from dragoman.flow import Message
from dragoman.flow.meta import Passage
from dragoman.pipelines.results import Event


@dataclass(frozen=True, slots=True)
class TalkLine:
    """A segment's transcript. The `event` is on the talk's clock, and the `message` is `offset` behind."""

    event: Event
    message: Message[str]
    offset: float

    @property
    def segment(self) -> int:
        return self.event.segment or 0

    def passages(self) -> Iterator[Passage]:
        if not self.message.content:
            return
        for each in retimed(self.message).known.get("passages", ()):
            words = [(start + self.offset, end + self.offset, word) for start, end, word in each.words]
            yield Passage(each.start + self.offset, each.end + self.offset, each.text, words)


class Talk:
    """A list of a transcript's finals, in which each reader keeps a place and waits for `changed`.

    Nothing is queued for a listener, so a stalled one holds no memory, and resuming is the same as starting.
    """

    def __init__(self) -> None:
        self.lines: list[TalkLine] = []
        self.draft: TalkLine | None = None
        self.state: Literal["waiting", "live", "interrupted", "ended"] = "waiting"
        self.spoken_at = time.time()
        self.heard_until = 0.0
        self.speaker: Speaker | None = None
        self._changes: defaultdict[object, asyncio.Event] = defaultdict(asyncio.Event)

    @property
    def last_segment(self) -> int:
        return self.lines[-1].segment if self.lines else -1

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
                self.state, self.spoken_at = "ended" if speaker.finished else "interrupted", time.time()
                self.notify()

    def dismiss(self) -> None:
        if self.speaker:
            self.speaker.dismissed.set()
        if self.draft:
            self.lines.append(TalkLine(replace(self.draft.event, text="", final=True), Message(""), 0))
        self.speaker = self.draft = None


class Speaker:
    """One connection of the speaker's. Its segments and times go on from the talk's last."""

    def __init__(self, talk: Talk) -> None:
        self.dismissed = asyncio.Event()
        self.finished = False
        self._talk, self._first, self._offset = talk, talk.last_segment + 1, talk.heard_until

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

    def hear(self, event: Event, meta: Mapping[str, Any]) -> None:
        if (talk := self._talk).speaker is not self:
            return
        line = TalkLine(self.shifted(event), Message(event.text or "", meta, bool(event.final)), self._offset)
        talk.draft = None if event.final else line
        if event.final:
            talk.lines.append(line)
            talk.heard_until = (line.event.end or 0) if event.text else talk.heard_until
        talk.notify()
