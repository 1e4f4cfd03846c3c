"""What one cue says: a turn for each speaker in it, with its words apart from the tags around them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

import regex

from dragoman.text.markup import MarkupPiece
from dragoman.text.scripts import glue

_DASH = regex.compile(r"\s*+(?:[-‐–—](?![-\d])|>>|&gt;&gt;)\s*+")
_SPEAKER = regex.compile(rf"{_DASH.pattern}|\s*+\p{{Lu}}[\p{{Lu}}\d .]{{1,30}}:")
_SOUND = regex.compile(r"\W*?[\[(][^\[\]()]*+[\])]\s*")
_BLANKS = regex.compile(r"(?V1)[[\s\p{Cc}]--[\xa0\u202f]]+")
_OVERRIDE = regex.compile(r"\\(fn|r|\d?[a-z]+)([^\\}]*)")
_FORMATTING = {"i", "b", "u", "s", "c", "1c", "2c", "3c", "4c", "fn", "fs", "alpha", "1a", "bord", "shad"}
_ELEMENT = regex.compile(r"<(/?)([A-Za-z]+)")


@dataclass(frozen=True, slots=True)
class Syntax:
    """A format's syntax for a cue's text. `markup` finds tags, and line breaks in a group named `line`."""

    markup: re.Pattern[str]
    read: Callable[[str], str]
    escape: Callable[[str], str]


@dataclass(slots=True, eq=False)
class CueToken:
    kind: Literal["text", "line", "tag"]
    source: str
    partner: "CueToken | None" = None
    opens: bool = False


@dataclass(slots=True, eq=False)
class Turn:
    """One speaker's part of a cue, written as `source`. A mark's tag is what opens it and what closes it.

    `points` are the tags with no partner among the words, with how many characters are before each. They are
    kept from the translator, because a timestamp must stay in its cue, and overrides in their order.
    """

    source: str
    head: str = ""
    tail: str = ""
    text: str = ""
    new_speaker: bool = False
    pieces: list[MarkupPiece] = field(default_factory=list)
    breaks: list[str] = field(default_factory=list)
    points: list[tuple[int, str]] = field(default_factory=list)


def turns(body: str, syntax: Syntax, check_depth: Callable[[int], None]) -> list[Turn]:
    """Split a cue's body into turns, whose sources add up to it."""
    found = list(tokens(body, syntax))
    _pair(found, check_depth)
    lines: list[list[CueToken]] = [[]]
    for token in found:
        lines[-1].append(token)
        if token.kind == "line":
            lines.append([])
    groups = [[*lines[0]]]
    for above, line in pairwise(lines):
        if _has_speaker(line) or _SOUND.fullmatch(_said(above)):
            groups.append([])
        groups[-1] += line
    return [_turn(group, syntax) for group in groups]


def tokens(body: str, syntax: Syntax) -> Iterator[CueToken]:
    done = 0
    for found in syntax.markup.finditer(body):
        if found.start() > done:
            yield CueToken("text", body[done : found.start()])
        yield CueToken("line" if found["line"] else "tag", found[0])
        done = found.end()
    if done < len(body):
        yield CueToken("text", body[done:])


def _said(line: Sequence[CueToken]) -> str:
    return "".join(token.source for token in line if token.kind == "text")


def _has_speaker(line: Sequence[CueToken]) -> bool:
    return bool(_SPEAKER.match(_said(line)) or (line and line[0].source.startswith(("<v ", "<v."))))


def _pair(found: Sequence[CueToken], check_depth: Callable[[int], None]) -> None:
    opened: list[tuple[object, CueToken]] = []
    for token in found:
        if token.kind != "tag":
            continue
        name, may_open, may_close = _role(token.source)
        names = [each for each, _ in opened]
        if name == {"r"} and opened:
            name = names[-1]
        if may_close and name in names:
            while (last := opened.pop())[0] != name:
                pass
            token.partner, last[1].partner, last[1].opens = last[1], token, True
        elif may_open:
            opened.append((name, token))
            check_depth(len(opened))


def _role(tag: str) -> tuple[object, bool, bool]:
    """What a tag sets, and whether it may open and close. A colour ends where the next one is set."""
    if element := _ELEMENT.match(tag):
        return element[2].lower(), not element[1] and element[2] != "rt", bool(element[1])
    overrides = dict(_OVERRIDE.findall(tag))
    sets = any(value not in ("", "0") for value in overrides.values())
    return set(overrides), sets and overrides.keys() <= _FORMATTING, "1" not in overrides.values()


def _turn(group: list[CueToken], syntax: Syntax) -> Turn:
    turn = Turn("".join(token.source for token in group), new_speaker=bool(_SPEAKER.match(_said(group))))
    worded = [index for index, token in enumerate(group) if token.kind == "text" and token.source.strip()]
    if worded and (dash := _DASH.match(group[worded[0]].source)):
        rest = CueToken("text", group[worded[0]].source[dash.end() :])
        group[worded[0] : worded[0] + 1] = [CueToken("tag", dash[0]), rest]
        worded = [index + 1 for index in worded[not rest.source :]]
    if not worded:
        return turn
    head, body, tail = group[: worded[0]], group[worded[0] : worded[-1] + 1], group[worded[-1] + 1 :]
    inner = set(body)
    # A pair around all of the words stays with its cue. One around some of them must follow those.
    turn.head = "".join(token.source for token in head if token.partner not in inner)
    turn.tail = "".join(token.source for token in tail if token.partner not in inner)
    body[0].source = body[0].source.lstrip()
    body[-1].source = body[-1].source.rstrip()
    _read(turn, [token for token in group if token in inner or token.partner in inner], syntax)
    return turn


def _read(turn: Turn, body: Sequence[CueToken], syntax: Syntax) -> None:
    said, length, broken, own = [" "], 0, False, set(body)
    for token in body:
        if token.kind == "line":
            turn.breaks.append(turn.breaks.pop() + token.source if broken else token.source)
            broken = True
        elif token.kind == "text":
            text = _BLANKS.sub(" ", syntax.read(token.source))
            if broken and text.strip():
                text, broken = glue(said[-1], text) + text.lstrip(), False
            if said[-1].endswith(" "):
                text = text.removeprefix(" ")
            if text:
                said.append(text)
                turn.pieces.append(("text", text))
                length += len(text)
        elif token.partner and token.partner in own:
            ends = (token.partner.source, token.source)
            turn.pieces.append(("open", None) if token.opens else ("close", ends))
        else:
            turn.points.append((length, token.source))
    turn.text = "".join(said[1:])
