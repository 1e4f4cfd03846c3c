"""Metadata that another program has written."""

from collections.abc import Mapping
from typing import Any

from dragoman.flow.message import INNER
from dragoman.text import languages

_NOT_ITS_TO_SET = INNER | {"annotations", "missing", "warnings", "final", "voice"}


def from_outside(said: Mapping[str, Any]) -> dict[str, Any]:
    """Without what steers Dragoman. A wrong value raises a `ValueError` or a `LanguageError`."""
    meta = {key: value for key, value in said.items() if key not in _NOT_ITS_TO_SET and value is not None}
    if not isinstance(meta.get("engine"), str):
        meta.pop("engine", None)
    for key in meta.keys() & {"language", "source", "target"}:
        meta[key] = languages.normalize(str(meta[key]))
    for key in meta.keys() & {"start", "end", "confidence"}:
        if not isinstance(meta[key], int | float):
            raise ValueError(f"meta.{key} is not a number")
    return meta
