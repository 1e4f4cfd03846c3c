"""Checking metadata that another program has written."""

from collections.abc import Mapping
from typing import Any

from dragoman import languages
from dragoman.errors import ComponentError, LanguageError
from dragoman.flow import Emit, Inbox, Message
from dragoman.flow.meta import INNER
from dragoman.flow.service import Call

_NOT_ITS_TO_SET = INNER | {"annotations", "missing", "warnings", "final", "voice"}


def from_outside(said: Mapping[str, Any]) -> dict[str, Any]:
    """The metadata without keys that steer Dragoman. A wrong value raises `ValueError` or `LanguageError`."""
    meta = {key: value for key, value in said.items() if key not in _NOT_ITS_TO_SET and value is not None}
    if not isinstance(meta.get("engine"), str):
        meta.pop("engine", None)
    for key in meta.keys() & {"language", "source", "target"}:
        meta[key] = languages.normalize(str(meta[key]))
    for key in meta.keys() & {"start", "end", "confidence"}:
        if not isinstance(meta[key], int | float):
            raise ValueError(f"meta.{key} is not a number")
    return meta


def distrusted(name: str, call: Call) -> Call:
    """A service whose results, and their metadata, come from another program."""

    async def checked(inbox: Inbox[Any], emit: Emit[Any]) -> None:
        async def say(said: Message[Any]) -> None:
            try:
                meta = from_outside(said.meta)
            except (ValueError, LanguageError) as error:
                raise ComponentError(f"{name} gave a wrong answer", str(error)) from None
            await emit(said.content, final=None if said.final else False, **meta)

        await call(inbox, say)

    return checked
