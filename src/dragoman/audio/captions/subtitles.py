"""Passages of speech as SubRip or WebVTT, cut and timed into cues that a viewer can read.

A subtitle library would take the text that it is given for markup.
"""

import html
import math
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Literal

from dragoman.audio.captions.linebreak import LINE_COLUMNS, BreakKind, Unbreakable, balance, columns, pieces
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

_LONGEST = 7.0
_SHORTEST = 1.0
_COLUMNS_A_SECOND = 17
# Even a cue that the next one treads on is shown for this long: players drop a cue of no length.
_GLIMPSE = 0.1
# Text without word times is not spread thinner than this, or "Thank you" would become two cues.
_SLOWEST_COLUMNS_A_SECOND = 4
# Silence that makes a good place to break, and silence that a cue should not show its next words across.
_PAUSE = 0.3
_LONG_PAUSE = 1.0

# What a way of cutting costs, on the scale of `BreakKind`.
_CUE_COST = 10
_EMPTINESS_COST = 30  # Times the square of the unused share of a cue, which evens the cues out.
_ORPHAN_COST = 40  # For a cue of fewer than `_ORPHAN_COLUMNS`, or too brief to read.
_WAITING_COST = 60  # For each second by which a pause inside a cue exceeds `_LONG_PAUSE`.
_ORPHAN_COLUMNS = 12

_Span = tuple[float, float]


def render(passages: Iterable[Passage], format: Literal["srt", "vtt"]) -> str:  # noqa: A002
    """Cut passages of plain text into `cues`, and write those as a subtitle file.

    WebVTT has each cue's speaker as its voice. SubRip has no place for one that a viewer would not see.
    """

    def escaped(cue: Passage) -> Passage:
        voice = f"<v {escape(cue.speaker, format)}>" if cue.speaker and format == "vtt" else ""
        return replace(cue, text=voice + escape(cue.text, format))

    return write(map(escaped, cues(passages)), format)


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


def cues(passages: Iterable[Passage]) -> list[Passage]:
    """Cut passages into cues of one or two lines, in the order given. No cue joins two passages."""
    spoken = [cue for passage in passages for cue in _cut(passage)]

    starts: list[float] = []
    for cue in spoken:
        starts.append(round(max(cue.start, starts[-1] + _GLIMPSE if starts else 0.0), 3))

    shown = []
    for cue, (start, next_start) in zip(spoken, pairwise([*starts, math.inf]), strict=True):
        wanted = max(cue.end, start + _SHORTEST, start + columns(cue.text) / _COLUMNS_A_SECOND)
        shown.append(replace(cue, start=start, end=round(min(wanted, start + _LONGEST, next_start), 3)))
    return shown


def _cut(passage: Passage) -> Iterator[Passage]:
    if run := pieces(passage.text):
        spans = _spans(passage, run)
        for first, stop in pairwise(_best_cuts(run, spans)):
            yield Passage(
                spans[first][0], spans[stop - 1][1], balance(run[first:stop]), speaker=passage.speaker
            )


def _spans(passage: Passage, run: Sequence[Unbreakable]) -> list[_Span]:
    """When each piece is spoken.

    Words and pieces are cut differently, so they are matched by counting letters. The counts are scaled,
    for a text that was edited after its words were timed.
    """
    slowest = max(_LONGEST, columns(passage.text) / _SLOWEST_COLUMNS_A_SECOND)
    whole = (passage.start, min(passage.end, passage.start + slowest), passage.text)
    letters = _letter_spans(passage.words) or _letter_spans([whole])
    edges = list(accumulate((_letters(piece.text) for piece in run), initial=0))
    return [
        (letters[first * len(letters) // edges[-1]][0], letters[(stop * len(letters) - 1) // edges[-1]][1])
        for first, stop in pairwise(edges)
    ]


def _letter_spans(words: Iterable[tuple[float, float, str]]) -> list[_Span]:
    """Share each word's time among its letters. Times that run backwards are held still."""
    spans: list[_Span] = []
    for start, end, text in words:
        start = max(start, spans[-1][1]) if spans else start
        if count := _letters(text):
            step = max(end - start, 0.0) / count
            spans += pairwise(start + step * index for index in range(count + 1))
    return spans


def _letters(text: str) -> int:
    return sum(not character.isspace() for character in text)


def _best_cuts(run: Sequence[Unbreakable], spans: Sequence[_Span]) -> list[int]:
    """The cheapest way to cut the whole run into cues, as the indexes at which they begin and end.

    Filling each cue in turn would leave the last with whatever remains, often a single word.
    """
    count = len(run)
    lefts = list(accumulate((columns(piece.text) + len(piece.space) for piece in run), initial=0))
    rights = [left - len(piece.space) for left, piece in zip(lefts[1:], run, strict=True)]
    # Where a line that begins at each piece must stop. A piece wider than a line has one to itself.
    line_stops = [max(bisect_right(rights, lefts[i] + LINE_COLUMNS), i + 1) for i in range(count)] + [count]
    pauses = [after[0] - before[1] for before, after in pairwise(spans)] + [math.inf]
    breaks = [
        min(piece.after, BreakKind.PAUSE) if pause >= _PAUSE else piece.after
        for piece, pause in zip(run, pauses, strict=True)
    ]

    costs = [0.0] + [math.inf] * count  # Of cutting the run up to each index,
    firsts = [0] * (count + 1)  # and where the last cue then begins.
    for first in range(count):
        waiting = 0.0
        for last in range(first, line_stops[line_stops[first]]):
            seconds, width = spans[last][1] - spans[first][0], rights[last] - lefts[first]
            if last > first and round(seconds, 3) > _LONGEST:
                break
            cost = costs[first] + _CUE_COST + breaks[last] + _WAITING_COST * waiting
            cost += _EMPTINESS_COST * max(1 - width / (2 * LINE_COLUMNS), 0) ** 2
            if width < _ORPHAN_COLUMNS or seconds + pauses[last] < _SHORTEST:
                cost += _ORPHAN_COST
            if cost < costs[last + 1]:
                costs[last + 1], firsts[last + 1] = cost, first
            waiting += max(pauses[last] - _LONG_PAUSE, 0.0)

    cuts = [count]
    while cuts[-1]:
        cuts.append(firsts[cuts[-1]])
    return cuts[::-1]
