"""From glyphs to lines. A line ends at a column's gutter and at a table's cell."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from statistics import median

import regex

from dragoman.documents.pdf import bidi
from dragoman.documents.pdf.geometry import Box, around
from dragoman.documents.pdf.reading.marks import ASCENT, DESCENT, Glyph
from dragoman.documents.pdf.reading.rasters import Raster
from dragoman.text import direction

# Gaps, as parts of the type size. The first is between words. The second ends a line unless it is justified,
# and the third does so between pieces that the file does not draw one after the other.
_SPACE, _WIDE, _APART = 0.14, 0.85, 0.55
_MOST_WORDS = 25
_WORD = regex.compile(r"\p{L}{3}")
_LEADER = regex.compile(r"[.·…_]{4,}")
# TeX prints an accent as a glyph of its own.
_ACCENTS = dict(
    zip(
        "´`¨ˆ˜¯˘˙˚˝ˇ¸˛",
        "\u0301\u0300\u0308\u0302\u0303\u0304\u0306\u0307\u030a\u030b\u030c\u0327\u0328",
        strict=True,
    )
)


@dataclass(slots=True, eq=False)
class TextLine:
    """Glyphs in reading order, all in one frame. A `leader` is the dots that lead on to a page number."""

    glyphs: list[Glyph]
    leader: list[Glyph] = field(default_factory=list)
    size: float = field(init=False)
    baseline: float = field(init=False)
    box: Box = field(init=False)

    def __post_init__(self) -> None:
        usual = Counter((round(each.size, 1), round(each.y, 1)) for each in self.glyphs)
        largest = max(size for size, _ in usual)
        # Indexes and small capitals may outnumber the rest.
        size, self.baseline = max(usual, key=lambda key: usual[key] * (key[0] / largest) ** 3)
        letters = (
            each.size for each in self.glyphs if each.text.isalnum() and abs(each.y - self.baseline) < 0.2
        )
        self.size = round(max((each for each in letters if each < 1.4 * size), default=size), 1)
        if self.glyphs[0].is_invisible:  # A scan's line may slope.
            self.baseline = median(each.y - each.skew for each in self.glyphs)
        left, right = min(each.x for each in self.glyphs), max(each.right for each in self.glyphs)
        self.box = Box(left, self.baseline - DESCENT * self.size, right, self.baseline + ASCENT * self.size)

    @property
    def text(self) -> str:
        return "".join(each.text + " " * each.is_spaced for each in self.glyphs).strip()

    @property
    def signs(self) -> str:
        """One character for each glyph, so that a place in it is a glyph's index."""
        return "".join(each.text[:1] or "*" for each in self.glyphs)

    @property
    def extent(self) -> Box:
        """Its box, with whatever is raised or lowered."""
        return self.box if self.glyphs[0].is_invisible else around(each.box for each in self.glyphs)


def find(glyphs: Sequence[Glyph], ink: Raster) -> list[TextLine]:
    """The lines of one frame, whose edges are in `ink`."""
    pieces = _without_copies(map(TextLine, _runs(glyphs, ink)))
    lines = _side_by_side(_justified(pieces, ink), ink)
    for line in lines:
        _set_in_order(line)
    return [part for line in lines for part in _at_leaders(line)]


def without_spaces(glyphs: Iterable[Glyph]) -> list[Glyph]:
    """Spaces, and glyphs that are printed twice to look bold, are noted on the glyph before them."""
    fewer: list[Glyph] = []
    for glyph in glyphs:
        last = fewer[-1] if fewer else None
        if glyph.text == " ":
            if last:
                last.shown += glyph.shown
                last.is_spaced |= glyph.x < last.right + last.size and abs(glyph.y - last.y) < last.size / 2
        elif last and _is_copy(glyph, last):
            last.shown, last.is_bold = last.shown + glyph.shown, True
        else:
            fewer.append(glyph)
    return fewer


def is_parted(ink: Raster, left: float, right: float, baseline: float, size: float) -> bool:
    """Whether an upright rule passes between two places on a line."""
    gap = ink.within(Box(left, baseline - 0.1 * size, right, baseline + 0.7 * size).grown(0.6 * ink.pixel, 0))
    if not (gap.size and gap.all(axis=0).any()):
        return False
    return ink.share(Box(left - 2 * size, baseline, right + 2 * size, baseline + 0.6 * size)) < 0.3


def _is_copy(glyph: Glyph, other: Glyph) -> bool:
    near = min(0.12 * glyph.size, 0.4 * glyph.width)
    return glyph.text == other.text and abs(glyph.x - other.x) < near and abs(glyph.y - other.y) < near


