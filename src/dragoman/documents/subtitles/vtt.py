"""WebVTT. It differs from SubRip in having entities, and in that a blank line ends a cue for good."""

import re
from collections.abc import Iterator
from dataclasses import replace

import regex

from dragoman.audio.captions import subtitles
from dragoman.documents.document import Document, Walk
from dragoman.documents.subtitles import cues, entities, srt
from dragoman.documents.subtitles.cue_text import Syntax
from dragoman.documents.subtitles.cues import Cue
from dragoman.documents.subtitles.translation import translated

_BREAK = r"(?>\r*\n|\r)"
_BLOCK = r"(?:NOTE|STYLE|REGION)\s"
# Automatic captions start with a line of one space, which some editors make an empty one.
_START = re.compile(rf"\s*+(?!{_BLOCK})")
# A line of spaces ends a cue only if what follows is plainly no part of it.
_END = re.compile(rf"{_BREAK}(?:{_BREAK}|[ \t]++{_BREAK}(?={_BLOCK}))")
_IDENTIFIER = regex.compile(r"(?r)(?:\r\n|\n|\r(?!\n))[ \t]*\r*(?:\r\n|\n|\r(?!\n))[^\r\n]+(?:\r*\n|\r)")
# YouTube names the language in the header.
_LANGUAGE = re.compile(rf"\A(\s*+WEBVTT[^\r\n]*+(?:{_BREAK}[^\r\n]++)*?{_BREAK}Language: *+)[\w-]++")


SYNTAX = Syntax(
    re.compile(r"(?P<line>\r\n?|\n)|<rt>[^<\r\n]*+</rt>|<[/\w][^<>\r\n]*+>|\{\\[^{}\r\n]*+\}"),
    entities.unescape,
    lambda text: subtitles.escape(text, "vtt"),
)


def walk(document: Document) -> Walk[None]:
    text = yield from translated(document, find, SYNTAX)
    document.write(_LANGUAGE.sub(lambda found: found[1] + document.language, text, 1))


def find(text: str, refusal: cues.Refusal) -> Iterator[Cue]:
    for cue in srt.find(text, refusal):
        first, last = cue.span
        if last < len(text) and (identifier := _IDENTIFIER.match(text, first, last)):
            last = identifier.start()
        start = _START.match(text, first, last)
        end = _END.search(text, start.end() if start else first, last)
        yield replace(cue, span=(first, end.start() if end else last))
