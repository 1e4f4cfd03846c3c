"""One line of a talk, in memory and as it is stored."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

from dragoman.cluster import codec
from dragoman.engines.passages import retimed
from dragoman.errors import GraphError
from dragoman.flow import Message
from dragoman.flow.meta import Passage, custom_meta
from dragoman.pipelines.results import Event

# What subtitles and translators need of a message's metadata.
_NEEDED = (
    *("start", "end", "passages"),
    *("source", "language", "via_english", "warnings", "annotations", "urgency", "settled", "stable"),
)
_EVENT_FIELDS = [field.name for field in fields(Event)]


@dataclass(frozen=True, slots=True, eq=False)
class TalkLine:
    """A segment's text. The `event` is on the talk's clock, and the `message` is `offset` behind."""

    event: Event
    message: Message[str]
    offset: float
    epoch: float = 0.0
    """Of a line that was heard: when the talk's clock would have been at 0, in seconds since 1970."""

    @property
    def segment(self) -> int:
        return self.event.segment or 0

    def passages(self) -> Iterator[Passage]:
        if not self.message.content:
            return
        for each in retimed(self.message).known.get("passages", ()):
            words = [(start + self.offset, end + self.offset, word) for start, end, word in each.words]
            yield Passage(each.start + self.offset, each.end + self.offset, each.text, words, each.speaker)


def trimmed(text: str, meta: Mapping[str, Any], *, final: bool = True) -> Message[str]:
    """A message with only the metadata that a line needs, and any that the operator's services have set."""
    kept = {key: meta[key] for key in _NEEDED if key in meta} | custom_meta(meta)
    if english := meta.get("english"):
        kept["english"] = trimmed(english.content, english.meta)
    return Message(text, kept, final)


def withdrawn(draft: Event, *, final: bool) -> Event:
    """The event that takes a draft back."""
    return Event(type=draft.type, text="", final=final, target=draft.target, **place_of(draft))


def place_of(event: Event) -> dict[str, Any]:
    """The fields that all of a segment's texts share."""
    return {name: getattr(event, name) for name in ("segment", "start", "end", "source")}


def packed(line: TalkLine) -> bytes:
    """As tagged JSON. Metadata that JSON cannot hold is left out."""
    event = {name: value for name in _EVENT_FIELDS if (value := getattr(line.event, name)) is not None}
    whole = {"event": event, "meta": line.message.meta, "offset": line.offset, "epoch": line.epoch}
    try:
        return codec.dumps(whole).encode()
    except GraphError:
        storable = {key: value for key, value in line.message.meta.items() if _is_storable(value)}
        return codec.dumps(whole | {"meta": storable}).encode()


def unpacked(content: bytes) -> TalkLine:
    whole = codec.loads(content.decode())
    # A server of a later release may have written more.
    event = Event(**{name: value for name, value in whole["event"].items() if name in _EVENT_FIELDS})
    message = Message(event.text or "", whole["meta"], bool(event.final))
    return TalkLine(event, message, whole["offset"], whole.get("epoch", 0.0))


def _is_storable(value: object) -> bool:
    try:
        codec.dumps({"": value})
    except GraphError:
        return False
    return True
