"""What defines a service, in the settings or in a graph's descriptor."""

import codecs
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from dragoman.settings.values import Names, Reference, Seconds, Section, Url

Role = Literal["recognizer", "translator", "voice"]
Use = Literal["recognizer", "translator", "voice", "echo", "chat", "consensus", "vote", "detector"]
Medium = Literal["text", "audio", "pcm", "bytes"]

DEFINING = ("use", "python", "command", "xmlrpc")
# These say where and in what order a service runs, and not what it is.
PLACING = ("where", "order", "replicas", "cpus", "gpus")
# The keys that each kind of service takes.
_OWN = ("languages", "protect", "cache", "drafts")
KEYS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(get_args(Role), ("model",)),
    "echo": ("seconds",),
    "chat": ("url", "model", "key", "prompt", "template", "connections", "timeout", "retries", *_OWN),
    "consensus": ("weights",),
    "vote": ("weights",),
    "detector": (),
    "python": ("options", "role", *_OWN),
    "xmlrpc": ("role", "timeout", *_OWN),
    "command": (
        *("role", "protocol", "input", "output", "rate", "encoding"),
        *("processes", "timeout", "env", *_OWN),
    ),
}


def _words(command: object) -> object:
    if isinstance(command, str):
        raise ValueError('no shell is used, so give a list of words, such as ["apertium", "spa-eng"]')
    return command


def _codec(name: str) -> str:
    try:
        line_end = "\n".encode(name)
    except LookupError:
        raise ValueError("unknown encoding; use a name such as utf-8 or latin-1") from None
    if line_end != b"\n":
        raise ValueError("use an encoding that extends ASCII, such as utf-8 or latin-1")
    return codecs.lookup(name).name


CommandWord = Annotated[str, Field(pattern=r"^[^\x00]*$", coerce_numbers_to_str=True)]


class Replicas(Section):
    """How many workers Ray keeps for a service. One is stopped after `idle` seconds without work."""

    min: int = Field(default=1, ge=0)
    max: int = Field(default=1, ge=1, le=1000)
    idle: Seconds = 60

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.min > self.max:
            raise ValueError("min is above max")
        return self


class ServiceSettings(Section):
    use: Use | None = None
    python: Reference | None = None
    xmlrpc: Url | None = None
    command: Annotated[list[CommandWord], Field(min_length=1), BeforeValidator(_words)] | None = None

    where: Literal["any", "local", "workers"] = "any"
    order: Reference | None = None
    replicas: Replicas | None = None
    cpus: float = Field(default=1, ge=0, allow_inf_nan=False)
    gpus: float = Field(default=0, ge=0, allow_inf_nan=False)

    role: Role | None = None
    languages: Names = []
    protect: bool | None = None
    cache: bool = True
    drafts: bool | None = None
    folder: Path | None = None
    options: dict[str, Any] = {}

    model: str | None = None
    seconds: float = Field(default=0, ge=0, allow_inf_nan=False)
    weights: dict[str, Annotated[float, Field(ge=0, allow_inf_nan=False)]] = {}

    protocol: Literal["lines", "jsonl", "once"] | None = None
    input: Medium | None = None
    output: Medium | None = None
    rate: int | None = Field(default=None, ge=4000, le=192_000)
    encoding: Annotated[str, AfterValidator(_codec)] = "utf-8"
    processes: int = Field(default=1, ge=1, le=256)
    timeout: Seconds = 60
    env: dict[Annotated[str, Field(pattern=r"^[^=\x00]+$")], CommandWord] = Field(default={}, repr=False)

    url: Url | None = None
    key: str | None = Field(default=None, pattern=r"^[!-~]*$", repr=False, coerce_numbers_to_str=True)
    prompt: str | None = None
    template: Literal["general", "hy-mt2", "translategemma"] | None = None
    connections: int = Field(default=4, ge=1, le=256)
    retries: int = Field(default=2, ge=0, le=10)

    @property
    def kind(self) -> str:
        """What makes the service: its `use`, another of `DEFINING`, or `workers` if it has none."""
        return self.use or next((key for key in DEFINING if getattr(self, key)), "workers")

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        defining = sum(bool(getattr(self, key)) for key in DEFINING)
        if defining > 1 or not (defining or self.model_fields_set & set(PLACING)):
            raise ValueError(f"give either {' or '.join(DEFINING)}")
        for key in self.model_dump(exclude_defaults=True):
            kinds = [kind for kind, keys in KEYS.items() if key in keys]
            if kinds and defining and self.kind not in kinds:
                raise ValueError(f"only {' or '.join(kinds)} takes {key}")
        if self.use == "chat" and not self.url:
            raise ValueError('chat needs a url, such as "http://127.0.0.1:8080/v1"')
        if self.prompt and self.template not in (None, "general"):
            raise ValueError(f"the template {self.template} has its own prompt, so give only one of the two")
        return self
