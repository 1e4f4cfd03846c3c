"""How near a test is to a memory: each source's best fuzzy match, and the words that the memory lacks."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from dragoman.evaluation.words import tokens
from dragoman.text.scripts import folded

# Below this percentage, a match is of no use to a translator, and is not worked out.
LOWEST_MATCH = 50
# Similarities that are held at once.
_CELLS = 4_000_000


class _Spelling(dict[str, str]):
    """Writes a text as one character for each token, since strings are compared far faster than lists.

    All tokens that the test lacks share a character: none of them can equal one of the test's.
    """

    def __init__(self, test: Sequence[str]) -> None:
        known = dict.fromkeys(folded(token) for text in test for token in tokens(text))
        self._characters = {token: chr(1 + number % 0x10FFFF) for number, token in enumerate(known)}

    def __missing__(self, chunk: str) -> str:
        self[chunk] = "".join([self._characters.get(folded(token), "\0") for token in tokens(chunk)])
        return self[chunk]

    def of(self, text: str) -> str:
        return "".join(map(self.__getitem__, text.split()))


def best_matches(test: Sequence[str], memory: Sequence[str]) -> list[int]:
    """For each text, the percentage of tokens that need no edit in the nearest of the memory, or 0.

    Only the same text has 100. One that differs in case or in the spaces around marks has 99.
    """
    spelling = _Spelling(test)
    queries, choices = list(map(spelling.of, test)), list(set(map(spelling.of, memory)))
    best, step = np.zeros(len(test)), max(_CELLS // max(len(test), 1), 1)
    for start in range(0, len(choices), step):
        similarities = process.cdist(
            queries,
            choices[start : start + step],
            scorer=Levenshtein.normalized_similarity,
            score_cutoff=LOWEST_MATCH / 100,
        )
        best = np.maximum(best, similarities.max(axis=1))
    plain = [" ".join(text.split()) for text in test]
    same = set(plain).intersection(" ".join(text.split()) for text in memory)
    # The small addition keeps 17 of 20 at 85, whatever the rounding of a float.
    return [
        100 if text in same else min(int(100 * similarity + 1e-4), 99)
        for text, similarity in zip(plain, best, strict=True)
    ]


def lacking_words(test: Sequence[str], memory: Sequence[str]) -> tuple[int, Counter[str]]:
    """How many words the test has, and those that the memory has in no case, as they are first written."""
    chunks = {chunk for text in memory for chunk in text.split()}
    known = {folded(token) for chunk in chunks for token in tokens(chunk)}
    words = [token for text in test for token in tokens(text) if token[0].isalpha()]
    written: dict[str, str] = {}
    lacking = Counter(written.setdefault(key, word) for word in words if (key := folded(word)) not in known)
    return len(words), lacking
