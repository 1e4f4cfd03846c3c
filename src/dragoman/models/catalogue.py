"""The models that Dragoman takes unless told otherwise. The facts are in catalogue.toml."""

import tomllib
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, Literal

from dragoman.models import scores
from dragoman.models.need import Grade, Need
from dragoman.settings import Quality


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
    kind: str | None = None
    """What the catalogue's order calls it, if it is a translator with rivals."""
    host: Literal["hub", "mirror"] = "hub"


@dataclass(frozen=True, slots=True)
class Preference:
    """What decides among a pair's models. Without a `mirror`, the models from there are left out."""

    quality: Quality = "balanced"
    device: str = "cpu"
    mirror: bool = True

    @property
    def ranks(self) -> list[list[str]]:
        return [rank.split() for rank in _data()["order"][self.device][self.quality]]

    def hearing(self, language: str | None, *, live: bool) -> Grade:
        """Speech in an unknown language goes first to the recogniser for English."""
        use = "live" if live else "english" if language in (None, "en") else "other"
        grade: Grade = _data()["hearing"][self.device][self.quality][use]
        return grade

    def speaking(self, *, recorded: bool) -> Grade:
        """The better voices are too slow for live speech, and for whoever wants speed."""
        return "better" if recorded and self.quality != "fast" else "usual"

    def allows(self, entry: ModelListing) -> bool:
        is_ranked = not entry.kind or any(entry.kind in rank for rank in self.ranks)
        return is_ranked and (self.mirror or entry.host != "mirror")


@cache
def entries() -> dict[str, ModelListing]:
    """Every model by its name."""
    data, found = _data(), []
    for name, row in data["recognizers"].items():
        found.append(
            ModelListing(name, row["megabytes"], row["licence"], (Need.recognizer(None, row["grade"]),))
        )
    for name, row in data["speakers"].items():
        found.append(ModelListing(name, row["megabytes"], row["licence"], (Need(row["task"]),)))
    for group in data["group"]:
        serves = {name: name.replace("-", ">") for name in group.get("models", "").split()}
        for name, pairs in (serves | group.get("serves", {})).items():
            needs = tuple(Need.translator(*pair.split(">")) for pair in pairs.split())
            name, instructed = group.get("prefix", "") + name, group.get("follows_instructions", False)
            host: Literal["hub", "mirror"] = "mirror" if group.get("mirrored") else "hub"
            size, terms, kind = group["megabytes"], group["licence"], group.get("kind")
            found.append(ModelListing(name, size, terms, needs, instructed, kind, host))
    for name, voice in data["voices"].items():
        terms = voice.get("licence", "see the voice's model card")
        needs = tuple(Need.voice(each, voice.get("grade", "usual")) for each in voice["speaks"].split())
        found.append(ModelListing(name, voice["megabytes"], terms, needs))
    return {entry.name: entry for entry in found}


@lru_cache(maxsize=4096)
def choices(need: Need, preference: Preference) -> tuple[ModelListing, ...]:
    """The models that could serve a need, best first. Those for a variant go before the plain language's."""
    serving = [entry for wider in need.widened() for entry in _ranked(wider, preference)]
    # A neural voice for the plain language is better than one with no download for the variant.
    return tuple(sorted(dict.fromkeys(serving), key=lambda entry: not entry.megabytes))


def _ranked(need: Need, preference: Preference) -> list[ModelListing]:
    serving = [entry for entry in entries().values() if need in entry.needs and preference.allows(entry)]
    ranked = [entry for entry in serving if not entry.kind]
    for rank in preference.ranks:
        rivals = [entry.name for entry in serving if entry.kind in rank]
        ranked += (entries()[name] for name in scores.best_first(rivals, need))
    return ranked


def may_serve(name: str, need: Need) -> bool:
    """False for a listed translator and a pair that it was not trained for."""
    entry = entries().get(name)
    if need.task != "translate" or not entry or entry.follows_instructions:
        return True
    return any(wider in entry.needs for wider in need.widened())


def is_dropped(name: str, preference: Preference) -> bool:
    """Whether the catalogue has retired a model as too weak, or the preference leaves it out."""
    return is_retired(name) or (name in entries() and not preference.allows(entries()[name]))


def is_known(name: str) -> bool:
    return name in entries() or is_retired(name)


def is_retired(name: str) -> bool:
    return name in _data()["retired"]


def needs_no_download(name: str) -> bool:
    return name in entries() and not entries()[name].megabytes


def pairs(preference: Preference) -> set[tuple[str, str]]:
    """The pairs that have a model of their own. Others go through English."""
    needs = (need for entry in filter(preference.allows, entries().values()) for need in entry.needs)
    return {(need.source, need.target) for need in needs if need.source and need.target}


def licence(name: str) -> str:
    return entries()[name].licence if name in entries() else "see the model's card"


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("catalogue.toml").read_text(encoding="utf-8"))
