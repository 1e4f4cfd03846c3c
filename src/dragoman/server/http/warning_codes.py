"""The header that carries warnings where an answer's body has no place for them."""

import re
from collections.abc import Iterable

from dragoman.errors import Problem

_CODE = re.compile(r"[\w.-]{1,40}", re.ASCII)


def header(warnings: Iterable[Problem]) -> dict[str, str]:
    """Only the codes: proxies log headers, and a message may name a file."""
    codes = dict.fromkeys(each.code if _CODE.fullmatch(each.code) else "other" for each in warnings)
    return {"X-Dragoman-Warnings": ", ".join(list(codes)[:50])} if codes else {}
