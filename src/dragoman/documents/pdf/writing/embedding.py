"""An installed font in a PDF: the glyphs that are used, their widths, and the text that each stands for."""

import hashlib
import re
from typing import Any

import pikepdf
import uharfbuzz as harfbuzz
from pikepdf import Name

from dragoman.documents.pdf.writing.fonts import InstalledFont

_SYMBOLIC = 4
_CMAP = """/CIDInit /ProcSet findresource begin 12 dict begin begincmap
/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def
/CMapName /Adobe-Identity-UCS def /CMapType 2 def
1 begincodespacerange <0000> <ffff> endcodespacerange
{}
endcmap CMapName currentdict /CMap defineresource pop end end
"""


class EmbeddedFont:
    """Pages refer to its `dictionary` at once, and `finish` fills that in."""

    def __init__(self, pdf: pikepdf.Pdf, font: InstalledFont) -> None:
        self._pdf, self._font = pdf, font
        self.dictionary = pdf.make_indirect(pikepdf.Dictionary())
        self._codes: dict[tuple[int, str], int] = {}
        self._entries: dict[int, tuple[int, str, int]] = {}
        self._outlines: dict[int, str] = {}

    def code(self, glyph: int, text: str, advance: float | None = None) -> tuple[int, int]:
        """A glyph's code where it stands for this text, and its width in thousandths.

        Only TrueType can have several codes for one glyph.
        """
        if (code := self._codes.get((glyph, text))) is None:
            code = self._codes[glyph, text] = len(self._codes) + 1 if self._font.is_truetype else glyph
            width = self._font.font.get_glyph_h_advance(glyph) if advance is None else advance
            self._entries.setdefault(code, (glyph, text, round(1000 * width / self._font.face.upem)))
        return code, self._entries[code][2]

    def outline(self, glyph: int) -> str:
        """A glyph as a path, in the font's units."""
        if glyph not in self._outlines:
            self._font.font.draw_glyph_with_pen(glyph, pen := _PathPen())
            self._outlines[glyph] = " ".join(pen.steps)
        return self._outlines[glyph]

    def finish(self) -> None:
        pdf, face, glyphs = self._pdf, self._font.face, sorted({each[0] for each in self._entries.values()})
        prefix = "".join(chr(65 + byte % 26) for byte in hashlib.sha256(repr(glyphs).encode()).digest()[:6])
        own = face.get_name(harfbuzz.OTNameIdPredefined.POSTSCRIPT_NAME) or self._font.family
        name = Name(f"/{prefix}+{re.sub('[^A-Za-z0-9-]', '', own)}")
        descriptor = font_descriptor(name, italic=self._font.is_italic, weight=self._font.weight)
        widths = [part for code, (_, _, width) in sorted(self._entries.items()) for part in (code, [width])]
        described = cid_font(name, descriptor, W=widths)
        program = self._subset(glyphs)
        if self._font.is_truetype:
            descriptor.FontFile2 = pdf.make_stream(program, Length1=len(program))
            order = [0, *(glyph for glyph, _, _ in self._entries.values())]
            described.CIDToGIDMap = pdf.make_stream(b"".join(each.to_bytes(2) for each in order))
        else:
            descriptor.FontFile3 = pdf.make_stream(program, Subtype=Name.OpenType)
            described.Subtype = Name.CIDFontType0
        described.FontDescriptor = pdf.make_indirect(descriptor)
        texts = {code: text for code, (_, text, _) in self._entries.items()}
        for key, value in composite_font(pdf, described, texts).items():
            self.dictionary[key] = value

    def _subset(self, glyphs: list[int]) -> bytes:
        wanted, flags = harfbuzz.SubsetInput(), harfbuzz.SubsetFlags
        wanted.glyph_set.update([0, *glyphs])
        wanted.flags = (
            flags.RETAIN_GIDS | flags.NO_LAYOUT_CLOSURE | flags.CFF_IDENTITY_CHARSET | flags.NO_HINTING
        )
        wanted.drop_table_tag_set.update(
            [int.from_bytes(each) for each in (b"GSUB", b"GPOS", b"GDEF", b"MATH")]
        )
        if self._font.face.has_var_data:
            wanted.pin_all_axes_to_default(self._font.face)
        return bytes(harfbuzz.subset(self._font.face, wanted).blob.data)


def font_descriptor(name: Name, *, italic: bool = False, weight: float = 400) -> pikepdf.Dictionary:
    """Its ascent and descent are those that lines are fitted by, so that selections do not overlap."""
    return pikepdf.Dictionary(
        Type=Name.FontDescriptor,
        FontName=name,
        Flags=_SYMBOLIC,
        FontBBox=[-1000, -500, 2000, 1200],
        ItalicAngle=-12 if italic else 0,
        FontWeight=round(weight),
        Ascent=780,
        Descent=-220,
        CapHeight=700,
        StemV=round(weight / 5),
    )


def cid_font(name: Name, descriptor: pikepdf.Dictionary, **more: Any) -> pikepdf.Dictionary:
    system = pikepdf.Dictionary(Registry="Adobe", Ordering="Identity", Supplement=0)
    return pikepdf.Dictionary(
        Type=Name.Font,
        Subtype=Name.CIDFontType2,
        BaseFont=name,
        CIDSystemInfo=system,
        FontDescriptor=descriptor,
        **more,
    )


def composite_font(
    pdf: pikepdf.Pdf, described: pikepdf.Dictionary, texts: dict[int, str]
) -> pikepdf.Dictionary:
    """A font with codes of two bytes, which stand for these `texts`."""
    pairs = [f"<{code:04x}> <{text.encode('utf-16-be').hex()}>" for code, text in sorted(texts.items())]
    groups = (pairs[at : at + 100] for at in range(0, len(pairs), 100))
    sections = "\n".join("\n".join([f"{len(group)} beginbfchar", *group, "endbfchar"]) for group in groups)
    return pikepdf.Dictionary(
        Type=Name.Font,
        Subtype=Name.Type0,
        BaseFont=described.BaseFont,
        Encoding=Name("/Identity-H"),
        DescendantFonts=[pdf.make_indirect(described)],
        ToUnicode=pdf.make_stream(_CMAP.format(sections).encode()),
    )


class _PathPen:
    """Its methods are those that HarfBuzz calls."""

    def __init__(self) -> None:
        self.steps: list[str] = []
        self._at = (0.0, 0.0)

    def moveTo(self, point: tuple[float, float]) -> None:
        self._step("m", point)

    def lineTo(self, point: tuple[float, float]) -> None:
        self._step("l", point)

    def curveTo(self, *points: tuple[float, float]) -> None:
        self._step("c", *points)

    def qCurveTo(self, control: tuple[float, float], end: tuple[float, float]) -> None:
        controls = [((x + 2 * control[0]) / 3, (y + 2 * control[1]) / 3) for x, y in (self._at, end)]
        self._step("c", *controls, end)

    def closePath(self) -> None:
        self.steps.append("h")

    def _step(self, operator: str, *points: tuple[float, float]) -> None:
        self.steps += [*(f"{x:.0f} {y:.0f}" for x, y in points), operator]
        self._at = points[-1]
