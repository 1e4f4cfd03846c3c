"""Subtitles of any format. A unit is the cues that a sentence lies in, and only their words are rewritten.

A subtitle library would not do: each drops the tags, settings and comments that it has no place for.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import regex

from dragoman.documents.document import Document, Unit, Walk, ask
from dragoman.documents.subtitles import cue_text
from dragoman.documents.subtitles.cue_sharing import shared
from dragoman.documents.subtitles.cue_text import Syntax, Turn
from dragoman.text.markup import MarkupPiece, marked
from dragoman.text.scripts import glue
from dragoman.text.spans import spliced

# Makes the error for a cause and a line.
Refusal = Callable[[str, int], Exception]

# In seconds. Cues that overlap by more are shown together, and so are not parts of one sentence.
_LONGEST_PAUSE, _LONGEST_OVERLAP = 1.5, 0.2
# In characters. Automatic captions may have no full stop from one end of a film to the other.
_LONGEST_SENTENCE, _LONGEST_UNIT = 300, 3000

_CLOSERS = r"[\p{Pf}\p{Pi}\"' 」』]*+"
_STOP = r"(?<!\b(?:Mrs?|Ms|Dra?|Prof|St|Sra?|Hr|Fr|Mme))\p{Sentence_Terminal}"
_FINISHED = regex.compile(rf"(?r)(?:{_STOP}|[…♪♫#\])）—–]|--){_CLOSERS}")
_LAST_STOP = regex.compile(rf"(?r){_STOP}(?!\d)")
_TRAILS_OFF = regex.compile(r"(?r)\.\.\.|…")
_GOES_ON = regex.compile(r"\.\.\.|…|\p{Ll}")
# Colours and places on the screen tell speakers and signs apart, as names do.
_VOICE = regex.compile(r"(?i)<(?:v[ .]|font |c\.|lang )[^>]*|\\(?:pos|move|1?c&)[^\\}]*")
_ITALIC = regex.compile(r"(?i)<i>|\\i1")
_TIME = regex.compile(r"(?:(\d{1,6}): ?)?(\d{1,3}): ?(\d{1,2})(?:[,.:] ?(\d{1,9}))?")


@dataclass(frozen=True, slots=True)
class Cue:
    """A cue's times, and the `span` of its text in the file. Cues of one `voice` may share a sentence."""

    start: float
    end: float
    span: tuple[int, int]
    voice: Sequence[str] = ()


def seconds(time: str) -> float | None:
    if not (found := _TIME.fullmatch(time.strip())):
        return None
    hours, minutes, whole, fraction = found.groups("0")
    return 3600 * int(hours) + 60 * int(minutes) + float(f"{whole}.{fraction}")


def translate(
    document: Document, find: Callable[[str, Refusal], Iterator[Cue]], syntax: Syntax
) -> Walk[None]:
    """The walk of every subtitle format, given how to `find` its cues and the `syntax` of their text."""
    text = document.text()
    if not (cues := list(find(text, document.refusal))):
        raise document.refusal("it has no cue, so it is not a subtitle file of the kind that it seems")
    turns = [cue_text.turns(text[slice(*cue.span)], syntax, document.check_depth) for cue in cues]
    for group in _groups(cues, turns):
        pieces: list[MarkupPiece] = [*group[0].pieces]
        for before, turn in pairwise(group):
            pieces += [("text", glue(before.text, turn.text)), *turn.pieces]
        unit: Unit = marked(pieces)
        translation = yield from ask(unit)
        if translation and translation.text.strip() and translation.text != unit.text:
            for turn, said in zip(group, shared(translation, group, syntax.escape), strict=True):
                turn.source = turn.head + said + turn.tail
    bodies = ("".join(turn.source for turn in own) for own in turns)
    document.write(spliced(text, ((*cue.span, body) for cue, body in zip(cues, bodies, strict=True))))


def _groups(cues: Sequence[Cue], turns: Sequence[Sequence[Turn]]) -> Iterator[list[Turn]]:
    group: list[Turn] = []
    last, sentence, length = cues[0], 0, 0
    for cue, own in zip(cues, turns, strict=True):
        for turn in (turn for turn in own if turn.text.strip()):
            follows = cue is not last and cue.voice == last.voice
            follows &= -_LONGEST_OVERLAP <= cue.start - last.end <= _LONGEST_PAUSE and cue.start >= last.start
            room = sentence < _LONGEST_SENTENCE and length < _LONGEST_UNIT
            if group and not (follows and room and _continues(group[-1], turn)):
                yield group
                group, sentence, length = [], 0, 0
            group.append(turn)
            stop = _LAST_STOP.search(turn.text)
            sentence = len(turn.text) - stop.end() if stop else sentence + len(turn.text)
            last, length = cue, length + len(turn.text)
    if group:
        yield group


def _continues(before: Turn, turn: Turn) -> bool:
    if turn.new_speaker or turn.text[0] in "[(（♪♫#":
        return False
    voices = [_VOICE.findall(each.head) for each in (before, turn)]
    if voices[0] != voices[1]:
        return False
    goes_on = _GOES_ON.match(turn.text) is not None
    if _TRAILS_OFF.match(before.text):
        return goes_on
    # A voice from off the screen is set in italics, and a sign in capitals.
    italic = [_ITALIC.search(each.head) is not None for each in (before, turn)]
    apart = italic[0] != italic[1] or (before.text.isupper() and not turn.text.isupper())
    return not _FINISHED.match(before.text) and (goes_on or not apart)
