"""Lines that fit: in free space first, then closer together, then in narrower and smaller type."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from dragoman.documents.pdf.geometry import Box
from dragoman.documents.pdf.reading.marks import ASCENT, DESCENT
from dragoman.documents.pdf.writing import shaping
from dragoman.documents.pdf.writing.room import BlockRoom, TextAlignment
from dragoman.documents.pdf.writing.shaping import ShapedWord, Shaper

# The sizes to try, as parts of the original's. No type is made smaller than so many points.
_SCALES, _SMALLEST = (0.96, 0.92, 0.88, 0.84, 0.81, 0.75, 0.7, 0.65, 0.6), 4.0
# Letters are narrowed so far before they are made smaller.
_SQUEEZE = 0.93
# The distance between baselines, as a multiple of the size: where the original has one line, and the least.
_USUAL, _TIGHTEST = 1.2, 1.08
# What is left clear below a paragraph that grows, as a part of the size: if possible, and at least.
_GAPS = (0.7, 0.3)
_OPPOSITE: dict[TextAlignment, TextAlignment] = {"left": "right", "right": "left"}
# A justified line whose spaces would grow by more, as a part of the size, is left ragged.
_WIDEST_SPACE = 1.2


@dataclass(frozen=True, slots=True)
class SetLine:
    """`spread` is what is added to each of its spaces."""

    words: Sequence[ShapedWord]
    box: Box
    baseline: float
    spread: float


@dataclass(frozen=True, slots=True)
class Typeset:
    """A block's translation in its place. It is not `whole` if its end had to be left out."""

    lines: Sequence[SetLine]
    size: float
    squeeze: float
    is_whole: bool = True


@dataclass(frozen=True, slots=True)
class _Attempt:
    size: float
    squeeze: float
    pitch: float
    measure: Box
    lift: float
    most_lines: int
    gap: float = _GAPS[-1]


def _at_line_end(word: ShapedWord) -> ShapedWord:
    return word.hyphenated or word


