"""Results and events as JSON, both ways. A reader ignores the fields that it does not know."""

import dataclasses
import json
from collections.abc import Mapping
from functools import cache
from typing import Any

from dragoman.errors import Problem
from dragoman.flow import Audio
from dragoman.pipelines.results import Event, Job, Result


def dumps(value: object) -> str:
    return _ENCODER.encode(value)


def encoded(value: object) -> bytes:
    return dumps(value).encode(errors="replace")


def result_from(fields: Mapping[str, Any]) -> Result:
    error = _problem(fields["error"]) if fields.get("error") else None
    return Result(**{"text": None, **_known(Result, fields), "error": error})


def job_from(fields: Mapping[str, Any]) -> Job:
    known = {name: fields[name] for name in _names(Job) if name in fields}
    waiting = _problem(fields["waiting"]) if fields.get("waiting") else None
    return Job(**{**known, "waiting": waiting, "target": tuple(fields.get("target", ()))})


def event_from(fields: Mapping[str, Any], pcm: bytes | None = None) -> Event:
    error = _problem(fields) if fields["type"] == "error" else None
    audio = None if pcm is None else Audio(pcm, fields["rate"])
    return Event(**{**_known(Event, fields), "error": error, "audio": audio})


def fields_of(value: Any) -> dict[str, Any]:
    fields = {name: getattr(value, name) for name in _names(value.__class__)}
    if isinstance(value, Result):
        del fields["text" if value.error else "error"]
        if value.start is None:
            del fields["start"], fields["end"], fields["transcript"]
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


def _known(shape: type, fields: Mapping[str, Any]) -> dict[str, Any]:
    known = {name: fields[name] for name in _names(shape) if name in fields}
    return {**known, "warnings": tuple(map(_problem, fields.get("warnings", ())))}


def _problem(fields: Mapping[str, Any]) -> Problem:
    return Problem(fields["code"], fields["message"])
