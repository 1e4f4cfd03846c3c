"""Following a page's instructions, as far as is needed to know where each glyph, thin line and picture is."""

import math
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

import pikepdf
from cachetools import LRUCache

from dragoman.documents.document import Document
from dragoman.documents.pdf.geometry import Affine, Box, rotation, spanning
from dragoman.documents.pdf.reading.fonts import SourceFont, is_text
from dragoman.documents.pdf.reading.marks import Colour, ContentStream, Glyph, Picture, Shown, Stroke
from dragoman.errors import TooLarge

# On one page, with a form's counted each time that it is drawn.
_MOST_INSTRUCTIONS, _MOST_GLYPHS, _DEEPEST = 2_000_000, 100_000, 20
# In points: the thickest stroke, and the tallest patch that may be a highlight.
_THIN, _LOW = 2.5, 100
# The points of a rectangle's path, and of one with round corners.
_SQUARE, _ROUNDED = 5, 10
_FILLED_AND_STROKED, _INVISIBLE, _CLIPPING = 2, 3, 4
# The degrees by which a scan's text may be askew and still count as level.
_ASKEW = 4
_DEVICE_SPACES = {"/DeviceGray": (0,), "/DeviceRGB": (0, 0, 0), "/DeviceCMYK": (0, 0, 0, 1)}
_PAINTING = {"S", "s", "f", "F", "f*", "B", "B*", "b", "b*"}
_TEXT_STATE = {"Tc": "letter_spacing", "Tw": "word_spacing", "Tz": "scale", "TL": "leading", "Ts": "rise"}


class FontCache:
    """The fonts that were used lately. Some files have new ones on every page."""

    def __init__(self) -> None:
        self._fonts: LRUCache[object, SourceFont] = LRUCache(200)
        self._uses = Counter[tuple[str, bool]]()

    def note_emphasis(self, glyphs: list[Glyph]) -> None:
        """Where most text so far is in a light weight, the regular one is its bold."""
        self._uses.update((glyph.font.typeface.family, glyph.font.is_light) for glyph in glyphs)
        light = {family for family, _ in self._uses if self._uses[family, True] > self._uses[family, False]}
        for glyph in glyphs if light else []:
            glyph.is_bold |= glyph.font.typeface.family in light and not glyph.font.is_light

    def get(self, dictionary: pikepdf.Object) -> SourceFont:
        key = dictionary.objgen if dictionary.is_indirect else dictionary.unparse()
        if key not in self._fonts:
            self._fonts[key] = SourceFont(dictionary)
        return self._fonts[key]


@dataclass(slots=True)
class _State:
    matrix: Affine = field(default_factory=Affine)
    colour: Colour = field(default_factory=Colour)
    is_pattern: bool = False
    line_width: float = 1
    font: SourceFont | None = None
    size: float = 0
    letter_spacing: float = 0
    word_spacing: float = 0
    scale: float = 100
    leading: float = 0
    rise: float = 0
    mode: int = 0


@dataclass(slots=True)
class _Section:
    """Marked content that is open."""

    index: int
    first_glyph: int
    tag: int | None
    actual_text: str | None


class PageContent:
    """All that a page draws, in the order in which it does."""

    def __init__(self, page: pikepdf.Page, fonts: FontCache, document: Document, number: int) -> None:
        self.glyphs: list[Glyph] = []
        self.strokes: list[Stroke] = []
        self.patches: list[Stroke] = []
        self.pictures: list[Picture] = []
        self.is_text_under_pictures = False
        self.fonts, self._where, self._instructions = fonts, f"{document.name}, page {number}", 0
        self._plain_forms: dict[tuple[int, int], int] = {}
        self.stream = ContentStream(page.obj, page.resources, list(pikepdf.parse_content_stream(page)))
        self.follow(self.stream, _State(), None, 0)
        fonts.note_emphasis(self.glyphs)

    def follow(self, stream: ContentStream, state: _State, tag: int | None, depth: int) -> None:
        self._count(len(stream.instructions), depth)
        _Interpreter(self, stream, state, tag, depth).run()

    def follow_form(
        self, form: pikepdf.Object, resources: pikepdf.Object, state: _State, tag: int | None, depth: int
    ) -> ContentStream | None:
        """None for a form with neither text nor pictures, such as a chart's marker. It is read only once."""
        if form.objgen in self._plain_forms:
            self._count(self._plain_forms[form.objgen], depth)
            return None
        instructions, found = self._instructions, len(self.glyphs) + len(self.pictures)
        strokes, patches = len(self.strokes), len(self.patches)
        stream = ContentStream(
            form, form.get("/Resources", resources), list(pikepdf.parse_content_stream(form))
        )
        matrix = Affine(*map(float, form.get("/Matrix", Affine()))).then(state.matrix)
        self.follow(stream, replace(state, matrix=matrix), tag, depth + 1)
        if len(self.glyphs) + len(self.pictures) > found:
            return stream
        del self.strokes[strokes:], self.patches[patches:]
        self._plain_forms[form.objgen] = self._instructions - instructions
        return None

    def check_glyphs(self, more: int) -> None:
        if len(self.glyphs) + more > _MOST_GLYPHS:
            raise TooLarge(f"{self._where}: a page may have at most {_MOST_GLYPHS:,} characters")

    def _count(self, instructions: int, depth: int) -> None:
        self._instructions += instructions
        if self._instructions > _MOST_INSTRUCTIONS or depth > _DEEPEST:
            raise TooLarge(
                f"{self._where}: a page may have at most {_MOST_INSTRUCTIONS:,} drawing instructions, "
                f"in forms {_DEEPEST} levels deep"
            )


