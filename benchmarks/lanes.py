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
WORK = ("A short request", "Live speech")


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


async def sample(
    client: Client, samples: dict, load: str, sentences: list[str], clips: list[corpus.Clip]
) -> None:
    """Add one block of each kind of work to the samples under a load."""
    samples["A short request", load] += await requests(client, sentences)
    samples["Live speech", load] += serving.delays(await serving.say(client, clips, "de", 1.2))


def compared(samples: dict, work: str, load: str) -> tuple[list[str], float, float]:
    """A table's row, and the load's median and p95 as multiples of the idle server's."""
    times = [serving.percentile(samples[work, each], p) for p in (50, 95) for each in ("idle", load)]
    median, p95 = times[1] / times[0], times[3] / times[2]
    shown = (f"{1000 * each:.0f} ms" for each in times)
    return [work, str(len(samples[work, load])), *shown, f"{p95:.2f}×"], median, p95


async def measure(server: serving.Server, lines: list[str], clips: list[corpus.Clip]) -> tuple[dict, float]:
    short = [line for line in lines if len(line) < 70][: 40 * BLOCKS]
    samples, filled = defaultdict(list), []

    async with Client(server.url) as client:
        await client.translate(lines[:40], "de", source="en")
        await serving.say(client, clips[:1], "de", 0.5)
        for number in range(BLOCKS):
            block = short[number::BLOCKS], clips[number::BLOCKS]
            await sample(client, samples, "idle", *block)
            async with bulk_work(client, lines):
                before = server.bulk_cpu_seconds()
                await asyncio.sleep(2)
                filled.append((server.bulk_cpu_seconds() - before) / 2)
                await sample(client, samples, "bulk", *block)
    return samples, min(filled)


def main() -> None:
    data = corpus.parser(__doc__).parse_args().data
    clips = sorted(corpus.clips(data, "en"), key=lambda clip: len(clip.transcript))[:40]
    with serving.server() as server:
        samples, filled = asyncio.run(measure(server, corpus.news(data, "en", 1000), clips))
    rows, targets = [], {"the bulk work fills the cores": filled > 0.9 * cores()}
    for work in WORK:
        row, _, p95 = compared(samples, work, "bulk")
        rows.append(row)
        targets[f"{work}: p95 within 1.2 times idle"] = p95 <= 1.2
    report.table(["Work", "Samples", "Median, idle", "Under bulk", "p95, idle", "Under bulk", "Ratio"], rows)
    report.say(f"By itself, the bulk work kept at least {filled:.2f} cores busy.")
    report.verdicts(targets)


if __name__ == "__main__":
    main()
