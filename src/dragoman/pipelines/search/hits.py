"""What a search is asked, and what it gives. Nothing here needs a database, so the client has it too."""

import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal, TypedDict

from dragoman.errors import InputError
from dragoman.settings import seconds_in
from dragoman.timestamps import read_time

Moment = datetime | timedelta | str
"""A time, or how long ago. A string is like `2026-01-31T17:00` or `2h`. A time with no zone is local."""

# In the year 9999, so that any moment can be written again as a timestamp.
_LATEST = 253_400_000_000

KeptKind = Literal["channel", "recording", "talk"]


class SearchOptions(TypedDict, total=False):
    channel: str | None
    recording: str | None
    talk: str | None
    kind: KeptKind | None
    speaker: str | None
    language: str | None
    since: Moment | None
    until: Moment | None


@dataclass(frozen=True, slots=True, kw_only=True)
class KeptLine:
    """A line of a kept transcript."""

    __pydantic_config__ = {"use_attribute_docstrings": True}

    time: str
    """When it was said, in RFC 3339. A recording counts from when its job was submitted."""
    start: float
    """Seconds into its recording, talk or stream"""
    end: float
    speaker: str | None
    language: str
    """That of `text`, or `und` if it is unknown"""
    text: str
    """As it was heard"""
    translations: dict[str, str]


@dataclass(frozen=True, slots=True, kw_only=True)
class Hit(KeptLine):
    """A line that has the words, with what it comes from."""

    kind: KeptKind
    name: str
    """A channel's name, or the id of a recording's job or of a talk"""
    title: str | None
    marks: dict[str, list[tuple[int, int]]]
    """For each language that has the words, where they start and end in its text, in code points"""


@dataclass(frozen=True, slots=True, kw_only=True)
class KeptTranscript:
    """A channel, or a recording or talk that is kept. Times are RFC 3339."""

    __pydantic_config__ = {"use_attribute_docstrings": True}

    kind: KeptKind
    name: str
    title: str | None
    created: str
    first: str | None
    """The time of its first line"""
    last: str | None
    lines: int
    size: int
    """The bytes that it takes of its tenant's storage"""


def seconds_at(name: str, moment: Moment | None, *, is_local: bool = True) -> float | None:
    """A moment in seconds since 1970. One with no zone is in UTC, unless it `is_local`."""
    if moment is None:
        return None
    with suppress(ValueError, OverflowError, OSError):
        ago = moment.total_seconds() if isinstance(moment, timedelta) else seconds_in(moment)
        if isinstance(ago, float):
            return max(time.time() - ago, 0)
        if isinstance(moment, str):
            moment = read_time(moment)
        if isinstance(moment, datetime):
            zoned = moment if is_local or moment.tzinfo else moment.replace(tzinfo=UTC)
            return min(max(zoned.timestamp(), 0), _LATEST)
    raise InputError(f"{name} must be a time, such as 2026-01-31T17:00, or how long ago, such as 2h or 7d")


def check_options(options: SearchOptions) -> None:
    if unknown := options.keys() - SearchOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
