"""What one cue says: a turn for each speaker in it, with its words apart from the tags around them."""

import re
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal, NamedTuple

import regex

from dragoman.documents.subtitles import speakers
from dragoman.documents.subtitles.speakers import Lead
from dragoman.text.markup import MarkupPiece
from dragoman.text.scripts import glue

#: WebVTT's tag for who speaks.
VOICE = regex.compile(r"<v(?:\.[^\s<>]*+)?[ \t]++([^<>]++)>")
# Colours and places on the screen tell speakers and signs apart. YouTube's two greys show how sure it is.
_STYLE = regex.compile(r"(?i)<(?:font |c\.(?!colorE5E5E5|colorCCCCCC)|lang )[^>]*|\\(?:pos|move|1?c&)[^\\}]*")
# Where another speaker begins within a line: at chevrons, or at a second dash.
_CHEVRONS = regex.compile(r"(?<=\s)(?=(?:>>|&gt;&gt;) ?[\p{Lu}\[])")
_SECOND_DASH = regex.compile(
    rf"{_CHEVRONS.pattern}|(?<=[\p{{Sentence_Terminal}}…]\s)(?=[-–—] ?[\p{{Lu}}\p{{Lo}}¿¡])"
)
_TRAILING = regex.compile(rf"(?r){speakers.BLANK}*")
_TIMED_WORD = regex.compile(r"\d><c[.>]")
_CLASS = regex.compile(r"</?c[.>]")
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
    has_entities: bool = True


@dataclass(slots=True, eq=False)
class CueToken:
    """A piece of a cue. A `margin` is text at a line's edge that is not spoken: a dash, a name or blanks."""

    kind: Literal["text", "line", "tag", "margin"]
    source: str
    partner: "CueToken | None" = None
    opens: bool = False


class Point(NamedTuple):
    """A tag among the words, at a `place` that is counted in characters."""

    place: int
    tag: str
    before_space: bool


@dataclass(slots=True, eq=False)
class CueTurn:
    """One speaker's part of a cue, written as `source`. A mark's tag is what opens it and what closes it.

    `tags` are all the tags among the words, and `points` those with no partner. Points are kept from the
    translator, because a timestamp must stay in its cue, and overrides in their order.
    """

    source: str
    head: str = ""
    tail: str = ""
    text: str = ""
    speaker: str = ""
    """A label as the cue shows it, or as it would show the name of a voice."""
    has_dash: bool = False
    may_be_named: bool = False
    is_reply: bool = False
    """Whether it follows another speaker's turn in its cue."""
    original: "CueTurn | None" = None
    """The earlier turn that this one only shows again."""
    is_draft: bool = False
    """Whether a later cue shows it with more words."""
    pieces: list[MarkupPiece] = field(default_factory=list)
    breaks: tuple[str, ...] = ()
    tags: tuple[Point, ...] = ()
    points: tuple[Point, ...] = ()

    @property
    def style(self) -> list[str]:
        return _STYLE.findall(self.head)


@dataclass(frozen=True, slots=True)
class _Line:
    """A line, or one speaker's part of it. Its `words` are its text without the margins."""

    tokens: list[CueToken]
    lead: Lead
    words: str
    speaker: str
    style: list[str]


def bare_lines(body: str, syntax: Syntax) -> list[str]:
    """A cue's lines without their tags, and without the empty ones."""
    bare = syntax.markup.sub(lambda found: "\n" if found["line"] else "", body)
    return list(filter(None, map(str.strip, bare.split("\n"))))


def turns(
    body: str, syntax: Syntax, names: Collection[str], check_depth: Callable[[int], None], *, by_line: bool
) -> list[CueTurn]:
    """Split a cue's body into turns, whose sources add up to it. `names` are the file's speakers' labels."""
    has_dash = any(speakers.lead_of(line, ()).has_dash for line in bare_lines(body, syntax))
    found = list(_cut_at_speakers(tokens(body, syntax), has_dash))
    # Where each word has its time, the classes around the words belong to the times.
    is_timed = _TIMED_WORD.search(body) is not None
    _pair([token for token in found if not (is_timed and _CLASS.match(token.source))], check_depth)
    groups: list[list[_Line]] = [[]]
    above: _Line | None = None
    for line in (_line(own, names) for own in _lines(found)):
        if above and (by_line or _begins_turn(above, line)):
            groups.append([])
            above = None
        groups[-1].append(line)
        above = line if line.words else above
    made = [_turn(group, syntax) for group in groups]
    for turn in made[1:]:
        turn.is_reply = turn.has_dash
    return made


