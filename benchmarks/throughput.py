"""Submitting and draining with an engine that does nothing, beside pgqueuer on the same PostgreSQL."""

import statistics
import time
from collections import defaultdict
from itertools import cycle, islice

import asyncpg
import corpus
import queueing
import report
import serving
import uvloop
from pgqueuer.db import AsyncpgDriver
from pgqueuer.qm import QueueManager
from pgqueuer.queries import Queries
from pgqueuer.types import QueueExecutionMode

from dragoman import BlockingClient

BATCHES = (100, 1000)


async def pgqueuer(url: str, texts: list[str], batch: int) -> tuple[float, float]:
    """As its own command runs it, on asyncpg and uvloop. It has no HTTP to speak, and keeps no results."""
    connection = await asyncpg.connect(url)
    queries, handled = Queries(AsyncpgDriver(connection)), []
    await queries.install()
    began = time.perf_counter()
    for first in range(0, len(texts), batch):
        some = [text.encode() for text in texts[first : first + batch]]
        await queries.enqueue(["echo"] * len(some), some, [0] * len(some))
    submitted = time.perf_counter()
    manager = QueueManager(queries)

    @manager.entrypoint("echo")
    async def echo(job) -> None:
        handled.append(job.id)

    await manager.run(batch_size=batch, mode=QueueExecutionMode.drain)
    drained = time.perf_counter()
    await connection.close()
    assert len(handled) == len(texts)
    return submitted - began, drained - submitted


def dragoman(url: str, texts: list[str], size: int) -> tuple[float, float]:
    """The time to submit jobs of `size`, and from resuming their queue to the last result."""
    with serving.server(queueing.settings(url)) as server, BlockingClient(server.url) as client:
        client.pause("default")
        items = [{"text": text, "id": number} for number, text in enumerate(texts)]
        began = time.perf_counter()
        jobs = [
            client.submit(items[first : first + size], profile="echo") for first in range(0, len(texts), size)
        ]
        submitting, resumed = time.perf_counter() - began, time.time()
        client.resume("default")
        client.wait(jobs[-1])
        draining = max(queueing.seconds(client.wait(job).finished) for job in jobs) - resumed
        assert [result.text for job in jobs for result in client.results(job)] == texts
    return submitting, draining


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    texts = list(islice(cycle(corpus.news(arguments.data, "en", 1000)), arguments.items))
    runs = defaultdict(list)
    with queueing.databases() as empty:
        for _ in range(arguments.rounds):
            for batch in BATCHES:
                runs[f"pgqueuer, batches of {batch:,}"].append(
                    uvloop.run(pgqueuer(empty["PostgreSQL"](), texts, batch))
                )
            for kind, make in empty.items():
                runs[f"Dragoman on {kind}"].append(dragoman(make(), texts, len(texts)))
            runs["Dragoman on PostgreSQL, jobs of 1,000"].append(dragoman(empty["PostgreSQL"](), texts, 1000))
    rates = {
        name: [len(texts) / statistics.median(seconds) for seconds in zip(*own, strict=True)]
        for name, own in runs.items()
    }
    best = [max(own[step] for name, own in rates.items() if "pgqueuer" in name) for step in (0, 1)]
    report.table(
        ["System", "Submitted a second", "Against pgqueuer", "Drained a second", "Against pgqueuer"],
        [
            [
                name,
                *(
                    cell
                    for step in (0, 1)
                    for cell in (f"{own[step]:,.0f}", f"{own[step] / best[step]:.2f}×")
                ),
            ]
            for name, own in rates.items()
        ],
    )
    ours = rates["Dragoman on PostgreSQL"]
    report.verdicts(
        {
            "submitting as fast as pgqueuer": ours[0] >= best[0],
            "draining as fast as pgqueuer": ours[1] >= best[1],
        }
    )


if __name__ == "__main__":
    main()
