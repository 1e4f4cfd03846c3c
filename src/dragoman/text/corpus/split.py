"""Holding pairs out of training: some to tune by, and some to compare versions on."""

import hashlib
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import regex

from dragoman.errors import InputError
from dragoman.text.corpus.pairs import SentencePair

LEAST_PAIRS = 200
_LEAST_COMPARED = 30

# Fingerprints are stored, so this may never change. That is why it is not the pattern in `spans.py`.
_IGNORED = regex.compile(
    r"""
      %% | %(?:\d+\$|\(\w+\))?[-+\#]*+[\d*]*+(?:\.[\d*]+)?(?:hh?|ll?|z)?[a-z@]  # printf
    | \{\{[^{}]{0,200}\}\} | \{[^{}\s]{0,200}\} | \$[a-z_][a-z0-9_]*+           # templates
    | </?[a-z][^<>]{0,500}> | &\#?\w{1,10};                                     # tags and entities
    | [^\p{L}\p{M}]
    """,
    regex.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class Split:
    training: list[SentencePair]
    tuning: list[SentencePair]
    test: list[SentencePair]


class _Printed(NamedTuple):
    """A pair after the fingerprints of its two sides, by which it sorts."""

    source: int
    target: int
    pair: SentencePair


def fingerprint(text: str) -> int:
    """An unsigned 64-bit hash of a text's letters, without case or placeholders. It never changes."""
    letters = _IGNORED.sub("", unicodedata.normalize("NFKC", text).casefold())
    return int.from_bytes(hashlib.blake2b(letters.encode(), digest_size=8).digest(), "big")


def check_enough(count: int) -> None:
    if count < LEAST_PAIRS:
        there = "there is 1 usable pair" if count == 1 else f"there are {count} usable pairs"
        raise InputError(f"{there}, and training needs at least {LEAST_PAIRS}; add more translations")


def split(pairs: Sequence[SentencePair], seen: Collection[int] = ()) -> Split:
    """Hold out the pairs with the lowest fingerprints, which mostly stay the lowest as a memory grows.

    `seen` are the fingerprints of the sources that the live version has learnt from. None is tested on.
    A pair that shares a fingerprint with one that is held out is in no set.
    """
    printed = [_Printed(fingerprint(pair.source), fingerprint(pair.target), pair) for pair in pairs]
    ordered, known = sorted(printed), frozenset(seen)
    # Where many pairs differ only in their numbers, half of the different ones are still left to train on.
    different = min(len({each.source for each in printed}), len({each.target for each in printed}))
    test_size = min(max(round(0.06 * len(pairs)), 50), 400, different // 3)
    tuning_size = min(max(round(0.03 * len(pairs)), 25), 200, different // 6)
    if test_size < _LEAST_COMPARED:
        raise InputError(
            f"only {different} of the pairs differ in more than numbers and punctuation, which leaves too "
            "few to test on, so versions could not be compared; add more varied translations"
        )
    held: set[int] = set()
    test = _lowest((each for each in ordered if each.source not in known), test_size, held)
    if len(test) < _LEAST_COMPARED:
        raise InputError(
            f"the live version has learnt from all but {len(test)} of these pairs, so versions could not be "
            f"compared; that takes {_LEAST_COMPARED} which are new to it"
        )
    tuning = _lowest(ordered, tuning_size, held)
    training = [each.pair for each in printed if each.source not in held and each.target not in held]
    return Split(training, tuning, test)


def _lowest(ordered: Iterable[_Printed], count: int, held: set[int]) -> list[SentencePair]:
    """The first pairs that share no fingerprint with each other or with `held`, to which theirs are added."""
    chosen: list[SentencePair] = []
    for source, target, pair in ordered:
        if len(chosen) == count:
            break
        if source not in held and target not in held:
            held |= {source, target}
            chosen.append(pair)
    return chosen
