"""Warnings in other products' answers, which have no place for them: a field of ours, and a header."""

import re
from collections.abc import Iterable, Sequence

from dragoman.errors import Problem
from dragoman.server.dialects.parameters import Asking

_CODE = re.compile(r"[\w.-]{1,40}", re.ASCII)


def field(warnings: Sequence[Problem]) -> dict[str, Sequence[Problem]]:
    """What to add to a JSON object. It is nothing if all went well."""
    return {"warnings": warnings} if warnings else {}


def header(warnings: Iterable[Problem]) -> dict[str, str]:
    """Only the codes: proxies log headers, and a message may name a file."""
    codes = dict.fromkeys(each.code if _CODE.fullmatch(each.code) else "other" for each in warnings)
    return {"X-Dragoman-Warnings": ", ".join(list(codes)[:50])} if codes else {}


def of_ignored(asking: Asking, *names: str) -> list[Problem]:
    """A warning for each of these options that is set. They are hints, which no engine here takes."""
    return [
        Problem("option_ignored", f"{name} has no effect on this server")
        for name in names
        if asking.given.get(name)
    ]
