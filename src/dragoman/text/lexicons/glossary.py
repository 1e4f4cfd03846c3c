"""Finding a glossary's terms in a text, in time that is linear in the text, however many terms it has."""

import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator

import regex

from dragoman.errors import TooLarge
from dragoman.text import invisible
from dragoman.text.lexicons.entry import ANY_TARGET, Entry, as_source, as_target
from dragoman.text.scripts import UNSPACED, folded, lower, upper

# In characters. A longer text belongs in a memory.
LONGEST_TERM = 500

# A term as it is written, and its concept's preferred term in each language.
_Term = tuple[str, tuple[tuple[str, str], ...]]

# These bound the work at each place of a text: the longest terms that are compared with it letter for letter,
# and the entries that are kept for one term.
_MOST_TRIED, _MOST_SPELLINGS = 8, 256
# The bytes, beside its strings, of a term, of a translation and of a run of pieces.
_TERM, _TRANSLATION, _RUN = 150, 80, 80

_PIECE = regex.compile(
    rf"[{UNSPACED}]\p{{M}}*|(?:(?![{UNSPACED}])[\w\p{{M}}])(?:(?![{UNSPACED}])[\w\p{{M}}]|\p{{Cf}}++(?![{UNSPACED}])\w)*|[^\s\p{{Cf}}]"
)
_ALIKE = str.maketrans({"’": "'", "ʼ": "'", "‐": "-", "‑": "-", "\xa0": " ", "\u202f": " "})
_CONTRACTED = regex.compile(r"(?i)['’]t\b")
_INNER_CAPITAL = regex.compile(r"\p{L}\p{Lu}")


def checked(entry: Entry) -> Entry:
    """An entry of a glossary, unless a term is too long."""
    if (longest := max(len(term) for terms in entry.values() for term in terms)) > LONGEST_TERM:
        raise TooLarge(
            f"a term has {longest:,} characters, and may have at most {LONGEST_TERM}; "
            "put whole texts in a memory"
        )
    return entry


class Pieces:
    """A text as words, ideographs and marks, of which terms are made."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.spans = [piece.span() for piece in _PIECE.finditer(text)]
        self.keys = [folded(_regular(text[start:end])) for start, end in self.spans]


class Glossary:
    """An index of terms. They match whole words in any case, but a name or abbreviation only as written.

    `size` is about the bytes that it takes.
    """

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.languages: set[str] = set()
        self.size = 0
        # Both are by language. They hold only tuples of strings, so the garbage collector does not walk them.
        self._terms: defaultdict[str, dict[str, tuple[_Term, ...]]] = defaultdict(dict)
        # A trie, as the hash of each run of pieces that a term starts with, and whether one ends there.
        self._runs: defaultdict[str, dict[int, bool]] = defaultdict(dict)
        for entry in entries:
            self.add(entry)

    def add(self, entry: Entry) -> None:
        self.languages.update(entry)
        preferred = tuple((sys.intern(language), terms[0]) for language, terms in entry.items())
        self.size += sum(_TRANSLATION + sys.getsizeof(text) for _, text in preferred)
        for language in entry.keys() - {ANY_TARGET}:
            terms, runs = self._terms[language], self._runs[language]
            for term in map(_regular, entry[language]):
                known, run = terms.get(key := folded(term), ()), 0
                if not (pieces := _PIECE.findall(term)) or len(known) >= _MOST_SPELLINGS:
                    continue
                terms[key] = (*known, (term, preferred))
                for piece in pieces:
                    runs.setdefault(run := hash((run, folded(piece))), False)
                runs[run] = True
                self.size += _TERM + 2 * sys.getsizeof(term) + _RUN * len(pieces)

    def matches(self, pieces: Pieces, index: int, source: str, target: str) -> Iterator[tuple[int, str]]:
        """The terms that start at a piece, the longest first: each one's last piece, and its translation."""
        ends = []
        for rank, language in enumerate(as_source(source)):
            runs, run = self._runs.get(language, {}), 0
            for last in range(index, len(pieces.keys)):
                if (is_term := runs.get(run := hash((run, pieces.keys[last])))) is None:
                    break
                if is_term:
                    ends.append((-last, rank, language))
        start = pieces.spans[index][0]
        for negated, _, language in sorted(ends)[:_MOST_TRIED]:
            end = pieces.spans[-negated][1]
            translation = self._translation(_regular(pieces.text[start:end]), language, source, target)
            if translation and not _CONTRACTED.match(pieces.text, end):
                yield -negated, translation

    def _translation(self, found: str, language: str, source: str, target: str) -> str | None:
        best = None
        for term, preferred in self._terms[language].get(folded(found), ()):
            translations = dict(preferred)
            translation = next((translations[key] for key in as_target(target) if key in translations), None)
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
