"""The shapes of jobs, queues and notifications."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, WithJsonSchema

from dragoman.pipelines.results import Job
from dragoman.server.http.schemas import Asked, Choice, Name, Texts

# No control character or lone surrogate, which a database or a terminal would choke on.
PRINTABLE = r"^[^\x00-\x1f\x7f-\x9f]*$"


def _integer(value: object) -> object:
    """A query or a form has only strings."""
    return int(value) if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,9}", value) else value


def _priority(value: int) -> int:
    if not value:
        raise ValueError
    return value


def _moment(value: Any) -> float:
    # In a query, a plus that was not encoded arrives as a space.
    moment = datetime.fromisoformat(re.sub(r"(?<=:\d\d) (?=\d\d:?\d\d$)", "+", str(value).upper()))
    if moment.tzinfo is None or not 1970 < moment.year < 9999:
        raise ValueError
    return moment.timestamp()


QueueName = Annotated[str, Field(min_length=1, max_length=128, pattern=PRINTABLE)]
Priority = Annotated[
    int,
    Field(ge=-1, le=1000, json_schema_extra={"not": {"const": 0}}),
    BeforeValidator(_integer),
    AfterValidator(_priority),
]
Moment = Annotated[float, BeforeValidator(_moment), WithJsonSchema({"type": "string", "format": "date-time"})]
Heading = Annotated[str, Field(min_length=1, max_length=1024, pattern=PRINTABLE)]
Url = Annotated[str, Field(min_length=1, max_length=2048, pattern=PRINTABLE)]

_QUEUE = "a name of 1 to 128 printable characters"
_PRIORITY = "an integer from 1 to 1000, or -1"
_DEADLINE = "a time with its zone, such as 2026-01-31T17:00:00Z"
_URL = "an http or https URL of up to 2,048 characters"


class JobOptions(Choice):
    queue: QueueName = Field("default", description=_QUEUE)
    priority: Priority = Field(1, description=_PRIORITY)
    deadline: Moment | None = Field(None, description=_DEADLINE)
    on_success: Url | None = Field(None, description=_URL)
    on_failure: Url | None = Field(None, description=_URL)
    notify: Literal["job", "item"] = Field("job", description='"job" or "item"')
    reference: Annotated[str, Field(max_length=1024, pattern=PRINTABLE)] | None = Field(
        None, description="a string of up to 1,024 printable characters"
    )
    on_invalid: Literal["refuse", "fail_item"] = Field("refuse", description='"refuse" or "fail_item"')
    output: str | None = Field(
        None, description="what an upload becomes: srt, vtt, txt, wav or mp3, or a document's own format"
    )
    format: Name | None = Field(None, description='"text" or "html", or the format of an uploaded document')
    column: Heading | list[Heading] | None = Field(
        None, description="a column of an uploaded table, or a list of them"
    )
    id_column: Heading | None = Field(None, description="the column that names an uploaded table's rows")


class JobRequest(JobOptions):
    text: Texts


class JobChange(Asked):
    queue: QueueName | None = Field(None, description=_QUEUE)
    priority: Priority | None = Field(None, description=_PRIORITY)
    deadline: Moment | None = Field(None, description=f"{_DEADLINE}, or null for none")


State = Literal["queued", "running", "done", "failed", "cancelled"]


class Jobs(BaseModel):
    jobs: list[Job]
    next: str | None = Field(description="Give it as `after` for the next page")


class Queue(BaseModel):
    tenant: str
    name: str
    priority: int
    raised_to: int | None
    paused: bool
    jobs: int = Field(description="Those that are unfinished. The other counts are of items.")
    waiting: int
    running: int
    done: int
    failed: int
    eta_seconds: float | None


class Queues(BaseModel):
    queues: list[Queue]
    consumers: int


class Notification(BaseModel):
    id: str = Field(description="Its webhook-id")
    job: str
    type: str
    url: str
    state: Literal["pending", "failed"]
    attempts: int
    next_attempt: str | None
    error: str | None


class Notifications(BaseModel):
    notifications: list[Notification]
    next: str | None = Field(description="Give it as `after` for the next page")


class Retried(BaseModel):
    retried: int


class Secret(BaseModel):
    secret: str
