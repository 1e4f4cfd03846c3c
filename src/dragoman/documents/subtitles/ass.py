"""Advanced SubStation Alpha, and SubStation Alpha. Only a dialogue line's text is translated."""

import re
from collections.abc import Iterator

from dragoman.documents.document import Document, Walk
from dragoman.documents.subtitles import cues
from dragoman.documents.subtitles.cue_text import Syntax
from dragoman.documents.subtitles.cues import Cue
from dragoman.documents.subtitles.translation import translated

_LINE = re.compile(r"([^\r\n]*+)(?:\r\n?|\n|\Z)")
_USUAL_FIELDS = "layer, start, end, style, name, marginl, marginr, marginv, effect, text"
_DRAWING = r"\{(?=[^{}]*?\\p0*[1-9])[^{}]*+\}(?:[^{]++|\{(?![^{}]*?\\p0(?!\d))[^{}]*+\})*+"


def _escaped(text: str) -> str:
    """Plain text as a dialogue's text. Not every player can escape a brace, and none a backslash."""
    text = re.sub(r"\\(?=[Nnh]|$)", "\\\\\u2060", text)
    return text.replace("{", "(").replace("}", ")").replace("\xa0", r"\h")


SYNTAX = Syntax(
    re.compile(rf"(?P<line>\\[Nn])|{_DRAWING}|\{{[^{{}}]*+\}}"),
    lambda text: text.replace(r"\h", "\xa0"),
    _escaped,
    has_entities=False,
)


def walk(document: Document) -> Walk[None]:
    document.write((yield from translated(document, find, SYNTAX)))


def find(text: str, refusal: cues.Refusal) -> Iterator[Cue]:
    section, names = "", _USUAL_FIELDS.split(", ")
    for number, line in enumerate(_LINE.finditer(text), 1):
        kind, _, rest = line[1].partition(":")
        kind = kind.strip().lower()
        if kind.startswith("["):
            section = kind
        elif kind == "format" and section == "[events]":
            names = [name.strip() for name in rest.lower().split(",")]
        elif kind == "dialogue":
            fields = dict(zip(names, rest.split(",", len(names) - 1), strict=False))
            start, end = (cues.seconds(fields.get(name, "").replace("-", "")) for name in ("start", "end"))
            if start is None or end is None or names[-1] != "text" or "text" not in fields:
                raise refusal(
                    "a Dialogue line must have the fields that Format names, with Text last", number
                )
            voice = [fields.get(name, "").strip() for name in ("style", "name", "actor", "effect")]
            span = (line.end(1) - len(fields["text"]), line.end(1))
            yield Cue(start, end, span, voice, fields.get("name", fields.get("actor", "")).strip())
