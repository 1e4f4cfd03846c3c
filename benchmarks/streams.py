"""English into German speech: one stream for twenty minutes, and as many at once as the machine sustains."""

import asyncio
import random
import statistics

import corpus
import report
import serving

from dragoman import Client, DragomanError

GAP = 0.7
# A number of streams is sustained if none is ended, and 95% of utterances come out within this many seconds.
SUSTAINED = 3.0


def script(clips: list[corpus.Clip], seconds: float, seed: int) -> list[corpus.Clip]:
    chance, lengths, said = random.Random(seed), {clip: len(clip.pcm()) / 32_000 + GAP for clip in clips}, []
    while sum(map(lengths.get, said)) < seconds:
        said.append(chance.choice(clips))
    return said


async def endure(server: serving.Server, clips: list[corpus.Clip], minutes: float) -> dict[str, bool]:
    """Each fifth says the same, so that the fifths can be compared."""
    fifth, memory = script(clips, 12 * minutes, 0), []

    async def watch() -> None:
        for _ in range(5):
            await asyncio.sleep(12 * minutes)
            memory.append(server.megabytes())

    async with Client(server.url) as client:
        utterances, _ = await asyncio.gather(serving.say(client, fifth * 5, "de", GAP), watch())
    delays = [serving.delays(utterances[n * len(fifth) :][: len(fifth)]) for n in range(5)]
    report.table(
        ["Up to minute", "Median delay", "p95", "Server's memory"],
        [
            [
                f"{minutes * (n + 1) / 5:g}",
                *(f"{serving.percentile(delays[n], p):.2f} s" for p in (50, 95)),
                f"{memory[n]:.0f} MB",
            ]
            for n in range(5)
        ],
    )
    return {
        "delay within 10% of the first fifth's": statistics.median(delays[4])
        <= 1.1 * statistics.median(delays[0]),
        "memory within 10% of the first fifth's": memory[4] <= 1.1 * memory[0],
    }


async def crowd(server: serving.Server, clips: list[corpus.Clip], counts: list[int], seconds: float) -> None:
    async def stream(client: Client, said: list[corpus.Clip], wait: float) -> list[serving.Utterance] | None:
        await asyncio.sleep(wait)
        try:
            return await serving.say(client, said, "de", GAP)
        except DragomanError:
            return None

    rows = []
    async with Client(server.url) as client:
        await serving.say(client, clips[:1], "de", GAP)
        for count in counts:
            scripts = [script(clips, seconds, seed) for seed in range(count)]
            streams = await asyncio.gather(
                *(stream(client, said, 2 * n / count) for n, said in enumerate(scripts))
            )
            utterances = [utterance for each in streams for utterance in each or ()]
            median, high = (serving.percentile(serving.delays(utterances), p) for p in (50, 95))
            drafts, ended = statistics.mean(each.drafts for each in utterances), streams.count(None)
            sustained = "yes" if high <= SUSTAINED and not ended else "no"
            rows.append(
                [str(count), f"{median:.2f} s", f"{high:.2f} s", f"{drafts:.1f}", str(ended), sustained]
            )
    report.table(
        ["Streams", "Median delay", "p95", "Drafts an utterance", "Streams ended", "Sustained"], rows
    )


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--only", choices=["long", "many"])
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--streams", type=int, nargs="+", default=[2, 4, 6, 8, 24])
    parser.add_argument("--seconds", type=float, default=50, help="for each number of streams")
    arguments = parser.parse_args()
    clips, targets = corpus.clips(arguments.data, "en"), {}
    with serving.server() as server:
        if arguments.only != "many":
            targets = asyncio.run(endure(server, clips, arguments.minutes))
        if arguments.only != "long":
            asyncio.run(crowd(server, clips, arguments.streams, arguments.seconds))
    report.verdicts(targets)


if __name__ == "__main__":
    main()
