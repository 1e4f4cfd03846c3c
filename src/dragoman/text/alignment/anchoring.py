"""From a model's links between tokens to links between the words of a real sentence and its translation.

A model reads and writes other text than a user sees: it has masks in place of terms and addresses, and may
be respelt, in small letters or in halves. So each of its sides is compared with the real one. Words that are
the same go together, and so do those that stand between the same words.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import accumulate, pairwise

from rapidfuzz.distance import Levenshtein

from dragoman.text.alignment.links import Links
from dragoman.text.alignment.words import Words

# For words of one text, by their numbers: how much of each word of another text comes from them, up to 1.
WordShares = Mapping[int, Mapping[int, float]]

# More differing words in a row than this are not what one mask stood for.
_LONGEST_GAP = 12
# What it costs a phrase to take in a word that comes from outside it. One from inside gains it 1.
_STRANGER = 0.4


def anchored(legs: Sequence[Links], original: Words, translation: Words) -> WordShares:
    """Where the original's words went, through each model in turn. It is empty if these are others' links."""
    steps, words = [], original
    for links in legs:
        read, written = Words("".join(links.source)), Words("".join(links.target))
        steps += [_compared(words, read), _linked(links, read, written)]
        words = written
    return reduce(_followed, [*steps, _compared(words, translation)]) if legs else {}


def shares_of(words: range, shares: WordShares) -> dict[int, float]:
    """How much of each of the translation's words comes from a phrase."""
    found: defaultdict[int, float] = defaultdict(float)
    for word in words:
        for other, share in shares.get(word, {}).items():
            found[other] += share
    return found


def densest(shares: Mapping[int, float]) -> range:
    """The run of words that has most of a phrase and least of anything else. Stray links fall outside it."""
    best, most = range(0), -1.0
    first, last, total = 0, 0, 0.0
    for word, share in sorted(shares.items()):
        total -= _STRANGER * (word - last - 1)
        if not best or total <= 0:
            first, total = word, 0
        last, total = word, total + share - _STRANGER * (1 - share)
        if total > most:
            best, most = range(first, last + 1), total
    return best


def _linked(links: Links, read: Words, written: Words) -> WordShares:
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


def _compared(old: Words, new: Words) -> WordShares:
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


def _followed(first: WordShares, second: WordShares) -> WordShares:
    shares: defaultdict[int, defaultdict[int, float]] = defaultdict(lambda: defaultdict(float))
    for word, between in first.items():
        for middle, share in between.items():
            for other, part in second.get(middle, {}).items():
                shares[word][other] += share * part
    return shares