def _runs(glyphs: Sequence[Glyph], ink: Raster) -> Iterator[list[Glyph]]:
    """Glyphs that follow each other, both in the file and on the page."""
    run: list[Glyph] = []
    anchor, right = glyphs[0], 0.0
    for glyph in glyphs:
        if run and not _goes_on(glyph, run, anchor, right, ink):
            yield run
            run = []
        if not run or (glyph.size > 0.9 * anchor.size and not glyph.font.is_maths):
            anchor = glyph
        right = max(right, glyph.right) if run else glyph.right
        run.append(glyph)
    yield run


def _goes_on(glyph: Glyph, run: list[Glyph], anchor: Glyph, right: float, ink: Raster) -> bool:
    """`anchor` is the run's latest glyph that is not an index."""
    size, last = max(anchor.size, glyph.size), run[-1]
    shift, gap = abs(glyph.y - anchor.y), glyph.x - right
    if glyph.is_invisible != last.is_invisible or gap > _WIDE * (size + min(anchor.size, glyph.size)) / 2:
        return False
    if gap > 0.1 * size and is_parted(ink, right, glyph.x, anchor.y, size):
        return False
    if glyph.is_invisible:
        return shift < 0.45 * size and gap > -0.5 * size and min(anchor.size, glyph.size) > 0.6 * size
    if glyph.font.is_maths or anchor.font.is_maths:
        return shift < 0.9 * size and glyph.x > max(run[0].x, right - 6 * size)
    if glyph.size < 0.9 * size:  # An index, or a part of a fraction.
        return shift < 0.6 * size and glyph.x > max(run[0].x, right - 6 * size)
    if anchor.size < 0.9 * size:
        return shift < 0.6 * size and gap > -0.5 * size
    return shift < 0.45 * size and glyph.x > last.x - 0.5 * size


def _without_copies(pieces: Iterable[TextLine]) -> list[TextLine]:
    """Of a text and its shadow or outline, only the topmost."""
    kept: list[TextLine] = []
    by_text: dict[str, list[TextLine]] = {}
    for piece in pieces:
        alike = by_text.setdefault(piece.text, [])
        under = next((each for each in alike[-20:] if _is_copy(piece.glyphs[0], each.glyphs[0])), None)
        if under and len(under.glyphs) == len(piece.glyphs):
            for lower, upper in zip(under.glyphs, piece.glyphs, strict=True):
                lower.shown, lower.colour = lower.shown + upper.shown, upper.colour or lower.colour
        else:
            alike.append(piece)
            kept.append(piece)
    return kept


def _justified(pieces: list[TextLine], ink: Raster) -> list[TextLine]:
    """Join a loose line's words. It ends at a margin that long lines reach, with gaps alike or small."""
    rows: list[list[TextLine]] = []
    for piece in pieces:
        if rows and _is_next(rows[-1][-1], piece, ink):
            rows[-1].append(piece)
        else:
            rows.append([piece])
    by_margin: dict[int, list[TextLine]] = {}
    for piece in pieces:
        if piece.box.width > 10 * piece.size:
            by_margin.setdefault(round(piece.box.right), []).append(piece)
    lines: list[TextLine] = []
    for row in rows:
        groups = [list(row[0].glyphs)]
        for at in range(1, len(row)):
            if _is_stretched(row, at, by_margin):
                groups[-1] += row[at].glyphs
            else:
                groups.append(list(row[at].glyphs))
        lines += row if len(groups) == len(row) else map(TextLine, groups)
    return lines


def _is_next(one: TextLine, other: TextLine, ink: Raster) -> bool:
    is_level = (
        abs(one.baseline - other.baseline) < 0.2 * one.size and abs(one.size - other.size) < 0.1 * one.size
    )
    is_after = other.box.left > one.box.right
    return is_level and is_after and not is_parted(ink, one.box.right, other.box.left, one.baseline, one.size)


def _is_stretched(row: list[TextLine], at: int, by_margin: dict[int, list[TextLine]]) -> bool:
    """Whether the gap before a piece is only a space."""
    before, size = row[at - 1], row[at].size
    gap = row[at].box.left - before.box.right
    for end in range(at, min(at + _MOST_WORDS, len(row))):
        margin = row[end].box.right
        spanning = [
            abs(each.baseline - before.baseline) / size
            for step in (-1, 0, 1)
            for each in by_margin.get(round(margin) + step, [])
            if abs(each.box.right - margin) < 0.1 * size and each.box.left < before.box.right - size
        ]
        pieces = row[max(at - 2, 0) : end + 1]
        if not spanning or not any(_WORD.search(each.text) for each in row[: end + 1]):
            continue
        has_twin = sum(abs(b.box.left - a.box.right - gap) < 0.03 * gap for a, b in pairwise(pieces)) > 1
        is_adjacent = min(spanning) < 2.1
        if (is_adjacent or len(spanning) > 2) and (has_twin or gap < (1.8 if is_adjacent else 1.2) * size):
            return True
    return False


