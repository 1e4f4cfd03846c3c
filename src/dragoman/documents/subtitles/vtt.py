"""WebVTT. It differs from SubRip in having entities, and in that a blank line ends a cue for good."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace

from dragoman.audio.captions import subtitles
from dragoman.documents.document import Document, Walk
from dragoman.documents.subtitles import cues, srt
from dragoman.documents.subtitles.cue_text import Syntax
from dragoman.documents.subtitles.cues import Cue

# Automatic captions start with a line of one space, which is not the end.
_END = re.compile(r"(?>\r*\n|\r){2}|(?<=\S)[ \t]*+(?>\r*\n|\r)[ \t]++[\r\n]")


SYNTAX = Syntax(
    re.compile(r"(?P<line>\r\n?|\n)|<rt>[^<\r\n]*+</rt>|<[/\w][^<>\r\n]*+>|\{\\[^{}\r\n]*+\}"),
    html.unescape,
    lambda text: subtitles.escape(text, "vtt"),
)


def walk(document: Document) -> Walk[None]:
    return cues.translate(document, find, SYNTAX)


def find(text: str, refusal: cues.Refusal) -> Iterator[Cue]:
    for cue in srt.find(text, refusal):
        end = _END.search(text, *cue.span)
        yield replace(cue, span=(cue.span[0], end.start())) if end else cue
