"""A paragraph as a unit: its text, with marks where its style changes, and with what must stay as it is."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from statistics import median

import regex

from dragoman.documents import values
from dragoman.documents.document import Unit
from dragoman.documents.pdf.geometry import Box, around, rotation
from dragoman.documents.pdf.reading import blocks, order
from dragoman.documents.pdf.reading.blocks import TextBlock
from dragoman.documents.pdf.reading.fonts import Typeface, is_in_alphabet
from dragoman.documents.pdf.reading.lines import TextLine
from dragoman.documents.pdf.reading.marks import Colour, Glyph, Stroke
from dragoman.documents.pdf.reading.pages import PdfPage
from dragoman.text import scripts
from dragoman.text.markup import MarkRole, MarkupPiece, joined, marked

_MOST_WATERMARKS = 20
# Their style is not worth a mark.
_STOPS = set(" .,:;")
_WORD = regex.compile(rf"\p{{L}}\p{{M}}*\p{{L}}|[{scripts.UNSPACED}]")
# Longer than `lim`, `sin` and `exp`.
_PROSE_WORD = regex.compile(rf"\p{{L}}{{4}}|[{scripts.UNSPACED}]|\b(?:and|for|the|let|if|is|of|or)\b")
_PAGE_NUMBER = regex.compile(r"(?i)[-– ]*(?=[ivxlc])l?x{0,3}(?:ix|iv|v?i{0,3})[-– ]*")
_STRAY_CAPITAL = regex.compile(r"\p{Ll}[À-ÖØ-Þ]")
_CODE_SIGN = regex.compile(r"[\\{}=_<>|$#]|\w\(|;$|^\S+$")
_SYMBOL = regex.compile(r"(?![©®™°§№])[\p{So}\p{Regional_Indicator}\U0001d400-\U0001d7ff]")
_IN_FORMULA = regex.compile(r"[\d\p{Sm}\p{Ps}\p{Pe}\p{Greek}/!′^]")
_FUNCTION = regex.compile("(?:arc)?(?:sin|cos|tan)h?|exp|log|ln|lim|max|min|sup|inf|det|dim|arg|mod")
_ADDRESS_END = regex.compile(r"(?r)(?:://|www\.|@)\S*(?:(?<=[/@_=?-])|(?<=www\.))\Z")
_CONJUNCTION = regex.compile(r"(?:and|or|und|oder|bzw|et|ou|en|of|och|og|eller)\b")
_DOUBLED: dict[object, str] = {"‘": "“", "’": "”"}
_BROKEN_WORD = regex.compile(r"(?r)(\p{L}+)[-\u00ad\u2010]\Z")


@dataclass(frozen=True, slots=True)
class TextStyle:
    """`size` and `rise` are parts of the paragraph's size. An annotation is a page's number and an index."""

    typeface: Typeface
    colour: Colour
    size: float = 1
    rise: float = 0
    is_underlined: bool = False
    is_struck: bool = False
    highlight: Colour | None = None
    annotations: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True, slots=True, eq=False)
class KeptGlyphs:
    """A formula, a symbol or code within a line of this `size`. It moves with the text, as it was drawn."""

    glyphs: Sequence[Glyph]
    strokes: Sequence[Stroke]
    baseline: float
    size: float
    annotations: tuple[tuple[int, int], ...] = ()

    @property
    def box(self) -> Box:
        return around([*(each.box for each in self.glyphs), *(each.box for each in self.strokes)])

    def __str__(self) -> str:
        return "".join(each.text + " " * each.is_spaced for each in self.glyphs).strip()


# A character or a kept thing, with its style if it has one of its own.
_Item = tuple[str | KeptGlyphs, TextStyle | None]


class PageText:
    """What is known of a page's text as a whole."""

    def __init__(self, page: PdfPage) -> None:
        self.page, self.blocks = page, page.blocks
        glyphs = [glyph for block in self.blocks for glyph in block.glyphs]
        self.places = {block: at for at, block in enumerate(self.blocks)}
        self.characters = len(glyphs)
        self._garbled = {block for block in self.blocks if _is_garbled(block.text)}
        self.unmapped = sum(
            block in self._garbled or not (each.text or each.font.is_maths or each.font.is_ornament)
            for block in self.blocks
            for each in block.glyphs
        )
        self._is_typewritten = _is_monospaced(glyphs)
        self._typed = {glyph for block in self.blocks if _is_typed_prose(block) for glyph in block.glyphs}
        self.in_rows = {block for row in page.rows if len(row) > 1 for cell in row for block in cell}
        # Longer ones may be narrow columns of one text.
        self.cells = {block for block in self.in_rows if len(block.lines) < 3}
        self.words = scripts.folded(" ".join(block.text for block in self.blocks))
        body = [block for block in self.blocks if not (block.angle or self.is_marginal(block))]
        self.run_ons = {
            one: other
            for one, other in order.run_ons(body)
            if self.places[other] > self.places[one] and self.has_words(other)
        }

    def is_kept(self, glyph: Glyph) -> bool:
        if glyph.is_invisible:
            return False
        font = glyph.font
        is_typed = self._is_typewritten or glyph in self._typed
        is_code = font.typeface.type_class == "mono" and is_in_alphabet(glyph.text) and not is_typed
        is_sign = font.is_maths or font.is_ornament or _SYMBOL.match(glyph.text) is not None
        return not glyph.text or is_sign or is_code

    @cached_property
    def watermarks(self) -> set[TextBlock]:
        """Large text that lies across other text."""
        glyphs = [glyph for block in self.blocks for glyph in block.glyphs]
        usual = median(glyph.size for glyph in glyphs)
        large = [block for block in self.blocks if block.size > 2.5 * usual][:_MOST_WATERMARKS]
        small = (glyph for glyph in glyphs if glyph.size < 1.5 * usual)
        places = [rotation(glyph.angle).point(glyph.x, glyph.y) for glyph in small] if large else []
        found = set()
        for block in large:
            to_frame, core = rotation(-block.angle), block.box.grown(0, -0.25 * block.size)
            if sum(core.holds(*to_frame.point(*place)) for place in places) > 5:
                found.add(block)
        return found

    def is_marginal(self, block: TextBlock) -> bool:
        """Whether it may be a running head or foot."""
        page = self.page.ink.box.turned(-block.angle)
        is_outer = min(page.top - block.box.bottom, block.box.top - page.bottom) < 0.085 * page.height
        return is_outer and len(block.lines) == 1 and not blocks.starts_small(block.text)

    def has_words(self, block: TextBlock) -> bool:
        """Figures, page numbers, addresses, formulas and listings have none."""
        glyphs = block.glyphs
        free = "".join((" " if self.is_kept(each) else each.text) + " " * each.is_spaced for each in glyphs)
        text = block.text
        if block in self._garbled or sum(not each.text for each in glyphs) > 0.3 * len(glyphs):
            return False
        if any(each.font.is_maths for each in glyphs):
            return _PROSE_WORD.search(free) is not None
        if self._is_typewritten and len(_CODE_SIGN.findall(text)) > len(text.split()) / 5:
            return False
        return bool(_WORD.search(free)) and not _PAGE_NUMBER.fullmatch(text) and not values.is_data(text)


