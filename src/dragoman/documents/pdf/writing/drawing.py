"""The instructions that draw a translation."""

from collections.abc import Iterator

import pikepdf

from dragoman.documents.pdf import bidi
from dragoman.documents.pdf.geometry import Box, rotation
from dragoman.documents.pdf.paragraphs import KeptGlyphs
from dragoman.documents.pdf.reading.marks import Colour
from dragoman.documents.pdf.writing.editing import NamedResources
from dragoman.documents.pdf.writing.embedding import EmbeddedFont
from dragoman.documents.pdf.writing.fitting import SetLine, Typeset
from dragoman.documents.pdf.writing.fonts import InstalledFont
from dragoman.documents.pdf.writing.shaping import GlyphRun

# For a font that has no italic or no bold: the slant, and the stroke around a letter as a part of its size.
_SLANT, _EMBOLDENING = 0.2, 0.03
_DEVICE_OPERATORS = {1: "g", 3: "rg", 4: "k"}

EmbeddedFonts = dict[InstalledFont, EmbeddedFont]


def placed_runs(line: SetLine, setting: Typeset) -> Iterator[tuple[GlyphRun, Box]]:
    """A line's runs from left to right, each with its place."""
    runs = [run for word in line.words for run in word.runs]
    runs = runs[:-1] if runs and runs[-1].is_space else runs
    left = line.box.left
    for run in bidi.reordered(runs, [run.level for run in runs]):
        right = left + run.width * setting.size * setting.squeeze + line.spread * run.is_space
        yield run, line.box._replace(left=left, right=right)
        left = right


