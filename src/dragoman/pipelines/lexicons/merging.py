"""What is left of a base and its log, once each entry has replaced the earlier ones that it corrects.

An entry corrects one of an earlier part that has its source text, source language and context, and one of its
targets. The old one's other languages pass to the new one. Summaries decide all that, and no text is read.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, groupby

import numpy as np

from dragoman.languages import base
from dragoman.pipelines import serialize
from dragoman.pipelines.lexicons.packing import lines_in, summary_in
from dragoman.store.lexicon_parts import LexiconPart
from dragoman.text.lexicons.entry import ANY_SOURCE, NOTES, Entry, languages_of

# Entries' languages, with the source first, by their places among the entries of all the parts.
_Languages = dict[int, list[str]]


class Merge:
    """Give each of the `rivals` to `settle`, and then read `lines`.

    With `last_only`, it settles only what the last part corrects. That is enough for `replaced`, the number
    of entries that the last part removes.
    """

    def __init__(self, parts: Sequence[LexiconPart], *, last_only: bool = False) -> None:
        self.replaced = 0
        self._data = [part.data for part in parts]
        self._summaries = [summary_in(part.summary or b"") for part in parts] if len(parts) > 1 else []
        self._starts = np.cumsum([0, *(len(each.records) for each in self._summaries)]).tolist()
        self._dropped = bytearray(self._starts[-1])
        # For entries with several targets: those that were corrected, and the entry that gets the rest.
        self._lost: defaultdict[int, set[str]] = defaultdict(set)
        self._heirs: dict[int, int] = {}
        self._rivals = self._sharing_keys(last_only) if self._summaries else np.empty((0, 4), np.int64)

    @property
    def size(self) -> int:
        """The bytes of all the parts' lines."""
        return sum(each.size for each in self._summaries)

    def rivals(self) -> Iterator[list[_Languages]]:
        """For each key that several parts have, each part's entries with it."""
        rows = chain.from_iterable(
            self._rivals[start : start + 1000].tolist() for start in range(0, len(self._rivals), 1000)
        )
        for _, of_key in groupby(rows, lambda row: row[0]):
            by_part: defaultdict[int, _Languages] = defaultdict(dict)
            for _, part, place, languages in of_key:
                by_part[part][place] = self._summaries[part].languages[languages]
            if len(by_part) > 1:
                yield list(by_part.values())

    def settle(self, rivals: list[_Languages]) -> None:
        standing = rivals[0]
        for added in rivals[1:]:
            before = len(standing)
            self._correct(standing, added)
            if min(added) >= self._starts[-2]:
                self.replaced += before - len(standing)
            standing |= added

    def lines(self) -> Iterator[bytes]:
        return (line for _, line in self.placed_lines())

    def placed_lines(self) -> Iterator[tuple[int, bytes]]:
        """Each line has its place. One that has been replaced is empty: a step never skips a million."""
        inherited: dict[int, dict[str, Sequence[str]]] = {}
        for place, line in enumerate(chain.from_iterable(map(lines_in, self._data))):
            is_dropped = bool(self._dropped and self._dropped[place])
            if place not in self._lost and place not in inherited:
                yield place, b"" if is_dropped else line
                continue
            entry = _joined(json.loads(line), inherited.pop(place, {}), self._lost.get(place, set()))
            if place in self._heirs:
                targets = {language: entry[language] for language in languages_of(entry)[1:]}
                inherited.setdefault(self._heirs[place], {}).update(targets)
            yield place, b"" if is_dropped else serialize.encoded(entry) + b"\n"

    def _sharing_keys(self, last_only: bool) -> np.ndarray:
        """The key, part, place and languages of each entry with a key that the log has, in that order."""
        log = self._summaries[-1:] if last_only else self._summaries[1:]
        wanted = np.unique(np.concatenate([each.records["key"] for each in log]))
        keys, languages = (
            np.concatenate([each.records[field] for each in self._summaries])
            for field in ("key", "languages")
        )
        places = np.flatnonzero(np.isin(keys, wanted))
        places = places[np.argsort(keys[places], kind="stable")]
        parts = np.searchsorted(self._starts, places, side="right") - 1
        return np.column_stack([keys[places].view(np.int64), parts, places, languages[places]])

    def _correct(self, standing: _Languages, added: _Languages) -> None:
        """Take from the `standing` entries what the `added` ones correct."""
        offered: defaultdict[str, dict[str, int]] = defaultdict(dict)
        for place, (source, *targets) in added.items():
            for target in targets:
                offered[target][base(source)] = place
        held = Counter(target for _, *targets in standing.values() for target in targets)
        for place, (source, *targets) in list(standing.items()):
            found = {target: _correction(offered.get(target, {}), source) for target in targets}
            if not (corrections := {target: new for target, new in found.items() if new is not None}):
                continue
            if rest := [target for target in targets if target not in corrections]:
                self._lost[place].update(corrections)
                if any(held[target] > 1 for target in rest):  # Moving it would change which of those wins.
                    standing[place] = [source, *rest]
                    continue
                self._heirs[place] = heir = max(corrections.values())
                added[heir] = [*added[heir], *rest]
            self._dropped[place] = True
            del standing[place]


def _correction(offered: dict[str, int], source: str) -> int | None:
    """Which of the new entries, by source language, corrects one from `source`. An unnamed one fits any."""
    if source == ANY_SOURCE:
        return max(offered.values(), default=None)
    return offered.get(base(source), offered.get(ANY_SOURCE))


def _joined(entry: Entry, inherited: Entry, lost: set[str]) -> Entry:
    texts = {key: value for key, value in {**entry, **inherited}.items() if key not in lost}
    return dict(sorted(texts.items(), key=lambda item: item[0] in NOTES))
