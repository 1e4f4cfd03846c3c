"""Finding a glossary's terms in a text, in time that does not depend on how many it has."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import regex

from dragoman.languages import base
from dragoman.text import invisible
from dragoman.text.scripts import UNSPACED, folded, lower, upper

# A concept's terms, or a segment's texts, by language and with the preferred first.
Entry = Mapping[str, Sequence[str]]

# What stands for the languages in a list that does not name them, and so serves any pair.
ANY_SOURCE, ANY_TARGET = "source", "target"

_KIN = {"pt": "pt-BR", "pt-BR": "pt"}
_PIECE = regex.compile(
    rf"[{UNSPACED}]\p{{M}}*|(?:(?![{UNSPACED}])[\w\p{{M}}])(?:(?![{UNSPACED}])[\w\p{{M}}]|\p{{Cf}}++(?![{UNSPACED}])\w)*|[^\s\p{{Cf}}]"
)
_ALIKE = str.maketrans({"’": "'", "ʼ": "'", "‐": "-", "‑": "-", "\xa0": " ", "\u202f": " "})
_CONTRACTED = regex.compile(r"(?i)['’]t\b")
_INNER_CAPITAL = regex.compile(r"\p{L}\p{Lu}")


def as_source(language: str) -> list[str]:
    """The keys under which an entry may have a source language's terms, the best first."""
    kin = _KIN.get(language, base(language))
    return [*dict.fromkeys([language, kin]), ANY_SOURCE]


def as_target(language: str) -> list[str]:
    return [language, *filter(None, [_KIN.get(language)]), ANY_TARGET]


class Glossary:
    """An index of terms. They match whole words in any case, but a name or abbreviation only as written."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.languages: set[str] = set()
        self._entries: defaultdict[tuple[str, str], list[tuple[str, Entry]]] = defaultdict(list)
        # By language and first piece, how many pieces the terms have.
        self._lengths: defaultdict[str, dict[str, set[int]]] = defaultdict(dict)
        for entry in entries:
            self.languages.update(entry)
            for language in entry.keys() - {ANY_TARGET}:
                for term in map(_regular, entry[language]):
                    if pieces := _PIECE.findall(term):
                        self._entries[language, folded(term)].append((term, entry))
                        self._lengths[language].setdefault(folded(pieces[0]), set()).add(len(pieces))

    def __len__(self) -> int:
        return len(self._entries)

    def find(self, text: str, source: str, target: str) -> Iterator[tuple[int, int, str]]:
        """Each match's range and translation. They may overlap."""
        pieces = list(_PIECE.finditer(text))
        firsts = [folded(_regular(piece[0])) for piece in pieces]
        for language in filter(self._lengths.__contains__, as_source(source)):
            lengths = self._lengths[language]
            for index, first in enumerate(firsts):
                for length in lengths.get(first, ()):
                    if index + length <= len(pieces):
                        start, end = pieces[index].start(), pieces[index + length - 1].end()
                        translation = self._translation(_regular(text[start:end]), language, source, target)
                        if translation and not _CONTRACTED.match(text, end):
                            yield start, end, translation

    def _translation(self, found: str, language: str, source: str, target: str) -> str | None:
        best = None
        for term, entry in self._entries.get((language, folded(found)), ()):
            translation = next((entry[key][0] for key in as_target(target) if key in entry), None)
            if translation is None or not _same_but_for_case(term, found, source):
                continue
            if term == found:
                return translation
            name = term == translation and not term.islower()
            if best is None and (found.isupper() or not (name or _INNER_CAPITAL.search(term))):
                best = translation
        return best


def _same_but_for_case(term: str, found: str, language: str) -> bool:
    """Stricter than `folded`, which takes Turkish sınır for sinir, and Greek νόμος for νομός."""
    if lower(term, language).casefold() == lower(found, language).casefold():
        return True
    return upper(term, language) == found or upper(found, language) == term


def _regular(text: str) -> str:
    """A text with one spelling for its accents, apostrophes, hyphens and spaces."""
    text = text if text.isascii() else unicodedata.normalize("NFC", invisible.removed(text)).translate(_ALIKE)
    return regex.sub("  +", " ", text) if "  " in text else text
