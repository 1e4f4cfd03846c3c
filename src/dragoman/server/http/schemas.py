"""The models that several routes share, and the parts of OpenAPI that FastAPI cannot work out."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, create_model
from pydantic.fields import FieldInfo
from starlette.requests import Request
from starlette.responses import Response

from dragoman.errors import InputError, Problem, TooLarge, suggestion
from dragoman.pipelines.arguments import MOST_ALTERNATIVES
from dragoman.server.http import bodies
from dragoman.settings import LimitSettings
from dragoman.settings.values import MOST_LEXICONS
from dragoman.text.vocabulary import MOST_ENTRIES

# No control character or lone surrogate, which a database or a terminal would choke on.
_SWITCHES = {"true": True, "1": True, "false": False, "0": False}
PRINTABLE = r"^[^\x00-\x1f\x7f-\x9f]*$"
BINARY = {"type": "string", "format": "binary"}
REFERENCE = "#/components/schemas/{model}"

_LONGEST_LIST = 20_000

ShortString = Annotated[str, Field(max_length=1024)]
VocabularyField = Annotated[
    ShortString | Annotated[list[ShortString], Field(max_length=MOST_ENTRIES)] | None,
    Field(description=f"a name that may be said, or a list of up to {MOST_ENTRIES:,}"),
]
NamesField = ShortString | Annotated[list[ShortString], Field(max_length=MOST_LEXICONS)] | None
OR_LIST = f"or a list of up to {MOST_LEXICONS}, of which the earlier wins"
_Glossary = ShortString | dict[str, str]


def integer(value: object) -> object:
    """An integer from its digits, since a query or a form has only strings."""
    return int(value) if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,9}", value) else value


class RequestModel(BaseModel):
    """A request's fields. Each description says what its field must be, both in OpenAPI and in an error."""

    model_config = ConfigDict(extra="forbid", strict=True)

    @classmethod
    async def gather(cls, request: Request) -> dict[str, Any]:
        """The fields of the query and the body, not yet validated."""
        fields = await bodies.from_long_query(request, cls.model_fields)
        return fields if request.method == "GET" else fields | await bodies.from_body(request)

    @classmethod
    async def read(cls, request: Request) -> Self:
        return await bodies.in_turn(request, partial(cls.parse, await cls.gather(request)))

    @classmethod
    def parse(cls, fields: dict[str, Any]) -> Self:
        if (unknown := next((name for name in fields if name not in cls.model_fields), None)) is not None:
            raise InputError(f"unknown field {unknown[:64]!r}{suggestion(unknown, cls.model_fields)}")
        name = next((name for name, value in fields.items() if _is_misshapen(name, value)), None)
        if name is None:
            try:
                return cls.model_validate(fields)
            except ValidationError as error:
                name = str(next(iter(error.errors()[0]["loc"]), "text"))
        missing = "is missing; it " if name not in fields else ""
        raise InputError(f"{name} {missing}must be {cls.model_fields[name].description}")


def _is_misshapen(name: str, value: object) -> bool:
    """Whether a list or an object is surely wrong. pydantic would hold the GIL to list all that is."""
    if isinstance(value, dict):
        return not all(isinstance(each, str) for each in value.values())
    if not isinstance(value, list):
        return False
    if name == "text":  # Their number has been checked.
        return any(isinstance(each, dict) and len(each) > len(TextItem.model_fields) for each in value)
    if name == "vocabulary":
        return len(value) > MOST_ENTRIES
    if name == "glossary":
        return len(value) > MOST_LEXICONS or any(
            isinstance(each, dict) and _is_misshapen(name, each) for each in value
        )
    return len(value) > _LONGEST_LIST


class TextItem(RequestModel):
    """A text, with an id that its results carry."""

    text: str = Field(description="a string")
    id: ShortString | int | None = Field(None, description="an integer or up to 1,024 characters")


TextField = Annotated[
    str | list[str | TextItem],
    Field(
        description='a string, or a list of strings or of {"text", "id"}, '
        "where an id is an integer or up to 1,024 characters"
    ),
]


AlternativesField = Annotated[
    int,
    Field(ge=0, le=MOST_ALTERNATIVES, description=f"an integer from 0 to {MOST_ALTERNATIVES}"),
    BeforeValidator(integer),
]


