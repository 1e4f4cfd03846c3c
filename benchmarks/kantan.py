"""The tests of KantanMT's paper on priority queues, scaled down: its Tables 2 and 4, and its Figure 4.

As there, each request is one segment, and all are waiting before the first is consumed.
"""

import random
import statistics
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import corpus
import queueing
import report
import serving
from matplotlib.figure import Figure

from dragoman import BlockingClient

SETTINGS = """
[services]
large = { use = "translator", model = "google/flan-t5-base" }
small = { use = "translator", model = "google-t5/t5-small" }
[profiles]
E1 = { source = "en", target = "de", translator = "large" }
E2 = { source = "en", target = "de", translator = "small" }
"""
ENGINES = ("E1", "E2")
PRIORITIES = range(1, 6)
# The paper's minutes until each engine's first and last request were read.
TABLE_2 = {
    "ASYNC sequential": (0, 22.65, 20.98, 44.90),
    "PP-ASYNC sequential": (0, 30.29, 7.61, 38.17),
    "PP-ASYNC distributed": (0, 33.34, 0.46, 31.85),
    "ASYNC parallel": (0, 28.93, 0.02, 25.58),
    "PP-ASYNC parallel": (0, 34.14, 0.02, 34.13),
}
# The paper's mean minutes until each queue was empty, for them all, and for one queue with the same requests.
TABLE_4 = {-1: 37.53, 5: 42.35, 4: 47.42, 3: 53.61, 2: 57.20, 1: 66.32, "All": 87.78, "One queue": 88.78}


class Request(NamedTuple):
    engine: str
    text: str
    queue: str = "one"
    priority: int = 1


class Served(NamedTuple):
    """In seconds from the first claim."""

    request: Request
    claimed: float
    finished: float


def run(client: BlockingClient, requests: list[Request]) -> list[Served]:
    """The queues have one name wherever they can, so that they are resumed in one step."""
    names = sorted({request.queue for request in requests})
    for name in names:
        client.pause(name)
    jobs = [client.submit(r.text, profile=r.engine, queue=r.queue, priority=r.priority) for r in requests]
    for name in names:
        client.resume(name)
    queueing.until(lambda: not any(queue["jobs"] for queue in client.queues()), 2)
    jobs = [client.job(job) for job in jobs]
    assert all(job.done for job in jobs)
    first = min(queueing.seconds(job.started) for job in jobs)
    return [
        Served(request, queueing.seconds(job.started) - first, queueing.seconds(job.finished) - first)
        for request, job in zip(requests, jobs, strict=True)
    ]


def shuffled(requests: Iterable[Request], seed: int = 0) -> list[Request]:
    return random.Random(seed).sample(found := list(requests), len(found))


def in_one_queue(requests: Iterable[Request]) -> list[Request]:
    return [Request(request.engine, request.text) for request in requests]


def delays(client: BlockingClient, lines: list[str], plot: Path | None) -> dict[str, bool]:
    sequential = [
        Request(engine, line, "many", p) for engine in ENGINES for p in PRIORITIES for line in lines
    ]
    tests = {
        "ASYNC sequential": in_one_queue(sequential),
        "PP-ASYNC sequential": sequential,
        "PP-ASYNC distributed": [request._replace(queue=request.engine) for request in sequential],
        "ASYNC parallel": in_one_queue(shuffled(sequential)),
        "PP-ASYNC parallel": shuffled(sequential),
    }
    ours, totals = {}, {}
    for name, requests in tests.items():
        served = run(client, requests)
        totals[name] = max(each.finished for each in served)
        claims = [[each.claimed for each in served if each.request.engine == engine] for engine in ENGINES]
        ours[name] = [pick(own) / totals[name] for own in claims for pick in (min, max)]
    theirs = {name: [minutes / max(own) for minutes in own] for name, own in TABLE_2.items()}
    report.table(
        ["Test", "Seconds", "E1 first", "E1 last", "E2 first", "E2 last"],
        [
            [
                name,
                f"{totals[name]:.0f}",
                *(f"{a:.1%} ({b:.1%})" for a, b in zip(own, theirs[name], strict=True)),
            ]
            for name, own in ours.items()
        ],
        "Table 2",
    )
    if plot:
        draw({"The paper": theirs, "Dragoman": ours}, plot)
        report.say(f"![When each engine's requests were claimed, in the paper and in Dragoman]({plot.name})")
    return {
        "with a queue for each engine, both start within 1%": max(ours["PP-ASYNC distributed"][::2]) <= 0.01
    }


