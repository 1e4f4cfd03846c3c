"""Warnings in other products' answers, which have no place for them: a field of ours."""

from collections.abc import Sequence

from dragoman.errors import Problem
from dragoman.server.dialects.parameters import Asking


def field(warnings: Sequence[Problem]) -> dict[str, Sequence[Problem]]:
    """What to add to a JSON object. It is nothing if all went well."""
    return {"warnings": warnings} if warnings else {}


def of_ignored(asking: Asking, *names: str) -> list[Problem]:
    """A warning for each of these options that is set. They are hints, which no engine here takes."""
    return [
        Problem("option_ignored", f"{name} has no effect on this server")
        for name in names
        if asking.given.get(name)
    ]