class Fitter:
    """With `mirrored`, the translation runs the other way than the original."""

    def __init__(
        self, room: BlockRoom, shaper: Shaper, words: Sequence[ShapedWord], *, mirrored: bool
    ) -> None:
        self._room, self._block, self._shaper, self._words = room, room.block, shaper, words
        self._mirrored = mirrored
        # A place that is beside any picture which the original ran round.
        self._deepest_start = max(line.box.left for line in self._block.lines)
        above, below = shaping.reach(words)
        # Accents on capitals reach into the space between lines, but some scripts' marks need their own.
        self._above, self._below = max(ASCENT, above - 0.15), max(DESCENT, below - 0.05)
        own = (self._block.pitch or _USUAL * self._block.size) / self._block.size
        self._tightest = max(min(own, _TIGHTEST), (self._above + self._below) * min(own, _TIGHTEST))
        if any(run.kept and run.kept.box.height > 1.2 * run.kept.size for word in words for run in word.runs):
            self._tightest = max(own, self._tightest)  # For a fraction, or a sum with its limits.
        self._usual = max(own, self._tightest)

    def fit(self) -> Typeset:
        attempts = list(self._attempts())
        broken = self._broken(attempts[-1].measure.width / attempts[-1].size / 3)
        # A word is broken only to spare it the smaller sizes.
        large = [each for each in attempts if each.size > 0.7 * self._block.size]
        for words, attempt in (*product([self._words], large), *product([broken], attempts)):
            lines, rest = self._flow(words, attempt)
            # It moves up only to gain a line, or a label would leave its field.
            if not rest and (not attempt.lift or len(lines) > len(self._block.lines)):
                return Typeset(lines, attempt.size, attempt.squeeze)
        return self._cut_short(broken, attempts[-1])

    def _attempts(self) -> Iterator[_Attempt]:
        size, count, measures = self._block.size, len(self._block.lines), self._room.measures()
        scales = [each for each in _SCALES if each * size >= _SMALLEST]
        pitches = dict.fromkeys((self._usual, (self._usual + self._tightest) / 2, self._tightest))
        is_pinned = self._block.marker or self._block.lines[0].leader or self._room.is_under_rule
        lifts = (0,) if is_pinned else (0, 0.25, 0.5, 1)
        for scale, squeeze in ((1, 1), *product((1, *scales), [_SQUEEZE])):
            # A label stays on one line if it can, and does not become a tower of single words.
            most = 2 * count + 1 if scale > 0.8 else 1000
            for squeezed, measure in product(
                dict.fromkeys((squeeze, _SQUEEZE)), measures if count == 1 else []
            ):
                yield _Attempt(scale * size, squeezed, self._usual, measure, 0, 1)
            for pitch, measure in product(pitches, measures):
                yield _Attempt(scale * size, squeeze, pitch, measure, 0, most, _GAPS[0])
            # Paragraphs are brought close only when narrower letters have not been enough.
            for lift, measure in product(lifts if squeeze < 1 else (), measures):
                yield _Attempt(
                    scale * size, squeeze, self._tightest, measure, lift * scale * size * self._tightest, most
                )
        yield _Attempt(min((1, *scales)) * size, _SQUEEZE, self._tightest, measures[-1], 0, 1000)

    def _broken(self, longest: float) -> list[ShapedWord]:
        longest = min(longest, self._room.box.width / self._block.size)
        return [
            part
            for word in self._words
            for part in (self._shaper.letters(word) if word.width > longest else [word])
        ]

    def _flow(self, words: Sequence[ShapedWord], attempt: _Attempt) -> tuple[list[SetLine], int]:
        """The lines that there is room for, and the number of words that are left."""
        lines: list[SetLine] = []
        size, unit, at = attempt.size, attempt.size * attempt.squeeze, 0
        first = self._block.lines[0]
        baseline = first.baseline + attempt.lift + min(ASCENT * first.size - self._above * size, 0)
        while at < len(words) and len(lines) < attempt.most_lines:
            if not (sides := self._sides(attempt, baseline, lines)):
                break
            end, width, room = at, 0.0, sides[1] - sides[0] + 0.01
            while end < len(words) and width + _at_line_end(words[end]).width * unit <= room:
                width += (words[end].width + words[end].space) * unit
                end += 1
            if end == at:
                break
            own = [*words[at : end - 1], _at_line_end(words[end - 1])]
            width = (sum(word.width + word.space for word in own) - own[-1].space) * unit
            lines.append(self._aligned(own, width, sides, baseline, size, is_last=end == len(words)))
            at, baseline = end, baseline - attempt.pitch * size
        return lines, len(words) - at

    def _sides(self, attempt: _Attempt, baseline: float, before: list[SetLine]) -> tuple[float, float] | None:
        """Where a line may begin and end."""
        room, own, size, alignment = self._room, self._room.box, attempt.size, self._room.alignment
        top, bottom = baseline + (self._above - 0.12) * size, baseline - (self._below - 0.12) * size
        if before:
            top = max(top, before[-1].baseline - (self._below + 0.05) * size)
        elif attempt.lift:
            top += (0.12 + attempt.gap) * size
        if is_beyond := baseline - self._below * size < own.bottom - 0.5:
            bottom -= (0.12 + attempt.gap * bool(before)) * size
        start = self._start(is_first=not before)
        inside = max(start, self._deepest_start) + size / 4
        x = {"centre": own.middle, "right": own.right - size / 4}.get(alignment, inside)
        if not (sides := room.span(top, bottom, x, attempt.measure)):
            return None
        left, right = sides
        if alignment == "centre":
            half = min(own.middle - left, right - own.middle)
            left, right = own.middle - half, own.middle + half
        else:
            left, right = (left, min(right, own.right)) if alignment == "right" else (max(left, start), right)
        return None if is_beyond and before and right - left < 0.6 * own.width else (left, right)

    def _start(self, *, is_first: bool) -> float:
        lines = self._block.lines
        if self._mirrored or (is_first and self._room.box.left < self._block.box.left):
            return self._room.box.left
        return lines[0].box.left if is_first else min(line.box.left for line in lines[1:] or lines)

    def _aligned(
        self,
        words: Sequence[ShapedWord],
        width: float,
        sides: tuple[float, float],
        baseline: float,
        size: float,
        *,
        is_last: bool,
    ) -> SetLine:
        (left, right), alignment, spread = sides, self._room.alignment, 0.0
        if self._mirrored and alignment in _OPPOSITE:
            # A label goes only as far as the longest of those that it is flush with.
            alignment, group = _OPPOSITE[alignment], self._room.flush_with
            left, right = (
                max(left, min(group.left, right - width)),
                min(right, max(group.right, left + width)),
            )
        spaces = sum(run.is_space for word in words for run in word.runs) - bool(words[-1].space)
        if alignment == "justified" and not is_last and right - left - width < _WIDEST_SPACE * size * spaces:
            spread, width = (right - left - width) / spaces, right - left
        elif alignment == "centre":
            left = (left + right - width) / 2
        elif alignment == "right" or (alignment == "justified" and self._shaper.is_right_to_left):
            left = right - width
        box = Box(left, baseline - self._below * size, left + width, baseline + self._above * size)
        return SetLine(words, box, baseline, spread)

    def _cut_short(self, words: list[ShapedWord], attempt: _Attempt) -> Typeset:
        """As much as there is room for, and an ellipsis."""
        ellipsis = self._shaper.words([("…", self._words[0].items[0][1])])
        count = len(words) - self._flow(words, attempt)[1]
        while count and self._flow([*words[:count], *ellipsis], attempt)[1]:
            count -= 1
        lines, _ = self._flow([*words[:count], *ellipsis], attempt)
        return Typeset(lines, attempt.size, attempt.squeeze, is_whole=False)
