"""A font of the original: what its codes say, how wide they are, and what it looks like."""

import logging
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from statistics import fmean
from typing import Any, Literal, NamedTuple

import pikepdf
import regex
from pdfminer.encodingdb import name2unicode
from pdfminer.pdffont import PDFCIDFont, PDFType3Font, PDFUnicodeNotDefined
from pdfminer.pdfinterp import PDFResourceManager
from pdfminer.pdftypes import PDFStream
from pdfminer.psparser import LIT

# Their messages quote the file.
for _library in ("pdfminer", "pikepdf"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)

TypeClass = Literal["sans", "serif", "mono"]

_FIXED_PITCH, _SERIF, _SYMBOLIC, _ITALIC, _FORCE_BOLD = 1, 1 << 1, 1 << 2, 1 << 6, 1 << 18
_SUBSET = re.compile(r"\A[A-Z]{6}\+")
_CLASSES: dict[TypeClass, re.Pattern[str]] = {
    "mono": re.compile(
        r"(?i)mono(?!type)|courier|consol|menlo|typewriter|code|^(?:cm|sf|ec|tx)[is]?tt|nimbusmon"
    ),
    "sans": re.compile(
        r"(?i)sans|arial|helvet|calibri|carlito|aptos|verdana|tahoma|segoe|roboto|gothic|grotes|ubuntu|lato|inter\b"
        r"|montserrat|myriad|frutiger|univers|futura|avenir|trebuchet|nimbussan|hei|meiryo|^(?:cm|sf)ss"
    ),
    "serif": re.compile(
        r"(?i)serif|times|roman|georgia|cambria|garamond|palat|pallad|minion|melior|century|antiqua|bookman|basker"
        r"|caslon|charter|libertin|utopia|nimbusrom|mincho|song|simsun|ming|batang|^(?:cm|sf|ec)(?:r|b|t|sl|c)"
    ),
}
_BOLD = re.compile(r"(?i:bold|black|heavy|demi|-medi(?:ital)?$)|^(?:CM|SF|EC)(?:SS)?B|-Bd|TB[IO]?$")
_LIGHT = re.compile(r"(?i)light|thin\b")
_SLANTED = re.compile(r"(?i:ital|obli|slant)|^(?:CM|SF|EC)(?:BX)?(?:TI|SL|SSI|BI)|It$|TB?I$")
_MATHS = re.compile(
    r"(?i)math|^(?:cm(?:mi|b?sy|ex)|ms[ab]m|eu[frs][mb]|rsfs|mt(?:mi|sy|ex)|r?[tp]x(?:mi|sy|ex))"
)
_ORNAMENTS = re.compile(r"(?i)symbol|dingbat|wingding|webding|icon|awesome|emoji")
_NO_TEXT = regex.compile(r"[\p{Cc}\p{Co}\p{Cs}\p{Cn}\ufffd]")
_PRESENTATION_FORM = regex.compile(r"[\ufb00-\ufdff\ufe70-\ufefe]")
# A glyph's name that only repeats its code, as in TeX's bitmap fonts.
_NUMBERED = re.compile(r"[a-zA-Z]{0,4}(\d{1,3})")
_LIGATURE = re.compile(r"[a-zA-Z](?:_[a-z])+|ff?[il]|ff")
_NOT_NEEDED = ("/CharProcs", "/Resources", "/FontFile3", "/CIDToGIDMap", "/CIDSet")


class Typeface(NamedTuple):
    family: str
    type_class: TypeClass
    is_bold: bool
    is_italic: bool


@dataclass(frozen=True, slots=True)
class Character:
    """A code of a font. Its `width` is for a size of 1, and its `text` is empty if that is unknown."""

    code: bytes
    width: float
    text: str


