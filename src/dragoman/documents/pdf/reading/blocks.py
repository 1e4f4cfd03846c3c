"""From lines to blocks: a paragraph, a heading, a cell, or as much of a paragraph as stands in one column.

Lines that are stacked evenly are found first. A stack is then cut wherever a line was ended on purpose.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median

import regex

from dragoman.documents.pdf.geometry import Box, around
from dragoman.documents.pdf.reading.lines import TextLine
from dragoman.documents.pdf.reading.marks import Colour, Glyph
from dragoman.documents.pdf.reading.rasters import Raster
from dragoman.documents.pdf.reading.surroundings import Surroundings, measure
from dragoman.text import direction
from dragoman.text.scripts import UNSPACED

# The distance between baselines, as a multiple of the type size: the most that is usual, and double spacing.
_LOOSE, _DOUBLE = 1.75, 2.5
# The most lines of a cell that are taken for one phrase although they begin with capitals.
_TALLEST_CELL = 6
# With so many words in small letters, a line is part of a sentence, and not a title or an address.
_CLAUSE = 5
_BULLET = regex.compile(r"[•·◦‣⁃∙●○■□▪▫►▶▸➢➤✓✔❖◆◇☐☑☒]")
_NUMBER = regex.compile(
    r"[-–—*]|[(\[]?(?:\d{1,3}|[a-zA-Z]|[ivx]{1,4}|[IVX]{1,4})[)\]]|(?:\d{1,2}\.)+\d{0,2}|(?:[a-zA-Z]|[ivx]{1,4}|[IVX]{1,4})\."
)
_ENDED = regex.compile(r"(?r)(?:[\p{Sentence_Terminal}:：][\"'”’»)\]]*\d{0,2}|;(?: \p{Ll}{2,3})?)\Z")
_UNFINISHED = regex.compile(r"(?r)(?:[,，、/(&–-]| (?:\p{Ll}{1,3}|with|from|that|than))\Z")
_LOWER_CASE = regex.compile(r"[\"“‘(]?(?!www\.|https?:)\p{Ll}")
_CASELESS = regex.compile(r"\p{Lo}")
_UNSPACED = regex.compile(rf"[{UNSPACED}]")


@dataclass(slots=True, eq=False)
class TextBlock:
    """Lines that are read as one. A list's `marker` is not among them.

    `is_full` says that its last line had no room for another word, so that it may go on elsewhere.
    """

    lines: list[TextLine]
    marker: TextLine | None = None
    is_full: bool = False
    box: Box = field(init=False)
    size: float = field(init=False)

    def __post_init__(self) -> None:
        self.box = around(line.box for line in self.lines)
        self.size = max(self.lines, key=lambda line: len(line.glyphs)).size

    @property
    def glyphs(self) -> list[Glyph]:
        return [glyph for line in self.lines for glyph in line.glyphs]

    @property
    def text(self) -> str:
        return " ".join(line.text for line in self.lines)

    @property
    def angle(self) -> int:
        return self.lines[0].glyphs[0].angle

    @property
    def pitch(self) -> float | None:
        """The distance between its baselines."""
        first, last = self.lines[0], self.lines[-1]
        return (first.baseline - last.baseline) / (len(self.lines) - 1) if first is not last else None

    @property
    def is_scanned(self) -> bool:
        return self.lines[0].glyphs[0].is_invisible

    @property
    def is_prose(self) -> bool:
        return len(self.lines) > 1 and self.box.width > 12 * self.size

    def move_to_its_start(self) -> None:
        """A crooked scan is read as if it were straight, but a label must stay level with its figures."""
        rise = min(self.glyphs, key=lambda glyph: glyph.x).skew
        for line in [*self.lines, self.marker] if self.marker else self.lines:
            line.baseline += rise
            line.box = line.box._replace(bottom=line.box.bottom + rise, top=line.box.top + rise)
        self.box = around(line.box for line in self.lines)


def is_ended(text: str) -> bool:
    return _ENDED.search(text) is not None


def starts_small(text: str) -> bool:
    return _LOWER_CASE.match(text) is not None


def are_alike(one: TextLine, other: TextLine) -> bool:
    """Whether they have one size, as far as that can be told."""
    return abs(one.size - other.size) <= (0.2 if one.glyphs[0].is_invisible else 0.06) * max(
        one.size, other.size
    )


def find(lines: Sequence[TextLine], ink: Raster, pictures: Sequence[Box]) -> list[TextBlock]:
    """The blocks of one frame, whose edges are in `ink`."""
    ordered = sorted(lines, key=lambda line: (-line.baseline, line.box.left))
    markers = _loose_markers(ordered)
    taken = set(markers.values())
    stacks = _stacks([line for line in ordered if line not in taken], ink)
    page = Surroundings(ordered, stacks, markers, ink, pictures)
    return [block for stack in stacks for block in _Stack(stack, page).blocks()]


def _has_letters(line: TextLine) -> bool:
    return sum(glyph.text.isalpha() for glyph in line.glyphs) > 1


def _is_marker(glyphs: Sequence[Glyph]) -> bool:
    text = "".join(each.text for each in glyphs)
    return _is_bullet(glyphs) or _NUMBER.fullmatch(text) is not None


def _is_bullet(glyphs: Sequence[Glyph]) -> bool:
    first = glyphs[0]
    return len(glyphs) == 1 and (
        not (first.text or first.font.is_maths)
        or first.font.is_ornament
        or bool(_BULLET.fullmatch(first.text))
    )


def _loose_markers(lines: list[TextLine]) -> dict[TextLine, TextLine]:
    """The bullets and numbers that stand apart, by the line that each belongs to."""
    markers = {}
    for at, marker in enumerate(lines):
        if len(marker.glyphs) > 8 or not (_is_marker(marker.glyphs) or marker.text == "o"):
            continue
        for line in lines[max(at - 6, 0) : at + 6]:
            is_level = abs(line.baseline - marker.baseline) < 0.4 * line.size
            if is_level and 0 < line.box.left - marker.box.right < 3 * line.size and _has_letters(line):
                markers[line] = marker
                break
    return {line: marker for line, marker in markers.items() if marker not in markers}


def _stacks(lines: list[TextLine], ink: Raster) -> list[list[TextLine]]:
    """Lines of one size, each under the last and with no rule between them."""
    above: dict[TextLine, TextLine] = {}
    for at, line in enumerate(lines):
        over = []
        for other in (lines[earlier] for earlier in range(at - 1, max(at - 400, -1), -1)):
            if other.baseline - line.baseline > _DOUBLE * line.size:
                break
            if other.baseline - line.baseline > 0.6 * line.size and other.box.shared_width(line.box) > 0:
                over.append(other)
        nearest = [each for each in over if each.baseline - over[0].baseline < 0.5 * line.size]
        if len(nearest) == 1 and are_alike(line, nearest[0]) and not _is_ruled_off(nearest[0], line, ink):
            above[line] = nearest[0]
    pitches = [
        (other.baseline - line.baseline) / line.size for line, other in above.items() if len(line.glyphs) > 40
    ]
    loosest = max(_LOOSE, 1.1 * median(pitches)) if len(pitches) > 4 else _LOOSE
    stacks: list[list[TextLine]] = []
    ends: dict[TextLine, list[TextLine]] = {}
    for line in lines:
        upper = above.get(line)
        if upper in ends and upper.baseline - line.baseline <= loosest * line.size:
            ends[line] = ends.pop(upper)
            ends[line].append(line)
        else:
            ends[line] = [line]
            stacks.append(ends[line])
    return stacks


def _is_ruled_off(upper: TextLine, lower: TextLine, ink: Raster) -> bool:
    left, right = max(upper.box.left, lower.box.left), min(upper.box.right, lower.box.right)
    between = ink.within(
        Box(left, lower.baseline + 0.65 * lower.size, right, upper.baseline - 0.05 * upper.size)
    )
    letters = Box(left, lower.baseline, right, lower.baseline + 0.6 * lower.size)
    return bool(between.size and between.mean(axis=1).max() > 0.9 and ink.share(letters) < 0.3)


class _Stack:
    def __init__(self, lines: list[TextLine], page: Surroundings) -> None:
        self._lines, self._page = lines, page
        self._box = box = around(line.box for line in lines)
        self._size = size = median(line.size for line in lines)
        self._near = (0.9 if lines[0].glyphs[0].is_invisible else 0.4) * size
        self._is_turned = direction.reads_right_to_left("".join(line.text for line in lines))
        # Whether the lines are known to end at a margin, and not just where the longest happens to.
        self._is_wrapped = bool(measure(lines) or (len(lines) < 3 and box.width > 28 * size))
        small = sum(starts_small(line.text) for line in lines)
        self._is_prose = self._is_wrapped and len(lines) > 3 and 2 * small > len(lines)
        columns = [
            each
            for each in page.measures
            if abs(each.left - box.left) < 2 * size and -size < each.right - box.right < 0.3 * each.width
        ]
        if columns and not self._is_wrapped and not self._is_turned:
            self._box, self._is_wrapped = box._replace(right=min(each.right for each in columns)), True
        pitches = Counter(round(one.baseline - other.baseline) for one, other in pairwise(lines))
        self._pitch = min((each for each in pitches if 3 * pitches[each] >= max(pitches.values())), default=0)

    def blocks(self) -> Iterator[TextBlock]:
        paragraphs: list[tuple[TextLine | None, list[TextLine]]] = []
        for line in self._lines:
            marker, rest = self._marked(line)
            is_bullet = marker is not None and _is_bullet(marker.glyphs)
            if paragraphs and not is_bullet and self._goes_on(*paragraphs[-1], line, marker):
                paragraphs[-1][1].append(line)
                if marker and rest is line:  # It is the next column's, as an equation's number is.
                    yield TextBlock([marker])
            else:
                paragraphs.append((marker, [rest]))
        for marker, lines in paragraphs:
            # A ragged paragraph's last line may leave as much room as its others do.
            most = max([5 * self._size, *(self._room(line) + self._size for line in lines[1:-1])])
            yield TextBlock(lines, marker, self._is_wrapped and self._room(lines[-1]) < most)

    def _marked(self, line: TextLine) -> tuple[TextLine | None, TextLine]:
        """What may be its marker, and the rest."""
        if line in self._page.markers:
            return self._page.markers[line], line
        glyphs = line.glyphs
        count = (
            1
            if _is_bullet(glyphs[:1])
            else next((at for at, each in enumerate(glyphs, 1) if each.is_spaced), 0)
        )
        if 0 < count < len(glyphs) and _is_marker(glyphs[:count]) and _has_letters(line):
            return TextLine(glyphs[:count]), TextLine(glyphs[count:], line.leader)
        return None, line

    def _room(self, line: TextLine) -> float:
        """What is free after its end, up to the margin or to a picture."""
        left, right = self._page.between_pictures(line, self._box)
        return line.box.left - left if self._is_turned else right - line.box.right

    def _start(self, line: TextLine) -> float:
        return -line.box.right if self._is_turned else line.box.left

    def _goes_on(
        self, marker: TextLine | None, lines: list[TextLine], line: TextLine, number: TextLine | None
    ) -> bool:
        """Whether a line, which may seem to have a `number`, continues a paragraph."""
        last, size = lines[-1], self._size
        before, room = last.text, self._room(last)
        if last.leader or last.baseline - line.baseline > 1.12 * self._pitch + 0.5 + self._near / 4:
            return False
        if not (_has_letters(last) or _has_letters(line)) or self._are_rows(last, line):
            return False
        is_small = starts_small(line.text) and (not number or line in self._page.markers)
        ended, is_full = is_ended(before), room < _first_word(line) + size
        if not self._is_aligned(lines, line, is_small=is_small):
            return False
        is_sibling = marker and number and abs(self._start(marker) - self._start(number)) < size
        if number and (ended or is_sibling or not (self._is_wrapped and is_full)):
            return False
        words = len(before.split())
        if is_small and not ended:
            is_label = words == 1 and starts_small(before) and len(lines) == 1 and before[-1] != "-"
            # Lines that end alike may run round something that is not known to be there.
            is_even = any(abs(self._room(each) - room) < size for each in (line, *lines[-2:-1]))
            is_long = (room < 0.45 * self._box.width and words > 2) or (is_even and words > 4)
            return (is_full and not is_label) or is_long
        if _looks(last).isdisjoint(_looks(line)):
            return False
        if ended and line.glyphs[0].is_bold and not last.glyphs[-2:][0].is_bold:  # A run-in heading.
            return False
        if _UNFINISHED.search(before) and _has_letters(last):
            return is_full or (self._is_wrapped and room < 0.15 * self._box.width)
        if not is_full:
            return False
        if self._page.has_figure_beside(last) and self._page.has_figure_beside(line) and words < 7:
            return False
        return self._is_wrapped or (not ended and self._seems_wrapped(last, line))

    def _are_rows(self, last: TextLine, line: TextLine) -> bool:
        """Some files draw wrapped text across too, a line at a time. Then only its words tell."""
        if self._is_prose or (_UNFINISHED.search(last.text) and _has_letters(last)):
            return False
        if starts_small(line.text) and (len(self._lines) < 3 or len(last.text.split()) > 6):
            return False
        return self._page.are_drawn_as_rows(last, line)

    def _is_aligned(self, lines: list[TextLine], line: TextLine, *, is_small: bool) -> bool:
        """Whether a line stands where a paragraph's next one would."""
        last, size = lines[-1], self._size
        indent = self._start(line) - self._start(last)
        # An indented line that ends short is centred by chance, if those before it are not.
        compared = [last] if is_small else lines[-3:]
        is_centred = all(abs(line.box.middle - each.box.middle) < self._near for each in compared)
        if abs(indent) < self._near or is_centred:
            return True
        if self._is_indented_by_picture(line if indent > 0 else last):
            return True
        if len(lines) == 1 and abs(indent) < 12 * size:  # A first line is indented, or hangs.
            return indent < 0 or is_small or not is_ended(last.text)
        return is_small and abs(line.box.right - last.box.right) < 0.1 * size

    def _is_indented_by_picture(self, line: TextLine) -> bool:
        left, right = self._page.between_pictures(line, self._box)
        return right < self._box.right if self._is_turned else left > self._box.left

    def _seems_wrapped(self, last: TextLine, line: TextLine) -> bool:
        """For a few short lines, which might as well be an address or a list."""
        if _CASELESS.match(line.text) and last.box.width > 10 * self._size:
            return True
        if _is_name_broken(last.text, line.text):
            return True
        if len(self._lines) > _TALLEST_CELL or not (_has_letters(last) and _has_letters(line)):
            return False
        is_centred = abs(self._start(line) - self._start(last)) >= self._near
        is_large = self._size > 1.25 * self._page.usual_size and self._pitch < 1.45 * self._size
        if len(self._lines) < 4 and (is_large or (is_centred and last.glyphs[0].is_bold)):  # A heading.
            return True
        return last.box.width + _first_word(line) + 1.5 * self._size > self._page.cell_width(last)


def _is_name_broken(before: str, after: str) -> bool:
    """Whether a sentence ends on the next line, which has a capital only because a name runs on there."""
    words = before.split()
    is_sentence = sum(map(starts_small, words)) >= _CLAUSE and after.endswith(".")
    return is_sentence and words[-1].istitle() and after[0].isupper()


def _first_word(line: TextLine) -> float:
    """The width of what would have had to fit on the line before."""
    first = line.glyphs[0]
    last = next(
        (each for each in line.glyphs if each.is_spaced or _UNSPACED.match(each.text)), line.glyphs[-1]
    )
    return max(last.right - first.x, first.right - last.x)


def _looks(line: TextLine) -> set[tuple[bool, Colour | None]]:
    """A heading and its text have none in common."""
    letters = [each for each in line.glyphs if each.text.isalnum()] or line.glyphs
    return {(each.is_bold, Colour() if each.underline else each.colour) for each in letters}
