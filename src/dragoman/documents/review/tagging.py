"""A unit as one string that people can edit: `Press <1>Save</1> to keep {name}.<2/>`.

Only the source's own codes count as such, so nothing is escaped. A placeholder is written as it reads,
unless it could be mistaken for other text.
"""

import re

from dragoman.documents.extraction import BareUnit
from dragoman.documents.review.codes import CodedPiece, InlineCodes

_CODE = re.compile(r"<(?P<close>/)?(?P<number>[1-9]\d{0,8})(?P<lone>/)?>")
_FORMS = {"text": "{}", "open": "<{}>", "close": "</{}>"}
_PLACEHOLDER = re.compile(r"[%$#{@:]\S{1,40}")


def tagged(codes: InlineCodes, unit: BareUnit) -> str:
    lone = spellings(codes)
    return "".join(lone[it] if kind == "lone" else _FORMS[kind].format(it) for kind, it in codes.pieces(unit))


def for_memory(codes: InlineCodes, unit: BareUnit) -> str:
    """The unit with the codes of `text/lexicons/segment.py`, and its placeholders as they read."""

    def written(kind: str, number: int) -> str:
        code = codes.by_number[number]
        if code.token:
            return code.shown if code.shown.strip() else f"<{'s' if code.shown else 'x'}{number}/>"
        return f"<g{number}>" * (kind != "close") + f"</g{number}>" * (kind != "open")

    return "".join(it if kind == "text" else written(kind, it) for kind, it in codes.pieces(unit))


def spellings(codes: InlineCodes) -> dict[int, str]:
    """How each code that stands alone is written."""
    source, written = codes.source, {}
    for number, code in codes.by_number.items():
        if not code.is_pair:
            is_clear = _PLACEHOLDER.fullmatch(code.shown) and code.shown not in source.text
            written[number] = code.shown if is_clear else f"<{number}/>"
    return written


def parsed(codes: InlineCodes, text: str) -> list[CodedPiece]:
    pieces: list[CodedPiece] = []
    start = 0
    for found in _CODE.finditer(text):
        if (number := int(found["number"])) in codes.by_number:
            pieces.append(("text", text[start : found.start()]))
            pieces.append(("close" if found["close"] else "lone" if found["lone"] else "open", number))
            start = found.end()
    return codes.with_typed([*pieces, ("text", text[start:])])
