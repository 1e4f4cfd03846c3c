"""A PDF's translation as a Word file: paragraphs and tables in reading order, without the layout."""

import re
import zipfile
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import IO
from xml.sax.saxutils import escape, quoteattr

from dragoman.documents.document import Unit
from dragoman.documents.office import proofing
from dragoman.documents.pdf.paragraphs import PageText, PdfParagraph, TextStyle
from dragoman.documents.pdf.reading.blocks import TextBlock
from dragoman.documents.pdf.reading.marks import Colour
from dragoman.documents.pdf.reading.order import BlockRow
from dragoman.documents.pdf.writing import shaping
from dragoman.documents.pdf.writing.shaping import StyledItem
from dragoman.text import direction

_OPEN_XML = "http://schemas.openxmlformats.org"
_PARTS = {
    "[Content_Types].xml": f'<Types xmlns="{_OPEN_XML}/package/2006/content-types">'
    '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    '<Override PartName="/word/document.xml" ContentType="application/vnd.openxmlformats-officedocument.'
    'wordprocessingml.document.main+xml"/></Types>',
    "_rels/.rels": f'<Relationships xmlns="{_OPEN_XML}/package/2006/relationships"><Relationship Id="rId1" '
    f'Type="{_OPEN_XML}/officeDocument/2006/relationships/officeDocument" Target="word/document.xml"/>'
    "</Relationships>",
}
_FONTS = {"sans": "Arial", "serif": "Times New Roman", "mono": "Courier New"}
_BORDERS = "".join(
    f'<w:{side} w:val="single" w:sz="4" w:color="BBBBBB"/>'
    for side in ("top", "left", "bottom", "right", "insideH", "insideV")
)
# Word allows no more.
_MOST_COLUMNS = 63
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


class DocxWriter:
    def __init__(self, language: str) -> None:
        self._language, self._is_right_to_left = (
            proofing.locale(language).tag,
            direction.is_right_to_left(language),
        )
        self._translations: dict[TextBlock, list[StyledItem]] = {}
        self._body: list[str] = []

    def add(self, paragraph: PdfParagraph, original: Unit, translation: Unit) -> None:
        self._translations |= {block: [] for _, block in paragraph.parts}
        self._translations[paragraph.parts[0][1]] = shaping.styled(translation, paragraph.style)

    def write_page(self, text: PageText) -> None:
        sizes = Counter(round(glyph.size) for block in text.blocks for glyph in block.glyphs)
        usual = max(sizes, key=sizes.__getitem__, default=0)
        for is_table, group in groupby(text.page.rows, lambda row: 1 < len(row) <= _MOST_COLUMNS):
            rows = list(group)
            if is_table:
                self._body.append(self._table(text, rows))
            else:
                blocks = (block for row in rows for cell in row for block in cell)
                self._body += [
                    self._paragraph(text, each, is_heading=each.size > 1.2 * usual) for each in blocks
                ]

    def save(self, output: IO[bytes]) -> None:
        namespace = f"{_OPEN_XML}/wordprocessingml/2006/main"
        body = f'<w:document xmlns:w="{namespace}"><w:body>{"".join(self._body)}</w:body></w:document>'
        with zipfile.ZipFile(output, "w") as archive:
            for name, content in {**_PARTS, "word/document.xml": body}.items():
                declared = f'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n{content}'
                archive.writestr(zipfile.ZipInfo(name), declared, zipfile.ZIP_DEFLATED)

    def _table(self, text: PageText, rows: Sequence[BlockRow]) -> str:
        """The fullest row gives the columns. Another's cells go to the nearest, in order."""
        columns = [cell[0].box.middle for cell in max(rows, key=len)]
        written = []
        for row in rows:
            cells, free = ["<w:p/>"] * len(columns), 0
            for at, cell in enumerate(row):
                possible = range(free, len(columns) - len(row) + at + 1)
                place = min(possible, key=lambda n: abs(columns[n] - cell[0].box.middle))
                cells[place], free = (
                    "".join(self._paragraph(text, block) for block in cell) or "<w:p/>",
                    place + 1,
                )
            written.append("<w:tr>" + "".join(f"<w:tc>{each}</w:tc>" for each in cells) + "</w:tr>")
        turned = "<w:bidiVisual/>" * self._is_right_to_left
        properties = f'{turned}<w:tblW w:w="5000" w:type="pct"/><w:tblBorders>{_BORDERS}</w:tblBorders>'
        grid = f'<w:gridCol w:w="{9000 // len(columns)}"/>' * len(columns)
        head = f"<w:tblPr>{properties}</w:tblPr><w:tblGrid>{grid}</w:tblGrid>"
        return f"<w:tbl>{head}{''.join(written)}</w:tbl><w:p/>"

    def _paragraph(self, text: PageText, block: TextBlock, *, is_heading: bool = False) -> str:
        if (items := self._translations.pop(block, None)) is None:
            own = PdfParagraph([(text, block)])
            items = shaping.styled(own.unit(), own.style)
        if not items:
            return ""
        if block.marker:
            items = [(f"{block.marker.text or '•'} ", items[0][1]), *items]
        runs = "".join(
            self._run("".join(str(item) for item, _ in run), style, block.size)
            for style, run in groupby(items, lambda each: each[1])
        )
        properties = (
            "<w:bidi/>" * self._is_right_to_left
            + '<w:spacing w:after="120"/>'
            + '<w:outlineLvl w:val="0"/>' * is_heading
        )
        return f"<w:p><w:pPr>{properties}</w:pPr>{runs}</w:p>"

    def _run(self, text: str, style: TextStyle, size: float) -> str:
        font, halves = _FONTS[style.typeface.type_class], round(2 * size * (1 if style.rise else style.size))
        language = quoteattr(self._language)
        properties = [
            f'<w:rFonts w:ascii="{font}" w:hAnsi="{font}" w:cs="{font}"/>',
            "<w:b/><w:bCs/>" * style.typeface.is_bold,
            "<w:i/><w:iCs/>" * style.typeface.is_italic,
            "<w:strike/>" * style.is_struck,
            f'<w:color w:val="{_hexadecimal(style.colour)}"/>',
            f'<w:sz w:val="{halves}"/><w:szCs w:val="{halves}"/>',
            '<w:u w:val="single"/>' * style.is_underlined,
            f'<w:vertAlign w:val="{"superscript" if style.rise > 0 else "subscript"}"/>' * bool(style.rise),
            "<w:rtl/>" * direction.reads_right_to_left(text),
            f"<w:lang w:val={language} w:eastAsia={language} w:bidi={language}/>",
        ]
        content = escape(_NOT_XML.sub("", text))
        return f'<w:r><w:rPr>{"".join(properties)}</w:rPr><w:t xml:space="preserve">{content}</w:t></w:r>'


def _hexadecimal(colour: Colour) -> str:
    """Light text had a dark ground, which is not there now."""
    parts = [min(max(each, 0), 1) for each in colour.components]
    if len(parts) != 3 or min(parts) > 0.7:
        return "auto"
    return "".join(f"{round(255 * each):02X}" for each in parts)