def totals(client: BlockingClient, lines: list[str], rounds: int) -> dict[str, bool]:
    priorities, runs = [key for key in TABLE_4 if isinstance(key, int)], []
    for seed in range(rounds):
        requests = shuffled(
            (Request(e, line, "many", p) for e in ENGINES for p in priorities for line in lines), seed
        )
        # They take turns at going first, so that a drift in the machine's speed favours neither.
        order = [requests, in_one_queue(requests)][:: -1 if seed % 2 else 1]
        many, one = [run(client, each) for each in order][:: -1 if seed % 2 else 1]
        own = {p: [each for each in many if each.request.priority == p] for p in priorities}
        runs.append(
            {
                key: (max(each.claimed for each in served), max(each.finished for each in served))
                for key, served in {**own, "All": many, "One queue": one}.items()
            }
        )
    emptied, finished = (
        {key: statistics.mean(each[key][step] for each in runs) for key in TABLE_4} for step in (0, 1)
    )
    report.table(
        ["Queue", "Emptied, in the paper", "Emptied", "Finished", "Seconds until finished"],
        [
            [
                f"Priority {key}" if key in priorities else key,
                *(f"{own[key] / own['One queue']:.1%}" for own in (TABLE_4, emptied, finished)),
                f"{finished[key]:.1f}",
            ]
            for key in TABLE_4
        ],
        "Table 4",
    )
    return {
        "queues are emptied in order of priority": sorted(priorities, key=emptied.get) == priorities,
        "queues finish in order of priority": sorted(priorities, key=finished.get) == priorities,
        "the total is within 3% of one queue's": finished["All"] <= 1.03 * finished["One queue"],
    }


def draw(systems: dict[str, dict[str, list[float]]], path: Path) -> None:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for axes, (title, tests) in zip(figure.subplots(1, 2, sharey=True), systems.items(), strict=True):
        for engine, (label, colour) in enumerate((("E1, large", "#1f5fa8"), ("E2, small", "#e08a1e"))):
            first, last = ([100 * own[2 * engine + end] for own in tests.values()] for end in (0, 1))
            places = [row - 0.18 + 0.36 * engine for row in range(len(tests))]
            axes.barh(
                places,
                [b - a for a, b in zip(first, last, strict=True)],
                0.32,
                first,
                color=colour,
                label=label,
            )
        axes.set(
            title=title,
            xlim=(0, 100),
            ylim=(len(tests) - 0.5, -0.5),
            xlabel="From first claim to last, % of the total time",
        )
        axes.set_yticks(range(len(tests)), list(tests))
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--only", choices=["delays", "totals"])
    parser.add_argument(
        "--lines", type=int, default=40, help="for each engine in each queue; twice that for the totals"
    )
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--plot", type=Path, metavar="FILE")
    arguments = parser.parse_args()
    lines, targets = corpus.news(arguments.data, "en", arguments.lines), {}
    with serving.server(SETTINGS) as server, BlockingClient(server.url) as client:
        run(client, [Request(engine, line) for line in lines for engine in ENGINES])
        if arguments.only != "totals":
            targets |= delays(client, lines, arguments.plot)
        if arguments.only != "delays":
            targets |= totals(
                client, corpus.news(arguments.data, "en", 2 * arguments.lines), arguments.rounds
            )
    report.verdicts(targets)


if __name__ == "__main__":
    main()
