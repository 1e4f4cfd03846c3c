"""Setting translations into the pages of the original."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import IO

import pikepdf

from dragoman.documents.document import Unit
from dragoman.documents.pdf import paragraphs
from dragoman.documents.pdf.geometry import Box, around
from dragoman.documents.pdf.paragraphs import KeptGlyphs, PageText, PdfParagraph, TextStyle
from dragoman.documents.pdf.reading.blocks import TextBlock
from dragoman.documents.pdf.reading.fonts import Typeface, is_in_alphabet
from dragoman.documents.pdf.reading.marks import Glyph
from dragoman.documents.pdf.reading.rasters import Renderer
from dragoman.documents.pdf.writing import annotations, drawing, editing, retouching, shaping
from dragoman.documents.pdf.writing.annotations import MovedAnnotations, StructureTags
from dragoman.documents.pdf.writing.drawing import EmbeddedFonts, Pen
from dragoman.documents.pdf.writing.editing import NamedResources
from dragoman.documents.pdf.writing.fitting import Fitter, Typeset
from dragoman.documents.pdf.writing.fonts import FontChooser
from dragoman.documents.pdf.writing.room import BlockRoom, FreeSpace
from dragoman.documents.pdf.writing.shaping import Shaper, StyledItem
from dragoman.text import direction

# A font that stands in for a narrower one is narrowed at most so far.
_NARROWEST = 0.86


@dataclass(frozen=True, slots=True)
class _Share:
    """A block's part of its paragraph's translation."""

    items: Sequence[StyledItem]
    style: TextStyle
    is_mirrored: bool


class Typesetter:
    """`overfull` has the numbers of the pages on which a translation had to be cut short."""

    def __init__(self, pdf: pikepdf.Pdf, renderer: Renderer, language: str) -> None:
        self._pdf, self._renderer, self._chooser = pdf, renderer, FontChooser(language)
        self._fonts: EmbeddedFonts = {}
        self._annotations = MovedAnnotations(pdf)
        self._shares: dict[TextBlock, _Share] = {}
        self.overfull: list[int] = []

    def add(self, paragraph: PdfParagraph, original: Unit, translation: Unit) -> None:
        """Share a translation out among its paragraph's blocks, in the proportions of the original."""
        if translation.text == original.text:
            return
        style, shaper = paragraph.style, Shaper(self._chooser, {})
        is_mirrored = shaper.is_right_to_left != direction.reads_right_to_left(original.text)
        items = [
            (self._drawable(item, own, paragraph), own) for item, own in shaping.styled(translation, style)
        ]
        if len(paragraph.parts) == 1:
            self._shares[paragraph.parts[0][1]] = _Share(items, style, is_mirrored)
            return
        words = shaper.words(items)
        ends = list(accumulate(sum(line.box.width for line in block.lines) for _, block in paragraph.parts))
        scale = ends[-1] / max(sum(word.width + word.space for word in words), 1)
        middles = (
            scale * (end - word.width / 2)
            for word, end in zip(words, accumulate(w.width + w.space for w in words), strict=True)
        )
        parts: list[list[StyledItem]] = [[] for _ in ends]
        for word, middle in zip(words, middles, strict=True):
            parts[sum(end < middle for end in ends[:-1])] += word.items
        for (_, block), part in zip(paragraph.parts, parts, strict=True):
            self._shares[block] = _Share(part, style, is_mirrored)

    def write_page(self, text: PageText) -> None:
        translated = [block for block in text.blocks if block in self._shares]
        if not translated:
            return
        page, resources = text.page, NamedResources(text.page.content.stream.resources)
        tags, added = StructureTags(self._pdf, page.page), []
        for block, share, setting in self._settings(text, translated):
            tag = next((glyph.tag for glyph in block.glyphs if glyph.tag is not None), None)
            drawn = Pen(self._pdf, self._fonts, resources, setting).instructions(block.angle)
            if block in text.watermarks:  # It is drawn last, and must not hide what it lay under.
                blending = resources.name("/ExtGState", pikepdf.Dictionary(BM=pikepdf.Name.Darken))
                drawn = f"q {blending} gs\n{drawn}\nQ"
            added += [tags.opening(tag), drawn, "EMC"]
            self._move_annotations(page.number, setting, block.angle)
            if not setting.is_whole:
                self.overfull.append(page.number)
                whole = "".join(str(item) for item, _ in share.items).strip()
                end = setting.lines[-1].box if setting.lines else block.box
                annotations.add_note(self._pdf, page.page, end.turned(block.angle), whole)
        under = ""
        if scanned := [
            glyph
            for glyph in page.content.glyphs
            if glyph.is_invisible and glyph.shown[0].is_erased and glyph.text != " "
        ]:
            picture, box = retouching.retouched(self._pdf, page, self._renderer, scanned)
            name = resources.name("/XObject", picture)
            under = f"q {box.width:.4f} 0 0 {box.height:.4f} {box.left:.4f} {box.bottom:.4f} cm {name} Do Q\n"
        kept = editing.rewritten(self._pdf, page.content.stream, resources, without_pictures=bool(scanned))
        page.page.obj.Contents = editing.compressed(
            self._pdf, under.encode() + kept + "\n".join(added).encode()
        )
        page.page.obj.Resources = resources.dictionary
        for outdated in ("/Thumb", "/PieceInfo"):  # Each is another copy of the original.
            if outdated in page.page.obj:
                del page.page.obj[outdated]

    def save(self, output: IO[bytes]) -> None:
        for font in self._fonts.values():
            font.finish()
        self._pdf.remove_unreferenced_resources()
        editing.save(self._pdf, output)

    def _drawable(
        self, item: str | KeptGlyphs, style: TextStyle, paragraph: PdfParagraph
    ) -> str | KeptGlyphs:
        """A character that no installed font has, as in a foreign name, is drawn as the original drew it."""
        if not isinstance(item, str) or self._chooser.find(style.typeface, item):
            return item
        for text, block in paragraph.parts:
            for line in block.lines:
                if same := [each for each in line.glyphs if each.text == item and not each.is_invisible]:
                    return paragraphs.kept_glyphs(text.page, line, same[:1])
        return item

    def _settings(
        self, text: PageText, translated: list[TextBlock]
    ) -> Iterator[tuple[TextBlock, _Share, Typeset]]:
        """Each is fitted between those that have been set and the originals of the others."""
        shaper = Shaper(self._chooser, self._stretches(translated))
        occupied = {
            block: [line.box for line in block.lines] + [each.box for each in _beside(block)]
            for block in text.blocks
        }
        for (angle, is_watermark), group in _layers(text, translated).items():
            # A watermark and the text that it lies across are not in each other's way.
            others = [block for block in text.blocks if (block in text.watermarks) == is_watermark]
            boxes = [(box, block.angle) for block in others for box in occupied[block]]
            ink = text.page.ink.blank() if is_watermark else text.page.ink
            taken = ink.marked([*boxes, *((each.box, each.angle) for each in text.page.strays)])
            level = [block for block in others if block.angle == angle]
            space = FreeSpace(ink.in_frame(angle), taken.in_frame(angle), level)
            for block in group:
                share = self._shares.pop(block)
                setting = self._set(text, block, share, shaper, space)
                staying = [each.box for each in _beside(block) if not each.shown[0].is_erased]
                occupied[block] = [*(line.box for line in setting.lines), *staying]
                for box in occupied[block]:
                    space.taken.within(box)[:] = 1
                yield block, share, setting

    def _set(
        self, text: PageText, block: TextBlock, share: _Share, shaper: Shaper, space: FreeSpace
    ) -> Typeset:
        items, box, erased = share.items, block.box, block.glyphs
        # A marker goes to the other side with its text. A scan's cannot be told from the word beside it.
        if (marker := block.marker) and (share.is_mirrored or block.is_scanned):
            kept = paragraphs.kept_glyphs(text.page, marker, marker.glyphs)
            items = [
                *((each, share.style) for each in [*(marker.text if block.is_scanned else [kept]), " "]),
                *items,
            ]
            first = around([marker.box, block.lines[0].box])
            box, erased = (
                box._replace(left=min(box.left, first.left), right=max(box.right, first.right)),
                erased + marker.glyphs,
            )
            space.taken.clear(first.grown(space.taken.pixel, 0), 1)
        setting = Fitter(
            BlockRoom(block, space, box), shaper, shaper.words(items), mirrored=share.is_mirrored
        ).fit()
        if leader := block.lines[-1].leader:
            reached = [line.box.grown(0.3 * block.size, -0.2 * block.size) for line in setting.lines]
            erased += [dot for dot in leader if any(_overlap(dot.box, each) for each in reached)]
        for glyph in erased:
            glyph.erase()
        for stroke in (each for item, _ in items if isinstance(item, KeptGlyphs) for each in item.strokes):
            stroke.is_erased = True
        return setting

    def _stretches(self, blocks: list[TextBlock]) -> dict[Typeface, float]:
        widths: dict[Typeface, list[float]] = defaultdict(lambda: [0.0, 0.0])
        letters: dict[tuple[Typeface, str], list[Glyph]] = defaultdict(list)
        for glyph in (
            each
            for block in blocks
            for each in block.glyphs
            if each.text.isalpha() and is_in_alphabet(each.text)
        ):
            letters[paragraphs.typeface_of(glyph), glyph.text[0]].append(glyph)
        for (typeface, letter), glyphs in letters.items():
            if (font := self._chooser.find(typeface, "a")) and (advance := font.advance(letter)):
                widths[typeface][0] += sum(each.width / each.size / len(each.text) for each in glyphs)
                widths[typeface][1] += advance * len(glyphs)
        return {
            typeface: round(min(max(own / new, _NARROWEST), 1), 2) for typeface, (own, new) in widths.items()
        }

    def _move_annotations(self, page_number: int, setting: Typeset, angle: int) -> None:
        for line in setting.lines:
            boxes: dict[tuple[int, int], list[Box]] = defaultdict(list)
            for run, box in drawing.placed_runs(line, setting):
                for key in run.kept.annotations if run.kept else run.style.annotations:
                    boxes[key].append(box)
            for key, own in boxes.items():
                self._annotations.place(key, page_number, around(own).turned(angle))


def _layers(text: PageText, blocks: list[TextBlock]) -> dict[tuple[int, bool], list[TextBlock]]:
    """By their angle, and by whether they are watermarks."""
    layers = defaultdict(list)
    for block in blocks:
        layers[block.angle, block in text.watermarks].append(block)
    return layers


def _beside(block: TextBlock) -> list[Glyph]:
    """Its marker and its leader."""
    return [*(block.marker.glyphs if block.marker else []), *block.lines[-1].leader]


def _overlap(one: Box, other: Box) -> bool:
    return one.shared_width(other) > 0 and one.shared_height(other) > 0
