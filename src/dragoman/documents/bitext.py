"""Sentence pairs in two languages, from whichever files a person has their translations in."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath

from dragoman import languages
from dragoman.documents import entries as bilingual
from dragoman.documents import monolingual, sniffing
from dragoman.documents.document import Document
from dragoman.documents.extraction import explained
from dragoman.documents.formats import BY_EXTENSION, TEXT, Format
from dragoman.errors import InputError, LanguageError
from dragoman.text.corpus.pairs import SentencePair
from dragoman.text.lexicons.entry import ANY_SOURCE, ANY_TARGET, Entry, as_source, as_target, languages_of
from dragoman.text.lexicons.segment import without_codes, without_keys

log = logging.getLogger("dragoman.documents")

_MOST_LISTED = 8


def read_pairs(documents: Sequence[Document], source: str, target: str) -> list[SentencePair]:
    """The pairs in some bilingual files, in their order, and then those in files that come in twos."""
    pairs: list[SentencePair] = []
    halves = []
    for document in documents:
        with explained(document):
            kind = _monolingual_format(document)
        if kind:
            halves.append((document, kind))
        else:
            pairs += pairs_of(bilingual.read(document, strict=False), source, target, document.name)
    pairs += monolingual.read(halves, source, target)
    for document, _ in halves:
        for warning in document.warnings:
            log.warning("Warning: %s", warning.message)
    return pairs


def pairs_of(entries: Iterable[Entry], source: str, target: str, name: str) -> Iterator[SentencePair]:
    """The pairs in a memory's entries. If there is none, the error calls the memory by its `name`."""
    sources, targets = as_source(source), as_target(target)
    held: Counter[str] = Counter()
    is_empty = True
    for entry in entries:
        held.update(languages_of(entry))
        first = next((key for key in sources if key in entry and key != target), None)
        second = next((key for key in targets if key in entry and key != first), None)
        if first and second:
            is_empty = False
            yield SentencePair(*without_keys(without_codes(entry[first][0]), without_codes(entry[second][0])))
    if is_empty:
        raise _lacking(name, [key for key, _ in held.most_common()], source, target)


def _lacking(name: str, held: Sequence[str], source: str, target: str) -> InputError:
    if not held:
        return InputError(f"{name} has no entries")
    codes = dict.fromkeys(languages.normalize(key) for key in held if key not in (ANY_SOURCE, ANY_TARGET))
    named = [f"{languages.name(code)} ({code})" for code in codes]
    has = ", ".join(named[:_MOST_LISTED]) + (" and more" if len(named) > _MOST_LISTED else "")
    remedy = "correct --from and --to, or give another file"
    if ANY_SOURCE in held or ANY_TARGET in held:
        has = f"translations {'into' if ANY_SOURCE in held else 'from'} {has}"
        # Only a file that leaves one side unnamed has a direction.
        if set(held) & set(as_source(target)) and set(held) & set(as_target(source)):
            remedy = "swap --from and --to"
    wanted = f"from {languages.name(source)} into {languages.name(target)}"
    return LanguageError(f"{name} has no translations {wanted}; it has {has}; {remedy}")


def _monolingual_format(document: Document) -> Format | None:
    """The format of a strings file or a plain text. Any other file is for the reader of bilingual ones."""
    if not document.file.seek(0, 2):
        raise document.refusal("it is empty")
    if not sniffing.is_text(document):
        return None
    try:
        found = sniffing.detect_format(document)
    except InputError:
        # A language's code may be the extension of a programming language too, as in news.pl and news.cs.
        found = TEXT
    if found.has("strings"):
        return found
    if found.has("bilingual") or found.has("table") or bilingual.is_bilingual(document):
        return None
    beginning = sniffing.beginning(document)
    claimed = BY_EXTENSION.get(PurePath(document.name).suffix.lower().removeprefix("."), TEXT)
    if claimed.has("table") or beginning.lstrip().startswith("<?xml"):
        return None
    if claimed is not TEXT or found.has("subtitles"):
        raise document.refusal(
            f"it is {found.name}, whose sentences cannot be paired with their translations; "
            "align it in a translation tool, and give the TMX"
        )
    lines = [line.strip() for line in beginning.splitlines() if line.strip()]
    return None if sum("\t" in line for line in lines) > 0.8 * len(lines) else TEXT
