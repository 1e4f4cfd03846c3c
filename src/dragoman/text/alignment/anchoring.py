"""From a model's links between tokens to links between the words of a real sentence and its translation.

A model reads and writes other text than a user sees: it has masks in place of terms and addresses, and may
be respelt, in small letters or in halves. So each of its sides is compared with the real one. Words that are
the same go together, and so do those that stand between the same words.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, pairwise

from rapidfuzz.distance import Levenshtein

from dragoman.text.alignment.links import Links
from dragoman.text.alignment.words import Words

# For words of one text, by their numbers: how much of each word of another text comes from them, up to 1.
_Shares = Mapping[int, Mapping[int, float]]

# More differing words in a row than this are not what one mask stood for.
_LONGEST_GAP = 12


@dataclass(frozen=True, slots=True)
class LinkedWords:
    """The `run` of a translation's words that a phrase is linked to, and each word's share in the phrase."""

    run: range
    shares: Mapping[int, float]
    clarity: float

    def agreement(self, words: range) -> float:
        """From 0 to 1, for words that have all of the phrase and nothing else."""
        return 2 * sum(self.shares.get(word, 0) for word in words) / (len(words) + sum(self.shares.values()))

    @property
    def trust(self) -> float:
        """From 0 to 1. A model that is lost scatters its links, in this phrase and in the whole sentence."""
        return self.clarity * self.agreement(self.run)


class WordAlignment:
    """Where a sentence's words went, through each model in turn. Another text's links link nothing."""

    def __init__(self, legs: Sequence[Links], original: Words, translation: Words) -> None:
        steps, words, self._clarity = [], original, 1.0
        for links in legs:
            read, written = Words("".join(links.source)), Words("".join(links.target))
            steps += [_compared(words, read), _linked(links, read, written)]
            words, self._clarity = written, self._clarity * _clarity(steps[-1])
        self._shares = reduce(_followed, [*steps, _compared(words, translation)]) if legs else {}

    def of(self, phrase: range) -> LinkedWords | None:
        shares: defaultdict[int, float] = defaultdict(float)
        for word in phrase:
            for other, share in self._shares.get(word, {}).items():
                shares[other] += share
        return LinkedWords(_densest(shares), shares, self._clarity) if shares else None


def _clarity(shares: _Shares) -> float:
    """How much of a translated word comes from a single word, on average."""
    largest: defaultdict[int, float] = defaultdict(float)
    for others in shares.values():
        for other, share in others.items():
            largest[other] = max(largest[other], share)
    return sum(largest.values()) / max(len(largest), 1)


def _densest(shares: Mapping[int, float]) -> range:
    """The run of words in which a phrase most outweighs all else. Stray links fall outside it."""
    best, most = range(0), -math.inf
    first, last, total = 0, 0, 0.0
    for word, share in sorted(shares.items()):
        total -= word - last - 1
        if not best or total <= 0:
            first, total = word, 0
        last, total = word, total + share - (1 - share)
        if total > most:
            best, most = range(first, last + 1), total
    return best


def _linked(links: Links, read: Words, written: Words) -> _Shares:
    """Each written word is shared out by the letters of its tokens."""
    # A token that is only a space opens the word after it.
    sources = [
        read.touched(start, end + token.isspace())
        for token, (start, end) in zip(links.source, _spans(links.source), strict=True)
    ]
    shares: defaultdict[int, defaultdict[int, float]] = defaultdict(lambda: defaultdict(float))
    for (start, end), index in zip(_spans(links.target), links.indexes, strict=True):
        origins = sources[index] if index < len(sources) else ()
        for word in written.touched(start, end):
            first, last = written.spans[word]
            for origin in origins:
                shares[origin][word] += (min(end, last) - max(start, first)) / (last - first) / len(origins)
    return shares


def _spans(tokens: Sequence[str]) -> Iterator[tuple[int, int]]:
    return pairwise(accumulate(map(len, tokens), initial=0))


def _compared(old: Words, new: Words) -> _Shares:
    """The words of two spellings of one text. Texts with little in common are not that."""
    blocks = Levenshtein.editops(old.spelt, new.spelt).as_matching_blocks()
    if 3 * sum(block.size for block in blocks) < min(len(old.spelt), len(new.spelt)):
        return {}
    shares: dict[int, dict[int, float]] = {}
    old_end = new_end = 0
    for block in blocks:
        before, after = range(old_end, block.a), range(new_end, block.b)
        if len(before) == len(after):
            shares |= {word: {other: 1} for word, other in zip(before, after, strict=True)}
        elif max(len(before), len(after)) <= _LONGEST_GAP:
            shares |= {word: dict.fromkeys(after, 1 / len(before)) for word in before}
        shares |= {block.a + step: {block.b + step: 1} for step in range(block.size)}
        old_end, new_end = block.a + block.size, block.b + block.size
    return shares


def _followed(first: _Shares, second: _Shares) -> _Shares:
    shares: defaultdict[int, defaultdict[int, float]] = defaultdict(lambda: defaultdict(float))
    for word, between in first.items():
        for middle, share in between.items():
            for other, part in second.get(middle, {}).items():
                shares[word][other] += share * part
    return shares
