"""The fonts of this machine, and the choice among them."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import platformdirs
import regex
import uharfbuzz as harfbuzz
from babel.core import get_global

from dragoman import languages
from dragoman.documents.pdf.reading.fonts import TypeClass, Typeface
from dragoman.errors import LanguageError
from dragoman.text.scripts import script_of

_EXTENSIONS = (".ttf", ".otf", ".ttc", ".otc")
_OF_MACOS = ("/System/Library/Fonts", "/Library/Fonts", "~/Library/Fonts")
# Free fonts that have the widths of common ones.
_TWINS = {
    "calibri": "carlito",
    "cambria": "caladea",
    "georgia": "gelasio",
    "arialnarrow": "liberationsansnarrow",
}
_USUAL: dict[TypeClass, tuple[str, ...]] = {
    "sans": ("liberationsans", "arimo", "arial", "helvetica", "notosans", "dejavusans"),
    "serif": ("liberationserif", "tinos", "timesnewroman", "times", "notoserif", "dejavuserif"),
    "mono": ("liberationmono", "cousine", "couriernew", "notosansmono", "dejavusansmono"),
}
# The same character is drawn differently in each of these.
_HAN_REGIONS = {"ja": "jp", "ko": "kr", "zh": "sc", "zh-Hant": "tc"}
_HAN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Bopomofo}]")
_SAMPLES = {"Hans": "这", "Hant": "這", "Jpan": "あ", "Kore": "가"}
_NEEDS_SHAPING = {
    *["ARABIC", "BENGALI", "DEVANAGARI", "GUJARATI", "GURMUKHI", "KANNADA", "KHMER", "MALAYALAM"],
    *["MYANMAR", "ORIYA", "SINHALA", "SYRIAC", "TAMIL", "TELUGU", "TIBETAN"],
}
_NO_EMBEDDING = 2


class FontMissing(LanguageError):
    code = "font_missing"


@dataclass(frozen=True, eq=False)
class InstalledFont:
    face: Any
    family: str
    """In small letters, with no spaces."""

    @cached_property
    def font(self) -> Any:
        return harfbuzz.Font(self.face)

    @cached_property
    def weight(self) -> float:
        return float(self.font.get_style_value(harfbuzz.StyleTag.WEIGHT))

    @cached_property
    def is_italic(self) -> bool:
        return bool(self.font.get_style_value(harfbuzz.StyleTag.ITALIC))

    @cached_property
    def width(self) -> float:
        return float(self.font.get_style_value(harfbuzz.StyleTag.WIDTH))

    @cached_property
    def is_truetype(self) -> bool:
        return "glyf" in self.face.table_tags

    def advance(self, character: str) -> float | None:
        """For a size of 1. None if it lacks the character."""
        glyph = self.font.get_nominal_glyph(ord(character))
        return self.font.get_glyph_h_advance(glyph) / self.face.upem if glyph else None

    def covers(self, character: str) -> bool:
        if self.advance(character) is None:
            return False
        return script_of(character) not in _NEEDS_SHAPING or self.face.has_layout_substitution


class FontChooser:
    """Finds for each character the installed font that is most like the original's."""

    def __init__(self, language: str) -> None:
        self.language = language
        self._fonts = list(_installed())
        self._chosen: dict[tuple[Typeface, str], InstalledFont | None] = {}
        self._rankings: dict[tuple[Typeface, str], list[InstalledFont]] = {}

    def find(self, typeface: Typeface, character: str) -> InstalledFont | None:
        if (key := (typeface, character)) not in self._chosen:
            script = script_of(character).lower() if character.isalpha() else ""
            ranking = self._ranking(typeface, "cjk" if _HAN.match(character) else script)
            self._chosen[key] = next((each for each in ranking if each.covers(character)), None)
        return self._chosen[key]

    def choose(self, typeface: Typeface, character: str) -> InstalledFont:
        if font := self.find(typeface, character):
            return font
        script, package = script_of(character).title(), "fonts-noto-core"
        if _HAN.match(character):
            script, package = "Chinese, Japanese or Korean", "fonts-noto-cjk"
        elif script in ("Latin", "Greek", "Cyrillic") and not self.find(typeface, "a"):
            package = "fonts-liberation"
        lacking = f"the {script} script" if character.isalpha() else f"the character U+{ord(character):04X}"
        raise FontMissing(
            f"a PDF in {languages.name(self.language)} needs a font with {lacking}, and none is installed; "
            f"install one, such as Debian's {package}, or ask for DOCX or text"
        )

    def require_script(self) -> None:
        """Raise unless some font has the language's usual script."""
        tags = get_global("likely_subtags")
        likely = tags.get(self.language.replace("-", "_")) or tags.get(languages.base(self.language), "")
        script = next((each for each in likely.split("_")[1:] if len(each) == 4), "Latn")
        letters = regex.compile(rf"(?=\p{{L}})\p{{Script={script}}}") if script not in _SAMPLES else None
        # The first letters of a script's block are often rare ones.
        found = letters.findall("".join(map(chr, range(0x2000))))[20:21] if letters else [_SAMPLES[script]]
        for sample in found:
            self.choose(Typeface("", "sans", False, False), sample)

    def _ranking(self, typeface: Typeface, script: str) -> list[InstalledFont]:
        own = _folded(typeface.family)
        names = (
            own,
            _TWINS.get(own),
            *(() if script not in ("", "latin", "greek", "cyrillic") else _USUAL[typeface.type_class]),
        )
        region = _HAN_REGIONS.get(self.language) or _HAN_REGIONS.get(languages.base(self.language), "sc")

        def distance(font: InstalledFont) -> tuple[Any, ...]:
            return (
                names.index(font.family) if font.family in names else len(names),
                script not in font.family,
                "cjk" in font.family and not font.family.endswith(region),
                _class_of(font.family) != typeface.type_class,
                typeface.type_class == "sans" and "sans" not in font.family,
                abs(font.width - 100),
                len(font.family),
                font.family,
                font.is_italic != typeface.is_italic,
                abs(font.weight - (700 if typeface.is_bold else 400)),
            )

        if (typeface, script) not in self._rankings:
            self._rankings[typeface, script] = sorted(self._fonts, key=distance)
        return self._rankings[typeface, script]


