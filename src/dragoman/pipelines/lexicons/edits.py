"""Fitting new entries to the glossary or memory that takes them, and finding those that are to be deleted."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from dragoman.errors import InputError, Problem
from dragoman.languages import base, normalize, regions
from dragoman.pipelines.lexicons.packing import as_it_reads, key_of
from dragoman.store.lexicons import StoredLexicon
from dragoman.text.lexicons.entry import ANY_SOURCE, ANY_TARGET, NOTES, Entry, languages_of


@dataclass(slots=True)
class Fitting:
    """Fits entries to a `stored` one. `names` are the caller's languages for sides that have none."""

    stored: StoredLexicon | None
    names: Mapping[str, str]
    has_assumed: bool = False

    def __call__(self, entry: Entry) -> Entry:
        made = fitted(self.stored, entry := named(entry, self.names))
        self.has_assumed |= ANY_TARGET in entry and ANY_TARGET not in made
        return made

    def warnings(self) -> list[Problem]:
        if not (self.stored and self.has_assumed):
            return []
        source, target = self.stored.languages
        message = f"entries that name no languages were taken as translations from {source} into {target}"
        return [Problem("languages_assumed", message)]


def named(entry: Entry, names: Mapping[str, str]) -> Entry:
    """An entry with languages for the sides that have none, unless it has another text in one of them."""
    renamed = {names.get(key, key): texts for key, texts in entry.items()}
    return renamed if len(renamed) == len(entry) else entry


def fitted(stored: StoredLexicon | None, entry: Entry) -> Entry:
    """An entry under the names that the `stored` one has for its languages."""
    if stored is None:
        return entry
    if ANY_TARGET in entry and stored.languages and ANY_TARGET not in stored.languages:
        if len(stored.languages) > 2:
            raise InputError(
                f"{stored.name} has {', '.join(stored.languages)}, so what is added to it must name its "
                "languages; give --from and --to (source and target)"
            )
        names = dict(zip((ANY_SOURCE, ANY_TARGET), stored.languages, strict=True))
        entry = {names.get(key, key): texts for key, texts in entry.items()}
    if stored.title:
        return _for_dictionary(entry)
    return {_with_region(key, entry, stored.languages): texts for key, texts in entry.items()}


def _with_region(key: str, entry: Entry, held: Sequence[str]) -> str:
    """`de` is `de-DE`, where that is held and `de` is not. Otherwise it would correct nothing."""
    if key in held or key in (ANY_SOURCE, ANY_TARGET, *NOTES) or key != normalize(key):
        return key
    return next((usual for usual in regions(key)[:1] if usual in held and usual not in entry), key)


def _for_dictionary(entry: Entry) -> Entry:
    fitting = {base(key): texts for key, texts in entry.items()}
    is_pair = len(entry) == len(languages_of(fitting)) == 2 and not {ANY_SOURCE, ANY_TARGET} & set(entry)
    if not is_pair or any(len(texts) > 1 for texts in entry.values()):
        raise InputError(
            "a DeepL client made that glossary, so an entry is one term and its translation, with their "
            "languages named and no notes"
        )
    return fitting


class Precedence:
    """Orders a glossary, where the earlier entry wins.

    A new one goes before the first with which it shares a term, in the source language of either.
    """

    def __init__(self, added: int) -> None:
        """The new entries are those from the place `added` on."""
        self._added = added
        # By language and term, the first old entry that has it, and the first that has it as its source.
        self._first: dict[tuple[str, str], int] = {}
        self._first_source: dict[tuple[str, str], int] = {}
        self._ranked: list[tuple[float, bool, bytes]] = []

    def note_old(self, placed: tuple[int, bytes]) -> None:
        place, line = placed
        for is_source, term in _terms(line):
            self._first.setdefault(term, place)
            if is_source:
                self._first_source.setdefault(term, place)

    def rank(self, placed: tuple[int, bytes]) -> None:
        """Take a line of the merged glossary, once all the old ones have been noted."""
        place, line = placed
        if line and place < self._added:
            self._ranked.append((place, True, line))
        elif line:
            rivals = (
                (self._first if is_source else self._first_source).get(term, math.inf)
                for is_source, term in _terms(line)
            )
            self._ranked.append((min(rivals), False, line))

    def lines(self) -> list[bytes]:
        return [line for _, _, line in sorted(self._ranked, key=lambda ranked: ranked[:2])]


def _terms(line: bytes) -> Iterator[tuple[bool, tuple[str, str]]]:
    """Whether each of an entry's terms is in its source language, and the term with its language."""
    entry = json.loads(line)
    for index, language in enumerate(languages_of(entry)):
        yield from ((not index, (base(language), as_it_reads(term))) for term in entry[language])


class Deletion:
    """Deletes the translations that some entries have. One that has only a source stands for them all."""

    def __init__(self) -> None:
        self.found = 0
        self._unwanted: defaultdict[bytes, list[Entry]] = defaultdict(list)

    def add(self, unwanted: Entry) -> None:
        self._unwanted[key_of(unwanted)].append(unwanted)

    def rest_of(self, entry: Entry) -> Entry | None:
        """What is left of a stored entry, if it still has a translation."""
        source, *targets = languages_of(entry)
        gone = {
            target
            for unwanted in self._unwanted.get(key_of(entry), ())
            for target in _meant(unwanted, entry, source, targets)
        }
        self.found += bool(gone)
        return {key: entry[key] for key in entry if key not in gone} if len(gone) < len(targets) else None


def _meant(unwanted: Entry, entry: Entry, source: str, targets: Sequence[str]) -> Sequence[str]:
    named, *translations = languages_of(unwanted)
    if base(named) != base(source) and ANY_SOURCE not in (named, source):
        return ()
    for language in translations:
        if language not in targets or as_it_reads(entry[language][0]) != as_it_reads(unwanted[language][0]):
            return ()
    return translations or targets
