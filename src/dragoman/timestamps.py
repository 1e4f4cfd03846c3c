"""Times as users see them, and as HTTP headers give them."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import overload


@overload
def rfc3339(seconds: float) -> str: ...
@overload
def rfc3339(seconds: float | None) -> str | None: ...
def rfc3339(seconds: float | None) -> str | None:
    """A Unix time as an RFC 3339 timestamp in UTC."""
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def read_time(text: str) -> datetime:
    """A time in ISO 8601, which may lack a zone. It raises `ValueError`."""
    # In a query, a plus that was not encoded arrives as a space.
    return datetime.fromisoformat(re.sub(r"(:\d\d(?:\.\d{1,9})?) (?=\d\d:?\d\d$)", r"\1+", text.upper()))


def local_clock(timestamp: str) -> str:
    """An RFC 3339 timestamp as this machine's date and time."""
    return f"{datetime.fromisoformat(timestamp).astimezone():%Y-%m-%d %H:%M:%S}"


def duration(seconds: float) -> str:
    """A length of time as H:MM:SS."""
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that `Retry-After` asks for, or 0. A date is read by its sender's own `Date`."""
    asked = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(asked))
    if until := _http_date(asked):
        return max(0.0, until - (_http_date(headers.get("date", "")) or time.time()))
    return 0.0


def _http_date(text: str) -> float | None:
    try:
        moment = parsedate_to_datetime(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