def folders() -> list[Path]:
    """Where fonts are looked for."""
    shared = platformdirs.site_data_dir("fonts", multipath=True).split(":")
    return [Path(each).expanduser() for each in (platformdirs.user_data_dir("fonts"), *shared, *_OF_MACOS)]


def _installed() -> Iterable[InstalledFont]:
    """Those that have outlines in one colour, and whose licence lets them be embedded."""
    for path in sorted(each for folder in folders() for each in folder.rglob("*")):
        if path.suffix.lower() not in _EXTENSIONS or not path.is_file():
            continue
        try:
            blob = harfbuzz.Blob.from_file_path(path)
        except harfbuzz.HarfBuzzError:
            continue
        for index in range(harfbuzz.Face(blob).count):
            face = harfbuzz.Face(blob, index)
            tables, names = set(face.table_tags), harfbuzz.OTNameIdPredefined
            permissions = int.from_bytes(face.reference_table("OS/2").data[8:10]) & 0xF
            family = _folded(
                face.get_name(names.TYPOGRAPHIC_FAMILY) or face.get_name(names.FONT_FAMILY) or ""
            )
            is_plain = tables & {"glyf", "CFF "} and not tables & {"COLR", "CBDT", "sbix"}
            if is_plain and permissions != _NO_EMBEDDING and family and "lastresort" not in family:
                yield InstalledFont(face, family)


def _folded(family: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", family).lower())


def _class_of(family: str) -> TypeClass:
    if "mono" in family:
        return "mono"
    return "serif" if re.search("serif|naskh|mincho|song|ming", family) and "sans" not in family else "sans"
