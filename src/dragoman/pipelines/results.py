"""What callers get back. The fields are those of the `--json` output."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from dragoman.errors import Problem
from dragoman.flow import Audio


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    """One input in one target language. A failed one has an `error`, and no `text`.

    `index` is the input's position. `source` is None when the input had no words to tell a language by.
    `engine` is a label for the models that made the text. A job's input may be a stretch of a recording: then
    it has a `start`, an `end` and a `transcript`, and no `target` if it was only transcribed.
    """

    index: int = 0
    id: str | int | None = None
    source: str | None
    target: str | None
    text: str | None
    engine: str
    warnings: tuple[Problem, ...] = ()
    error: Problem | None = None
    start: float | None = None
    end: float | None = None
    transcript: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    """A job as it was when the server was asked. `total`, `done` and `failed` count items.

    `state` is `queued`, `running`, `done`, `failed` (no item succeeded) or `cancelled`. If there is no
    `eta_seconds`, `waiting` says why. `raised_to` is the priority to which a deadline has raised its queue.
    `file` is the name of what was uploaded. Times are RFC 3339.
    """

    id: str
    state: str
    queue: str
    priority: int
    total: int
    done: int
    failed: int
    eta_seconds: float | None
    waiting: Problem | None = None
    raised_to: int | None = None
    profile: str | None = None
    source: str | None = None
    target: tuple[str, ...] = ()
    file: str | None = None
    output: str | None = None
    reference: str | None = None
    deadline: str | None = None
    created: str | None = None
    started: str | None = None
    finished: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Segment:
    """A sentence of a recording, in seconds from the start. With a `target`, it is the translation."""

    start: float
    end: float
    text: str
    source: str
    target: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Transcript:
    """`source` is the language that is spoken most, or None if nobody speaks and none was given."""

    source: str | None
    transcript: str
    segments: tuple[Segment, ...]
    engine: str
    warnings: tuple[Problem, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Translation:
    """A whole input, with a result for each target. `transcript` is None unless the input is speech."""

    source: str | None
    transcript: str | None
    translations: tuple[Result, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    """Something that happened in a live stream. Fields that its `type` does not have are None.

    The types are `ready`, `transcript`, `translation`, `audio`, `restart` (of a segment's audio), `error`
    (for one segment) and `done`. Text that is not `final` is a draft, which the next text of its type,
    segment and target replaces.
    """

    type: str
    segment: int | None = None
    text: str | None = None
    final: bool | None = None
    start: float | None = None
    end: float | None = None
    source: str | None = None
    target: str | None = None
    warnings: tuple[Problem, ...] = ()
    audio: Audio | None = None
    error: Problem | None = None


class Provenance:
    """The engines and warnings of the messages that make up one result."""

    def __init__(self) -> None:
        self._engines: dict[str, None] = {}
        self._warnings: dict[Problem, None] = {}

    def note(self, meta: Mapping[str, Any], place: str = "") -> None:
        self._engines.update(dict.fromkeys(meta.get("engine", ())))
        self.warn(meta.get("warnings", ()), place)

    def add(self, result: Result, *, warnings: bool = True) -> None:
        if result.engine != "none":
            self._engines.update(dict.fromkeys(result.engine.split(" + ")))
        self.warn(result.warnings if warnings else ())

    def warn(self, warnings: Iterable[Problem], place: str = "") -> None:
        for warning in warnings:
            self._warnings[Problem(warning.code, f"{place}: {warning.message}") if place else warning] = None

    @property
    def engine(self) -> str:
        return " + ".join(self._engines) or "none"

    @property
    def warnings(self) -> tuple[Problem, ...]:
        return tuple(self._warnings)
