"""What running an item can come to, and what is then to become of it. Pure logic."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from dragoman.errors import Problem
from dragoman.settings import QueueSettings
from dragoman.store import Usage
from dragoman.store.jobs.claims import SUSPECT
from dragoman.store.jobs.settling import Settlement, StoredResult
from dragoman.store.jobs.shapes import Claim, LeasedSpan, Span, joined

_LONGEST_DELAY = 600.0
_KILLED = Problem("engine_crashed", "each consumer that took this item was lost before it had finished")


class Done(NamedTuple):
    """A success. `characters` and `seconds` are for usage, and the rest is as in `StoredResult`."""

    line: bytes
    attachment: bytes | None = None
    characters: int = 0
    seconds: float = 0.0
    heard: bytes | None = None


@dataclass(frozen=True, slots=True)
class Failed:
    """A failure, which costs an attempt. If it is `lasting`, there is no point in another."""

    problem: Problem
    lasting: bool = False


@dataclass(frozen=True, slots=True)
class Down:
    """An outage. The item waits at no cost for its engine, or for the `engine` that it proved to need."""

    problem: Problem
    engine: str | None = None


@dataclass(frozen=True, slots=True)
class Postponed:
    """The claim's time went to work that the item needs done first. The item waits again, at no cost."""


Outcome = Done | Failed | Down | Postponed


@dataclass(slots=True)
class RunningClaim:
    """A claim being worked on. Those of one `line` are to be served as they came, and lines by turns.

    Whoever runs it may `report` which part of it is left, so that more is claimed before a model runs dry.
    """

    claim: Claim
    line: str
    report: Callable[[float], None]


# Gives the JSON of a failed item's result, from its piece, place, slot and problem.
FailureLine = Callable[[LeasedSpan, int, int, Problem], bytes]


class RunClaim(Protocol):
    """What runs items. Only it knows what they are, and what their results look like."""

    async def __call__(self, running: RunningClaim) -> Sequence[Sequence[Outcome]]:
        """For each piece of the claim, an outcome for each input in each of its targets, in that order."""

    def failure_line(self, piece: LeasedSpan, place: int, slot: int, problem: Problem) -> bytes: ...


def settlement(
    piece: LeasedSpan, outcomes: Sequence[Outcome], settings: QueueSettings, failure_line: FailureLine
) -> Settlement:
    """Turn a piece's outcomes into results, and into spans that wait again with exponential backoff."""
    span, width = piece.span, len(piece.targets)
    results: list[StoredResult] = []
    again: list[Span] = []
    characters, seconds = 0, 0.0
    for number, ((place, slot), outcome) in enumerate(zip(_items(piece), outcomes, strict=True)):
        if isinstance(outcome, Done):
            stored = outcome.line, outcome.attachment, outcome.heard
            results.append(StoredResult(span.job, place, slot, 0, *stored))
            characters, seconds = characters + outcome.characters, seconds + outcome.seconds
            continue
        item = span._replace(slot=slot, start=place, stop=place + 1, size=piece.inputs[number // width].size)
        if isinstance(outcome, Failed) and (outcome.lasting or span.failures + 1 >= settings.attempts):
            line = failure_line(piece, place, slot, outcome.problem)
            results.append(StoredResult(span.job, place, slot, 1, line))
            continue
        # Targets that share a fate stay together, so that what they have in common is still done once.
        if width > 1 and set(outcomes[number - number % width :][:width]) == {outcome}:
            if number % width:
                continue
            item = item._replace(slot=span.slot)
        if isinstance(outcome, Down):
            again.append(item._replace(engine=outcome.engine or span.engine))
        elif isinstance(outcome, Postponed):
            again.append(item)
        else:
            again.append(item._replace(failures=span.failures + 1))
    delay = min(settings.backoff * 4.0**span.failures, max(_LONGEST_DELAY, settings.backoff))
    delays = [(each, delay if each.failures > span.failures else 0) for each in joined(again)]
    return Settlement(results, delays, Usage(0, characters, seconds))


def lapsed(piece: LeasedSpan, settings: QueueSettings, failure_line: FailureLine) -> Settlement:
    """Settle a lease that has lapsed. It costs an attempt only to a suspect, which was running alone."""
    if piece.span.lapses >= SUSPECT:
        return settlement(piece, [Failed(_KILLED) for _ in _items(piece)], settings, failure_line)
    return Settlement(again=[(piece.span._replace(lapses=piece.span.lapses + 1), 0)])


def _items(piece: LeasedSpan) -> Iterator[tuple[int, int]]:
    return ((place, slot) for place in range(piece.span.start, piece.span.stop) for slot in piece.targets)
