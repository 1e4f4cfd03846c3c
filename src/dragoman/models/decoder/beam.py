"""One sentence's beam search. Pure logic: it is told each hypothesis's best next tokens."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

FORCED, FORBIDDEN = math.inf, -math.inf


class Steady(NamedTuple):
    """Bonuses for distinct tokens. Each holds at every step from its start on, counted in tokens written."""

    tokens: Sequence[int]
    bonuses: Sequence[float]
    starts: Sequence[int]


class Guide(Protocol):
    """Steers a search: it sees a hypothesis's tokens so far, and adds to the next token's scores."""

    @property
    def tokens(self) -> Collection[int]:
        """Those that it may favour, which a shortlist must not leave out."""

    @property
    def steady(self) -> Steady | None:
        """Bonuses that it gives beside the others. These are added far more quickly."""

    def bonuses(self, written: Sequence[int]) -> Mapping[int, float]:
        """In log probability, by token. If any are `FORCED`, the choice is among those alone."""


class Hypothesis(NamedTuple):
    """A translation so far, with each token's log probability and the source token that it goes with.

    `total` is the sum of the scores and the guides' bonuses. `row` is where the cache has its state.
    """

    tokens: tuple[int, ...] = ()
    scores: tuple[float, ...] = ()
    links: tuple[int, ...] = ()
    total: float = 0.0
    row: int = -1


class Choice(NamedTuple):
    """A next token for a hypothesis. `guided` is its score with the guides' bonuses."""

    parent: Hypothesis
    token: int
    score: float
    guided: float
    link: int | None

    def taken(self) -> Hypothesis:
        old = self.parent
        links = old.links if self.link is None else (*old.links, self.link)
        return Hypothesis(
            (*old.tokens, self.token), (*old.scores, self.score), links, old.total + self.guided, old.row
        )


class Beam:
    """A `width` of 1 is greedy search. The beam narrows by each hypothesis that ends."""

    def __init__(self, width: int, end: int, limit: int, usual: int) -> None:
        """It stops at `limit` tokens, or after the `usual` number if all that it has are going in circles."""
        self.width = width
        self.open = [Hypothesis()]
        self._ended: list[Hypothesis] = []
        self._cut: list[Hypothesis] = []
        self._end, self._limit, self._usual = end, limit, usual

    def advance(self, choices: Iterable[Choice]) -> None:
        best = sorted(choices, key=lambda choice: -(choice.parent.total + choice.guided))[: self.width]
        before, self.open = self.open, []
        for hypothesis in map(Choice.taken, best):
            if hypothesis.tokens[-1] == self._end:
                self._ended.append(hypothesis)
                self.width -= 1
            else:
                self.open.append(hypothesis)
        length = len(before[0].tokens) + 1
        is_stuck = length >= self._usual and all(_loops(each.tokens) for each in self.open)
        if not best or is_stuck or length >= self._limit:
            self._cut, self.open = self.open or before, []

    def results(self) -> list[Hypothesis]:
        """Those that ended, best first by their mean score. If none did, the best that was cut off."""
        return sorted(self._ended, key=lambda each: -each.total / len(each.tokens)) or self._cut[:1]


def usual_length(source_tokens: int) -> int:
    """Few translations have more tokens than this."""
    return source_tokens * 3 // 2 + 8


def _loops(tokens: tuple[int, ...]) -> bool:
    """Whether it ends in one phrase four times or more, which take up half of it."""
    for period in range(1, len(tokens) // 4 + 1):
        tail = tokens[-max(4 * period, len(tokens) // 2) :]
        if tail[period:] == tail[:-period]:
            return True
    return False
