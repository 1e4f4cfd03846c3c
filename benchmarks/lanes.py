"""Short requests and live speech on an idle server, and while large requests fill every core."""

import asyncio
import itertools
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import corpus
import report
import serving

from dragoman import Client
from dragoman.models.hardware import cores

BLOCKS = 4


@asynccontextmanager
async def bulk_work(client: Client, lines: list[str]) -> AsyncIterator[None]:
    """Three callers that each send 200 lines, again and again."""

    async def call(first: int) -> None:
        for start in itertools.count(first, 200):
            await client.translate(lines[start % 800 :][:200], "de", source="en")

    callers = [asyncio.create_task(call(first)) for first in (0, 200, 400)]
    await asyncio.sleep(2)
    yield
    for caller in callers:
        assert caller.cancel(), caller.exception()
    await asyncio.sleep(4)  # The batches that have begun are finished.


async def requests(client: Client, sentences: list[str]) -> list[float]:
    seconds = []
    for sentence in sentences:
        await asyncio.sleep(0.1)
        start = time.perf_counter()
        await client.translate(sentence, "de", source="en")
        seconds.append(time.perf_counter() - start)
    return seconds


async def measure(server: serving.Server, lines: list[str], clips: list[corpus.Clip]) -> tuple[dict, float]:
    short = [line for line in lines if len(line) < 70][: 40 * BLOCKS]
    samples, filled = defaultdict(list), []

    async def block(number: int, load: str) -> None:
        samples["A short request", load] += await requests(client, short[number::BLOCKS])
        samples["Live speech", load] += serving.delays(
            await serving.say(client, clips[number::BLOCKS], "de", 1.2)
        )

    async with Client(server.url) as client:
        await client.translate(lines[:40], "de", source="en")
        await serving.say(client, clips[:1], "de", 0.5)
        for number in range(BLOCKS):
            await block(number, "idle")
            async with bulk_work(client, lines):
                before = server.bulk_cpu_seconds()
                await asyncio.sleep(2)
                filled.append((server.bulk_cpu_seconds() - before) / 2)
                await block(number, "bulk")
    return samples, min(filled)


def main() -> None:
    data = corpus.parser(__doc__).parse_args().data
    clips = sorted(corpus.clips(data, "en"), key=lambda clip: len(clip.transcript))[:40]
    with serving.server() as server:
        samples, filled = asyncio.run(measure(server, corpus.news(data, "en", 1000), clips))
    rows, targets = [], {"the bulk work fills the cores": filled > 0.9 * cores()}
    for work in ("A short request", "Live speech"):
        times = [serving.percentile(samples[work, load], p) for p in (50, 95) for load in ("idle", "bulk")]
        ratio = times[3] / times[2]
        rows.append(
            [work, str(len(samples[work, "bulk"])), *(f"{1000 * t:.0f} ms" for t in times), f"{ratio:.2f}×"]
        )
        targets[f"{work}: p95 within 1.2 times idle"] = ratio <= 1.2
    report.table(["Work", "Samples", "Median, idle", "Under bulk", "p95, idle", "Under bulk", "Ratio"], rows)
    report.say(f"By itself, the bulk work kept at least {filled:.2f} cores busy.")
    report.verdicts(targets)


if __name__ == "__main__":
    main()
