"""The results of the Python API, the client, the HTTP routes and `--json`.

They are plain dataclasses, so that importing them is quick. Pydantic reads `__pydantic_config__` when the
server describes them in OpenAPI, with the docstrings of their fields.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from dragoman.errors import Problem
from dragoman.flow import Audio
from dragoman.text.details import details_in

# The `engine` of what a reviewer wrote or confirmed, and of what came back from a review untouched.
REVIEWED, UNREVIEWED = "review", "unreviewed"


@dataclass(frozen=True, slots=True, kw_only=True)
class Segment:
    """A sentence of a recording, in seconds from the start. With a `target`, it is the translation."""

    start: float
    end: float
    text: str
    source: str
    target: str | None = None
    speaker: str | None = None
    """`S1`, `S2` and so on. Null unless speakers were asked for."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    """One input in one target language. A failed one has an `error`, and its JSON has no `text`."""

    __pydantic_config__ = {
        "use_attribute_docstrings": True,
        "json_schema_extra": {"required": ["index", "id", "source", "target", "engine", "warnings"]},
    }

    index: int = 0
    """The position of its input"""
    id: str | int | None = None
    source: str | None
    """Null if the input had no words to tell a language by"""
    target: str | None
    """Null if a recording was only transcribed"""
    text: str | None
    engine: str
    """A label for the models that made the text"""
    warnings: tuple[Problem, ...] = ()
    confidence: float | None = None
    """From 0 to 1: how sure the engine was. Null if it gives none."""
    match: int | None = None
    """From 0 to 100: the similarity of the best match in a memory. Null if there is none."""
    alternatives: tuple[str, ...] | None = None
    """Other translations, the best first. Only if some were asked for."""
    error: Problem | None = None
    start: float | None = None
    """Only in a recording's job, as are `end` and `transcript`"""
    end: float | None = None
    transcript: str | None = None
    segments: tuple[Segment, ...] | None = None
    """The sentences of `text`, each with its speaker. Only if speakers were asked for, or for a dub."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    """A snapshot of a job on a server. Times are RFC 3339."""

    __pydantic_config__ = {
        "use_attribute_docstrings": True,
        "json_schema_serialization_defaults_required": True,
    }

    id: str
    state: str
    """`queued`, `running`, `done`, `failed` (no item succeeded) or `cancelled`"""
    queue: str
    priority: int
    total: int
    """Items: inputs times targets"""
    done: int
    failed: int
    eta_seconds: float | None
    waiting: Problem | None = None
    """Why there is no ETA"""
    raised_to: int | None = None
    """The priority to which a deadline has raised its queue"""
    kind: str | None = None
    """`text`, `html`, `document`, `recording` or `dub`"""
    profile: str | None = None
    source: str | None = None
    target: tuple[str, ...] = ()
    file: str | None = None
    """The name of what was uploaded"""
    output: str | None = None
    reference: str | None = None
    deadline: str | None = None
    created: str | None = None
    started: str | None = None
    finished: str | None = None


@dataclass(frozen=True, slots=True)
class SegmentCode:
    """An inline code as it is written in a `JobSegment`. One that stands alone has no `closing`."""

    opening: str
    closing: str
    shown: str
    """How a placeholder reads"""


@dataclass(frozen=True, slots=True, kw_only=True)
class JobSegment:
    """A job's input beside its result. Both have inline codes, as in `Press <1>Save</1>, {name}.<2/>`."""

    index: int
    id: str | int | None
    source: str | None
    target: str | None
    original: str
    text: str | None
    """Null if the item failed"""
    codes: tuple[SegmentCode, ...]
    reviewed: bool
    engine: str
    warnings: tuple[Problem, ...]
    confidence: float | None
    match: int | None
    error: Problem | None
    start: float | None
    """Only in a recording's job"""


