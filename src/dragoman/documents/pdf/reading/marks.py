"""What a page's content puts on it. Each thing remembers its instruction, so that it can be taken away."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pikepdf

from dragoman.documents.pdf.geometry import Box
from dragoman.documents.pdf.reading.fonts import SourceFont

# The parts of the type size that a line takes above and below its baseline.
ASCENT, DESCENT = 0.78, 0.22


@dataclass(frozen=True, slots=True)
class Colour:
    """Components in a colour space: a device's, told by their number, or else the `space`."""

    components: tuple[float, ...] = (0,)
    alpha: float = 1
    space: pikepdf.Object | None = field(default=None, compare=False)


@dataclass(slots=True)
class Shown:
    """A code in a string. `advance` is how far it moves the pen, in the units of `TJ`."""

    code: bytes
    advance: float
    is_erased: bool = False


@dataclass(slots=True, eq=False)
class Stroke:
    """A thin line, such as an underline or a fraction's bar; or a patch of `colour`, such as a highlight."""

    box: Box
    colour: Colour | None = None
    is_erased: bool = False


@dataclass(slots=True)
class ContentStream:
    """The content of a page, or of one use of a form. The tables are by an instruction's index."""

    owner: pikepdf.Object
    resources: pikepdf.Object
    instructions: list[Any]
    shows: dict[int, list[Shown | float]] = field(default_factory=dict)
    strokes: dict[int, Stroke] = field(default_factory=dict)
    forms: dict[int, "ContentStream"] = field(default_factory=dict)
    pictures: list[int] = field(default_factory=list)
    replaced: dict[int, list[Shown]] = field(default_factory=dict)
    """The codes within marked content that has an `ActualText`."""


class Picture(NamedTuple):
    box: Box
    pixels: int
    is_bilevel: bool


@dataclass(slots=True, eq=False)
class Glyph:
    """A glyph in the frame of its `angle`, with `x` and `y` at the start of its baseline.

    `shape` is the matrix that it is drawn with there. `shown` has its code first, and then those that stand
    or fall with it: spaces after it, and copies that are printed over it. It has no `colour` if that is a
    pattern's, or if it is invisible.
    """

    text: str
    x: float
    y: float
    width: float
    size: float
    angle: int
    font: SourceFont
    shape: tuple[float, float, float, float]
    colour: Colour | None
    shown: list[Shown]
    order: int = 0
    """Its place among the glyphs that the page draws."""
    skew: float = 0
    """How much higher it is than it would be if its scan were straight."""
    tag: int | None = None
    """Its marked content's number in the structure tree."""
    is_bold: bool = False
    is_invisible: bool = False
    is_spaced: bool = False
    """Whether a space follows it."""
    underline: Stroke | None = None
    strike: Stroke | None = None
    highlight: Stroke | None = None
    annotations: tuple[int, ...] = ()
    """The links and highlights that go with it."""

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def box(self) -> Box:
        return Box(self.x, self.y - DESCENT * self.size, self.x + self.width, self.y + ASCENT * self.size)

    @property
    def is_italic(self) -> bool:
        return self.font.typeface.is_italic or abs(self.shape[2]) > 0.15 * abs(self.shape[3])

    def erase(self) -> None:
        for each in (*self.shown, self.underline, self.strike, self.highlight):
            if each:
                each.is_erased = True
