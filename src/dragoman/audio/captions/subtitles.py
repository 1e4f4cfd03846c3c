"""Writing SubRip and WebVTT. A subtitle library would take the text that it is given for markup."""

import html
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from dragoman.audio.captions.cueing import cues
from dragoman.flow.meta import Passage

# What a player would obey. Many turn either format into ASS, and then obey that one's syntax too.
_SYNTAX = re.compile(
    r"""
      -(?=\ ?>) | \d:(?=\d+:\d+[,.]\d)                      # a timing line
    | <(?=[^\s\d] | [^<>]*+> | \s*+(?:[A-Za-z/]|$))         # an HTML tag
    | &(?=\#?\w+;)                                          # an HTML entity
    | \{(?=\\|[A-Za-z]:|$) | \\(?=[Nnh]|$)                  # ASS and MicroDVD
    """,
    re.VERBOSE,
)


def render(passages: Iterable[Passage], format: Literal["srt", "vtt"]) -> str:  # noqa: A002
    """Cut passages of plain text into `cues`, and write those as a subtitle file."""
    return write((replace(cue, text=escape(cue.text, format)) for cue in cues(passages)), format)


def write(escaped: Iterable[Passage], format: str) -> str:  # noqa: A002
    """The text of an `srt` or a `vtt` file, from cues whose text is already in its syntax."""
    blocks, mark = (["WEBVTT\n\n"], ".") if format == "vtt" else ([], ",")
    for number, cue in enumerate(escaped, 1):
        if format == "srt":
            blocks.append(f"{number}\n")
        blocks.append(f"{_timestamp(cue.start, mark)} --> {_timestamp(cue.end, mark)}\n{cue.text}\n\n")
    return "".join(blocks)


def escape(text: str, format: str) -> str:  # noqa: A002
    """Plain text as a cue's text. Syntax that has no escape is broken up by an invisible word joiner."""
    if format == "srt":
        return _SYNTAX.sub("\\g<0>\u2060", text)
    return re.sub(
        r"([<>&])|[^<>&]+", lambda part: html.escape(part[0]) if part[1] else escape(part[0], "srt"), text
    )


def _timestamp(seconds: float, decimal_mark: str) -> str:
    seconds, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{decimal_mark}{milliseconds:03}"
