"""The course of a training: its batches, its rate, and when it stops. Pure logic."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, cycle, islice

from dragoman.models.backends.seq2seq import Example

# Tokens in a batch, on both sides and with padding.
_BATCH = 900
# General sentences for each of the client's.
_REHEARSED = 0.25
_MOST_PASSES = 3
# The part of the course in which the rate rises, and the steps in which it does after any restart.
_WARM_UP, _RESTART = 0.05, 10
_CHECKS, _PATIENCE = 12, 4


def batches(examples: Sequence[Example], chance: random.Random) -> list[list[Example]]:
    """Those of like length go together, in a random order."""
    found: list[list[Example]] = []
    longest = 0, 0
    for each in sorted(examples, key=lambda each: max(map(len, each)) + 2 * chance.random()):
        longest = max(longest[0], len(each.source)), max(longest[1], len(each.target))
        if not found or sum(longest) * (len(found[-1]) + 1) > _BATCH:
            found.append([])
            longest = len(each.source), len(each.target)
        found[-1].append(each)
    chance.shuffle(found)
    return found


def passes(examples: Sequence[Example], general: Sequence[Example]) -> Iterator[tuple[float, list[Example]]]:
    """Endless batches, each with the passes that are done after it. They are the same in every run.

    General sentences are mixed in, so that the model does not forget them.
    """
    rehearsed = cycle(general)
    for number in count():
        mixed = [*examples, *islice(rehearsed, math.ceil(_REHEARSED * len(examples)))]
        own = batches(mixed, random.Random(number))
        for place, batch in enumerate(own, 1):
            yield number + place / len(own), batch


@dataclass(frozen=True, slots=True)
class Check:
    """The losses at one point of the course."""

    step: int
    seconds: float
    passes: float
    training_loss: float | None
    tuning_loss: float


@dataclass(slots=True)
class Course:
    """How far a training has come, within a `budget` of seconds.

    The rate falls to nothing as the budget or the passes run out, so a slow machine settles its model too.
    """

    budget: float
    step: int = 0
    seconds: float = 0.0
    passes: float = 0.0
    checks: list[Check] = field(default_factory=list)
    caution: float = 1.0
    """What is left of the rate, after it has proved too high."""
    restarted: int = 0
    """The step at which the optimiser began."""

    @property
    def done(self) -> float:
        return self._part(self.seconds, self.passes)

    @property
    def pace(self) -> float:
        """The part of the family's rate that the next step takes."""
        rising = min(1, (self.done + 0.005) / _WARM_UP, (self.step - self.restarted + 1) / _RESTART)
        return self.caution * rising * (1 - self.done)

    @property
    def is_check_due(self) -> bool:
        last = self.checks[-1]
        return int(_CHECKS * self.done) > int(_CHECKS * self._part(last.seconds, last.passes))

    @property
    def best(self) -> Check:
        return min(self.checks, key=lambda check: check.tuning_loss)

    @property
    def has_diverged(self) -> bool:
        """Whether it does far worse than it did, or worse than the base."""
        loss = self.checks[-1].tuning_loss
        return loss > min(self.checks[0].tuning_loss, 1.5 * self.best.tuning_loss)

    @property
    def ending(self) -> str | None:
        """Why it is over, if it is."""
        if self.seconds >= self.budget:
            return "its time was up"
        if self.passes >= _MOST_PASSES:
            return f"it had been through the pairs {_MOST_PASSES} times"
        if len(self.checks) - self.checks.index(self.best) > _PATIENCE:
            return "it had stopped getting better on the tuning set"
        return None

    def _part(self, seconds: float, passes: float) -> float:
        return min(1, max(seconds / self.budget, passes / _MOST_PASSES))
