"""What running an item can come to, and what is then to become of it. Pure logic."""

import json
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple

from dragoman.errors import Problem
from dragoman.settings import QueueSettings
from dragoman.store import Usage
from dragoman.store.jobs.dequeue import SUSPECT
from dragoman.store.jobs.settling import Settlement, StoredResult
from dragoman.store.jobs.shapes import Claim, LeasedSpan, Span, joined

_LONGEST_DELAY = 600.0
_KILLED = Problem("engine_crashed", "each consumer that took this item was lost before it had finished")


class Done(NamedTuple):
    """`line` is the result's JSON, and `attachment` its part of the job's file. The rest is for usage."""

    line: bytes
    attachment: bytes | None = None
    characters: int = 0
    seconds: float = 0.0


@dataclass(frozen=True, slots=True)
class Failed:
    """It costs an attempt. If the failure is `lasting`, there is no point in another."""

    problem: Problem
    lasting: bool = False


@dataclass(frozen=True, slots=True)
class Down:
    """The item is not to blame. It waits for its engine, or for the `engine` that it proved to need."""

    problem: Problem
    engine: str | None = None


Outcome = Done | Failed | Down


@dataclass(slots=True)
class RunningClaim:
    """A claim being worked on. Those of one `line` are to be served as they came, and lines by turns.

    Whoever runs it may `report` which part of it is left, so that more is claimed before a model runs dry.
    """

    claim: Claim
    line: str
    report: Callable[[float], None]


# For each piece of the claim, an outcome for each input in each of the piece's targets, in that order.
RunClaim = Callable[[RunningClaim], Awaitable[Sequence[Sequence[Outcome]]]]


def settlement(piece: LeasedSpan, outcomes: Sequence[Outcome], settings: QueueSettings) -> Settlement:
    span, width = piece.span, len(piece.targets)
    results: list[StoredResult] = []
    again: list[Span] = []
    characters, seconds = 0, 0.0
    for number, ((place, slot), outcome) in enumerate(zip(_items(piece), outcomes, strict=True)):
        if isinstance(outcome, Done):
            results.append(StoredResult(span.job, place, slot, 0, outcome.line, outcome.attachment))
            characters, seconds = characters + outcome.characters, seconds + outcome.seconds
            continue
        item = span._replace(slot=slot, start=place, stop=place + 1, size=piece.inputs[number // width].size)
        if isinstance(outcome, Failed) and (outcome.lasting or span.failures + 1 >= settings.attempts):
            results.append(
                StoredResult(span.job, place, slot, 1, _failure(piece, place, slot, outcome.problem))
            )
            continue
        # Targets that share a fate stay together, so that what they have in common is still done once.
        if width > 1 and set(outcomes[number - number % width :][:width]) == {outcome}:
            if number % width:
                continue
            item = item._replace(slot=span.slot)
        if isinstance(outcome, Down):
            again.append(item._replace(engine=outcome.engine or span.engine))
        else:
            again.append(item._replace(failures=span.failures + 1))
    delay = min(settings.backoff * 4.0**span.failures, max(_LONGEST_DELAY, settings.backoff))
    delays = [(each, delay if each.failures > span.failures else 0) for each in joined(again)]
    return Settlement(results, delays, Usage(0, characters, seconds))


def released(piece: LeasedSpan) -> Settlement:
    return Settlement(again=[(piece.span, 0)])


def lapsed(piece: LeasedSpan, settings: QueueSettings) -> Settlement:
    """A lost consumer costs an attempt only to a suspect, which it was running alone."""
    if piece.span.lapses >= SUSPECT:
        return settlement(piece, [Failed(_KILLED) for _ in _items(piece)], settings)
    return Settlement(again=[(piece.span._replace(lapses=piece.span.lapses + 1), 0)])


def _items(piece: LeasedSpan) -> Iterator[tuple[int, int]]:
    return ((place, slot) for place in range(piece.span.start, piece.span.stop) for slot in piece.targets)


def _failure(piece: LeasedSpan, place: int, slot: int, problem: Problem) -> bytes:
    label = json.loads(piece.inputs[place - piece.span.start].label or "{}")
    fields = {
        "index": place,
        "id": label.get("id"),
        "source": piece.task.get("source"),
        "target": piece.targets[slot],
    }
    times = {name: round(label[name], 2) for name in ("start", "end") if name in label}
    return json.dumps(
        {**fields, "engine": "none", "warnings": [], "error": asdict(problem), **times}
    ).encode()
