"""The shapes of requests and answers. They validate the first, and describe both for OpenAPI."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.requests import Request
from starlette.responses import Response

from dragoman.errors import InputError, Problem, TooLarge
from dragoman.pipelines.arguments import texts_and_ids
from dragoman.pipelines.results import Result
from dragoman.server.http.bodies import Limit, from_body, meant, named_in_query
from dragoman.server.state import state_of
from dragoman.settings import LimitSettings

Name = Annotated[str, Field(max_length=1024)]
FILE = {"type": "string", "format": "binary"}


class Asked(BaseModel):
    """A field's description says what it must be, both in OpenAPI and in a refusal."""

    model_config = ConfigDict(extra="forbid", strict=True)

    @classmethod
    async def read(cls, request: Request) -> Self:
        """From the query and the body."""
        given = named_in_query(request, cls.model_fields)
        return cls.parse(given | await from_body(request, Limit(state_of(request).settings.limits.request)))

    @classmethod
    def parse(cls, fields: dict[str, Any]) -> Self:
        if unknown := [name for name in fields if name not in cls.model_fields]:
            close = meant(unknown[0], cls.model_fields)
            hint = f"did you mean {close}?" if close else f"the fields are {', '.join(cls.model_fields)}"
            raise InputError(f"unknown field {unknown[0][:64]!r}; {hint}")
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            name = str(next(iter(error.errors()[0]["loc"]), "text"))
            missing = "is missing; it " if name not in fields else ""
            raise InputError(f"{name} {missing}must be {cls.model_fields[name].description}") from None


class Item(Asked):
    text: str = Field(description="a string")
    id: Name | int | None = Field(None, description="an integer or up to 1,024 characters")


Texts = Annotated[
    str | list[str | Item],
    Field(
        description='a string, or a list of strings or of {"text", "id"}, '
        "where an id is an integer or up to 1,024 characters"
    ),
]


class Choice(Asked):
    """Languages and engines."""

    target: str | list[str] | None = Field(None, description="a language, or a list of languages")
    source: str | None = Field(None, description="a language, or null to detect each text's")
    profile: str | None = Field(None, description="a profile's name, or a pair such as en-de")
    glossary: Name | dict[str, str] | None = Field(
        None, description="a stored glossary's name, or an object of terms and their translations"
    )
    memory: Name | None = Field(None, description="a stored translation memory's name")


class TranslateRequest(Choice):
    format: Literal["text", "html"] | None = Field(None, description='"text" or "html"')
    text: Texts

    @classmethod
    def within(cls, fields: dict[str, Any], limits: LimitSettings) -> Self:
        texts = fields.get("text")
        check_texts(texts if isinstance(texts, list) else [texts], limits)
        return cls.parse(fields)

    @property
    def texts(self) -> list[tuple[str, str | int | None]]:
        return texts_and_ids(self.model_dump(include={"text"})["text"])


def body_of(shape: type[Asked], **others: object) -> dict[str, Any]:
    """For OpenAPI. Bodies are read by hand, to bound them, so FastAPI does not know their shapes."""
    as_json = {"schema": {"$ref": f"#/components/schemas/{shape.__name__}"}}
    return {"requestBody": {"required": True, "content": {"application/json": as_json, **others}}}


def giving(*media: str) -> dict[str, Any]:
    """For OpenAPI, a route's options if its answer is not JSON. Its refusals still are."""
    return {"response_class": Response, "responses": {200: {"content": {each: {} for each in media}}}}


def check_texts(texts: Sequence[object], limits: LimitSettings) -> None:
    if len(texts) > limits.texts:
        raise TooLarge(
            f"a request may have at most {limits.texts:,} texts (limits.texts), not {len(texts):,}"
        )
    for index, item in enumerate(texts):
        check_item(item, f"text {index}" if len(texts) > 1 else "the text", limits)


def check_item(item: object, name: str, limits: LimitSettings) -> None:
    for value in item.values() if isinstance(item, dict) else [item]:
        if isinstance(value, str):
            if len(value) > limits.characters:
                most = f"{limits.characters:,} (limits.characters)"
                raise TooLarge(f"{name} has {len(value):,} characters, and may have at most {most}")
            try:
                value.encode()
            except UnicodeEncodeError as error:
                raise InputError(
                    f"{name} is not valid Unicode: it has a lone surrogate at {error.start}"
                ) from None


class Translations(BaseModel):
    translations: list[Result]


class Failure(BaseModel):
    error: Problem


class Language(BaseModel):
    code: str
    name: str
    targets: Annotated[list[str], Field(description="The languages that text in this one can be put into")]
    voice: bool


class Languages(BaseModel):
    languages: list[Language]


class Profile(BaseModel):
    name: str
    source: str | None
    target: list[str]


class Profiles(BaseModel):
    profiles: list[Profile]


class TenantUsage(BaseModel):
    tenant: str
    requests: int
    characters: int
    audio_seconds: float


class Usages(BaseModel):
    usage: list[TenantUsage]


class Service(BaseModel):
    name: str


class LoadedModel(BaseModel):
    name: str
    lane: Literal["live", "bulk"]
    memory: Annotated[int, Field(description="Its share of the budget, in bytes")]
    pending: Annotated[int, Field(description="Items waiting or running")]


class Offer(BaseModel):
    name: str
    role: str | None
    languages: Annotated[list[str], Field(description="Codes and pairs. With none, it serves all.")]
    standby: Annotated[bool, Field(description="Whether a worker has first to be started for it")]
    live: Annotated[int, Field(description="Calls under way in the live lane")]
    bulk: Annotated[int, Field(description="Calls under way in the bulk lane")]
    seconds: Annotated[float | None, Field(description="Its busy time for each recent call")]


class Worker(BaseModel):
    id: str
    name: str
    address: Annotated[str | None, Field(description="Null if it can only dial out")]
    found: Annotated[str, Field(description="By mdns, address or join")]
    draining: bool
    round_trip: Annotated[float, Field(description="In seconds")]
    services: list[Offer]


class Loading(BaseModel):
    label: str
    done: int
    total: int | None


class Services(BaseModel):
    services: list[Service]
    workers: list[Worker]
    models: list[LoadedModel]
    loading: Annotated[list[Loading], Field(description="Downloads and conversions of models")]
    streams: Annotated[int, Field(description="Live streams on this server")]
    lag: Annotated[float, Field(description="The median of the seconds that they are behind")]


class Health(BaseModel):
    status: Literal["ok"] = "ok"
