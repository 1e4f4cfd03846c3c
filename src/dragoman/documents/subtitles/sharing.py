"""A translation shared out among the turns that its original lay in, with their tags and line breaks."""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise

import regex

from dragoman.audio.captions import linebreak
from dragoman.audio.captions.linebreak import BreakKind, Unbreakable
from dragoman.documents.document import Unit
from dragoman.documents.subtitles.cue_text import CueTurn, Point

# For a cue whose sentence has too few words to go round.
_FILLER = "…"
_INK = regex.compile(r"(\s*+)(\S)")
# How many pieces from its fair place a cut may move to find punctuation.
_REACH = 8


def plain_shares(translation: Unit, turns: Sequence[CueTurn]) -> list[str]:
    """Each turn's share of a translation, as words alone."""
    pieces = linebreak.pieces(translation.text)
    texts = [
        "".join(piece.text + piece.space for piece in pieces[first:last]).strip()
        for first, last in pairwise(_edges(pieces, turns))
    ]
    return texts + [_FILLER] * (len(turns) - len(texts))


def written_shares(translation: Unit, turns: Sequence[CueTurn], escape: Callable[[str], str]) -> list[str]:
    """Each turn's share of a translation. A mark that is cut closes in one cue and reopens in the next."""
    pieces = linebreak.pieces(translation.text)
    edges = _edges(pieces, turns)
    # Places are counted in characters that are not spaces, since the spacing is made anew.
    starts = list(accumulate((len("".join(piece.text.split())) for piece in pieces), initial=0))
    spaces = [space for space, _ in _INK.findall("".join(piece.text + piece.space for piece in pieces))]
    breaks: dict[int, str] = {}
    points = [deque(turn.points) for turn in turns]
    for index, (first, last) in enumerate(pairwise(edges)):
        turn, own = turns[index], pieces[first:last]
        widths = _widths(own)
        even = [widths[-1] * line / (len(turn.breaks) + 1) for line in range(1, len(turn.breaks) + 1)]
        breaks |= {starts[first + cut]: end for cut, end in zip(_cuts(own, even), turn.breaks, strict=False)}
        points[index] = deque(
            point._replace(place=starts[first + _nearest(widths, point.place / len(turn.text))])
            for point in turn.points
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
        points: Sequence[deque[Point]],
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
            self._write_points(before_space=True)
            if self._place in self._cuts:
                self._end_turn()
                self._turns.append([opening for opening, _ in self._opened])
            elif self._place in self._breaks:
                self._tag(self._breaks[self._place])
            else:
                self._text.append(self._spaces[self._place])
        self._write_points(before_space=False)

    def _write_points(self, *, before_space: bool) -> None:
        due = self._points[len(self._turns) - 1]
        while due and due[0].place <= self._place and (due[0].before_space or not before_space):
            if self._opened and regex.match(r"<\D", due[0].tag):
                return  # Half of a pair must not cross a mark.
            self._tag(due.popleft().tag)

    def _end_turn(self) -> None:
        self._tag("".join(closing for _, closing in reversed(self._opened)))
        self._tag("".join(point.tag for point in self._points[len(self._turns) - 1]))

    def _tag(self, tag: str) -> None:
        self._turns[-1] += [self._escape("".join(self._text)), tag]
        self._text.clear()


def _edges(pieces: Sequence[Unbreakable], turns: Sequence[CueTurn]) -> list[int]:
    return [0, *_cuts(pieces, _fair_places(pieces, turns)), len(pieces)]


def _fair_places(pieces: Sequence[Unbreakable], turns: Sequence[CueTurn]) -> list[float]:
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


def _nearest(widths: Sequence[int], share: float) -> int:
    """The edge of a piece that is nearest to a share of the width. What followed a word still follows one."""
    place = share * widths[-1]
    index = bisect_left(widths, place, 1, len(widths) - 1)
    return max(index - (place - widths[index - 1] < widths[index] - place), share > 0)
