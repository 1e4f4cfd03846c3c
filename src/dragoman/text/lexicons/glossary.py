"""Finding a glossary's terms in a text, in time that is linear in the text, however many terms it has."""

import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from dragoman.errors import TooLarge
from dragoman.languages import base
from dragoman.text import invisible
from dragoman.text.lexicons import inflection
from dragoman.text.lexicons.entry import ANY_TARGET, EXACT, Entry, as_source, as_target, languages_of
from dragoman.text.scripts import UNSPACED, folded, has_inner_capital, lower, upper
from dragoman.text.spans import spliced

# In characters. A longer text belongs in a memory.
LONGEST_TERM = 500

# A term as it is written, its concept's preferred term in each language, whether it is marked exact, and
# whether it is only another spelling of the glossary's.
_Term = tuple[str, tuple[tuple[str, str], ...], bool, bool]

# These bound the work at each place of a text: the longest terms that are compared with it letter for letter,
# and the entries that are kept for one term.
_MOST_TRIED, _MOST_SPELLINGS = 8, 256
# The bytes, beside its strings, of a term, of a translation and of a run of pieces.
_TERM, _TRANSLATION, _RUN = 150, 80, 80

# A hyphen between two words counts as a space.
_JOINING = r"(?<=\w)[-‐‑](?=\w)"
_PIECE = regex.compile(
    rf"[{UNSPACED}]\p{{M}}*|(?:(?![{UNSPACED}])[\w\p{{M}}])(?:(?![{UNSPACED}])[\w\p{{M}}]|\p{{Cf}}++(?![{UNSPACED}])\w)*"
    rf"|(?!{_JOINING})[^\s\p{{Cf}}]"
)
_HYPHEN = regex.compile(_JOINING)
_ALIKE = str.maketrans({"’": "'", "ʼ": "'", "‐": "-", "‑": "-", "\xa0": " ", "\u202f": " "})
_CONTRACTED = regex.compile(r"(?i)['’]t\b")
_WORD = regex.compile(r"[\p{L}\p{M}]+")
# The hyphens of "e-mail" and "Wi-Fi", but not that of "re-sign".
_OPTIONAL_HYPHEN = regex.compile(r"(?i)(?<=\b(?!re)\p{L}{1,2})-(\p{L})(?=\p{L})")
# A glossary capitalises by habit if so many of its terms have a capital for each that has none.
_HABIT = 4


def checked(entry: Entry) -> Entry:
    """An entry of a glossary, unless a term is too long."""
    if (longest := max(len(term) for terms in entry.values() for term in terms)) > LONGEST_TERM:
        raise TooLarge(
            f"a term has {longest:,} characters, and may have at most {LONGEST_TERM}; "
            "put whole texts in a memory"
        )
    return entry


class Found(NamedTuple):
    """A `term` as the glossary has it, which ends at a text's `last` piece. A name is `exact` too.

    `by_habit` says that nearly all of the glossary's translations have a capital.
    """

    last: int
    term: str
    translation: str
    exact: bool
    inflected: bool
    by_habit: bool = False


class Pieces:
    """A text as words, ideographs and marks, of which terms are made."""

    def __init__(self, text: str) -> None:
        self.text, self.has_capitals, self.is_in_capitals = text, not text.islower(), text.isupper()
        self.spans = [piece.span() for piece in _PIECE.finditer(text)]
        self.keys = [folded(_regular(text[start:end])) for start, end in self.spans]

    def word(self, index: int) -> str:
        start, end = self.spans[index]
        return _regular(self.text[start:end])

    def with_words(self, first: int, words: Sequence[str]) -> str:
        """The text of so many pieces, with each of these words that is not empty in its piece's place."""
        start, end = self.spans[first][0], self.spans[first + len(words) - 1][1]
        places = zip(self.spans[first : first + len(words)], words, strict=True)
        return spliced(
            self.text[start:end], ((a - start, b - start, word) for (a, b), word in places if word)
        )


