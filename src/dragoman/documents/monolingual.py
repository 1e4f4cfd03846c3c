"""Files in one language that translate each other: texts line by line, and strings files key by key."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from dragoman import languages
from dragoman.documents import extraction
from dragoman.documents.document import Document, language_in
from dragoman.documents.formats import TEXT, Format
from dragoman.errors import InputError, LanguageError
from dragoman.text.corpus.pairs import SentencePair

# How a part of a path ends if it names a language: news.de, messages_pt_BR, values-zh-rTW, de.lproj, German.
_LABEL = re.compile(
    r"(?<![^\W_])(?:[a-z]{2,3}[-_]r?(?:[A-Z]{2}|Han[st])|pt[-_]br|zh[-_](?:cn|tw|hk)|[^\W\d_]{2,20})"
    r"(?=(?:\.lproj)?\Z)"
)


@dataclass(frozen=True, slots=True)
class _File:
    """A file's texts, with its `language` if it tells. Its `stem` is its name without that language."""

    name: str
    language: str | None
    stem: str
    lines: Sequence[str] = ()
    strings: dict[str, list[str]] | None = None


def read(files: Sequence[tuple[Document, Format]], source: str, target: str) -> Iterator[SentencePair]:
    """The pairs in some text files and strings files, each of which has its partner among them."""
    found = [_file(document, kind, (source, target)) for document, kind in files]
    for one, other in _partners([file for file in found if file.strings is None]):
        yield from _by_line(*_in_order(one, other, source, target))
    for one, other in _partners([file for file in found if file.strings is not None]):
        yield from _by_key(*_in_order(one, other, source, target))


def _file(document: Document, kind: Format, wanted: tuple[str, str]) -> _File:
    language, stem = _named(document.name, wanted)
    if kind is TEXT:
        with extraction.explained(document):
            text = document.text()
        # Any other break, such as a stray carriage return, would shift the lines that follow it.
        end = "\n" if "\n" in text else "\r"
        return _File(document.name, language, stem, lines=text.removesuffix(end).split(end))
    listing = replace(document, language=wanted[1], targets=wanted[1:], output=None)
    strings = defaultdict(list)
    for unit in extraction.units(kind.walk, listing):
        strings[unit.id or ""].append(unit.plain)
    # Rails, and some JSON, put everything under the code of the language.
    roots = {key.partition(".")[0] if "." in key else "" for key in strings}
    root = language_in(roots.pop()) if len(roots) == 1 else None
    if root and (root == listing.declared or _is_among(root, wanted)):
        return _File(document.name, root, stem, strings={k.partition(".")[2]: v for k, v in strings.items()})
    return _File(document.name, listing.declared or language, stem, strings=dict(strings))


def _named(name: str, wanted: tuple[str, str]) -> tuple[str | None, str]:
    """The language in a file's extension, at the end of its stem, or in its folder; and the rest of its name.

    Almost any word is some language's code, so only two letters count for one that is not `wanted`.
    """
    start = max(name.rfind("/"), name.rfind("\\")) + 1
    for end in (len(name), max(name.rfind(".", start), 0), max(start - 1, 0)):
        if not (label := _LABEL.search(name, max(end - 40, 0), end)):
            continue
        language = language_in(re.sub("-r(?=[A-Z]{2})", "-", label[0]))
        if language and (_is_among(language, wanted) or re.fullmatch("[a-z]{2}(?:[-_].*)?", label[0])):
            return language, re.sub(r"[\W_]", "", name[: label.start()] + name[label.end() :])
    return None, re.sub(r"[\W_]", "", name)


def _is_among(language: str, wanted: Sequence[str]) -> bool:
    return languages.base(language) in map(languages.base, wanted)


def _partners(files: list[_File]) -> Iterator[tuple[_File, _File]]:
    """Two files go together if their names differ only in the language. The others go by their order."""
    by_stem = defaultdict(list)
    for file in files:
        by_stem[file.stem].append(file)
    twos = {stem: (group[0], group[1]) for stem, group in by_stem.items() if len(group) == 2}
    # Uploads from several folders may all have one name, which then tells nothing.
    twos = {stem: (one, other) for stem, (one, other) in twos.items() if one.language != other.language}
    yield from twos.values()
    rest = [file for file in files if file.stem not in twos]
    if len(rest) % 2:
        kind = "text with as many lines" if rest[-1].strings is None else "strings file with the same keys"
        raise InputError(
            f"{rest[-1].name} is in one language only; give it with its translation, as a {kind}, "
            "or give a bilingual file such as TMX"
        )
    yield from zip(rest[::2], rest[1::2], strict=True)


def _in_order(one: _File, other: _File, source: str, target: str) -> tuple[_File, _File]:
    """The source's file and then the target's. That is the order given, unless the files say otherwise."""

    def fit(file: _File, language: str) -> int:
        return (file.language == language) + _is_among(file.language or "", [language])

    if fit(other, source) + fit(one, target) > fit(one, source) + fit(other, target):
        one, other = other, one
    are_named = one.language and other.language and one.language != other.language
    if are_named and not (fit(one, source) and fit(other, target)):
        held = " and ".join(languages.name(file.language or "") for file in (one, other))
        raise LanguageError(
            f"{one.name} and {other.name} are labelled as {held}, not {languages.name(source)} and "
            f"{languages.name(target)}; correct --from and --to, or rename the files"
        )
    return one, other


def _by_line(source: _File, target: _File) -> Iterator[SentencePair]:
    """Blank lines at the end of a file do not count against it."""
    counts = [
        max((number for number, line in enumerate(file.lines, 1) if line.strip()), default=0)
        for file in (source, target)
    ]
    if max(counts) > min(len(source.lines), len(target.lines)):
        raise InputError(
            f"{source.name} has {counts[0]:,} lines and {target.name} has {counts[1]:,}; "
            "each line of one must translate the same line of the other"
        )
    if not all(counts):
        raise InputError(f"{(target if counts[0] else source).name} is empty")
    for original, translation in zip_longest(source.lines, target.lines, fillvalue=""):
        if original.strip() or translation.strip():
            yield SentencePair(original.strip(), translation.strip())


def _by_key(source: _File, target: _File) -> Iterator[SentencePair]:
    """A string with paragraphs or plural forms has several texts. They pair up if both have equally many."""
    originals, translations = source.strings or {}, target.strings or {}
    if originals.keys().isdisjoint(translations):
        raise InputError(
            f"{source.name} and {target.name} have no keys in common; "
            "give a strings file and its own translation"
        )
    for key, texts in originals.items():
        if len(texts) == len(translations.get(key, ())):
            yield from map(SentencePair, texts, translations[key])
