"""Subtitle files: SubRip and WebVTT.

Both are written directly, because subtitle libraries take the text that they are given for markup.
"""

import html
import re
from collections.abc import Iterable
from typing import Literal

from dragoman.audio.captions.cueing import cues
from dragoman.audio.passage import Passage

# What has no escape is spoiled for a player by an invisible word joiner, put after each match of these.
_SPOILED = "\\g<0>\u2060"
# Many players turn either format into ASS, and then obey its overrides, line breaks and hard spaces.
_ASS_SYNTAX = re.compile(r"\{(?=\\)|\\(?=[Nnh])")
_SUBRIP_SYNTAX = re.compile(
    r"""
      --(?=>)                       # the arrow of a timing line
    | \d:(?=\d+:\d+[,.]\d)          # a timestamp
    | <(?=[^\s\d] | [^>]*>)         # an HTML tag
    | &(?=\#?\w+;)                  # an HTML entity
    | \{(?=[A-Za-z]:)               # a MicroDVD style
    """,
    re.VERBOSE,
)


def render(passages: Iterable[Passage], format: Literal["srt", "vtt"]) -> str:  # noqa: A002
    """Cut passages into `cues`, and write those as the text of a subtitle file."""
    return {"srt": _subrip, "vtt": _webvtt}[format](cues(passages))


def _subrip(shown: list[Passage]) -> str:
    blocks = []
    for number, cue in enumerate(shown, 1):
        text = _SUBRIP_SYNTAX.sub(_SPOILED, _ASS_SYNTAX.sub(_SPOILED, cue.text))
        blocks.append(f"{number}\n{_timing(cue, ',')}\n{text}\n\n")
    return "".join(blocks)


def _webvtt(shown: list[Passage]) -> str:
    blocks = ["WEBVTT\n\n"]
    for cue in shown:
        text = html.escape(_ASS_SYNTAX.sub(_SPOILED, cue.text), quote=False)
        blocks.append(f"{_timing(cue, '.')}\n{text}\n\n")
    return "".join(blocks)


def _timing(cue: Passage, decimal_mark: str) -> str:
    return f"{_timestamp(cue.start, decimal_mark)} --> {_timestamp(cue.end, decimal_mark)}"


def _timestamp(seconds: float, decimal_mark: str) -> str:
    seconds, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{decimal_mark}{milliseconds:03}"
