"""The guide that leans a search towards the wording of a memory's near matches.

A token is favoured if it goes on from the last few tokens as a match does: the more for a longer run, a
nearer match and more matches (after Zhang and others, 2018). All numbers and masks count as one token, since
they are the text's own.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from dragoman.models.backends.guides import style_of
from dragoman.models.backends.vocabulary import END, UNKNOWN, Tokens
from dragoman.models.decoder.beam import Hypothesis, Steady
from dragoman.models.tasks import Sentence
from dragoman.text import spans
from dragoman.text.matches import WORD, NearMatch, words
from dragoman.text.protection.masks import STYLES
from dragoman.text.scripts import folded

# In log probability, for a match that is all but the same: by how many of the tokens before agree with it.
_PULLS = (3.0, 3.0, 3.0, 3.0)
_RUN = len(_PULLS) - 1
# The power of a match's similarity that is its weight.
_STEEPNESS = 3
# A match's token is favoured only once a translation at this pace would be so few tokens before it. Otherwise
# a search skips what the match lacks, to get to its next words.
_PACE, _AHEAD = 0.8, 1
# What stands for the start, for any number, and for what must not be favoured.
_START, _NUMBER, _GAP = -1, -2, -3


class NearMatches:
    """The `doubted` tokens are not favoured."""

    def __init__(self, sentence: Sentence, vocabulary: Tokens, doubted: Collection[int] = ()) -> None:
        self._gaps = {vocabulary.numbers[UNKNOWN], *doubted}
        style = style_of(sentence.masks) if sentence.masks else STYLES[0]
        self.matches = [
            replace(each, source=_masked(each.source, style), target=_masked(each.target, style))
            for each in sentence.matches
        ]
        self._digits = vocabulary.matching(r" ?\d+")
        self._numbers = [token for token in vocabulary.numbered(sentence.text) if token in self._digits]
        # By token: each match that has it, the place after it, and from which step on that is within reach.
        self._places: defaultdict[int, list[tuple[tuple[int, ...], int, float, int]]] = defaultdict(list)
        weights: dict[int, float] = {}
        self._starts: dict[int, int] = {}
        beginning = words(sentence.text)[:1]
        for match in self.matches:
            # If the sources begin alike, a translation's start counts as a whole run that agrees.
            lead = _RUN if words(match.source)[:1] == beginning else 1
            tokens = (*[_START] * lead, *self._of(match, vocabulary))
            weight = (match.similarity / 100) ** _STEEPNESS
            pace = _PACE * min(len(sentence.text) / len(match.source), 1)
            for place in range(lead, len(tokens)):
                start = int((place - lead) * pace) - _AHEAD
                self._places[tokens[place - 1]].append((tokens, place, weight, start))
                if start < self._starts.get(tokens[place], math.inf):
                    self._starts[tokens[place]] = start
            for token in set(tokens[lead:-1]):
                weights[token] = _together(weights.get(token, 0), weight)
        weights.pop(vocabulary.numbers.get("▁", _GAP), None)  # A bare space invites anything after it.
        self._steady = steady = self._spelt({token: _PULLS[0] * each for token, each in weights.items()})
        self.steady = Steady(
            [*steady], [*steady.values()], [self._starts.setdefault(each, 0) for each in steady]
        )
        self.tokens = [token for token in self._starts if token >= 0]
        self._given: dict[tuple[int, ...], Mapping[int, float]] = {}

    def bonuses(self, written: Sequence[int]) -> Mapping[int, float]:
        step, steady = len(written), self._steady
        before = [_START] * (_RUN - step) + [
            _NUMBER if token in self._digits else token for token in written[-_RUN:]
        ]
        weights: dict[tuple[int, int], float] = {}
        for tokens, place, weight, start in self._places.get(before[-1], ()):
            for length in range(1, min(_RUN, place) + 1) if start <= step else ():
                if tokens[place - length] != before[-length]:
                    break
                weights[tokens[place], length] = _together(weights.get((tokens[place], length), 0), weight)
        # What has been written is no longer favoured for being in a match, but only for going on with one.
        bonuses = {token: -steady[token] for token in steady.keys() & written if self._starts[token] <= step}
        for (token, length), weight in weights.items():
            bonuses[token] = bonuses.get(token, 0) + _PULLS[length] * weight
        self._given[tuple(written)] = bonuses = self._spelt(bonuses)
        return bonuses

    def supported(self, hypothesis: Hypothesis) -> list[float]:
        """Each token's log probability, with its odds raised by its bonus: a person wrote it."""
        scores = []
        for place, (token, score) in enumerate(zip(hypothesis.tokens, hypothesis.scores, strict=True)):
            given = self._given.get(hypothesis.tokens[:place], {})
            raised = (
                score
                + self._steady.get(token, 0) * (self._starts.get(token, 0) <= place)
                + given.get(token, 0)
            )
            scores.append(raised - math.log(math.exp(raised) - math.expm1(min(score, 0))))
        return scores

    def _of(self, match: NearMatch, vocabulary: Tokens) -> tuple[int, ...]:
        text, numbers = match.target, vocabulary.numbers
        if match.stale:
            text = WORD.sub(lambda word: "\0" if folded(word[0]) in match.stale else word[0], text)
        tokens: list[int] = []
        for part in text.split("\0"):
            tokens += (
                _NUMBER if token in self._digits else _GAP if token in self._gaps else token
                for token in vocabulary.numbered(part)
            )
            tokens.append(_GAP)
        return (*tokens[:-1], _GAP if numbers[END] in self._gaps else numbers[END])

    def _spelt(self, bonuses: dict[int, float]) -> dict[int, float]:
        """With the text's own numbers in place of any number."""
        bonuses.pop(_GAP, None)
        if bonus := bonuses.pop(_NUMBER, 0):
            bonuses |= {token: bonuses.get(token, 0) + bonus for token in self._numbers}
        return bonuses


def _together(first: float, second: float) -> float:
    """Two matches' weights, as the chance that either is right."""
    return first + second - first * second


@lru_cache(maxsize=1024)
def _masked(text: str, style: str) -> str:
    return spans.spliced(text, ((start, end, f"{style}1") for start, end in spans.protected(text)))