class SourceFont:
    """`em` is the size that it appears to have at a size of 1."""

    def __init__(self, dictionary: pikepdf.Object) -> None:
        self.dictionary = dictionary
        described = dictionary.get("/DescendantFonts", [dictionary])[0]
        descriptor = described.get("/FontDescriptor", pikepdf.Dictionary())
        name = bytes(dictionary.get("/BaseFont") or descriptor.get("/FontName") or b"")
        self._name = _SUBSET.sub("", name.decode("latin-1").removeprefix("/")).removesuffix("-Identity-H")
        self._has_map = isinstance(dictionary.get("/ToUnicode"), pikepdf.Stream)
        skipped = (*_NOT_NEEDED, "/FontFile2") if self._has_map else _NOT_NEEDED
        self._font = PDFResourceManager().get_font(None, _for_pdfminer(dictionary, skipped))
        self._characters: dict[bytes, Character] = {}
        self._ranges = _cid_ranges(dictionary.get("/Encoding"))
        self.is_embedded = any(key.startswith("/FontFile") for key in descriptor.keys())  # noqa: SIM118
        self.is_vertical = self._font.is_vertical()
        self.is_maths = bool(_MATHS.search(self._name))
        self.is_light = bool(_LIGHT.search(self._name))
        self.is_ornament = bool(_ORNAMENTS.search(self._name))
        self._unnamed = self._unnamed_codes(int(descriptor.get("/Flags", 0)))
        # Some programs map a ligature to its last letter, and then only its name has the others.
        names = _glyph_names(dictionary.get("/Encoding"))
        self._ligatures = {code: _meaning(name) for code, name in names.items() if _LIGATURE.fullmatch(name)}
        self.typeface = _typeface(self._name, descriptor)
        self.em = 1.0
        if isinstance(self._font, PDFType3Font):
            self._font.hscale = abs(self._font.matrix[0])
            usual = fmean([each for each in self._font.widths.values() if each] or [0]) * self._font.hscale
            self.em = 1 if 0.25 < usual < 1.4 or not usual else 2 * usual

    def characters(self, string: bytes) -> list[Character]:
        known = self._characters
        return [
            known.get(code) or known.setdefault(code, self._character(code)) for code in self._codes(string)
        ]

    def _codes(self, string: bytes) -> list[bytes]:
        if not isinstance(self._font, PDFCIDFont):
            return [string[at : at + 1] for at in range(len(string))]
        codes, at = [], 0
        while at < len(string):
            codes.append(string[at : at + self._length(string[at : at + 4])])
            at += len(codes[-1])
        return codes

    def _length(self, ahead: bytes) -> int:
        """The bytes of a composite font's next code."""
        assert isinstance(self._font, PDFCIDFont)
        if self._ranges:
            return next((len(low) for low, high, _ in self._ranges if low <= ahead[: len(low)] <= high), 2)
        branch = getattr(self._font.cmap, "code2cid", None)
        for length, byte in enumerate(ahead, 1):
            if isinstance(branch, dict) and isinstance(branch := branch.get(byte), int):
                return length
        return 2

    def _character(self, code: bytes) -> Character:
        number = int.from_bytes(code)
        own = (
            first + number - int.from_bytes(low)
            for low, high, first in self._ranges
            if len(low) == len(code) and low <= code <= high
        )
        cid = next(own, next(iter(self._font.decode(code)), 0))
        text = self._ligatures.get(number, "")
        if not text and (self._has_map or number not in self._unnamed):
            with suppress(PDFUnicodeNotDefined):
                text = self._font.to_unichr(number if self._has_map else cid)
        text = _PRESENTATION_FORM.sub(lambda form: unicodedata.normalize("NFKC", form[0]), text)
        if text in ("\ufffd", "\b") and code == b".":  # So InDesign maps the stop, if a leader has it.
            text = "."
        text = " " if text.isspace() else text.strip() if is_text(text) else ""
        return Character(code, self._font.char_width(cid), text)

    def _unnamed_codes(self, flags: int) -> set[int]:
        """The codes of a simple font that do not mean the letters which their encoding has for them."""
        encoding = self.dictionary.get("/Encoding")
        if isinstance(self._font, PDFCIDFont):
            return set()
        if encoding is None and flags & _SYMBOLIC and self.is_embedded:
            is_renumbered = self.dictionary.get("/Subtype") == "/TrueType"
            return set(range(256 if is_renumbered and int(self.dictionary.get("/FirstChar", 0)) < 32 else 0))
        unnamed = set()
        for code, name in _glyph_names(encoding).items():
            numbered = _NUMBERED.fullmatch(name)
            if not (_meaning(name) or (numbered and int(numbered[1]) == code)):
                unnamed.add(code)
        return unnamed


