"""Opening a PDF, and refusing one that cannot be translated whole."""

import io
import re
import warnings
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager

import pikepdf
import pypdfium2 as pdfium

from dragoman.documents.document import Document
from dragoman.documents.pdf.reading import pages
from dragoman.documents.pdf.reading.content import FontCache, PageContent
from dragoman.documents.pdf.reading.marks import ContentStream
from dragoman.documents.pdf.reading.pages import PdfPage
from dragoman.documents.pdf.reading.rasters import Renderer
from dragoman.errors import InputError, TooLarge

_ENCRYPTED = "it is an encrypted PDF; save it without a password or restrictions"
# What qpdf says when it has left something out, and not just found it in another place.
_LOSS = re.compile("error decoding stream|treating (?:object|stream) as (?:null|empty)")
_UNFINISHED = "stream is complete but"
# Some programs end a compressed stream with this, and not with its checksum.
_FLUSH = b"\0\0\xff\xff"
_OBJECTS = re.compile(rb"/Size\s+(\d{1,6})\b")


class PdfFile:
    def __init__(self, document: Document, pdf: pikepdf.Pdf, renderer: Renderer) -> None:
        self._document, self.pdf, self.renderer, self._fonts = document, pdf, renderer, FontCache()

    def content(self, number: int) -> PageContent:
        content, said = None, ""
        try:
            with warnings.catch_warnings(action="ignore"):  # Of operands that no operator follows.
                content = PageContent(self.pdf.pages[number - 1], self._fonts, self._document, number)
        except (pikepdf.PikepdfError, TypeError) as error:
            said = str(error)
        said = "\n".join([said, *self.pdf.get_warnings()])
        if "bad_alloc" in said:  # qpdf takes a stream that it has no memory for to be damaged.
            raise MemoryError
        if (
            not content
            or _LOSS.search(said)
            or (_UNFINISHED in said and any(map(_is_cut_off, _streams(content.stream))))
        ):
            raise _damaged(self._document, f"page {number} cannot be read")
        return content

    def pages(self) -> Iterator[PdfPage]:
        for number, page in enumerate(self.pdf.pages, 1):
            yield pages.read(page, number, self.content(number), self.renderer)


@contextmanager
def opened(document: Document) -> Iterator[PdfFile]:
    data = document.data()
    # A file that was cut off can often be opened, with pages or whole revisions missing.
    if b"%%EOF" not in data.rstrip(b"\0 \r\n")[-2048:]:
        raise _damaged(document, "its end is missing")
    try:
        pdf = pikepdf.open(io.BytesIO(_padded(data)), inherit_page_attributes=True)
    except pikepdf.PasswordError:
        raise document.refusal(_ENCRYPTED) from None
    except pikepdf.PikepdfError:
        raise (
            document.refusal(_ENCRYPTED) if b"/Encrypt" in data else _damaged(document, "it cannot be opened")
        ) from None
    with pdf:
        if pdf.is_encrypted:
            raise document.refusal(_ENCRYPTED)
        if len(pdf.pages) > (most := document.limits.pages):
            raise TooLarge(
                f"{document.name} has {len(pdf.pages):,} pages, and may have {most:,} (limits.pages)"
            )
        if pdf.Root.get("/NeedsRendering") or "/Collection" in pdf.Root:
            raise document.refusal(
                "it is an XFA form or a portfolio, whose pages are only a cover; print it to PDF"
            )
        try:
            renderer = Renderer(data)
        except pdfium.PdfiumError:
            raise _damaged(document, "it cannot be opened") from None
        with closing(renderer):
            if renderer.pages != len(pdf.pages):
                raise _damaged(document, "some of its pages are missing")
            yield PdfFile(document, pdf, renderer)


def _padded(data: bytes) -> bytes:
    """qpdf passes over objects with higher numbers than a file's size suggests, as in pages from a book."""
    lacking = 4 * max(map(int, _OBJECTS.findall(data)), default=0) - len(data)
    return data + b" " * lacking + data[data.rfind(b"startxref") :] if lacking > 0 else data


def _streams(content: ContentStream) -> Iterator[pikepdf.Object]:
    own = content.owner if isinstance(content.owner, pikepdf.Stream) else content.owner.get("/Contents")
    parts = own.as_list() if isinstance(own, pikepdf.Array) else [own]
    yield from (each for each in parts if isinstance(each, pikepdf.Stream))
    for form in content.forms.values():
        yield from _streams(form)


def _is_cut_off(stream: pikepdf.Object) -> bool:
    """Whether more is missing than a checksum."""
    if stream.get("/Filter") not in ("/FlateDecode", ["/FlateDecode"]):
        return False
    raw, inflater = stream.read_raw_bytes(), zlib.decompressobj(-zlib.MAX_WBITS)
    try:
        inflated = inflater.decompress(raw[2:])
    except zlib.error:
        return True
    return bool(inflated) and not inflater.eof and not raw.rstrip(b"\r\n").endswith(_FLUSH)


def _damaged(document: Document, cause: str) -> InputError:
    return document.refusal(f"it is a damaged PDF: {cause}")
