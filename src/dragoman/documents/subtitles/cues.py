"""Subtitles of any format. A unit is the cues that a sentence lies in, and only their words are rewritten.

A subtitle library would not do: each drops the tags, settings and comments that it has no place for.
"""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import regex

from dragoman.audio.captions import linebreak
from dragoman.audio.captions.linebreak import BreakKind, Unbreakable
from dragoman.documents.document import Document, Unit, Walk, ask
from dragoman.documents.subtitles import cue_text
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

# For a cue whose sentence has too few words to go round.
_FILLER = "…"
_INK = regex.compile(r"(\s*+)(\S)")
# How many pieces from its fair place a cut may move to find punctuation.
_REACH = 8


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
            for turn, said in zip(group, _shared(translation, group, syntax.escape), strict=True):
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


def _shared(translation: Unit, turns: Sequence[Turn], escape: Callable[[str], str]) -> list[str]:
    """Each turn's share of a translation. A mark that is cut closes in one cue and reopens in the next."""
    pieces = linebreak.pieces(translation.text)
    edges = [0, *_cuts(pieces, _fair_places(pieces, turns)), len(pieces)]
    # Places are counted in characters that are not spaces, since the spacing is made anew.
    starts = list(accumulate((len("".join(piece.text.split())) for piece in pieces), initial=0))
    spaces = [space for space, _ in _INK.findall("".join(piece.text + piece.space for piece in pieces))]
    breaks: dict[int, str] = {}
    points = [deque((0, tag) for _, tag in turn.points) for turn in turns]
    for index, (first, last) in enumerate(pairwise(edges)):
        turn, own = turns[index], pieces[first:last]
        widths = _widths(own)
        even = [widths[-1] * line / (len(turn.breaks) + 1) for line in range(1, len(turn.breaks) + 1)]
        breaks |= {starts[first + cut]: end for cut, end in zip(_cuts(own, even), turn.breaks, strict=False)}
        places = (_nearest(widths, widths[-1] * at / len(turn.text)) for at, _ in turn.points)
        points[index] = deque(
            (starts[first + at], tag) for at, (_, tag) in zip(places, turn.points, strict=True)
        )
    writer = _Writer(escape, spaces, breaks, {starts[edge] for edge in edges[1:-1]}, points)
    for kind, it in translation.pieces():
        if kind == "text":
            writer.say(it)
        elif kind == "open":
            writer.open(it)
        else:
            writer.close()
    return writer.finish()


class _Writer:
    def __init__(
        self,
        escape: Callable[[str], str],
        spaces: Sequence[str],
        breaks: dict[int, str],
        cuts: set[int],
        points: Sequence[deque[tuple[int, str]]],
    ) -> None:
        self._escape, self._spaces = escape, spaces
        self._breaks, self._cuts, self._points = breaks, cuts, points
        self._turns: list[list[str]] = [[]]
        self._text: list[str] = []
        self._opened: list[tuple[str, str]] = []
        self._place = self._spaced = 0

    def say(self, text: str) -> None:
        for character in "".join(text.split()):
            self._separate()
            self._text.append(character)
            self._place += 1

    def open(self, tag: tuple[str, str]) -> None:
        self._separate()
        self._opened.append(tag)
        self._tag(tag[0])

    def close(self) -> None:
        self._tag(self._opened.pop()[1])

    def finish(self) -> list[str]:
        self._end_turn()
        while len(self._turns) < len(self._points):
            self._turns.append([_FILLER])
            self._end_turn()
        return list(map("".join, self._turns))

    def _separate(self) -> None:
        """Write what precedes the next character, after any tags that close and before those that open."""
        if self._spaced < self._place < len(self._spaces):
            self._spaced = self._place
            if self._place in self._cuts:
                self._end_turn()
                self._turns.append([opening for opening, _ in self._opened])
            elif self._place in self._breaks:
                self._tag(self._breaks[self._place])
            else:
                self._text.append(self._spaces[self._place])
        due = self._points[len(self._turns) - 1]
        # Half of a pair that reaches into another turn must not cross a mark.
        while due and due[0][0] <= self._place and not (self._opened and regex.match(r"<\D", due[0][1])):
            self._tag(due.popleft()[1])

    def _end_turn(self) -> None:
        self._tag("".join(closing for _, closing in reversed(self._opened)))
        self._tag("".join(tag for _, tag in self._points[len(self._turns) - 1]))

    def _tag(self, tag: str) -> None:
        self._turns[-1] += [self._escape("".join(self._text)), tag]
        self._text.clear()


def _fair_places(pieces: Sequence[Unbreakable], turns: Sequence[Turn]) -> list[float]:
    """Where each turn but the last would end. If the sentences can be paired, each keeps to its own time."""
    each = [linebreak.pieces(turn.text) for turn in turns] if len(turns) > 1 else [[]]
    original = [piece for some in each for piece in some]
    before, after = _widths(original), _widths(pieces)

    def stops(some: Sequence[Unbreakable], widths: Sequence[int]) -> list[int]:
        return [
            widths[index] for index, piece in enumerate(some[:-1], 1) if piece.after == BreakKind.SENTENCE
        ]

    old, new = stops(original, before), stops(pieces, after)
    if len(old) != len(new):
        old, new = [], []
    old, new = [0, *old, before[-1] + 1], [0, *new, after[-1] + 1]
    places = []
    for count in accumulate(map(len, each[:-1])):
        index = bisect_right(old, before[count]) - 1
        share = (before[count] - old[index]) / (old[index + 1] - old[index])
        places.append(new[index] + share * (new[index + 1] - new[index]))
    return places


def _cuts(pieces: Sequence[Unbreakable], places: Sequence[float]) -> list[int]:
    """Before which piece to cut for each place, for as many of them as leave no share empty."""
    widths, cuts = _widths(pieces), [0]
    places = places[: len(pieces) - 1]

    def cost(cut: int, place: float) -> float:
        # A line that starts with a dash would read as another speaker's.
        dash = 100 if pieces[cut].text[0] in "-–—" else 0
        return pieces[cut - 1].after + dash + (widths[cut] - place) ** 2 / 4

    for number, place in enumerate(places):
        first, last = cuts[-1] + 1, len(pieces) - len(places) + number
        near = bisect_left(widths, place, first, last)
        options = range(max(first, near - _REACH), min(last, near + _REACH) + 1)
        cuts.append(min((cost(cut, place), cut) for cut in options)[1])
    return cuts[1:]


def _widths(pieces: Sequence[Unbreakable]) -> list[int]:
    return list(accumulate((linebreak.columns(piece.text + piece.space) for piece in pieces), initial=0))


def _nearest(widths: Sequence[int], place: float) -> int:
    index = bisect_left(widths, place, 1, len(widths) - 1)
    return index - (place - widths[index - 1] < widths[index] - place)
