"""Two million items in one request: the server's memory, other callers meanwhile, and the cost of a claim."""

import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

import contest
import corpus
import queueing
import report
import serving

from dragoman import BlockingClient
from dragoman.pipelines.jobs.items import Runner
from dragoman.queues import outcomes
from dragoman.queues.scheduler import Scheduler
from dragoman.settings import QueueSettings
from dragoman.store import Database
from dragoman.store.jobs import claims, lookup, settling

FEW, CLAIMS = 20_000, 150
# As for t5-small, whose claims hold about 60 lines.
RATE = 2.5e-4


def claim_costs(urls: list[str], names: list[str]) -> list[float]:
    """The median time to claim a round's items and read them. The databases take turns."""
    times = [[] for _ in urls]
    with closing(Database(urls[0])) as few, closing(Database(urls[1])) as many:
        for _ in range(CLAIMS):
            for database, name, own in zip((few, many), names, times, strict=True):
                rates = dict.fromkeys(lookup.find(database, "default", name).engines, RATE)
                began = time.perf_counter()
                [claim] = claims.claim(database, Scheduler().deal, rates, (), 15)
                own.append(time.perf_counter() - began)
                [piece] = claim.pieces
                done = [outcomes.Done(each.content) for each in piece.inputs]
                settling.settle(
                    database,
                    claim,
                    {piece.number: outcomes.settlement(piece, done, QueueSettings(), Runner.failure_line)},
                )
    return [statistics.median(own) for own in times]


def delays(client: BlockingClient, going_on: Callable[[], bool]) -> list[float]:
    times = []
    while going_on():
        began = time.perf_counter()
        client.translate("Hello", profile="echo")
        times.append(time.perf_counter() - began)
        time.sleep(0.02)
    return times


def measure(make: Callable[[], str], lines: list[str], count: int) -> dict[str, float]:
    def items(count: int):
        return ({"text": text, "id": number} for number, text in enumerate(islice(cycle(lines), count)))

    urls = [make(), make()]
    with (
        serving.server(queueing.settings(urls[0]), "--consumers", "0") as server,
        BlockingClient(server.url) as client,
    ):
        few = client.submit(items(FEW), profile="echo")
    with serving.server(queueing.settings(urls[1])) as server, BlockingClient(server.url) as client:
        client.pause("default")
        began = time.perf_counter()
        idle = delays(client, lambda: time.perf_counter() < began + 3)
        with contest.contest({"sender": sender}) as systems, ThreadPoolExecutor(1) as thread:
            sending = thread.submit(systems["sender"], server.url, lines, count)
            busy = delays(client, lambda: not sending.done())
        seconds, many = sending.result()
        # An urgent job, while the consumer works on the backlog.
        client.resume("default")
        queueing.until(lambda: client.job(many).done > count / 40)
        urgent = client.wait(client.submit("Now", profile="echo", queue="urgent", priority=5))
        status = Path(f"/proc/{server.process.pid}/status").read_text()
    with (
        serving.server(queueing.settings(urls[1]), "--consumers", "0") as server,
        BlockingClient(server.url) as client,
    ):
        # What was drained is made up, so that the claims are timed with the whole number waiting.
        client.submit(items(client.job(many).done + CLAIMS * 100), profile="echo")
    small, large = claim_costs(urls, [few.id, many])
    return {
        "Seconds to submit": seconds,
        "The server's peak memory, MB": int(status.split("VmHWM:")[1].split()[0]) / 1000,
        "Another caller's p95 when idle, ms": 1000 * serving.percentile(idle, 95),
        "The same during the submission, ms": 1000 * serving.percentile(busy, 95),
        "Its slowest request, ms": 1000 * max(busy),
        "An urgent job, from submitted to done, s": queueing.seconds(urgent.finished)
        - queueing.seconds(urgent.created),
        f"A claim with {FEW:,} waiting, ms": 1000 * small,
        "A claim with all waiting, ms": 1000 * large,
        "The ratio": large / small,
    }


def sender() -> contest.System:
    def send(url: str, lines: list[str], count: int) -> str:
        with BlockingClient(url) as client:
            texts = enumerate(islice(cycle(lines), count))
            return client.submit(({"text": text, "id": number} for number, text in texts), profile="echo").id

    return send


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--items", type=int, default=2_000_000)
    arguments = parser.parse_args()
    lines = corpus.news(arguments.data, "en", 1000)
    with queueing.databases() as empty:
        found = {kind: measure(make, lines, arguments.items) for kind, make in empty.items()}
    report.table(
        ["", *found],
        [
            [name, *(f"{own[name]:.2f}" if own[name] < 10 else f"{own[name]:.0f}" for own in found.values())]
            for name in found["SQLite"]
        ],
    )
    report.verdicts(
        {
            "the server stays under 300 MB": all(
                own["The server's peak memory, MB"] < 300 for own in found.values()
            ),
            "other callers are answered within a second": all(
                own["Its slowest request, ms"] < 1000 for own in found.values()
            ),
            "a claim costs at most 1.5 times as much": all(own["The ratio"] <= 1.5 for own in found.values()),
        }
    )


if __name__ == "__main__":
    main()
