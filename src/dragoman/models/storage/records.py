"""The JSON that Dragoman writes beside models. Each is a released format: add to it, and never change it."""

import json
import re
from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import BaseModel, Field

from dragoman.errors import ModelError
from dragoman.models.need import Need
from dragoman.settings import Quality

FORMAT = 1
USUAL_QUALITY: Quality = "balanced"

# Both become parts of paths, so neither may hold a step upwards, a drive or a hidden file.
# Compiled here, since pydantic's own engine takes a fifth of a second over these counted classes.
NAME = re.compile(r"^\w[\w.@+-]{0,99}(/\w[\w.@+-]{0,99})?\Z")
ModelName = Annotated[str, Field(pattern=NAME)]
FileName = Annotated[str, Field(pattern=re.compile(r"^\w[\w.+-]{0,199}\Z"))]

Chosen = Mapping[Need, str | None]
"""The name of each need's model. None records that a pair has no direct model and goes through English."""


class JsonRecord(BaseModel, frozen=True):
    format: int = FORMAT

    @classmethod
    def parse(cls, data: bytes, origin: object) -> Self:
        """Raise ValueError for damaged data, and ModelError for a format that only a later release knows."""
        table = json.loads(data)
        version = table.get("format") if isinstance(table, dict) else None
        if not isinstance(version, int):
            raise ValueError("no format version")
        if version > FORMAT:
            raise ModelError(
                f"{origin} is in format {version}, and this release reads {FORMAT}; upgrade Dragoman"
            )
        return cls.model_validate(table)

    def to_bytes(self) -> bytes:
        return self.model_dump_json(indent=2).encode() + b"\n"


class Manifest(JsonRecord, frozen=True):
    """Describes one model in the library."""

    name: ModelName
    family: str
    licence: str
    probed_for: Need
    """Kept so that a machine that imports the model can probe it too."""
    files: dict[FileName, int]
    """The size of each file, by which a damaged model is noticed."""


class ModelChoice(BaseModel, frozen=True):
    need: Need
    model: ModelName | None


class Choices(JsonRecord, frozen=True):
    choices: list[ModelChoice]
    """Those made with the default quality, and all that no quality bears on."""
    other_qualities: dict[str, list[ModelChoice]] = {}

    @classmethod
    def of(cls, by_quality: Mapping[str, Chosen], **more: object) -> Self:
        lists = {
            quality: [ModelChoice(need=need, model=model) for need, model in chosen.items()]
            for quality, chosen in by_quality.items()
        }
        usual = lists.pop(USUAL_QUALITY, [])
        return cls.model_validate({"choices": usual, "other_qualities": lists, **more})

    @property
    def by_quality(self) -> dict[str, Chosen]:
        lists = {**self.other_qualities, USUAL_QUALITY: self.choices}
        return {quality: {each.need: each.model for each in own} for quality, own in lists.items()}


class Contents(Choices, frozen=True):
    """The index of an exported archive."""

    models: list[Manifest]
