"""WebVTT. It differs from SubRip in having entities, and in that a blank line ends a cue for good."""

import html
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from dragoman.documents.document import Document, Walk
from dragoman.documents.subtitles import cues, srt
from dragoman.documents.subtitles.cue_text import Syntax
from dragoman.documents.subtitles.cues import Cue

# Automatic captions start with a line of one space, which is not the end.
_END = re.compile(r"(?>\r*\n|\r){2}|(?<=\S)[ \t]*+(?>\r*\n|\r)[ \t]++[\r\n]")


def _escaped(text: str) -> str:
    """Players that turn it into another format obey that one's syntax too."""
    parts = re.split(r"([<>&])", text)
    return "".join(html.escape(part) if index % 2 else srt.spoiled(part) for index, part in enumerate(parts))


SYNTAX = Syntax(
    re.compile(r"(?P<line>\r\n?|\n)|<rt>[^<\r\n]*+</rt>|<[/\w][^<>\r\n]*+>|\{\\[^{}\r\n]*+\}"),
    html.unescape,
    _escaped,
)


def walk(document: Document) -> Walk[None]:
    text = document.text()
    yield from cues.translate(document, text, list(find(text, document.refusal)), SYNTAX)


def find(text: str, refusal: Callable[[str, int], Exception]) -> Iterator[Cue]:
    for cue in srt.find(text, refusal):
        end = _END.search(text, *cue.span)
        yield replace(cue, span=(cue.span[0], end.start())) if end else cue
