"""Advocate's Tables 1 to 3: three services in three processes, over gRPC and over XML-RPC.

Over gRPC the workers forward to each other. Over XML-RPC the same graph runs through the adapter, so each
result returns to the caller on its way to the next service.
"""

import asyncio
import statistics
import time
from contextlib import AsyncExitStack

import corpus
from report import table, verdicts
from working import workers

from dragoman import Audio, Closed, Graph, Node
from dragoman.audio.decoding.recording import RATE

SIZES = (4, 8, 12, 16, 20)
PAPER_ADDED = (0.4, 0.8, 1.2, 1.5, 1.92)
PAPER_IDEALISED = (11 / 12, 10.67 / 12, 10.5 / 12, 10 / 12, 9.75 / 12)
PAPER_REAL = (3.17 / 3.22, 2.40 / 2.46, 1.95 / 1.99, 1.59 / 1.62, 1.37 / 1.38)
STAGES, ENGINES = ("a", "b", "c"), ("recognizer", "translator", "voice")
TRANSPORTS = ("gRPC", "XML-RPC")
HOLD, REQUESTS, CLIENTS = 0.5, 80, 4
LANGUAGES = {"source": "en", "target": "de"}


def line(names, window=2):
    return Graph(
        *(Node(name, name, after=names[:place][-1:]) for place, name in enumerate(names)), window=window
    )


def caller(fleet, hosts, transport):
    over_grpc = transport == "gRPC"
    services = {
        name: {"where": "workers"} if over_grpc else {"xmlrpc": its.xmlrpc} for name, its in hosts.items()
    }
    return fleet.caller(list(hosts.values()) if over_grpc else [], services)


async def latencies(fleet, hosts, sounds, rounds):
    """By transport and size: each round's whole time, and the services' own times within it."""
    graph = line(tuple(hosts))
    found = {(transport, size): [] for transport in TRANSPORTS for size in sounds}
    async with AsyncExitStack() as stack:
        callers = {each: await stack.enter_async_context(caller(fleet, hosts, each)) for each in TRANSPORTS}
        for _ in range(rounds + 1):
            for (transport, size), its in found.items():
                start = time.perf_counter()
                said = await callers[transport].run(graph, [sounds[size]], **LANGUAGES)
                own = [note["seconds"] for note in said[-1].meta["annotations"].values()]
                its.append((time.perf_counter() - start, own))
    return {key: its[1:] for key, its in found.items()}  # The first round warms the channels and the models.


async def per_minute(fleet, hosts, transport, sound):
    """Counted from the first request that is finished to the last."""
    finished = []

    def handle(event):
        if isinstance(event, Closed):
            assert event.outcome == "done", event
            finished.append(time.perf_counter())

    async with AsyncExitStack() as stack:
        clients = [await stack.enter_async_context(caller(fleet, hosts, transport)) for _ in range(CLIENTS)]
        each = [sound] * (REQUESTS // CLIENTS)
        await asyncio.gather(
            *(client.run(line(tuple(hosts)), each, handle, **LANGUAGES) for client in clients)
        )
    return 60 * (REQUESTS - 1) / (finished[-1] - finished[0])


async def table_1(sounds):
    with workers() as fleet:
        found = await latencies(fleet, {name: fleet.start(name, "forward") for name in STAGES}, sounds, 40)
    added = {key: statistics.median(whole for whole, _ in its) for key, its in found.items()}
    rows = [
        [
            str(size),
            *(
                f"{1000 * each:,.1f} ms, {each / size:.3%}"
                for each in (*(added[by, size] for by in TRANSPORTS), paper)
            ),
        ]
        for size, paper in zip(SIZES, PAPER_ADDED, strict=True)
    ]
    table(["Seconds of audio", *TRANSPORTS, "The paper"], rows, "Table 1, the latency that is added")
    return {
        "added latency at most 0.2% of the audio": all(added["gRPC", size] <= 0.002 * size for size in SIZES)
    }


async def table_2(sounds):
    with workers() as fleet:
        hosts = {name: fleet.start(name, "hold", HOLD) for name in STAGES}
        shares = {
            (by, size): await per_minute(fleet, hosts, by, sounds[size]) / (60 / HOLD)
            for size in SIZES
            for by in TRANSPORTS
        }
    rows = [
        [str(size), *(f"{shares[by, size]:.2%}" for by in TRANSPORTS), f"{paper:.1%}"]
        for size, paper in zip(SIZES, PAPER_IDEALISED, strict=True)
    ]
    table(["Seconds of audio", *TRANSPORTS, "The paper"], rows, "Table 2, throughput against the ideal")
    return {"at least 99% of ideal throughput": all(shares["gRPC", size] >= 0.99 for size in SIZES)}


async def real_engines(sounds):
    """Tables 1 and 3. The engines' own times are those that they noted on the workers, over gRPC."""
    with workers() as fleet:
        hosts = {name: fleet.start(name) for name in ENGINES}
        found = await latencies(fleet, hosts, sounds, 7)
        rates = {
            (by, size): await per_minute(fleet, hosts, by, sounds[size])
            for size in SIZES
            for by in TRANSPORTS
        }
    first, third = [], []
    for size, paper in zip(SIZES, PAPER_REAL, strict=True):
        ours = found["gRPC", size]
        own, added = (
            statistics.median(each) for each in zip(*((sum(o), w - sum(o)) for w, o in ours), strict=True)
        )
        wholes = [statistics.median(whole for whole, _ in found[by, size]) for by in TRANSPORTS]
        first.append([str(size), *(f"{each:.3f}" for each in (own, *wholes)), f"{1000 * added:.1f}"])
        ideal = 60 / max(map(statistics.median, zip(*(its for _, its in ours), strict=True)))
        reached = (f"{rates[by, size]:.0f}, {rates[by, size] / ideal:.0%}" for by in TRANSPORTS)
        third.append([str(size), f"{ideal:.0f}", *reached, f"{paper:.0%}"])
    table(
        ["Seconds of audio", "The engines' own", *TRANSPORTS, "Added over gRPC, ms"],
        first,
        "Table 1 with real engines, in seconds",
    )
    table(
        ["Seconds of audio", "The slowest engine alone, a minute", *TRANSPORTS, "The paper"],
        third,
        "Table 3, requests a minute with real engines",
    )
    return {}


async def main(arguments):
    speech = b"".join(clip.pcm() for clip in corpus.clips(arguments.data, "en"))
    sounds = {size: Audio(speech[: 2 * RATE * size], RATE) for size in SIZES}
    parts = {"1": table_1, "2": table_2, "real": real_engines}
    targets = {}
    for name in arguments.only or parts:
        targets |= await parts[name](sounds)
    verdicts(targets)


if __name__ == "__main__":
    parser = corpus.parser(__doc__)
    parser.add_argument("--only", action="append", choices=["1", "2", "real"])
    asyncio.run(main(parser.parse_args()))