SwitchField = Annotated[
    bool,
    BeforeValidator(lambda value: _SWITCHES.get(value.lower(), value) if isinstance(value, str) else value),
]
KeepField = Annotated[
    SwitchField, Field(description="true to keep its transcript for searching, or else false")
]


class PlanRequest(RequestModel):
    """A choice of languages, engines, glossaries and memories."""

    target: str | list[str] | None = Field(None, description="a language, or a list of languages")
    source: str | None = Field(None, description="a language, or null to detect each text's")
    profile: str | None = Field(None, description="a profile's name, or a pair such as en-de")
    engine: ShortString | None = Field(None, description="a trained engine's name, or NAME@VERSION")
    glossary: _Glossary | Annotated[list[_Glossary], Field(max_length=MOST_LEXICONS)] | None = Field(
        None, description=f"a stored glossary's name or an object of terms and their translations, {OR_LIST}"
    )
    memory: NamesField = Field(None, description=f"a stored translation memory's name, {OR_LIST}")


class TranslateRequest(PlanRequest):
    format: Literal["text", "html"] | None = Field(None, description='"text" or "html"')
    text: TextField
    context: ShortString | None = Field(
        None, description="up to 1,024 characters that name an entry's context"
    )
    alternatives: AlternativesField = 0

    @property
    def texts(self) -> list[tuple[str, str | int | None]]:
        """Each text with its id, or with None."""
        items = [self.text] if isinstance(self.text, str) else self.text
        return [(item, None) if isinstance(item, str) else (item.text, item.id) for item in items]


class ErrorBody(BaseModel):
    error: Problem


def list_of(name: str, entry: type, *, paged: bool = False) -> type[BaseModel]:
    """The response model `{name: [entry, ...]}`. One that is `paged` also has a cursor, `next`."""
    fields: dict[str, Any] = {name: (list[entry], ...)}  # type: ignore[valid-type]
    if paged:
        fields["next"] = (str | None, Field(description="Give it as `after` for the next page"))
    return create_model(f"{name.title()}List", **fields)


def check_texts(texts: Sequence[object], limits: LimitSettings) -> None:
    """Raise if there are too many texts, or one is too long or is not Unicode."""
    if len(texts) > limits.texts:
        raise TooLarge(
            f"a request may have at most {limits.texts:,} texts (limits.texts), not {len(texts):,}"
        )
    for index, item in enumerate(texts):
        check_item(item, f"text {index}" if len(texts) > 1 else "the text", limits)


def check_item(item: object, name: str, limits: LimitSettings) -> None:
    values = item.values() if isinstance(item, dict) else [item]
    for value in values:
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


def taking(
    model: type[RequestModel] | dict[str, Any] | None,
    others: dict[str, Any] | None = None,
    *,
    required: bool = True,
) -> dict[str, Any]:
    """OpenAPI for a body: the model or schema of its JSON, and schemas for `others` of its media types."""
    schemas = {"application/json": model if isinstance(model, dict) else reference(model)} if model else {}
    schemas |= others or {}
    content = {media: {"schema": schema} for media, schema in schemas.items()}
    return {"requestBody": {"required": required, "content": content}}


def giving(*media: str) -> dict[str, Any]:
    """A route's options if its answer is not JSON. Its errors still are."""
    return {"response_class": Response, "responses": {200: {"content": {each: {} for each in media}}}}


def reference(model: type[RequestModel]) -> dict[str, str]:
    return {"$ref": REFERENCE.format(model=model.__name__)}


def in_query(model: type[RequestModel]) -> list[dict[str, Any]]:
    """OpenAPI for a model's fields as parameters of the query."""
    return [
        {"name": name, "in": "query", "required": field.is_required(), "schema": _as_string(field)}
        for name, field in model.model_fields.items()
    ]


def in_form(model: type[RequestModel] = RequestModel, *others: str) -> dict[str, Any]:
    """OpenAPI for a form with a file, a model's fields, and perhaps `others` that are files."""
    fields = {name: _as_string(field) for name, field in model.model_fields.items()}
    files = dict.fromkeys(("file", *others), BINARY)
    return {"type": "object", "required": ["file"], "properties": files | fields}


def _as_string(field: FieldInfo) -> dict[str, Any]:
    return {"type": "string", "description": field.description}