class Glossary:
    """An index of terms. They match whole words in any case and form, but a name only as written.

    `size` is about the bytes that it takes.
    """

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.languages: set[str] = set()
        self.size = 0
        # Both are by language. They hold only tuples of strings, so the garbage collector does not walk them.
        self._terms: defaultdict[str, dict[str, tuple[_Term, ...]]] = defaultdict(dict)
        # A trie, as the hash of each run of pieces that a term starts with, and whether one ends there.
        self._runs: defaultdict[str, dict[int, bool]] = defaultdict(dict)
        # Above 0 in a language whose terms have capitals by habit. Only translated ones count.
        self._capitals = Counter[str]()
        for entry in entries:
            self.add(entry)

    def add(self, entry: Entry) -> None:
        self.languages.update(own := languages_of(entry))
        preferred = tuple((sys.intern(language), entry[language][0]) for language in own)
        self.size += sum(_TRANSLATION + sys.getsizeof(text) for _, text in preferred)
        for language in own:
            is_translated = sum(text == entry[language][0] for _, text in preferred) == 1
            if is_translated:
                self._capitals[language] += 1 if entry[language][0][:1].isupper() else -_HABIT
            for term in map(_regular, entry[language]) if language != ANY_TARGET else ():
                self._index(language, (term, preferred, EXACT in entry, False))
                for other in _other_spellings(term) if is_translated else ():
                    self._index(language, (other, preferred, EXACT in entry, True))

    def _index(self, language: str, term: _Term) -> None:
        terms, runs = self._terms[language], self._runs[language]
        known, run = terms.get(key := folded(_spaced(term[0])), ()), 0
        if not (pieces := _PIECE.findall(term[0])) or len(known) >= _MOST_SPELLINGS:
            return
        terms[key] = tuple(sorted((*known, term), key=lambda each: each[-1]))
        for piece in pieces:
            runs.setdefault(run := hash((run, folded(piece))), False)
        runs[run] = True
        self.size += _TERM + 2 * sys.getsizeof(term[0]) + _RUN * len(pieces)

    def source_terms(self, source: str | None) -> Iterator[tuple[str, bool]]:
        """A language's terms, or else all, each with whether it is a name."""
        for language in as_source(source) if source else list(self._terms):
            for spellings in self._terms.get(language, {}).values():
                term, preferred, is_marked, is_variant = spellings[0]
                others = ((text, key) for key, text in preferred if key != language)
                if not is_variant:
                    yield (
                        term,
                        is_marked or any(self._is_name(term, text, language, key) for text, key in others),
                    )

    def matches(self, pieces: Pieces, index: int, source: str, target: str) -> Iterator[Found]:
        """The terms that start at a piece: the longest first, and then those that are there as written."""
        ends = [
            (-len(words), any(words), rank, language, words)
            for rank, language in enumerate(as_source(source))
            if language in self._runs
            for words in _walk(self._runs[language], pieces, index, source)
        ]
        for *_, language, words in sorted(ends)[:_MOST_TRIED]:
            last = index + len(words) - 1
            written = _regular(pieces.with_words(index, words))
            best = self._translation(written, language, source, target)
            if not best or _CONTRACTED.match(pieces.text, pieces.spans[last][1]):
                continue
            term, translation, is_marked = best
            is_name = self._is_name(term, translation, language, target)
            is_acronyms = term.isupper() and pieces.word(last) == f"{words[-1]}s"
            if is_acronyms or not (is_name and any(words)):
                by_habit = any(self._capitals[key] > 0 for key in as_target(target))
                yield Found(last, term, translation, is_marked or is_name, any(words), by_habit)

    def _translation(
        self, found: str, language: str, source: str, target: str
    ) -> tuple[str, str, bool] | None:
        best, spaced = None, _spaced(found)
        for term, preferred, is_marked, _ in self._terms[language].get(folded(spaced), ()):
            translations = dict(preferred)
            translation = next((translations[key] for key in as_target(target) if key in translations), None)
            if translation is None or not _same_but_for_case(_spaced(term), spaced, source):
                continue
            if term == found:
                return term, translation, is_marked
            is_name = self._is_name(term, translation, language, target)
            fixed = {word for word in _WORD.findall(term) if is_name or has_inner_capital(word)}
            if best is None and (found.isupper() or fixed <= set(_WORD.findall(found))):
                best = term, translation, is_marked
        return best

    def _is_name(self, term: str, translation: str, language: str, target: str) -> bool:
        """Where all terms have capitals, one that is the target's ordinary noun too is only a loanword."""
        if term != translation or term.islower():
            return has_inner_capitals_only(term)
        return not (self._capitals[language] > 0 and term.istitle() and inflection.plural(term, target))


def _walk(runs: dict[int, bool], pieces: Pieces, index: int, language: str) -> Iterator[tuple[str, ...]]:
    """Each run of pieces that is a term. For each piece, it has the form that the term has, if another."""
    paths: list[tuple[int, tuple[str, ...]]] = [(0, ())]
    for last in range(index, len(pieces.keys)):
        word = pieces.word(last)
        readings = ((pieces.keys[last], ""), *_other_forms(word, language))
        steps = ((hash((run, key)), words, form) for run, words in paths for key, form in readings)
        if not (paths := [(run, (*words, form)) for run, words, form in steps if run in runs][:_MOST_TRIED]):
            break
        for run, words in paths:
            # "Setting" is no form of the term "settings". In a phrase, an adjective may be in any form.
            if runs[run] and (last > index or words[0] in ("", *inflection.lemmas(word, language))):
                yield words


@lru_cache(maxsize=5_000)
def _other_forms(word: str, language: str) -> tuple[tuple[str, str], ...]:
    """The forms that a word may have in a term, with their keys."""
    forms = list(inflection.lemmas(word, language))
    if forms and base(language) != "en":
        forms += inflection.possible_forms(forms[0], language)
    return tuple({folded(form): form for form in reversed(forms) if folded(form) != folded(word)}.items())


def has_inner_capitals_only(phrase: str) -> bool:
    """Whether it is like "iPhone" or "REST API". "API key" has an ordinary word."""
    words = _WORD.findall(phrase)
    ordinary = (word for word in words if len(word) > 1 and not has_inner_capital(word))
    return has_inner_capital(phrase) and not any(ordinary)


def _other_spellings(term: str) -> set[str]:
    joined = _OPTIONAL_HYPHEN.sub(lambda found: found[1].lower(), term) if "-" in term else term
    return {joined, term.replace(" & ", " and "), term.replace(" and ", " & ")} - {term}


def _spaced(text: str) -> str:
    return _HYPHEN.sub(" ", text) if "-" in text else text


def _same_but_for_case(term: str, found: str, language: str) -> bool:
    """Stricter than `folded`, which takes Turkish sınır for sinir, and Greek νόμος for νομός."""
    if lower(term, language).casefold() == lower(found, language).casefold():
        return True
    return upper(term, language) == found or upper(found, language) == term


def _regular(text: str) -> str:
    """A text with one spelling for its accents, apostrophes, hyphens and spaces."""
    text = text if text.isascii() else unicodedata.normalize("NFC", invisible.removed(text)).translate(_ALIKE)
    return regex.sub("  +", " ", text) if "  " in text else text