class _Interpreter:
    def __init__(
        self, page: PageContent, stream: ContentStream, state: _State, tag: int | None, depth: int
    ) -> None:
        self._page, self._stream, self._state, self._depth = page, stream, state, depth
        self._saved: list[_State] = []
        self._sections = [_Section(-1, 0, tag, None)]
        self._line = self._pen = Affine()
        self._path: list[tuple[float, float]] = []

    def run(self) -> None:
        for index, instruction in enumerate(self._stream.instructions):
            # Viewers pass over an instruction whose operands are wrong, and so many files have one.
            with suppress(TypeError, IndexError):
                self._obey(index, str(instruction.operator), instruction.operands)

    def _obey(self, index: int, operator: str, operands: Any) -> None:
        state = self._state
        match operator:
            case "Tj" | "TJ" | "'" | '"':
                if operator == '"':
                    state.word_spacing, state.letter_spacing = float(operands[0]), float(operands[1])
                if operator in "'\"":
                    self._move(0, -state.leading)
                self._show(index, operands[0] if operator == "TJ" else [operands[len(operands) - 1]])
            case "Td" | "TD":
                state.leading = -float(operands[1]) if operator == "TD" else state.leading
                self._move(float(operands[0]), float(operands[1]))
            case "T*":
                self._move(0, -state.leading)
            case "Tm" | "BT":
                self._line = self._pen = Affine(*map(float, operands)) if operator == "Tm" else Affine()
            case "Tf":
                font = self._resource("/Font", operands[0])
                state.font, state.size = self._page.fonts.get(font) if font else None, float(operands[1])
            case "Tr":
                state.mode = int(operands[0])
            case "Tc" | "Tw" | "Tz" | "TL" | "Ts":
                setattr(state, _TEXT_STATE[operator], float(operands[0]))
            case "q":
                self._saved.append(replace(state))
            case "Q":
                self._state = self._saved.pop()
            case "cm":
                state.matrix = Affine(*map(float, operands)).then(state.matrix)
            case "w":
                state.line_width = float(operands[0])
            case "g" | "rg" | "k" | "cs" | "sc" | "scn" | "gs":
                self._colour(operator, operands)
            case "m" | "l" | "c" | "v" | "y" | "re" | "n":
                self._extend_path(operator, list(map(float, operands)))
            case _ if operator in _PAINTING:
                self._paint(index, operator)
            case "Do":
                self._draw(index, self._resource("/XObject", operands[0]))
            case "INLINE IMAGE":
                self._picture(index, operands[0].obj)
            case "BMC" | "BDC":
                self._open_section(index, operands[1] if operator == "BDC" else None)
            case "EMC" if len(self._sections) > 1:
                self._close_section(self._sections.pop())

    def _resource(self, kind: str, name: Any) -> pikepdf.Object | None:
        named = self._stream.resources.get(kind)
        return named.get(name) if isinstance(named, pikepdf.Dictionary) else None

    def _move(self, across: float, up: float) -> None:
        self._line = self._pen = Affine(e=across, f=up).then(self._line)

    def _show(self, index: int, parts: Any) -> None:
        state, font = self._state, self._state.font
        if not font or not state.size:
            return
        scaled = Affine(state.size * state.scale / 100, 0, 0, state.size, 0, state.rise)
        on_page = scaled.then(self._pen).then(state.matrix)
        angle = round(math.degrees(math.atan2(on_page.b, on_page.a))) % 360
        if state.mode == _INVISIBLE and abs((angle + 45) % 90 - 45) <= _ASKEW:
            angle = round(angle / 90) * 90 % 360
        a, b, c, d, x, y = on_page.then(rotation(-angle))
        has_colour = state.mode in (0, _FILLED_AND_STROKED) and not state.is_pattern
        is_bold = font.typeface.is_bold or state.mode == _FILLED_AND_STROKED
        glyphs, pen = self._page.glyphs, 0.0
        shows = self._stream.shows[index] = []
        for part in parts:
            if isinstance(part, int | Decimal):
                shows.append(float(part))
                pen -= float(part) / 1000
                continue
            self._page.check_glyphs(len(string := bytes(part)))
            for character in font.characters(string):
                spacing = state.letter_spacing + state.word_spacing * (character.code == b" ")
                advance = character.width + spacing / state.size
                shows.append(shown := Shown(character.code, -1000 * advance))
                if state.mode < _CLIPPING and d:
                    glyph = Glyph(
                        text=character.text,
                        x=x + pen * a,
                        y=y + pen * b,
                        width=character.width * a,
                        size=abs(d) * font.em,
                        angle=angle,
                        font=font,
                        shape=(a, b, c, d),
                        colour=state.colour if has_colour else None,
                        shown=[shown],
                        order=len(glyphs),
                        tag=self._sections[-1].tag,
                        is_bold=is_bold,
                        is_invisible=state.mode == _INVISIBLE,
                    )
                    glyphs.append(glyph)
                pen += advance
        self._pen = Affine(e=pen * scaled.a).then(self._pen)

    def _colour(self, operator: str, operands: Any) -> None:
        state, alpha = self._state, self._state.colour.alpha
        if operator == "gs":
            if parameters := self._resource("/ExtGState", operands[0]):
                state.colour = replace(state.colour, alpha=float(parameters.get("/ca", alpha)))
        elif operator == "cs":
            space = self._resource("/ColorSpace", operands[0]) or operands[0]
            family = str(space[0] if isinstance(space, pikepdf.Array) else space)
            state.is_pattern = family == "/Pattern"
            own = None if family in _DEVICE_SPACES else space
            state.colour = Colour(_DEVICE_SPACES.get(family, ()), alpha, own)
        elif operator in ("g", "rg", "k"):
            state.colour, state.is_pattern = Colour(tuple(map(float, operands)), alpha), False
        elif not state.is_pattern:
            state.colour = replace(state.colour, components=tuple(map(float, operands)))

    def _extend_path(self, operator: str, numbers: list[float]) -> None:
        if operator == "n":
            self._path = []
        elif operator == "re":
            box = Box(numbers[0], numbers[1], numbers[0] + numbers[2], numbers[1] + numbers[3])
            self._path += box.corners(self._state.matrix)
        else:
            self._path.append(self._state.matrix.point(numbers[-2], numbers[-1]))

    def _paint(self, index: int, operator: str) -> None:
        path, self._path = self._path, []
        if not 2 <= len(path) <= _ROUNDED:
            return
        box, state, is_filled = spanning(path), self._state, operator[0] in "fF"
        if not is_filled:
            matrix = state.matrix
            half = state.line_width * math.hypot(matrix.a, matrix.b) / 2
            box = box.grown(0, half) if box.width > box.height else box.grown(half, 0)
        thickness = min(box.width, box.height)
        if thickness <= _THIN and len(path) <= _SQUARE:
            self._page.strokes.append(stroke := Stroke(box))
            self._stream.strokes[index] = stroke
        elif _THIN < thickness <= _LOW and is_filled and not state.is_pattern:
            self._page.patches.append(patch := Stroke(box, state.colour))
            self._stream.strokes[index] = patch

    def _draw(self, index: int, drawn: pikepdf.Object | None) -> None:
        if not isinstance(drawn, pikepdf.Stream):
            return
        if drawn.get("/Subtype") == "/Image":
            self._picture(index, drawn)
        elif drawn.get("/Subtype") == "/Form":
            arguments = self._stream.resources, self._state, self._sections[-1].tag, self._depth
            if form := self._page.follow_form(drawn, *arguments):
                self._stream.forms[index] = form

    def _picture(self, index: int, drawn: pikepdf.Object) -> None:
        page, box = self._page, spanning(Box(0, 0, 1, 1).corners(self._state.matrix))
        if not page.pictures and page.glyphs and "/SMask" not in drawn and "/Mask" not in drawn:
            places = (rotation(glyph.angle).point(glyph.x, glyph.y) for glyph in page.glyphs)
            page.is_text_under_pictures = all(box.holds(*place) for place in places)
        self._stream.pictures.append(index)
        pixels = int(drawn.get("/Width", 0)) * int(drawn.get("/Height", 0))
        is_bilevel = drawn.get("/BitsPerComponent") == 1 or bool(drawn.get("/ImageMask"))
        page.pictures.append(Picture(box, pixels, is_bilevel))

    def _open_section(self, index: int, properties: Any) -> None:
        tag, text = self._sections[-1].tag, None
        if isinstance(properties, pikepdf.Dictionary):
            tag = int(properties.MCID) if "/MCID" in properties and self._depth == 0 else tag
            text = str(properties.ActualText) if "/ActualText" in properties else None
        self._sections.append(_Section(index, len(self._page.glyphs), tag, text))

    def _close_section(self, section: _Section) -> None:
        """Glyphs that have an actual text become one, if they are on one line."""
        glyphs = self._page.glyphs[section.first_glyph :]
        if section.actual_text is None or not glyphs:
            return
        self._stream.replaced[section.index] = shown = [each for glyph in glyphs for each in glyph.shown]
        first, text = glyphs[0], " ".join(section.actual_text.split()) or " "
        if is_text(text) and all(abs(glyph.y - first.y) < 0.7 * first.size for glyph in glyphs):
            left, right = min(glyph.x for glyph in glyphs), max(glyph.right for glyph in glyphs)
            self._page.glyphs[section.first_glyph :] = [
                replace(first, text=text, x=left, width=right - left, shown=shown)
            ]
