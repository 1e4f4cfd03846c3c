"""From a translation to words of glyphs, between which a line may end. Measures are for a type size of 1."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby, pairwise
from typing import NamedTuple

import regex
import uharfbuzz as harfbuzz

from dragoman.documents.document import Unit
from dragoman.documents.pdf import bidi
from dragoman.documents.pdf.paragraphs import KeptGlyphs, TextStyle
from dragoman.documents.pdf.reading.fonts import Typeface, is_in_alphabet
from dragoman.documents.pdf.writing.fonts import FontChooser, InstalledFont
from dragoman.text import direction

# A character, or a kept thing, with its style.
StyledItem = tuple[str | KeptGlyphs, TextStyle]

_OBJECT = "\ufffc"
_IDEOGRAPHIC = r"\p{Han}\p{Hiragana}\p{Katakana}"
_NO_START = r"\p{Pe}\p{Pf}\p{M}\s、。，．：；！？・ー々ぁぃぅぇぉっゃゅょァィゥェォッャュョ,.:;!?%"
# Where a line may end. French sets a space before some signs, and none ends there.
_BREAK = regex.compile(
    rf"""(?<=[^«§]\ |\u200b)(?![:;!?»%\ ])
    | (?<=\p{{L}}{{2}}[-–/\u2010]|—)(?=\p{{L}}{{2}})
    | (?<=://\S{{1,200}}[/?&=_-])(?=[\w%])
    | (?<=[{_IDEOGRAPHIC}、。，：；！？」』）ー])(?![{_NO_START}])
    | (?<![\p{{Ps}}\p{{Pi}}\ ])(?=[{_IDEOGRAPHIC}])(?![{_NO_START}])
    | (?<=\p{{Line_Break=SA}}{{3}})(?=[เแโใไເແໂໃໄ])""",
    regex.VERBOSE,
)
_PLAIN_WORD = regex.compile(r"\p{P}*[\p{Latin}\p{Greek}\p{Cyrillic}]+\p{P}* ?")
_VOWELS = "aeiouyæøœıаеиоуыэюяіαεηιουω"
_CONSONANT = rf"[^{_VOWELS}\P{{L}}]"
# One begins with the last consonant before its vowel, or with letters that stand for one sound.
_SYLLABLE = regex.compile(
    rf"[{_VOWELS}]{_CONSONANT}*?(?<=\p{{L}}{{2}})(sch|[cpst]h|ck|{_CONSONANT})(?=[{_VOWELS}])"
)
_UNSEEN = regex.compile(r"[\p{Default_Ignorable_Code_Point}]")
# What a font may lack, and what looks the same.
_PLAINER = str.maketrans({"\u2010": "-", "\u2011": "-", "\u202f": "\u00a0", "\u2009": " ", "\u00ad": None})
# A ligature would hide its letters from a search.
_FEATURES = {"liga": False, "clig": False}
# Readers of PDF turn a right-to-left text round letter by letter, so these must be one.
_LAM_ALEF = {unicodedata.normalize("NFKC", each): each for each in "\ufef5\ufef7\ufef9\ufefb"}


class PlacedGlyph(NamedTuple):
    """In a font's units, from the start of its cluster."""

    glyph: int
    x: float
    y: float


class GlyphCluster(NamedTuple):
    text: str
    glyphs: tuple[PlacedGlyph, ...]
    advance: float


@dataclass(frozen=True, slots=True)
class GlyphRun:
    """Clusters of one style, font and level, from left to right; or else something that is `kept`."""

    style: TextStyle
    level: int
    width: float
    font: InstalledFont | None = None
    clusters: Sequence[GlyphCluster] = ()
    stretch: float = 1
    kept: KeptGlyphs | None = None
    is_space: bool = False


@dataclass(frozen=True, slots=True)
class ShapedWord:
    """Its `width` is without the `space` at its end. A syllable is `hyphenated` where it ends a line."""

    runs: Sequence[GlyphRun]
    width: float
    space: float
    items: Sequence[StyledItem]
    levels: Sequence[int]
    hyphenated: "ShapedWord | None" = None


def styled(unit: Unit, usual: TextStyle) -> list[StyledItem]:
    items: list[StyledItem] = []
    styles = [usual]
    for kind, it in unit.pieces():
        if kind == "open":
            styles.append(it)
        elif kind == "close":
            styles.pop()
        elif kind == "kept":
            items.append((it, styles[-1]))
        else:
            text = regex.sub(r"[^\S\u00a0]+", " ", unicodedata.normalize("NFC", it).translate(_PLAINER))
            items += [(character, styles[-1]) for character in text]
    return items


class Shaper:
    """`stretches` narrow a font to the width of the one that it stands in for."""

    def __init__(self, chooser: FontChooser, stretches: Mapping[Typeface, float]) -> None:
        self._chooser, self._stretches = chooser, stretches
        self.is_right_to_left = direction.is_right_to_left(chooser.language)
        self._shaped = cache(self._clusters)

    def words(self, items: Sequence[StyledItem]) -> list[ShapedWord]:
        text = _text(items)
        start, end = len(text) - len(text.lstrip(" ")), len(text.rstrip(" "))
        levels = bidi.levels(text, self.is_right_to_left)
        cuts = sorted({start, *(each.start() for each in _BREAK.finditer(text, start, end)), end})
        return [self._word(items[a:b], levels[a:b]) for a, b in pairwise(cuts)] if start < end else []

    def letters(self, word: ShapedWord) -> list[ShapedWord]:
        """A word that is longer than a line, as pieces between which it can be broken."""
        text, items, levels = _text(word.items), word.items, word.levels
        if not (starts := _syllables(text)):
            cuts = [each.span() for each in regex.finditer(r"\X{1,3} *", text)]
            return [self._word(items[a:b], levels[a:b]) for a, b in cuts]
        pieces = []
        for a, b in pairwise([0, *starts]):
            hyphenated = self._word([*items[a:b], ("-", items[b - 1][1])], [*levels[a:b], levels[b - 1]])
            pieces.append(replace(self._word(items[a:b], levels[a:b]), hyphenated=hyphenated))
        return [*pieces, self._word(items[starts[-1] :], levels[starts[-1] :])]

    def _word(self, items: Sequence[StyledItem], levels: Sequence[int]) -> ShapedWord:
        runs, keys = [], list(zip(self._fonts(items), items, levels, strict=True))
        for (font, style, level, is_space), group in groupby(
            keys, lambda k: (k[0], k[1][1], k[2], k[1][0] == " ")
        ):
            content = [item for _, (item, _), _ in group]
            if font:
                is_stand_in = font is self._chooser.find(style.typeface, "a") and is_in_alphabet(
                    "".join(map(str, content))
                )
                stretch = self._stretches.get(style.typeface, 1) if is_stand_in else 1
                clusters = self._shaped(font, "".join(map(str, content)), level % 2 == 1)
                width = sum(each.advance for each in clusters) / font.face.upem * style.size * stretch
                runs.append(GlyphRun(style, level, width, font, clusters, stretch, is_space=is_space))
            runs += [
                GlyphRun(style, level, each.box.width / each.size, kept=each)
                for each in content
                if not isinstance(each, str)
            ]
        space = runs[-1].width if runs and runs[-1].is_space else 0
        return ShapedWord(runs, sum(run.width for run in runs) - space, space, items, levels)

    def _fonts(self, items: Sequence[StyledItem]) -> Iterator[InstalledFont | None]:
        """A mark or a joiner stays in its letter's font."""
        font = None
        for item, style in items:
            if not isinstance(item, str):
                font = None
            elif not (
                font and (_UNSEEN.match(item) or (unicodedata.category(item)[0] == "M" and font.covers(item)))
            ):
                font = self._chooser.choose(style.typeface, " " if _UNSEEN.match(item) else item)
            yield font

    def _clusters(self, font: InstalledFont, text: str, is_right_to_left: bool) -> list[GlyphCluster]:
        buffer = harfbuzz.Buffer()
        buffer.add_codepoints(list(map(ord, text)))
        buffer.guess_segment_properties()
        buffer.direction, buffer.language = "rtl" if is_right_to_left else "ltr", self._chooser.language
        buffer.flags = harfbuzz.BufferFlags.REMOVE_DEFAULT_IGNORABLES
        if is_right_to_left:  # Its vowel signs are characters to a search.
            buffer.cluster_level = harfbuzz.BufferClusterLevel.MONOTONE_CHARACTERS
        harfbuzz.shape(font.font, buffer, _FEATURES if is_in_alphabet(text) else {})
        glyphs = list(zip(buffer.glyph_infos, buffer.glyph_positions or [], strict=True))
        ends = dict(pairwise([*sorted({info.cluster for info, _ in glyphs}), len(text)]))
        clusters = []
        for start, group in groupby(glyphs, lambda each: each[0].cluster):
            placed, pen = [], 0
            for info, position in group:
                placed.append(PlacedGlyph(info.codepoint, pen + position.x_offset, position.y_offset))
                pen += position.x_advance
            own = text[start : ends[start]]
            clusters.append(GlyphCluster(_LAM_ALEF.get(own, own), tuple(placed), pen))
        return clusters


def reach(words: Sequence[ShapedWord]) -> tuple[float, float]:
    """How far their ink goes above and below the baseline."""
    above = below = 0.0
    runs = [run for word in words for run in word.runs]
    drawn = {
        (run.font, each.glyph, each.y) for run in runs for cluster in run.clusters for each in cluster.glyphs
    }
    for font, glyph, y in drawn:
        if font and (extents := font.font.get_glyph_extents(glyph)):
            above = max(above, (y + extents.y_bearing) / font.face.upem)
            below = max(below, -(y + extents.y_bearing + extents.height) / font.face.upem)
    return above, below


def _syllables(word: str) -> list[int]:
    """Roughly where its later syllables begin. An address has none, since a hyphen would change it."""
    if not _PLAIN_WORD.fullmatch(word):
        return []
    bare = "".join(unicodedata.normalize("NFD", each)[0].lower()[0] for each in word)
    return [each.start(1) for each in _SYLLABLE.finditer(bare)]


def _text(items: Sequence[StyledItem]) -> str:
    return "".join(item if isinstance(item, str) else _OBJECT for item, _ in items)
