"""Short requests and live speech on a server that is training an engine, and on the same one idle."""

import asyncio
from collections import defaultdict
from pathlib import Path

import corpus
import lanes
import report
import serving

from dragoman import Client

ROUNDS = 3


async def live_work(server: serving.Server, data: Path) -> dict:
    short = [line for line in corpus.news(data, "en", 1000) if len(line) < 70][: 50 * ROUNDS]
    clips = sorted(corpus.clips(data, "en"), key=lambda clip: len(clip.transcript))[: 7 * ROUNDS]
    samples = defaultdict(list)

    async with Client(server.url) as client:
        await client.translate(short[:10], "de", source="en")
        await serving.say(client, clips[:1], "de", 0.5)
        for number in range(ROUNDS):
            block = short[number::ROUNDS], clips[number::ROUNDS]
            await lanes.sample(client, samples, "idle", *block)
            await client.train(
                "busy",
                data / "memories/postgresql.de.train.csv",
                source="en",
                target="de",
                minutes=3,
                wait=False,
            )
            async for engine in client.watch_training("busy"):
                if engine.training.stage == "training":
                    break
            await lanes.sample(client, samples, "training", *block)
            samples["progress"].append(
                (await client.cancel_training("busy")).training.progress - engine.training.progress
            )
            await asyncio.sleep(3)
    return samples


def main() -> None:
    data = corpus.parser(__doc__).parse_args().data
    with serving.server() as server:
        samples = asyncio.run(live_work(server, data))
    rows, targets = [], {}
    for work in lanes.WORK:
        row, median, p95 = lanes.compared(samples, work, "training")
        rows.append(row)
        # The slowest utterances wait out a hesitation, which would hide a slower recogniser.
        targets[f"{work.lower()}'s median and p95 within 1.2 times idle"] = max(median, p95) <= 1.2
    report.table(
        ["Work", "Samples", "Median, idle", "During training", "p95, idle", "During training", "Ratio"], rows
    )
    targets["the training went on meanwhile"] = min(samples["progress"]) > 0
    report.verdicts(targets)


if __name__ == "__main__":
    main()
