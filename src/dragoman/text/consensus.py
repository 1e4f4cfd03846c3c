"""Choosing among several systems' versions of one text, and voting on their words."""

from collections import defaultdict
from collections.abc import Sequence

import regex
from fastchrf import pairwise_chrf
from rapidfuzz.distance import Levenshtein

from dragoman.text.scripts import lower

_NOT_A_LETTER = regex.compile(r"[^\p{L}\p{M}\p{N}]+")


def agreement(texts: Sequence[str], weights: Sequence[float]) -> list[float]:
    """Each text's expected chrF, from 0 to 1, if each is right with a chance in proportion to its weight."""
    [scores] = pairwise_chrf([list(texts)], [list(texts)])
    expected = []
    for text, row in zip(texts, scores, strict=True):
        against = zip(texts, row, weights, strict=True)
        total = sum(weight * (1 if text == other else score / 100) for other, score, weight in against)
        expected.append(total / sum(weights))
    return expected


def most_central(versions: Sequence[Sequence[str]], weights: Sequence[float]) -> int:
    """Which version the fewest edits of words turn into the others. The first wins a tie."""
    spelt = [list(map(_spelling, words)) for words in versions]
    costs = [
        sum(weight * Levenshtein.distance(own, other) for other, weight in zip(spelt, weights, strict=True))
        for own in spelt
    ]
    return costs.index(min(costs))


def vote(
    versions: Sequence[Sequence[str]], weights: Sequence[float], backbone: int
) -> tuple[list[list[str]], float]:
    """Vote word by word (ROVER): what replaces each word of the `backbone`, and the winners' mean share.

    Every version is aligned with the backbone. Each of its words, and each gap beside one, is an election in
    which saying nothing is a candidate too. Case and punctuation split no vote. The backbone wins a tie.
    """
    order = sorted(range(len(versions)), key=lambda index: index != backbone)
    ballots = [_aligned(versions[backbone], versions[index]) for index in order]
    kept: list[list[str]] = [[] for _ in versions[backbone]]
    shares = []
    for slot, candidates in enumerate(zip(*ballots, strict=True)):
        tally: defaultdict[tuple[str, ...], float] = defaultdict(float)
        written: dict[tuple[str, ...], list[str]] = {}
        for index, words in zip(order, candidates, strict=True):
            spelt = tuple(map(_spelling, words))
            tally[spelt] += weights[index]
            written.setdefault(spelt, words)
        winner = max(tally, key=tally.__getitem__)
        kept[max(slot - 1, 0) // 2] += written[winner]
        if any(candidates):
            shares.append(tally[winner] / sum(weights))
    return kept, sum(shares) / len(shares)


def _aligned(backbone: Sequence[str], words: Sequence[str]) -> list[list[str]]:
    """The words in slots: even ones are the gaps, and odd ones the backbone's words."""
    slots: list[list[str]] = [[] for _ in range(2 * len(backbone) + 1)]
    for edit in Levenshtein.opcodes(list(map(_spelling, backbone)), list(map(_spelling, words))):
        for offset, word in enumerate(words[edit.dest_start : edit.dest_end]):
            slots[2 * edit.src_start + (0 if edit.tag == "insert" else 2 * offset + 1)].append(word)
    return slots


def _spelling(word: str) -> str:
    return _NOT_A_LETTER.sub("", lower(word).casefold()) or word