def _side_by_side(pieces: list[TextLine], ink: Raster) -> list[TextLine]:
    """Join pieces that touch, in whatever order the file draws them."""
    rows: list[list[TextLine]] = []
    for piece in sorted(pieces, key=lambda each: each.baseline):
        if rows and piece.baseline - rows[-1][0].baseline < 0.3 * min(piece.size, rows[-1][0].size):
            rows[-1].append(piece)
        else:
            rows.append([piece])
    lines = []
    for row in rows:
        row.sort(key=lambda each: each.box.left)
        groups = [[row[0]]]
        for one, other in pairwise(row):
            gap, size = other.box.left - one.box.right, min(one.size, other.size)
            is_alike = size > 0.6 * max(one.size, other.size)
            is_alike &= one.glyphs[0].is_invisible == other.glyphs[0].is_invisible
            is_near = -0.4 * size < gap < _APART * size
            if is_alike and is_near and not is_parted(ink, one.box.right, other.box.left, one.baseline, size):
                groups[-1].append(other)
            else:
                groups.append([other])
        lines += [
            TextLine([glyph for piece in group for glyph in piece.glyphs]) if len(group) > 1 else group[0]
            for group in groups
        ]
    return lines


def _set_in_order(line: TextLine) -> None:
    """Settle where its spaces are, put accents on their letters, and order the glyphs as they are read."""
    glyphs = line.glyphs
    for at in reversed([at for at, each in enumerate(glyphs) if each.text in _ACCENTS]):
        accent = glyphs[at]
        under = (
            each for each in glyphs[max(at - 1, 0) : at + 2] if each is not accent and each.text.isalpha()
        )
        if letter := next((each for each in under if each.x < accent.box.middle < each.right), None):
            letter.text = unicodedata.normalize("NFC", letter.text.replace("ı", "i") + _ACCENTS[accent.text])
            letter.shown += glyphs.pop(at).shown
    gaps, right = [], glyphs[0].right
    for glyph in glyphs[1:]:
        gaps.append((glyph.x - right) / line.size)
        right = max(right, glyph.right)
    # In letter-spaced text every gap is wide.
    tracking = min(max(sorted(gaps)[len(gaps) // 4], 0), 0.4) if len(gaps) > 2 else 0
    spaces = [
        gap > tracking + _SPACE or (glyph.is_spaced and (gap > tracking + 0.04 or glyph.is_invisible))
        for glyph, gap in zip(glyphs, gaps, strict=False)
    ]
    if not bidi.has_right_to_left(text := "".join(each.text for each in glyphs)):
        for glyph, is_spaced in zip(glyphs, [*spaces, False], strict=True):
            glyph.is_spaced = is_spaced
        return
    seen: list[Glyph | None] = []
    for glyph, is_spaced in zip(glyphs, [*spaces, False], strict=True):
        glyph.is_spaced = False
        seen += [glyph, None] if is_spaced else [glyph]
    is_right_to_left = direction.reads_right_to_left(text)
    levels = bidi.levels("".join((each.text[:1] or "*") if each else " " for each in seen), is_right_to_left)
    read = bidi.reordered(seen, levels)
    for one, other in pairwise(read):
        if one and not other:
            one.is_spaced = True
    line.glyphs = [each for each in read if each]


def _at_leaders(line: TextLine) -> Iterator[TextLine]:
    start, signs = 0, line.signs
    if "****" in signs:  # A narrow glyph of unknown meaning that is repeated so often is a dot.
        runs = [list(run) for _, run in groupby(line.glyphs, lambda each: each.shown[0].code)]
        signs = "".join(
            each.text[:1] or ("." if len(run) > 3 and each.width < 0.4 * each.size else "*")
            for run in runs
            for each in run
        )
    for dots in _LEADER.finditer(signs):
        leader = line.glyphs[dots.start() : dots.end()]
        yield (
            TextLine(line.glyphs[start : dots.start()], leader) if dots.start() > start else TextLine(leader)
        )
        start = dots.end()
    if start < len(line.glyphs):
        yield TextLine(line.glyphs[start:]) if start else line
