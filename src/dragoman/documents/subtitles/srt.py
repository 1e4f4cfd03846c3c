"""SubRip, as loosely as people save it: a cue is whatever follows a line with two times on it."""

import re
from collections.abc import Iterator
from itertools import pairwise

import regex

from dragoman.audio.captions import subtitles
from dragoman.documents.document import Document, Walk
from dragoman.documents.subtitles import cues, entities
from dragoman.documents.subtitles.cue_text import Syntax
from dragoman.documents.subtitles.cues import Cue
from dragoman.documents.subtitles.translation import translated

_LINE_END = regex.compile(r"\r\n?|\n")
_TIMING = regex.compile(r"(?<![^\r\n])[ \t]*+(\d++:[\d:,. ]*+)\t*+[-–—]++ ?>[ \t]*+([\d:,.]*+)[^\r\n]*+")
_NUMBER = regex.compile(r"(?r)(?<![^\r\n])(?>[ \t\ufeff]*)\d++[ \t]*+[\r\n]++")
_BLANK_LINE = regex.compile(r"(?r)(?:\r\n|\n|\r(?!\n))[ \t]*+(?:\r\n|\n|\r(?!\n))")

SYNTAX = Syntax(
    re.compile(r"(?P<line>\r\n?|\n|\\N)|</?[A-Za-z][^<>\r\n]*+>|\{[^{}\r\n]*+\}"),
    entities.unescape,
    # Many players hide whatever is in braces.
    lambda text: subtitles.escape(text.replace("{", "(").replace("}", ")"), "srt"),
)


def walk(document: Document) -> Walk[None]:
    document.write((yield from translated(document, find, SYNTAX)))


def find(text: str, refusal: cues.Refusal) -> Iterator[Cue]:
    numbered = None
    for timing, following in pairwise([*_TIMING.finditer(text), None]):
        assert timing
        start, end = cues.seconds(timing[1]), cues.seconds(timing[2])
        if start is None or end is None:
            line = 1 + len(_LINE_END.findall(text, 0, timing.start()))
            raise refusal("a cue's times cannot be read; write them as 00:01:02,500", line)
        if numbered is None:
            numbered = _NUMBER.match(text, 0, timing.start()) is not None
        last = following.start() if following else len(text)
        # With no blank line before it, a number may as well be what the cue says.
        number = _NUMBER.match(text, timing.end(), last) if following else None
        if number and (numbered or _BLANK_LINE.match(text, timing.end(), number.start())):
            last = number.start()
        yield Cue(start, end, (timing.end(), last))
