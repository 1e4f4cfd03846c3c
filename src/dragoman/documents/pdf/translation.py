"""A PDF's walk. It goes a page at a time, and reads ahead only for a paragraph that breaks off."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import groupby

import pikepdf

from dragoman import languages
from dragoman.documents.document import Document, Walk, ask
from dragoman.documents.pdf import labels, opening, paragraphs, recognition
from dragoman.documents.pdf.docx import DocxWriter
from dragoman.documents.pdf.paragraphs import PageText, PdfParagraph
from dragoman.documents.pdf.reading import blocks, scans
from dragoman.documents.pdf.reading.blocks import TextBlock
from dragoman.documents.pdf.reading.pages import PdfPage
from dragoman.documents.pdf.writing.fonts import FontChooser
from dragoman.documents.pdf.writing.typesetter import Typesetter

# The blocks that one paragraph may run through, and those that may stand between two of them.
_MOST_PARTS, _MOST_BETWEEN = 6, 40
# With fewer lines, a block that has another beside it is more likely a cell.
_COLUMN = 8
# A page with a large picture and fewer characters may have its real text in the picture.
_CAPTION = 300
_NEEDS_OCR = "scans need the extra `ocr`: pip install '.[ocr]' in a clone"


def prepare(document: Document) -> Iterator[None]:
    return recognition.add_text_layers(document)


def check_writable(language: str) -> None:
    FontChooser(language).require_script()


def walk(document: Document) -> Walk[None]:
    with opening.opened(document) as file:
        writer: DocxWriter | Typesetter | None = None
        if document.output and document.into == "docx":
            writer = DocxWriter(document.language)
        elif document.output:
            writer = Typesetter(file.pdf, file.renderer, document.language)
        pages, survey = _Pages(file.pages()), _Survey()
        for text in pages:
            survey.add(text)
            for paragraph in pages.paragraphs_of(text):
                translation = yield from ask(unit := paragraph.unit())
                if writer:
                    writer.add(paragraph, unit, translation or unit)
            if writer:
                writer.write_page(text)
        survey.report(document)
        title = str(file.pdf.docinfo.get("/Title", ""))
        yield from labels.walk(file.pdf)
        if isinstance(writer, Typesetter):
            _relabel(file.pdf, document, title)
            if writer.overfull:
                cause = "a translation is cut short for lack of room, and stands whole in a comment"
                document.warn("text_cut", f"{_listed(writer.overfull)}: {cause}")
        if writer and document.output:
            writer.save(document.output)


class _Pages:
    def __init__(self, pages: Iterator[PdfPage]) -> None:
        self._unread = map(PageText, pages)
        self._ahead: deque[PageText] = deque()
        self._continuations: set[TextBlock] = set()

    def __iter__(self) -> Iterator[PageText]:
        while text := self._ahead.popleft() if self._ahead else next(self._unread, None):
            yield text

    def paragraphs_of(self, text: PageText) -> Iterator[PdfParagraph]:
        """Those that begin on a page."""
        for block in text.blocks:
            if block in self._continuations:
                self._continuations.remove(block)
            elif text.has_words(block):
                parts = [(text, block)]
                while len(parts) < _MOST_PARTS and (following := self._continuation(*parts[-1])):
                    parts.append(following)
                    self._continuations.add(following[1])
                yield PdfParagraph(parts)

    def _continuation(self, text: PageText, block: TextBlock) -> tuple[PageText, TextBlock] | None:
        """The next block of the same type, past footnotes, captions and running heads, if it goes on."""
        if (beside := text.run_ons.get(block)) and beside not in self._continuations:
            return text, beside
        if not block.is_full or blocks.is_ended(block.text) or block in text.cells:
            return None
        for at, (page, other) in enumerate(self._after(text, block)):
            if at > _MOST_BETWEEN:
                break
            if (
                other.angle != block.angle
                or not blocks.are_alike(block.lines[-1], other.lines[0])
                or page.is_marginal(other)
            ):
                continue
            if page is text and other.box.top < block.box.top and other.box.shared_width(block.box) > 0:
                is_next = block.box.bottom - other.box.top < 0.8 * block.size and blocks.starts_small(
                    other.text
                )
                if not is_next:  # What was ended on purpose, or is parted by a formula or a figure.
                    break
            is_free = other not in self._continuations and other not in page.cells and page.has_words(other)
            if (block in text.in_rows or other in page.in_rows) and len(block.lines) < _COLUMN:
                is_free &= blocks.starts_small(other.text)
            return (page, other) if is_free and paragraphs.goes_on(block, other) else None
        return None

    def _after(self, text: PageText, block: TextBlock) -> Iterator[tuple[PageText, TextBlock]]:
        start = text.places[block] + 1
        yield from ((text, other) for other in text.blocks[start : start + _MOST_BETWEEN + 1])
        place = self._ahead.index(text) + 1 if text in self._ahead else 0
        if place == len(self._ahead) and (following := next(self._unread, None)):
            self._ahead.append(following)
        if place < len(self._ahead):
            yield from ((self._ahead[place], other) for other in self._ahead[place].blocks)


class _Survey:
    """The pages on which something cannot be read."""

    def __init__(self) -> None:
        self._characters = self._unmapped = 0
        self._textless: list[int] = []
        self._pictured: list[int] = []
        self._garbled: list[int] = []
        self._unusual: list[int] = []

    def add(self, text: PageText) -> None:
        page = text.page
        self._characters += text.characters
        self._unmapped += text.unmapped
        is_read = any(block.is_scanned for block in text.blocks)
        is_mostly_picture = scans.is_pictured(page.content, page.ink.box) and text.characters < _CAPTION
        if scans.lacks_text(page.content, page.ink.box):
            self._textless.append(page.number)
        elif not is_read and (is_mostly_picture or scans.has_line_art(page.content, page.ink.box)):
            self._pictured.append(page.number)
        if text.unmapped > max(10, 0.02 * text.characters):
            self._garbled.append(page.number)
        if sum(glyph.text.isalpha() for glyph in page.strays) > 3:
            self._unusual.append(page.number)

    def report(self, document: Document) -> None:
        if self._unmapped > 0.3 * self._characters:
            raise document.refusal(
                "it is a PDF whose text cannot be mapped to Unicode, since its fonts do not say what their "
                "glyphs mean; export it again, or print it to pictures and have them read as a scan"
            )
        remedy = " that can be read" if scans.can_recognise() else f"; {_NEEDS_OCR}"
        if not self._characters:
            if self._unusual:
                raise document.refusal("it is a PDF whose text is in upright columns, which are not read")
            raise document.refusal(f"it is a PDF, and no page has any text{remedy}")
        if self._pictured:
            document.warn(
                "not_translated", f"{_listed(self._pictured)}: a picture stays, with any text in it"
            )
        if self._textless:
            document.warn("no_text", f"{_listed(self._textless)}: there is no text{remedy}")
        if self._garbled:
            document.warn(
                "not_translated", f"{_listed(self._garbled)}: text that cannot be mapped to Unicode stays"
            )
        if self._unusual:
            document.warn(
                "not_translated", f"{_listed(self._unusual)}: text in upright columns or on a curve stays"
            )


def _relabel(pdf: pikepdf.Pdf, document: Document, old_title: str) -> None:
    pdf.Root.Lang = languages.locale(document.language)
    if "/Metadata" in pdf.Root and (title := str(pdf.docinfo.get("/Title", ""))) != old_title:
        with pdf.open_metadata(set_pikepdf_as_editor=False, update_docinfo=False) as metadata:
            metadata["dc:title"] = title
    form = pdf.Root.get("/AcroForm", pikepdf.Dictionary())
    if any(field.get("/FT") == "/Sig" and "/V" in field for field in labels.fields(pdf)):
        document.warn("signature_void", "the file's digital signature does not hold for a translation")
    if "/Perms" in pdf.Root:  # They rest on a signature, and without it would only lock the form.
        del pdf.Root.Perms
    if "/XFA" in form:  # Acrobat would show this copy of the original instead.
        del form.XFA


def _listed(numbers: Iterable[int]) -> str:
    """Such as "pages 2, 5-7"."""
    pages = sorted(set(numbers))
    runs = [[page for _, page in run] for _, run in groupby(enumerate(pages), lambda each: each[1] - each[0])]
    ranges = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"page{'s' * (len(pages) > 1)} {ranges}"