@dataclass(frozen=True)
class PdfParagraph:
    """The blocks of one paragraph, each with its page."""

    parts: Sequence[tuple[PageText, TextBlock]]

    @cached_property
    def style(self) -> TextStyle:
        """That of most of its letters."""
        page, block = max(self.parts, key=lambda part: len(part[1].glyphs))
        styles = Counter(
            _style(page, glyph, line, block.size)
            for line in block.lines
            for glyph in line.glyphs
            if not page.is_kept(glyph)
        )
        return max(
            styles or [_style(page, block.glyphs[0], block.lines[0], block.size)], key=styles.__getitem__
        )

    def unit(self) -> Unit:
        usual, items = self.style, list(self._items())
        pieces: list[MarkupPiece] = []
        for style, run in groupby(range(len(items)), lambda at: _style_at(items, at, usual)):
            inner: list[MarkupPiece] = [
                ("text", it) if isinstance(it := items[at][0], str) else ("kept", it) for at in run
            ]
            is_plain = not (style.rise or style.annotations) and all(
                kind == "text" and it in _STOPS for kind, it in inner
            )
            pieces += inner if style == usual or is_plain else [("open", style), *inner, ("close", style)]
        return marked(joined(pieces), f"page {self.parts[0][0].page.number}", str, _role)

    def _items(self) -> Iterator[_Item]:
        """Its characters and kept things. Those with no style take their neighbours'."""
        lines = [(page, block, line) for page, block in self.parts for line in block.lines]
        address = ""  # The part of one that earlier lines hold.
        for at, (page, block, line) in enumerate(lines):
            items = _with_double_quotes(_line_items(page, block, line))
            if at + 1 < len(lines):
                before, following = address + line.text, lines[at + 1][2].text
                if _is_hyphenated(before, following, page.words) and isinstance(items[-1][0], str):
                    items.pop()
                else:
                    items.append((_glue(before, following), None))
                address = found[0] if (found := _ADDRESS_END.search(before)) else ""
            yield from (each for each in items if each[0])