def tokens(body: str, syntax: Syntax) -> Iterator[CueToken]:
    done = 0
    for found in syntax.markup.finditer(body):
        if found.start() > done:
            yield CueToken("text", body[done : found.start()])
        yield CueToken("line" if found["line"] else "tag", sys.intern(found[0]))
        done = found.end()
    if done < len(body):
        yield CueToken("text", body[done:])


def _cut_at_speakers(found: Iterator[CueToken], has_dash: bool) -> Iterator[CueToken]:
    """The tokens, with an empty line break wherever another speaker begins within a line."""
    for token in found:
        if token.kind == "text":
            first, *others = (_SECOND_DASH if has_dash else _CHEVRONS).split(token.source)
            yield CueToken("text", first)
            for other in others:
                yield from (CueToken("line", ""), CueToken("text", other))
        else:
            yield from [CueToken("line", ""), token] if VOICE.match(token.source) else [token]


def _lines(found: Sequence[CueToken]) -> list[list[CueToken]]:
    lines: list[list[CueToken]] = [[]]
    for token in found:
        lines[-1].append(token)
        if token.kind == "line":
            lines.append([])
    return lines


def _line(found: Sequence[CueToken], names: Collection[str]) -> _Line:
    said = "".join(token.source for token in found if token.kind == "text")
    lead = speakers.lead_of(said, names)
    blanks = _TRAILING.match(said, lead.length)
    assert blanks
    own, place = [], 0
    for token in found:
        if token.kind != "text":
            own.append(token)
            continue
        text = token.source
        first, last = max(lead.length - place, 0), max(blanks.start() - place, 0)
        parts = (
            CueToken("margin", text[:first]),
            CueToken("text", text[first:last]),
            CueToken("margin", text[last:]),
        )
        own += (part for part in parts if part.source)
        place += len(text)
    head = "".join(token.source for token in takewhile(lambda token: token.kind != "text", own))
    speaker = f"{voice[1].strip()}:" if (voice := VOICE.search(head)) else lead.name
    return _Line(own, lead, said[lead.length : blanks.start()], speaker, _STYLE.findall(head))


def _begins_turn(above: _Line, line: _Line) -> bool:
    """Whether a line is not more of the last one that has words."""
    if line.speaker or line.lead.has_dash or _SOUND.fullmatch(above.words):
        return True
    if line.lead.may_be_named and line.words.partition(":")[0].isupper():
        return True
    return bool(line.style and above.style) and line.style != above.style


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


def _turn(lines: Sequence[_Line], syntax: Syntax) -> CueTurn:
    group = [token for line in lines for token in line.tokens]
    turn = CueTurn(
        "".join(token.source for token in group),
        speaker=next((line.speaker for line in lines if line.speaker), ""),
        has_dash=any(line.lead.has_dash for line in lines),
        may_be_named=next((line.lead.may_be_named for line in lines if line.words), False),
    )
    worded = [index for index, token in enumerate(group) if token.kind == "text"]
    if not worded:
        return turn
    head, tail = group[: worded[0]], group[worded[-1] + 1 :]
    inner = set(group[worded[0] : worded[-1] + 1])
    # A pair around all of the words stays with its cue. One around some of them must follow those,
    # unless it also holds a name or a dash.
    labels = [index for index, token in enumerate(head) if token.kind == "margin" and token.source.strip()]
    for token in head[: max(labels, default=0)]:
        if token.partner:
            token.partner.partner = None
            token.partner = None
    turn.head = "".join(token.source for token in head if token.partner not in inner)
    turn.tail = "".join(token.source for token in tail if token.partner not in inner)
    _read(turn, [token for token in group if token in inner or token.partner in inner], syntax)
    return turn


def _read(turn: CueTurn, body: Sequence[CueToken], syntax: Syntax) -> None:
    said, length, broken, own = [" "], 0, False, set(body)
    tags: list[tuple[int, CueToken]] = []
    breaks: list[str] = []
    for token in body:
        if token.kind in ("line", "margin"):
            breaks.append(breaks.pop() + token.source if broken else token.source)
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
        else:
            tags.append((length, token))
            if token.partner and token.partner in own:
                ends = (token.partner.source, token.source)
                turn.pieces.append(("open", None) if token.opens else ("close", ends))
    turn.text = "".join(said[1:]) if any(map(str.strip, said)) else ""
    turn.breaks = tuple(breaks)
    turn.tags = tuple(Point(place, token.source, turn.text.startswith(" ", place)) for place, token in tags)
    turn.points = tuple(
        point for point, (_, token) in zip(turn.tags, tags, strict=True) if token.partner not in own
    )