class Pen:
    """Draws one block. It writes a state only where that changes."""

    def __init__(
        self, pdf: pikepdf.Pdf, fonts: EmbeddedFonts, resources: NamedResources, setting: Typeset
    ) -> None:
        self._pdf, self._fonts, self._resources, self._setting = pdf, fonts, resources, setting
        self._grounds: list[str] = []
        self._text: list[str] = []
        self._paths: list[str] = []
        self._state: dict[str, str] = {}

    def instructions(self, angle: int) -> str:
        for line in self._setting.lines:
            for run, box in placed_runs(line, self._setting):
                if run.kept:
                    self._draw_kept(run.kept, box.left, line.baseline)
                else:
                    self._draw_text(run, box.left, line.baseline)
                self._decorate(run, box, line.baseline)
        turning = f"{_numbers(*rotation(angle))} cm"
        return "\n".join(["q", turning, "q", *self._grounds, "Q", "BT", *self._text, "ET", *self._paths, "Q"])

    def _decorate(self, run: GlyphRun, box: Box, baseline: float) -> None:
        style, size = run.style, self._setting.size
        colour, highlight = style.colour, style.highlight
        is_underlined, is_struck = style.is_underlined, style.is_struck
        if run.kept:
            first = run.kept.glyphs[0]
            colour, highlight = (
                first.colour or colour,
                first.highlight.colour if first.highlight else highlight,
            )
            is_underlined, is_struck = is_underlined or bool(first.underline), is_struck or bool(first.strike)

        def band(bottom: float, top: float) -> Box:
            return box._replace(bottom=baseline + bottom * size, top=baseline + top * size)

        if highlight:  # Those of neighbouring runs overlap a little, or a seam would show.
            self._grounds.append(self._filled(band(-0.22, 0.86).grown(0.2, 0), highlight))
        if is_underlined:
            self._paths.append(self._filled(band(-0.16, -0.11), colour))
        if is_struck:
            self._paths.append(self._filled(band(0.25, 0.31), colour))

    def _draw_text(self, run: GlyphRun, left: float, baseline: float) -> None:
        """One glyph of a cluster carries all its text. The others are paths, which nobody can copy."""
        assert run.font
        if run.font not in self._fonts:
            self._fonts[run.font] = EmbeddedFont(self._pdf, run.font)
        font, style, units = self._fonts[run.font], run.style, run.font.face.upem
        size, baseline = self._setting.size * style.size, baseline + style.rise * self._setting.size
        narrowing = self._setting.squeeze * run.stretch
        slant = _SLANT if style.typeface.is_italic and not run.font.is_italic else 0
        is_emboldened = style.typeface.is_bold and run.font.weight < 550
        self._set("colour", self._colour(style.colour))
        self._set("font", f"{self._resources.name('/Font', font.dictionary)} {_numbers(size)} Tf")
        self._set("mode", f"2 Tr {_numbers(_EMBOLDENING * size)} w" if is_emboldened else "0 Tr")
        advance_of = run.font.font.get_glyph_h_advance
        shows: list[str] = []
        pen, reached, height = 0.0, 0.0, None
        for cluster in run.clusters:
            carrier, *others = sorted(cluster.glyphs, key=lambda each: not advance_of(each.glyph))
            code, width = font.code(
                carrier.glyph, cluster.text, cluster.advance - carrier.x if others else None
            )
            start = 1000 * (pen + carrier.x) / units
            if carrier.y != height:
                place = left + start / 1000 * size * narrowing, baseline + carrier.y / units * size
                shows.append(f"{'] TJ ' * bool(shows)}{_numbers(narrowing, 0, slant, 1, *place)} Tm [")
            elif abs(start - reached) > 0.5:
                shows.append(f" {_numbers(reached - start)} ")
            shows.append(f"<{code:04x}>")
            reached, height = start + width, carrier.y
            for other in (each for each in others if font.outline(each.glyph)):
                unit = size / units
                place = left + (pen + other.x) * unit * narrowing, baseline + other.y * unit
                matrix = " ".join(f"{each:.6f}" for each in (unit * narrowing, 0, unit * slant, unit, *place))
                path = f"{_EMBOLDENING * units:.0f} w {font.outline(other.glyph)}"
                paint = "B" if is_emboldened else "f"
                self._paths.append(f"q {self._colour(style.colour)} {matrix} cm {path} {paint} Q")
            pen += cluster.advance
        if shows:
            self._text.append("".join(shows).replace("><", "") + "] TJ")

    def _draw_kept(self, kept: KeptGlyphs, left: float, baseline: float) -> None:
        upright = self._setting.size / kept.size
        across, start = upright * self._setting.squeeze, kept.box.left

        def moved(x: float, y: float) -> tuple[float, float]:
            return left + (x - start) * across, baseline + (y - kept.baseline) * upright

        self._set("mode", "0 Tr")
        for glyph in kept.glyphs:
            a, b, c, d = glyph.shape
            self._set("colour", self._colour(glyph.colour))
            self._set("font", f"{self._resources.name('/Font', glyph.font.dictionary)} 1 Tf")
            matrix = _numbers(a * across, b * upright, c * across, d * upright, *moved(glyph.x, glyph.y))
            self._text.append(f"{matrix} Tm <{glyph.shown[0].code.hex()}> Tj")
        for stroke in kept.strokes:
            box = stroke.box
            place = Box(*moved(box.left, box.bottom), *moved(box.right, box.top))
            self._paths.append(self._filled(place, kept.glyphs[0].colour))

    def _filled(self, box: Box, colour: Colour | None) -> str:
        return f"{self._colour(colour)} {_numbers(box.left, box.bottom, box.width, box.height)} re f"

    def _colour(self, colour: Colour | None) -> str:
        """For filling and for stroking."""
        colour = colour or Colour()
        components, alpha = _numbers(*colour.components), pikepdf.Dictionary(ca=colour.alpha, CA=colour.alpha)
        if colour.space is None:
            operator = _DEVICE_OPERATORS.get(len(colour.components))
            own = f"{components} {operator} {components} {operator.upper()}" if operator else "0 g 0 G"
        else:
            space = self._resources.name("/ColorSpace", colour.space)
            own = f"{space} cs {components} scn {space} CS {components} SCN"
        if colour.alpha < 1 or "alpha" in self._state:
            self._state["alpha"] = "used"
            return f"{own} {self._resources.name('/ExtGState', alpha)} gs"
        return own

    def _set(self, aspect: str, instruction: str) -> None:
        if self._state.get(aspect) != instruction:
            self._state[aspect] = instruction
            self._text.append(instruction)


def _numbers(*values: float) -> str:
    return " ".join(f"{each:.4f}".rstrip("0").rstrip(".") for each in values)
