"""Fitting new entries to the glossary or memory that takes them, and finding those that are to be deleted."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence

from dragoman.errors import InputError
from dragoman.languages import base
from dragoman.pipelines.lexicons.packing import as_it_reads, key_of
from dragoman.store.lexicons import StoredLexicon
from dragoman.text.lexicons.entry import ANY_SOURCE, ANY_TARGET, Entry, languages_of


def fitted(stored: StoredLexicon | None, entry: Entry) -> Entry:
    """An entry under the names that the `stored` one has for its languages."""
    if stored is None:
        return entry
    if ANY_TARGET in entry and stored.languages and ANY_TARGET not in stored.languages:
        if len(stored.languages) > 2:
            named = ", ".join(stored.languages)
            raise InputError(f"{stored.name} has {named}, so what is added to it must name its languages")
        names = dict(zip((ANY_SOURCE, ANY_TARGET), stored.languages, strict=True))
        entry = {names.get(key, key): texts for key, texts in entry.items()}
    return _for_dictionary(entry) if stored.title else entry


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
    """Orders a glossary, where the earlier entry wins. A new one goes before the first that has its term."""

    def __init__(self, added: int) -> None:
        """The new entries are those from the place `added` on."""
        self._added = added
        self._first: dict[tuple[str, str], int] = {}
        self._ranked: list[tuple[float, bool, bytes]] = []

    def note_old(self, placed: tuple[int, bytes]) -> None:
        place, line = placed
        entry = json.loads(line)
        for language in languages_of(entry):
            for term in entry[language]:
                self._first.setdefault((base(language), as_it_reads(term)), place)

    def rank(self, placed: tuple[int, bytes]) -> None:
        """Take a line of the merged glossary, once all the old ones have been noted."""
        place, line = placed
        if line and place < self._added:
            self._ranked.append((place, True, line))
        elif line:
            source = languages_of(entry := json.loads(line))[0]
            terms = ((base(source), as_it_reads(term)) for term in entry[source])
            self._ranked.append((min(self._first.get(term, math.inf) for term in terms), False, line))

    def lines(self) -> list[bytes]:
        return [line for _, _, line in sorted(self._ranked, key=lambda ranked: ranked[:2])]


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
