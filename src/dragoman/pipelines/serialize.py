"""Writing results, jobs and events as JSON."""

import dataclasses
import json
from functools import cache
from typing import Any

from dragoman.pipelines.results import Event, Result, Translation


def dumps(value: object) -> str:
    return _ENCODER.encode(value)


def encoded(value: object) -> bytes:
    """JSON in UTF-8. A lone surrogate becomes a question mark."""
    return dumps(value).encode(errors="replace")


def fields_of(value: Any) -> dict[str, Any]:
    """A dataclass's JSON fields. A result or an event leaves out those that do not apply to it."""
    fields = {name: getattr(value, name) for name in _names(value.__class__)}
    if isinstance(value, Result):
        del fields["text" if value.error else "error"]
        if value.alternatives is None:
            del fields["alternatives"]
        if value.segments is None:
            del fields["segments"]
        if value.start is None:
            del fields["start"], fields["end"], fields["transcript"]
    if isinstance(value, Translation) and not value.updates:
        del fields["updates"]
    if isinstance(value, Event):
        fields |= {"audio": None, "error": None, "rate": value.audio and value.audio.rate}
        if value.text is None:
            fields["warnings"] = None
        if value.error:
            fields |= {"code": value.error.code, "message": value.error.message, "fatal": False}
        return {name: field for name, field in fields.items() if field is not None}
    return fields


_ENCODER = json.JSONEncoder(default=fields_of, ensure_ascii=False, check_circular=False)


@cache
def _names(shape: type) -> list[str]:
    return [field.name for field in dataclasses.fields(shape)]
