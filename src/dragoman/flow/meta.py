"""The metadata that Dragoman itself reads and writes. The operator's services may add any other keys."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from dragoman.errors import Problem
from dragoman.flow.batch_queue import Urgency

if TYPE_CHECKING:
    from dragoman.flow.message import Message


Turn = tuple[float, float, str]
"""A start and an end, in seconds from the start, and the speaker who has that time."""


def speaker_label(number: int) -> str:
    """Speakers are numbered from 0, and labelled from 1."""
    return f"S{number + 1}"


def with_label(text: str, speaker: str | None) -> str:
    """A line of a transcript."""
    return f"{speaker}: {text}" if speaker else text


@dataclass(frozen=True)
class Passage:
    """A sentence or a few, in seconds from the start. `words` are (start, end, text), where known.

    `speaker` is a label such as "S1", if speakers were asked for.
    """

    start: float
    end: float
    text: str
    words: Sequence[tuple[float, float, str]] = ()
    speaker: str | None = None


@dataclass(frozen=True)
class Context:
    """What a recogniser is told of live speech. Its words are in `language`.

    `before` was said ahead of the sound, and `known` in its first `known_seconds`. `guess` is an earlier
    hearing of the rest, which may save work and changes no answer. An `unfinished` sound ends in mid-speech.
    A `rough` answer will do if it is only for a draft.
    """

    language: str | None = None
    before: str = ""
    known: str = ""
    known_seconds: float = 0.0
    guess: str = ""
    unfinished: bool = False
    rough: bool = False


class _Words(TypedDict, total=False):
    """What repeats the content, and so goes only where content does."""

    passages: Sequence[Passage]
    context: Context
    heard: "Message[str] | Exception | None"  # In this sound, by the segmenter. It never leaves the caller.
    english: "Message[str]"  # For the targets in `via_english` to be translated from.
    terms: Sequence[tuple[str, Mapping[str, Any]]]  # Each passage, and the terms that its tokens stand for.
    wanted_terms: Sequence[Any]  # Those that a translator is to write itself. `text/terms.py` has their type.
    exact_terms: Sequence[str]  # Those in a translation, which no region may respell.
    near_matches: Sequence[Sequence[Any]]  # For each passage. `text/matches.py` has their type.
    memory_context: str  # Where the text is used, for a memory to choose by.
    recalled: Sequence[Any]  # The same, with any translation that a memory has. It never leaves the caller.
    translation_details: object  # `text/details.py` has its type, and that of `wanted_details`.


class _Inner(_Words, total=False):
    """What Dragoman's own stages steer each other by."""

    urgency: Urgency
    live: bool  # Of sound that is a live stream's, even if it came early and so is less urgent.
    tenant: str
    turn: str | None  # The line that bulk work joins at a model, if not its tenant's.
    settled: bool  # Of a draft: it will probably be confirmed.
    stable: tuple[str, int]  # Of a draft: its language, and how many of its words later drafts keep.
    speech: tuple[tuple[float, float], ...]  # When someone speaks, in seconds from `start`.
    turns: Sequence[Turn]  # Who speaks when in this sound.
    no_speech: float  # The recogniser's probability that nobody does.
    stops: Sequence[tuple[float, float]]  # Times, with its probabilities that a sentence ends at them.
    line: int  # The segment of a talk that a draft belongs to.
    via_english: Sequence[str]
    into_english: bool  # Asks a recogniser to write in English.
    characters_spoken: int
    wanted_voice: str  # Of a line to dub: one of the `voices`, or "" for the usual one.
    voices: Sequence[tuple[str, float]]  # Those that the model which spoke it has, with their pitches.
    wanted_details: object
    similarity: int  # That of the best match in a memory.
    answer_required: bool  # A program that answers nothing has failed.
    thorough: bool  # A translator's first answer failed the checks.


class Meta(_Inner, total=False):
    """All the known keys. These here are also for people and other programs."""

    source: str | None
    target: str | None
    language: str | None
    start: float
    end: float
    engine: Sequence[str]
    voice: str
    vocabulary: Sequence[str]
    warnings: Sequence[Problem]
    confidence: float
    annotations: Mapping[str, Mapping[str, Any]]
    missing: Mapping[str, Problem]
    chosen: str


INNER = _Inner.__optional_keys__


def custom_meta(meta: Mapping[str, Any]) -> dict[str, Any]:
    """The keys that Dragoman does not know, and so some service of the operator's has set."""
    return {key: value for key, value in meta.items() if key not in Meta.__optional_keys__}


def without_words(meta: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in meta.items() if key not in _Words.__optional_keys__}


def shown(meta: Mapping[str, Any]) -> dict[str, Any]:
    """The metadata that is for people and other programs, in the types that JSON has."""
    return {key: _plain(value) for key, value in meta.items() if key not in INNER and value is not None}


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return _plain(value.tolist())
    if is_dataclass(value):
        return {each.name: _plain(getattr(value, each.name)) for each in fields(value)}
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if isinstance(value, str | int | float | None) else str(value)
