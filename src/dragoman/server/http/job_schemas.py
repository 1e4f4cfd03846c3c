"""The request models for submitting and changing a job."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from dragoman.server.http.schemas import PRINTABLE, PlanRequest, RequestModel, ShortString, TextField


def _integer(value: object) -> object:
    """An integer from its digits, since a query or a form has only strings."""
    return int(value) if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,9}", value) else value


def _nonzero(value: int) -> int:
    if not value:
        raise ValueError
    return value


def _timestamp(value: Any) -> float:
    # In a query, a plus that was not encoded arrives as a space.
    moment = datetime.fromisoformat(re.sub(r"(?<=:\d\d) (?=\d\d:?\d\d$)", "+", str(value).upper()))
    if moment.tzinfo is None or not 1970 < moment.year < 9999:
        raise ValueError
    return moment.timestamp()


_QueueName = Annotated[str, Field(min_length=1, max_length=128, pattern=PRINTABLE)]
_Priority = Annotated[
    int,
    Field(ge=-1, le=1000, json_schema_extra={"not": {"const": 0}}),
    BeforeValidator(_integer),
    AfterValidator(_nonzero),
]
_Timestamp = Annotated[
    float, BeforeValidator(_timestamp), WithJsonSchema({"type": "string", "format": "date-time"})
]
_Column = Annotated[str, Field(min_length=1, max_length=1024, pattern=PRINTABLE)]
_Url = Annotated[str, Field(min_length=1, max_length=2048, pattern=PRINTABLE)]

_QUEUE = "a name of 1 to 128 printable characters"
_PRIORITY = "an integer from 1 to 1000, or -1"
_DEADLINE = "a time with its zone, such as 2026-01-31T17:00:00Z"
_URL = "an http or https URL of up to 2,048 characters"


class JobOptions(PlanRequest):
    """All of a submission but its texts or its file."""

    queue: _QueueName = Field("default", description=_QUEUE)
    priority: _Priority = Field(1, description=_PRIORITY)
    deadline: _Timestamp | None = Field(None, description=_DEADLINE)
    on_success: _Url | None = Field(None, description=_URL)
    on_failure: _Url | None = Field(None, description=_URL)
    notify: Literal["job", "item"] = Field("job", description='"job" or "item"')
    reference: Annotated[str, Field(max_length=1024, pattern=PRINTABLE)] | None = Field(
        None, description="a string of up to 1,024 printable characters"
    )
    on_invalid: Literal["refuse", "fail_item"] = Field("refuse", description='"refuse" or "fail_item"')
    output: str | None = Field(
        None, description="what an upload becomes: srt, vtt, txt, wav or mp3, or a document's own format"
    )
    format: ShortString | None = Field(
        None, description='"text" or "html", or the format of an uploaded document'
    )
    column: _Column | list[_Column] | None = Field(
        None, description="a column of an uploaded table, or a list of them"
    )
    id_column: _Column | None = Field(None, description="the column that names an uploaded table's rows")


class JobRequest(JobOptions):
    text: TextField


class JobChange(RequestModel):
    queue: _QueueName | None = Field(None, description=_QUEUE)
    priority: _Priority | None = Field(None, description=_PRIORITY)
    deadline: _Timestamp | None = Field(None, description=f"{_DEADLINE}, or null for none")
