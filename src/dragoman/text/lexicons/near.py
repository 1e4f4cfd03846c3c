"""An index of one language's texts by their words, which finds those most like another."""

import math
from array import array
from collections.abc import Iterable, Sequence

import numpy as np

from dragoman.text.matches import words

# The entries that a look-up counts at most. Its rarest words go first, and a common one gives its newest.
_COUNTED = 40_000
# A word in so many entries is common.
_COMMON = 4_000
# In bytes: a word's place in the index, and each entry under it.
_WORD, _POSTING = 180, 5


class WordIndex:
    """For each word, the numbers of the entries that have it. Adding one touches only its own words."""

    def __init__(self) -> None:
        self._postings: dict[str, array[int]] = {}
        self._lengths = array("H")

    def add(self, number: int, text: str) -> int:
        """Returns about the bytes by which the index grows."""
        own, known = set(said := words(text)), len(self._postings)
        self._lengths.frombytes(bytes(2 * (number - len(self._lengths))))
        self._lengths.append(min(len(own), 0xFFFF))
        own.update(self._pairs(said))
        for word in own:
            if word not in self._postings:
                self._postings[word] = array("I")
            self._postings[word].append(number)
        return _POSTING * len(own) + _WORD * (len(self._postings) - known)

    def entries(self, word: str) -> Sequence[int]:
        return self._postings.get(word, ())

    def candidates(self, text: str, most: int) -> Iterable[int]:
        """The entries that share the most with a text, where rare words count more. The newest is first."""
        own = set(said := words(text))
        lists = sorted(
            (self._postings[key] for key in own.union(self._pairs(said)) if key in self._postings), key=len
        )
        if not lists:
            return ()
        parts, weights, room = [], [], _COUNTED
        for rank, postings in enumerate(lists):
            taken = min(len(postings), room if rank else _COUNTED // 2)
            if rank and taken < len(postings):
                break  # A part of a list would favour the entries that happen to be in it.
            parts.append(np.frombuffer(postings[-taken:], np.uint32))
            weights.append(np.full(taken, math.log(1 + len(self._lengths) / len(postings))))
            room -= taken
        numbers, places = np.unique(np.concatenate(parts), return_inverse=True)
        shared = np.bincount(places, np.concatenate(weights))
        best = _highest(shared, 8 * most)
        # A long entry shares much with any text.
        lengths = np.array([self._lengths[number] for number in numbers[best].tolist()])
        best = best[_highest(shared[best] / (len(own) + np.maximum(lengths, len(own))), most)]
        return sorted(numbers[best].tolist(), reverse=True)

    def _pairs(self, said: Sequence[str]) -> list[str]:
        """Neighbours that are both common. Together they are rare enough to be counted."""
        if len(self._lengths) < _COMMON:
            return []
        common = [len(self._postings.get(word, ())) >= _COMMON for word in said]
        return [f"{said[at]} {said[at + 1]}" for at in range(len(said) - 1) if common[at] and common[at + 1]]


def _highest(scores: np.ndarray, count: int) -> np.ndarray:
    return np.argpartition(scores, -count)[-count:] if len(scores) > count else np.arange(len(scores))