def _is_garbled(text: str) -> bool:
    """Whether its font gives the wrong letters, which shows in accented capitals in the middle of words."""
    return len(_STRAY_CAPITAL.findall(text)) > max(2, len(text) / 20)


def _is_monospaced(glyphs: Sequence[Glyph]) -> bool:
    return sum(glyph.font.typeface.type_class == "mono" for glyph in glyphs) > 0.9 * len(glyphs)


def _is_typed_prose(block: TextBlock) -> bool:
    """Whether it is sentences in the kind of font that otherwise means code."""
    if not _is_monospaced(block.glyphs):
        return False
    text = block.text
    is_sentence = text[:1].isupper() and blocks.is_ended(text) and len(text.split()) > 5
    return is_sentence and not _CODE_SIGN.search(text)


def goes_on(block: TextBlock, other: TextBlock) -> bool:
    """Whether a paragraph that breaks off, as at the foot of a column, continues with another block."""
    first, last = other.lines[0], block.lines[-1]
    if other.marker or other.is_scanned != block.is_scanned:
        return False
    if blocks.starts_small(first.text):
        return True
    is_indented = len(other.lines) > 1 and abs(first.box.left - other.box.left) > 0.5 * other.size
    is_like = abs(other.box.width - block.box.width) < 0.2 * block.box.width or blocks.is_ended(other.text)
    return not is_indented and is_like and last.glyphs[-1].is_bold == first.glyphs[0].is_bold


def typeface_of(glyph: Glyph) -> Typeface:
    if glyph.is_invisible:  # Its font says nothing of the printed one.
        return Typeface("", "serif", glyph.is_bold, False)
    return Typeface(*glyph.font.typeface[:2], glyph.is_bold, glyph.is_italic)


def _style(page: PageText, glyph: Glyph, line: TextLine, size: float) -> TextStyle:
    typeface = typeface_of(glyph)
    if glyph.is_invisible:
        return TextStyle(typeface, glyph.colour or Colour())
    ratio, rise = glyph.size / size, (glyph.y - line.baseline) / size
    return TextStyle(
        typeface,
        glyph.colour or Colour(),
        1 if abs(ratio - 1) < 0.06 else round(ratio, 2),
        0 if abs(rise) < 0.1 else round(rise, 2),
        glyph.underline is not None,
        glyph.strike is not None,
        glyph.highlight.colour if glyph.highlight else None,
        tuple((page.page.number, index) for index in glyph.annotations),
    )


def _style_at(items: list[_Item], at: int, usual: TextStyle) -> TextStyle:
    if style := items[at][1]:
        return style
    before, after = (items[each][1] if 0 <= each < len(items) else None for each in (at - 1, at + 1))
    return before if before and before == after else usual


def _role(style: TextStyle) -> MarkRole:
    return "raised" if style.rise > 0 else "lowered" if style.rise < 0 else ""


