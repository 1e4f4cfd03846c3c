"""What defines a service, in the settings or in a graph's descriptor."""

import codecs
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from dragoman.settings.values import Names, Seconds, Section, Url

Role = Literal["recognizer", "translator", "voice"]
Use = Literal["recognizer", "translator", "voice", "echo", "chat", "consensus", "vote", "detector"]
Medium = Literal["text", "audio", "pcm", "bytes"]

DEFINING = ("use", "python", "command")
# The keys that each kind of service takes.
_OWN = ("languages", "protect", "drafts")
KEYS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(get_args(Role), ("model",)),
    "echo": ("seconds",),
    "chat": ("url", "model", "key", "prompt", "connections", "timeout", "retries", *_OWN),
    "consensus": ("weights",),
    "vote": ("weights",),
    "detector": (),
    "python": ("options", "role", "folder", *_OWN),
    "command": (
        *("role", "protocol", "input", "output", "rate", "encoding"),
        *("processes", "timeout", "env", "folder", *_OWN),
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


Word = Annotated[str, Field(pattern=r"^[^\x00]*$", coerce_numbers_to_str=True)]


class ServiceSettings(Section):
    use: Use | None = None
    python: str | None = Field(default=None, pattern=r"^[\w.]+:[\w.]+$")
    command: Annotated[list[Word], Field(min_length=1), BeforeValidator(_words)] | None = None

    role: Role | None = None
    languages: Names = []
    protect: bool | None = None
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
    env: dict[Annotated[str, Field(pattern=r"^[^=\x00]+$")], Word] = Field(default={}, repr=False)

    url: Url | None = None
    key: str | None = Field(default=None, pattern=r"^[!-~]*$", repr=False, coerce_numbers_to_str=True)
    prompt: str | None = None
    connections: int = Field(default=4, ge=1, le=256)
    retries: int = Field(default=2, ge=0, le=10)

    @property
    def kind(self) -> str:
        return self.use or ("python" if self.python else "command")

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if [self.use, self.python, self.command].count(None) != 2:
            raise ValueError("give either use or python or command")
        for key in self.model_dump(exclude_defaults=True):
            kinds = [kind for kind, keys in KEYS.items() if key in keys]
            if kinds and self.kind not in kinds:
                raise ValueError(f"only {' or '.join(kinds)} takes {key}")
        if self.use == "chat" and not self.url:
            raise ValueError('chat needs a url, such as "http://127.0.0.1:8080/v1"')
        return self
