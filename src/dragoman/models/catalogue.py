"""The models that Dragoman takes unless told otherwise. The facts are in catalogue.toml."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from dragoman.models.need import ESPEAK, Family, Need

_UNKNOWN_LICENCE = "see the model's card"
_VOICE_LICENCE = "see the voice's model card"


@dataclass(frozen=True, slots=True)
class CatalogueEntry:
    name: str
    family: Family
    megabytes: int
    """The size of the download. Conversion shrinks float32 weights to about a quarter."""
    approximate: bool
    """Whether the size is an estimate from the model's architecture."""
    licence: str
    needs: tuple[Need, ...]


@cache
def entries() -> tuple[CatalogueEntry, ...]:
    """Every model. Among those that serve one need, the better comes first."""
    data = _data()
    spoken = tuple(Need.voice(code) for code in _espeak_voices())
    return (
        *(entry for group in data["group"] for entry in _group(group)),
        *(
            CatalogueEntry(
                name, "piper", voice["megabytes"], False, _VOICE_LICENCE, (Need.voice(voice["speaks"]),)
            )
            for name, voice in data["piper"].items()
        ),
        CatalogueEntry(ESPEAK, "espeak", 0, False, "GPL-3.0-or-later", spoken),
    )


def choices(need: Need) -> list[CatalogueEntry]:
    """The models that could serve a need, best first."""
    wider = need.widened()
    serving = [entry for wanted in wider for entry in entries() if wanted in entry.needs]
    # A real voice for the plain language is better than eSpeak NG's for the variant.
    return sorted(dict.fromkeys(serving), key=lambda entry: entry.family == "espeak")


def may_serve(name: str, need: Need) -> bool:
    """False of a listed translator and a pair that it was not trained for. Flan-T5 follows instructions."""
    listed = [each for entry in entries() if entry.name == name for each in entry.needs]
    if need.task != "translate" or not listed or "flan" in name:
        return True
    return any(wider in listed for wider in need.widened())


def pairs() -> set[tuple[str, str]]:
    """The pairs that have a model of their own. Others go through English."""
    return {
        (need.source, need.target)
        for entry in entries()
        for need in entry.needs
        if need.source and need.target
    }


def languages() -> set[str]:
    """The languages that are translated both to and from English."""
    targets = {target for source, target in pairs() if source == "en"}
    return {"en"} | {code for code in targets if choices(Need.translator(code, "en"))}


def voices() -> set[str]:
    """The languages that can be spoken."""
    spoken = {
        need.target for entry in entries() for need in entry.needs if need.task == "speak" and need.target
    }
    return spoken | {code for code in languages() if choices(Need.voice(code))}


def licence(name: str) -> str:
    return next((entry.licence for entry in entries() if entry.name == name), _UNKNOWN_LICENCE)


def english_name(language: str) -> str:
    """What T5's prompt calls a language."""
    return str(_data()["names"].get(language, language))


def marian_labels(language: str) -> list[str]:
    """What a multilingual OPUS-MT model may call a language, best first."""
    if labels := _data()["marian-labels"].get(language):
        return list(labels.split())
    import langcodes

    try:
        three = langcodes.Language.get(language, normalize=False).to_alpha3()
    except (LookupError, ValueError):
        return [language]
    return [three, language, f"{three}_Latn"]


def espeak_voice(need: Need) -> str | None:
    known = _espeak_voices()
    return next((known[wider.target] for wider in need.widened() if wider.target in known), None)


def _espeak_voices() -> dict[str, str]:
    espeak = _data()["espeak"]
    return {code: code for code in espeak["same"].split()} | dict(espeak["renamed"])


def _group(group: dict[str, Any]) -> Iterator[CatalogueEntry]:
    family, approximate = group["family"], group.get("approximate", False)
    serves = {name: name.replace("-", ">") for name in group.get("models", "").split()} | group.get(
        "serves", {}
    )
    for name, words in serves.items():
        needs = tuple(
            Need.recognizer() if family == "whisper" else Need.translator(*word.split(">"))
            for word in words.split()
        )
        yield CatalogueEntry(
            group.get("prefix", "") + name, family, group["megabytes"], approximate, group["licence"], needs
        )


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads(files("dragoman.models").joinpath("catalogue.toml").read_text(encoding="utf-8"))
