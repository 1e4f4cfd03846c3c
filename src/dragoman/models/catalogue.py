"""The models that Dragoman takes unless told otherwise. The facts are in catalogue.toml."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from dragoman.models.need import Need


@dataclass(frozen=True, slots=True)
class ModelListing:
    """A model's row in a list. `megabytes` is its download or, if it is installed, its size on disk.

    Conversion shrinks float32 weights to about a quarter.
    """

    name: str
    megabytes: float
    licence: str
    needs: tuple[Need, ...]
    follows_instructions: bool = False


@cache
def entries() -> dict[str, ModelListing]:
    """Every model by its name. Among those that serve one need, the better comes first."""
    data, found = _data(), []
    for group in data["group"]:
        serves = {name: name.replace("-", ">") for name in group.get("models", "").split()}
        for name, pairs in (serves | group.get("serves", {})).items():
            if group.get("recognises"):
                needs: tuple[Need, ...] = (Need.recognizer(),)
            else:
                needs = tuple(Need.translator(*pair.split(">")) for pair in pairs.split())
            name, instructed = group.get("prefix", "") + name, group.get("follows_instructions", False)
            found.append(ModelListing(name, group["megabytes"], group["licence"], needs, instructed))
    for name, voice in data["voices"].items():
        terms = voice.get("licence", "see the voice's model card")
        needs = tuple(map(Need.voice, voice["speaks"].split()))
        found.append(ModelListing(name, voice["megabytes"], terms, needs))
    return {entry.name: entry for entry in found}


def choices(need: Need) -> list[ModelListing]:
    """The models that could serve a need, best first."""
    serving = [entry for wider in need.widened() for entry in entries().values() if wider in entry.needs]
    # A neural voice for the plain language is better than one with no download for the variant.
    return sorted(dict.fromkeys(serving), key=lambda entry: not entry.megabytes)


def may_serve(name: str, need: Need) -> bool:
    """False for a listed translator and a pair that it was not trained for."""
    entry = entries().get(name)
    return need.task != "translate" or not entry or entry.follows_instructions or entry in choices(need)


def is_retired(name: str) -> bool:
    return name in _data()["retired"]


def needs_no_download(name: str) -> bool:
    return name in entries() and not entries()[name].megabytes


def pairs() -> set[tuple[str, str]]:
    """The pairs that have a model of their own. Others go through English."""
    needs = (need for entry in entries().values() for need in entry.needs)
    return {(need.source, need.target) for need in needs if need.source and need.target}


def licence(name: str) -> str:
    return entries()[name].licence if name in entries() else "see the model's card"


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("catalogue.toml").read_text(encoding="utf-8"))
