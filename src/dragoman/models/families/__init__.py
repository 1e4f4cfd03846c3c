"""The table of model families. Each is a module here, and a subclass of `Model` in it."""

import importlib
from collections.abc import Iterator

from dragoman.models.failures import Unusable
from dragoman.models.model import AnyModel

# The module and its class. Files are offered to them in this order.
FAMILIES = {
    "argos": "Argos",
    "firefox": "Firefox",
    "parakeet": "Parakeet",
    "whisper": "Whisper",
    "madlad": "Madlad",
    "t5": "T5",
    "marian": "Marian",
    "quickmt": "Quickmt",
    "hanzi": "Hanzi",
    "piper": "Piper",
    "kokoro": "Kokoro",
    "espeak": "Espeak",
    "pyannote": "Pyannote",
    "wespeaker": "Wespeaker",
    "cepstra": "Cepstra",
}


def named(name: str) -> type[AnyModel]:
    if name not in FAMILIES:
        raise Unusable(f"it is a {name} model, which this release cannot run")
    family: type[AnyModel] = getattr(importlib.import_module(f"{__name__}.{name}"), FAMILIES[name])
    return family


def every() -> Iterator[type[AnyModel]]:
    return map(named, FAMILIES)
