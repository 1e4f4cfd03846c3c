"""Inline codes as the elements of XLIFF 1.2, and the checksum by which an edit shows."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from xml.sax.saxutils import escape

from dragoman.documents.bilingual.cat_tools import is_deletion
from dragoman.documents.review.codes import CodedPiece, InlineCodes, trimmed
from dragoman.documents.xml import Element, local

# It begins a unit's `extradata`, and is followed by the checksum of the target that Dragoman wrote.
STAMP = "dragoman:"

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Such a character is a code with its number for an id.
_CHARACTER = re.compile(r"u([0-9a-f]{4})")
_LAYOUT = re.compile(r"[ \t\r\n]+")
_NUMBER = re.compile(r"[0-9]{1,9}")
# A tool may write a pair as two elements.
_HALVES = {"bx": "open", "bpt": "open", "ex": "close", "ept": "close"}


def escaped(text: str) -> str:
    """For an attribute or a note, which lose what XML cannot hold."""
    return escape(_NOT_XML.sub(" ", text), {'"': "&quot;", "\r": "&#13;", "\n": "&#10;", "\t": "&#9;"})


def as_xml(codes: InlineCodes, pieces: Sequence[CodedPiece]) -> str:
    parts = []
    for kind, it in pieces:
        if kind == "text":
            text = escape(it, {"\r": "&#13;"})
            parts.append(_NOT_XML.sub(lambda found: f'<x id="u{ord(found[0]):04x}"/>', text))
        elif kind != "lone":
            parts.append(f'<g id="{it}">' if kind == "open" else "</g>")
        elif (shown := codes.by_number[it].shown).strip():
            parts.append(f'<ph id="{it}">{escaped(shown)}</ph>')
        else:
            parts.append(f'<x id="{it}" equiv-text="{escaped(shown)}"/>' if shown else f'<x id="{it}"/>')
    return "".join(parts)


def pieces_of(segment: Element) -> list[CodedPiece]:
    """A source's or a target's pieces. A code whose id is no number has 0, which no source has."""
    return trimmed(_within(segment))


def _within(parent: Element) -> Iterator[CodedPiece]:
    yield "text", parent.text or ""
    for child in parent:
        name, label = local(child), child.get("id") or ""
        number = int(label) if _NUMBER.fullmatch(label) else 0
        if character := _CHARACTER.fullmatch(label):
            yield "text", chr(int(character[1], 16))
        elif name == "g":
            yield "open", number
            yield from _within(child)
            yield "close", number
        elif name == "mrk":
            yield from () if is_deletion(child) else _within(child)
        elif name in _HALVES:
            yield "open" if _HALVES[name] == "open" else "close", number
        elif name:
            yield "lone", number
        yield "text", child.tail or ""


def checksum(pieces: Sequence[CodedPiece]) -> str:
    """It does not change if a tool wraps the lines."""
    same = [_LAYOUT.sub(" ", it) if kind == "text" else [kind, it] for kind, it in pieces]
    return hashlib.blake2b(json.dumps(same).encode(), digest_size=8).hexdigest()


def is_stamped(unit: Element) -> bool:
    return unit.get("extradata", "").startswith(STAMP)


def is_unchanged(unit: Element) -> bool:
    """Whether a unit of a review file is known to have the target that Dragoman wrote."""
    return is_stamped(unit) and not is_edited(unit)


def is_edited(unit: Element) -> bool:
    """Whether a unit of a review file has another target than Dragoman wrote."""
    if not is_stamped(unit) or (target := unit.find("{*}target")) is None:
        return False
    return unit.get("extradata") != STAMP + checksum(pieces_of(target))