def _glyph_names(encoding: pikepdf.Object | None) -> dict[int, str]:
    """Those that a simple font gives to its codes itself."""
    names, code = {}, 0
    for entry in encoding.get("/Differences", []) if isinstance(encoding, pikepdf.Dictionary) else []:
        if isinstance(entry, int):
            code = entry
        else:
            names[code], code = bytes(entry).decode("latin-1")[1:], code + 1
    return names


def _meaning(name: str) -> str:
    try:
        return name2unicode(name)
    except (KeyError, ValueError):
        return ""


def is_text(text: str) -> bool:
    """Control characters, private ones and the replacement character say nothing."""
    return not _NO_TEXT.search(text)


def is_in_alphabet(text: str) -> bool:
    """Whether it begins with Latin, Greek, Cyrillic or another sign that Unicode has before Hebrew."""
    return text < "\u0590"


def _typeface(name: str, descriptor: pikepdf.Object) -> Typeface:
    """The name counts first, since many programs set the flags at random."""
    flags = int(descriptor.get("/Flags", 0))
    by_flags: TypeClass = "serif" if flags & _SERIF else "mono" if flags & _FIXED_PITCH else "sans"
    return Typeface(
        family=re.sub(r"(?:PS)?(?:MT)?\Z", "", re.split("[-,]", name)[0]),
        type_class=next((each for each, pattern in _CLASSES.items() if pattern.search(name)), by_flags),
        is_bold=bool(_BOLD.search(name) or flags & _FORCE_BOLD or descriptor.get("/FontWeight", 0) >= 600),
        is_italic=bool(_SLANTED.search(name) or flags & _ITALIC),
    )


def _cid_ranges(encoding: pikepdf.Object | None) -> list[tuple[bytes, bytes, int]]:
    """An embedded CMap, which pdfminer passes over: each range's first code, last code and first CID."""
    ranges = []
    for each in pikepdf.parse_content_stream(encoding) if isinstance(encoding, pikepdf.Stream) else []:
        if step := {"endcidrange": 3, "endcidchar": 2}.get(str(each.operator)):
            operands: list[Any] = list(each.operands)
            for at in range(0, len(operands), step):
                *codes, first = operands[at : at + step]
                ranges.append((bytes(codes[0]), bytes(codes[-1]), int(first)))
    return ranges


def _for_pdfminer(value: Any, skipped: tuple[str, ...], depth: int = 0) -> Any:
    if isinstance(value, Decimal):
        return float(value)
    if not isinstance(value, pikepdf.Object):
        return value
    if isinstance(value, pikepdf.Name):
        return LIT(bytes(value).decode("latin-1")[1:])
    if isinstance(value, pikepdf.String):
        return bytes(value)
    if depth > 5:
        return None
    if isinstance(value, pikepdf.Array):
        return [_for_pdfminer(each, skipped, depth + 1) for each in value.as_list()]
    entries = {
        key[1:]: _for_pdfminer(each, skipped, depth + 1) for key, each in value.items() if key not in skipped
    }
    if isinstance(value, pikepdf.Stream):
        return PDFStream({key: each for key, each in entries.items() if key != "Filter"}, value.read_bytes())
    return entries