def _line_items(page: PageText, block: TextBlock, line: TextLine) -> Iterator[_Item]:
    glyphs, kept = line.glyphs, _kept(page, line)
    styles = [_style(page, glyph, line, block.size) for glyph in glyphs]
    # A word's letters are of one size, although small capitals begin with a large one.
    for at in range(len(glyphs) - 1):
        is_initial = glyphs[at].text.isupper() and glyphs[at + 1].text.isupper() and not glyphs[at].is_spaced
        if is_initial and replace(styles[at], size=styles[at + 1].size) == styles[at + 1]:
            styles[at] = styles[at + 1]
    for is_kept, group in groupby(range(len(glyphs)), kept.__getitem__):
        run = list(group)
        if is_kept:
            yield kept_glyphs(page.page, line, glyphs[run[0] : run[-1] + 1]), None
        for at in run[-1:] if is_kept else run:
            if not is_kept:
                yield glyphs[at].text, styles[at]
            if glyphs[at].is_spaced and at + 1 < len(glyphs):
                yield " ", None


def _with_double_quotes(items: Iterable[_Item]) -> list[_Item]:
    """Some typesetters write a double quotation mark as two single ones, which models do not know."""
    merged: list[_Item] = []
    for item in items:
        if merged and merged[-1] == item and item[0] in _DOUBLED:
            merged[-1] = _DOUBLED[item[0]], item[1]
        else:
            merged.append(item)
    return merged


def _kept(page: PageText, line: TextLine) -> list[bool]:
    """A formula takes in the digits, signs and indexes beside it, which are often in the text's font."""
    glyphs = line.glyphs
    kept = list(map(page.is_kept, glyphs))
    if any(each.font.is_maths for each in glyphs):
        may_be = [
            each.font.is_maths
            or bool(_IN_FORMULA.match(each.text))
            or abs(each.y - line.baseline) > 0.1 * line.size
            for each in glyphs
        ]
        for name in _FUNCTION.finditer(line.signs):
            if name.start() == 0 or glyphs[name.start() - 1].is_spaced or may_be[name.start() - 1]:
                is_whole = name.end() == len(glyphs) or glyphs[name.end() - 1].is_spaced or may_be[name.end()]
                may_be[name.start() : name.end()] = [is_whole] * len(name[0])
        for is_candidate, group in groupby(range(len(glyphs)), may_be.__getitem__):
            run = list(group)
            if is_candidate and any(glyphs[at].font.is_maths for at in run):
                kept[run[0] : run[-1] + 1] = [True] * len(run)
    return kept


def kept_glyphs(page: PdfPage, line: TextLine, glyphs: Sequence[Glyph]) -> KeptGlyphs:
    area = around(each.box for each in glyphs).grown(0.2 * line.size, 0.05 * line.size)
    decorations = {stroke for each in glyphs for stroke in (each.underline, each.strike)}
    strokes = [
        stroke
        for stroke in ([] if glyphs[0].angle else page.content.strokes)
        if stroke not in decorations
        and area.holds(stroke.box.left, stroke.box.bottom)
        and area.holds(stroke.box.right, stroke.box.bottom)
    ]
    indexes = dict.fromkeys(index for glyph in glyphs for index in glyph.annotations)
    return KeptGlyphs(
        glyphs, strokes, line.baseline, line.size, tuple((page.number, each) for each in indexes)
    )


def _is_hyphenated(before: str, after: str, words: str) -> bool:
    """Whether a hyphen is only there for the line's end. It is not if the page has the compound elsewhere."""
    if not (broken := _BROKEN_WORD.search(before)) or _ADDRESS_END.search(before):
        return False
    rest = regex.match(r"\p{L}*", after)
    if before.endswith("\u00ad") or not (rest and rest[0]):
        return before.endswith("\u00ad")
    is_same_case = after[0].islower() or (broken[1].isupper() and rest[0].isupper() and len(rest[0]) > 1)
    return (
        is_same_case
        and not _CONJUNCTION.match(after)
        and scripts.folded(f"{broken[1]}-{rest[0]}") not in words
    )


def _glue(before: str, after: str) -> str:
    is_tied = before[-1:] in "-–—/\u2010" and before[-2:-1].isalnum() and not _CONJUNCTION.match(after)
    return "" if is_tied or _ADDRESS_END.search(before) else scripts.glue(before, after)
