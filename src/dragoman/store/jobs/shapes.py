"""The shapes in which a job's work goes into the store, and comes out to a consumer."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

# The slot of a span whose inputs are worked on once for all of their targets.
ALL_SLOTS = -1
# The topics that wake consumers and notifiers. The last, with a tenant's name, resets its back-offs.
WORK, NEWS, RETRY = "work", "news", "retry"


class JobInput(NamedTuple):
    """`size` grows with the time that an engine takes over it. `label` is a JSON object, with any `id`."""

    size: int
    label: str | None
    content: bytes


class Span(NamedTuple):
    """Items of one job. `failures` counts their attempts that failed, and `lapses` their lost leases."""

    job: int
    slot: int
    start: int
    stop: int
    size: int
    engine: str
    failures: int = 0
    lapses: int = 0


@dataclass(frozen=True, slots=True)
class LeasedSpan:
    """A span under a lease, with all that it takes to work on it."""

    number: int
    span: Span
    tenant: str
    task: Mapping[str, Any]
    targets: Mapping[int, str | None]
    """By slot, for those in the span."""
    inputs: Sequence[JobInput]
    queue: int = 0


@dataclass(frozen=True, slots=True)
class Claim:
    """Work for one engine. The `token` is the fence: only a lease that still bears it can be settled."""

    token: str
    engine: str
    pieces: Sequence[LeasedSpan]

    @property
    def size(self) -> int:
        return sum(piece.span.size for piece in self.pieces)


def joined(spans: Iterable[Span]) -> list[Span]:
    """As few spans as hold the same items."""
    runs: list[Span] = []
    for span in sorted(spans):
        last = runs[-1] if runs else None
        if last and span == last._replace(start=last.stop, stop=span.stop, size=span.size):
            runs[-1] = last._replace(stop=span.stop, size=last.size + span.size)
        else:
            runs.append(span)
    return runs