@dataclass(frozen=True, slots=True)
class MemoryMatch:
    """An entry of a memory, with its source's similarity to a text, from 0 to 100."""

    original: str
    text: str
    similarity: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Suggestions:
    """What a reviewer is offered for a `JobSegment`. `text` and `alternatives` have its inline codes."""

    text: str
    """Its translation with the memories as they are now"""
    match: int | None
    alternatives: tuple[str, ...]
    matches: tuple[MemoryMatch, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class ReviewReceipt:
    """What a review file did to a job: so many results of one target are now as people `reviewed` them."""

    target: str
    reviewed: int
    warnings: tuple[Problem, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Transcript:
    """A recording as text. `source` is the language spoken most, or None if nobody speaks."""

    source: str | None
    transcript: str
    segments: tuple[Segment, ...]
    engine: str
    warnings: tuple[Problem, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Update:
    """What an update did to one target's file, or what it would do, in numbers of entries."""

    target: str
    output: str
    new: int
    changed: int
    """Translated again, since their sources have changed"""
    moved: int
    """Taken along to another key, where their sources now are"""
    removed: int
    kept: int

    @property
    def has_work(self) -> bool:
        return bool(self.new or self.changed or self.moved or self.removed)


@dataclass(frozen=True, slots=True, kw_only=True)
class Translation:
    """A whole input, with a result for each target. `transcript` is None unless the input is speech."""

    source: str | None
    transcript: str | None
    translations: tuple[Result, ...]
    updates: tuple[Update, ...] = ()
    """One for each target, if `update` or `check` was asked for"""


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    """Something that happened in a live stream. Fields that its `type` does not have are None.

    The types are `ready`, `transcript`, `translation`, `audio`, `restart` (of a segment's audio), `error`
    (for one segment), `gap` (in a URL's sound) and `done`. Text that is not `final` is a draft, which the
    next text of its type, segment and target replaces. Later drafts begin with its `stable` part; the final
    may still correct that.
    """

    type: str
    segment: int | None = None
    text: str | None = None
    final: bool | None = None
    stable: str | None = None
    start: float | None = None
    end: float | None = None
    source: str | None = None
    target: str | None = None
    warnings: tuple[Problem, ...] = ()
    audio: Audio | None = None
    error: Problem | None = None


class Provenance:
    """Collects the engines, warnings, confidence and matches of the messages that make up one result."""

    def __init__(self) -> None:
        self._engines: dict[str, None] = {}
        self._warnings: dict[Problem, None] = {}
        self._characters, self._confident_characters, self._has_unscored = 0, 0.0, False
        self._sentences = self._similarities = 0

    def note(self, meta: Mapping[str, Any], place: str = "") -> None:
        for engine in meta.get("engine", ()):
            self._engines[engine] = None
        self._sentences += 1
        self._similarities += meta.get("similarity", 0)
        if "warnings" in meta:
            self.warn(meta["warnings"], place)
        if (details := details_in(meta)) and details.confidence is not None:
            self._characters += len(details.text)
            self._confident_characters += details.confidence * len(details.text)
        else:
            self._has_unscored = True

    def add(self, other: Self, *, warnings: bool = True) -> None:
        self._engines |= other._engines
        self._sentences += other._sentences
        self._similarities += other._similarities
        self._characters += other._characters
        self._confident_characters += other._confident_characters
        self._has_unscored |= other._has_unscored
        if warnings:
            self._warnings |= other._warnings

    def warn(self, warnings: Iterable[Problem], place: str = "") -> None:
        for warning in warnings:
            self._warnings[Problem(warning.code, f"{place}: {warning.message}") if place else warning] = None

    @property
    def engine(self) -> str:
        return " + ".join(self._engines) or "none"

    @property
    def confidence(self) -> float | None:
        """The mean over its sentences, weighted by their length, if all have one."""
        if self._has_unscored or not self._characters:
            return None
        return round(self._confident_characters / self._characters, 3)

    @property
    def match(self) -> int | None:
        """The mean over its sentences, where one with no match counts as 0."""
        return self._similarities // self._sentences if self._similarities else None

    @property
    def warnings(self) -> tuple[Problem, ...]:
        return tuple(self._warnings)
