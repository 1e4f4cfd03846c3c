"""Which kind of bilingual file this is, and its entries. An upload has no name, so the content decides."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

from dragoman.documents import sniffing
from dragoman.documents.bilingual import tbx, tmx, xcstrings
from dragoman.documents.bilingual.qt import ts
from dragoman.documents.document import Document
from dragoman.documents.entries import catalogues, tables, xliff
from dragoman.documents.exports import reading as exports
from dragoman.documents.extraction import explained
from dragoman.documents.office import archive
from dragoman.errors import InputError
from dragoman.text.lexicons.entry import ANY_SOURCE, ANY_TARGET, CONTEXT, EXACT, Entry, languages_of
from dragoman.text.lexicons.segment import without_codes, without_keys

log = logging.getLogger("dragoman.documents")

_Reader = Callable[[Document], Iterator[Entry]]

_XML_READERS: dict[str, _Reader] = {
    "tmx": tmx.entries,
    "tbx": tbx.entries,
    "martif": tbx.entries,
    "xliff": xliff.entries,
    "ts": ts.entries,
}


def read(document: Document, *, strict: bool) -> Iterator[Entry]:
    """Read a glossary's or a memory's entries.

    `strict` is for a glossary: a table may not translate a term in two ways, and contexts, inline codes and
    access keys are left out.
    """
    is_empty = True
    with explained(document):
        document.check_size(document.file.seek(0, 2))
        reader = _signed(document)
        is_catalogue = reader in (catalogues.of_po, catalogues.of_mo, ts.entries)
        for entry in reader(document) if reader else _table(document, strict):
            if len(languages_of(entry)) > 1:
                is_empty = False
                yield _as_terms(entry, has_keys=is_catalogue) if strict else _without(entry, EXACT)
    if is_empty and reader in (xliff.entries, catalogues.of_po, ts.entries, xcstrings.entries):
        raise document.refusal("it has no finished translation into another language; drafts do not count")
    if is_empty:
        raise document.refusal("nothing in it is in two languages")
    for warning in document.warnings:
        log.warning("Warning: %s", warning.message)


def is_bilingual(document: Document) -> bool:
    """Whether a file has the signature of a bilingual format, or a header that names two languages."""
    with suppress(InputError):
        return _signed(document) is not None or tables.has_header(document)
    return False


def of_pairs(pairs: Mapping[str, str]) -> list[Entry]:
    if not all(isinstance(text, str) and text.strip() for pair in pairs.items() for text in pair):
        raise InputError("a glossary's terms and translations are strings, and none may be empty")
    return [{ANY_SOURCE: [term.strip()], ANY_TARGET: [given.strip()]} for term, given in pairs.items()]


def _as_terms(entry: Entry, *, has_keys: bool) -> Entry:
    terms = {key: list(map(without_codes, texts)) for key, texts in _without(entry, CONTEXT).items()}
    if has_keys:
        (source, [term]), (target, [translation]) = terms.items()
        term, translation = without_keys(term, translation)
        return {source: [term], target: [translation]}
    return terms


def _without(entry: Entry, note: str) -> Entry:
    return {key: texts for key, texts in entry.items() if key != note} if note in entry else entry


def _signed(document: Document) -> _Reader | None:
    """The reader for the signature or the root element that a file begins with."""
    if exports.is_special(document):
        return exports.entries
    if catalogues.is_mo(document):
        return catalogues.of_mo
    beginning = sniffing.beginning(document)
    if sniffing.is_catalogue(beginning):
        return catalogues.of_po
    if sniffing.is_string_catalog(beginning):
        return xcstrings.entries
    return _XML_READERS.get(sniffing.root_of(beginning) or "")


def _table(document: Document, strict: bool) -> Iterator[Entry]:
    if sniffing.is_zip(document) and archive.kind_of(document) == "xlsx":
        return tables.of_workbook(document, strict)
    if sniffing.root_of(sniffing.beginning(document)):
        raise document.refusal("this XML is not TMX, XLIFF or TBX")
    if not sniffing.is_text(document):
        raise document.refusal("it is not TMX, XLIFF, TBX, PO, MO, XLSX, CSV or TSV; save it as one of those")
    return tables.of_delimited(document, strict)
