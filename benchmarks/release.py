"""Utterances and the queue, today beside the last release. `text.py` does the same for text."""

import statistics
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import cycle, islice

import builds
import corpus
import queueing
import report
import serving

# A slower median is taken for a loss, and not for noise.
LEAST_RATIO = 0.95
# By default the builds choose different recognisers for Spanish, which `hearing.py` compares.
SAME_MODEL = {"models": {"recognizer": "base"}}


@dataclass
class Side:
    """One build's seconds in each round, and its outputs in the last."""

    seconds: list[float]
    outputs: list[str]

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


def alternate(
    systems: Sequence[builds.Proxy], run: Callable[[builds.Proxy], tuple[float, list[str]]], rounds: int
) -> list[Side]:
    """The systems take turns to go first, so that a drift in the machine's speed favours neither."""
    sides = [Side([], []) for _ in systems]
    order = list(zip(systems, sides, strict=True))
    for _ in range(rounds):
        for system, side in order:
            seconds, side.outputs = run(system)
            side.seconds.append(seconds)
        order.reverse()
    return sides


def utterances(clips: list[corpus.Clip], rounds: int) -> list[Side]:
    def run(dragoman: builds.Proxy) -> tuple[float, list[str]]:
        turns = [dragoman("transcribe", clip.path, source=clip.language) for clip in clips]
        return sum(seconds for seconds, _ in turns), [heard.transcript for _, heard in turns]

    with ExitStack() as stack:
        systems = [stack.enter_context(build.api(settings=SAME_MODEL)) for build in builds.both()]
        for dragoman in systems:
            dragoman("transcribe", clips[0].path, source=clips[0].language)
        return alternate(systems, run, rounds)


def queue(texts: list[str], rounds: int) -> list[Side]:
    """Each build has its own client, server and database. A job is timed until its last result is stored."""

    def run(client: builds.Proxy) -> tuple[float, list[str]]:
        began = time.time()
        _, job = client("submit", texts, profile="echo")
        _, job = client("wait", job.id)
        _, results = client("results", job.id)
        return queueing.seconds(job.finished) - began, [result.text for result in results]

    with queueing.databases() as empty, ExitStack() as stack:
        clients = []
        for build in builds.both():
            server = stack.enter_context(
                serving.server(queueing.settings(empty["PostgreSQL"]()), build=build)
            )
            client = stack.enter_context(build.client(server.url))
            _, job = client("submit", texts[:1000], profile="echo")
            client("wait", job.id)
            clients.append(client)
        return alternate(clients, run, rounds)


def ratios(today: Side, release: Side) -> list[float]:
    """Today's speed over the release's, in each round."""
    return [old / new for new, old in zip(today.seconds, release.seconds, strict=True)]


def row(name: str, sides: list[Side], figure: Callable[[float], str]) -> list[str]:
    speeds = ratios(*sides)
    same = statistics.mean(new == old for new, old in zip(*(side.outputs for side in sides), strict=True))
    return [
        name,
        *(figure(side.median) for side in sides),
        f"{statistics.median(speeds):.2f}×",
        f"{min(speeds):.2f} to {max(speeds):.2f}",
        f"{same:.1%}",
    ]


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--clips", type=int, default=24)
    parser.add_argument("--items", type=int, default=50_000)
    arguments = parser.parse_args()
    english = corpus.news(arguments.data, "en", 400)
    pool = corpus.clips(arguments.data)
    count = min(arguments.clips, len(pool))
    clips = [pool[n * len(pool) // count] for n in range(count)]
    items = list(islice(cycle(english), arguments.items))

    heard = utterances(clips, arguments.rounds)
    queued = queue(items, arguments.rounds)

    wer = [corpus.wer([clip.transcript for clip in clips], side.outputs) for side in heard]
    names = [build.name for build in builds.both()]
    report.table(
        ["", *names, "Speed", "Slowest to fastest round", "Same output"],
        [
            row("Utterances, seconds a clip", heard, lambda seconds: f"{seconds / len(clips):.3f}"),
            row("Queue, items a second", queued, lambda seconds: f"{len(items) / seconds:,.0f}"),
        ],
    )
    report.table(["", *names], [["Utterances, WER", *(f"{each:.1f}%" for each in wer)]])
    targets = {
        f"{name} at {LEAST_RATIO:.0%} of the release's speed": statistics.median(ratios(*sides))
        >= LEAST_RATIO
        for name, sides in {"utterances": heard, "the queue": queued}.items()
    }
    targets["WER within 1 point"] = wer[0] <= wer[1] + 1
    targets["every item comes back"] = queued[0].outputs == items
    report.verdicts(targets)


if __name__ == "__main__":
    main()
