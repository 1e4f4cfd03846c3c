"""Two servers and three workers on PostgreSQL, under every kind of work, with a process killed every 30 s.

Most work runs on small engines whose answers can be checked exactly. With --data, some is on real models.
A fourth tenant does its worst meanwhile.
"""

import argparse
import asyncio
import itertools
import random
import signal
import threading
import time
from collections import Counter
from contextlib import AsyncExitStack, ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import corpus
import neighbour
import report
import soak_cluster
from soak_gauges import SHORTEST_MINUTES, Gauges
from soak_ledger import ACCOUNTS, Ledger
from soak_traffic import Hooks, Traffic

# Of streams on real models. Whisper itself gets about a tenth of the words wrong.
WORST_WER = 20
HABIT_SECONDS = 12


async def misbehave(cluster: soak_cluster.Cluster, ledger: Ledger, seconds: float) -> None:
    """The neighbour takes up one habit after another, on the server that is killed.

    The spared one works on its jobs too. The habit that edits an SQLite file is left out.
    """
    habits = itertools.cycle(habit for name, habit in neighbour.HABITS.items() if name != "cleanup")
    server, key, end = cluster.servers[-1], cluster.keys[soak_cluster.NEIGHBOUR], time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        tenant = neighbour.Neighbour(server.url, key, {"profile": "exact"})
        with suppress(TimeoutError, *neighbour.CUT_OFF):
            async with tenant.http, asyncio.timeout(min(left, HABIT_SECONDS)):
                await next(habits)(tenant)
        ledger.bruises["calls and connections of the neighbour's"] += tenant.met.total()
        await asyncio.sleep(1)


async def soak(
    cluster: soak_cluster.Cluster, traffic: Traffic, ledger: Ledger, arguments: argparse.Namespace
) -> Gauges:
    seconds = 60 * arguments.minutes
    async with AsyncExitStack() as stack:
        await traffic.connect(stack)
        gauges = Gauges(cluster)
        await asyncio.gather(
            traffic.run(seconds, arguments.seed),
            cluster.havoc(seconds, arguments.every, random.Random(arguments.seed)),
            gauges.watch(seconds),
            misbehave(cluster, ledger, seconds),
        )
    await cluster.stop(ledger)
    return gauges


def tell_ledger(ledger: Ledger) -> dict[str, bool]:
    rows = [
        [label, f"{ledger.checked[account]:,}", f"{len(ledger.faults[account]):,}"]
        for account, (label, _) in ACCOUNTS.items()
    ]
    report.table(["", "Checked", "Wrong"], rows)
    for account, (label, _) in ACCOUNTS.items():
        if faults := ledger.faults[account]:
            report.say("\n".join(f"- {label}: {fault[:400]}" for fault in faults[:5]))
    if ledger.bruises:
        rows = [[what.capitalize(), f"{count:,}"] for what, count in sorted(ledger.bruises.items())]
        report.table(["", "Count"], rows, "What clients noticed of the kills, and what the neighbour did")
    return {target: ledger.holds(account) for account, (_, target) in ACCOUNTS.items()}


def tell_levels(gauges: Gauges, minutes: float) -> dict[str, bool]:
    if minutes < SHORTEST_MINUTES:
        report.say(f"A run of under {SHORTEST_MINUTES} minutes is too short to say whether anything leaks.")
        return {}
    levels = gauges.levels()
    rows = [
        [
            f"{who}: {gauge[0].lower()}{gauge[1:]}",
            *(f"{each:,.0f}" for each in (its.early, its.late, its.peak)),
        ]
        for (gauge, who), its in levels.items()
    ]
    header = ["", "Second quarter of the run", "Last quarter", "Peak"]
    report.table(
        header,
        sorted(rows, key=lambda row: row[0][0] != "S"),
        "The spared server and worker (5th percentiles)",
    )
    target = "memory rises by at most 5%, and threads, descriptors and connections by at most 3"
    return {target: all(each.holds for each in levels.values())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--every", type=float, default=30, metavar="SECONDS", help="between two kills")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--data", type=Path, metavar="DIR")
    parser.add_argument("--plot", type=Path, metavar="FILE")
    parser.add_argument(
        "--logs", type=Path, metavar="DIR", help="a new folder to keep the processes' logs in"
    )
    arguments = parser.parse_args()
    if not 0 < 2 * arguments.every <= 60 * arguments.minutes:
        parser.error("the run must be at least twice as long as the time between two kills")
    neighbour.allow_open_files()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # The processes must end with this one.

    with ExitStack() as stack:
        home = arguments.logs or Path(stack.enter_context(TemporaryDirectory()), "home")
        home.mkdir(parents=True)
        hooks, ledger = stack.enter_context(Hooks()), Ledger()
        threading.Thread(target=hooks.serve_forever, daemon=True).start()
        stack.callback(hooks.shutdown)
        # With a kill every 30 s, these are the default settings.
        timeout = min(15, max(3, arguments.every / 2))
        cluster = stack.enter_context(
            soak_cluster.running(home.resolve(), timeout, real=bool(arguments.data))
        )
        traffic = Traffic(cluster, hooks, ledger, arguments.data)
        gauges = asyncio.run(soak(cluster, traffic, ledger, arguments))

    kinds = Counter(kill.kind for kill in cluster.kills)
    kills = ", ".join(f"{count} of a {kind}" for kind, count in sorted(kinds.items()))
    report.say(f"In {arguments.minutes:g} minutes there were {kinds.total()} kills: {kills}.")
    targets = tell_ledger(ledger)
    if arguments.data:
        items = sum(len(order.results) for order in ledger.orders.values() if not order.exact)
        wer = corpus.wer(*zip(*traffic.speech, strict=True)) if traffic.speech else 100
        streams = f"{len(traffic.speech)} of the streams, at a WER of {wer:.1f}"
        report.say(f"Real models did {items:,} of the items, and {streams}.")
        targets[f"real streams have a WER under {WORST_WER}"] = wer < WORST_WER
    targets |= tell_levels(gauges, arguments.minutes)
    if arguments.plot:
        gauges.plot(arguments.plot, cluster.kills)
        report.say(f"![What the spared processes held over time, with the kills]({arguments.plot.name})")
    report.verdicts(targets)


if __name__ == "__main__":
    main()
