"""One tenant's short requests and live speech, while another does its worst, under default settings.

The server has the usual soft limit of 1,024 open files, and a disk of 1 GiB. Mounting that needs root.
"""

import asyncio
import json
import resource
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import corpus
import neighbour
import psutil
import report
import serving

from dragoman import Client
from dragoman.engines.runtime import child

REQUESTS = 150
ALL = "All at once"


@dataclass
class Figures:
    """The seconds of each request and utterance, the most MiB held, and the neighbour's answers."""

    requests: list[float] = field(default_factory=list)
    speech: list[float] = field(default_factory=list)
    peak: float = 0
    met: dict[str, int] = field(default_factory=dict)


@contextmanager
def small_disk() -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1g", "tmpfs", folder], check=True)
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


def held(server: serving.Server) -> float:
    """The MiB of the server and its children, but for those that are a model. Shared pages count once."""
    total = 0
    for process in (server.process, *server.process.children(recursive=True)):
        with suppress(OSError, IndexError, psutil.Error):
            if child.__name__ not in process.cmdline():
                total += int(
                    Path(f"/proc/{process.pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]
                )
    return total / 1024


@asynccontextmanager
async def misbehaving(
    server: serving.Server, database: Path, habits: list[str], figures: Figures
) -> AsyncIterator[None]:
    variables = {**server.variables, "NEIGHBOUR_KEY": server.key("-".join(habits)[:60])}
    command = sys.executable, neighbour.__file__, server.url, str(database), *habits
    process = await asyncio.create_subprocess_exec(*command, env=variables, stdout=subprocess.PIPE)

    async def watch() -> None:
        while True:
            with suppress(psutil.Error):
                figures.peak = max(figures.peak, await asyncio.to_thread(held, server))
            await asyncio.sleep(1)

    watching = asyncio.create_task(watch())
    try:
        assert await process.stdout.readline() == b"ready\n"
        yield
    finally:
        watching.cancel()
        process.send_signal(signal.SIGTERM)
    figures.met = json.loads((await process.communicate())[0])
    await asyncio.sleep(4)  # The batches that have begun are finished.


async def measure(
    server: serving.Server, database: Path, arguments
) -> tuple[list[Figures], dict[str, Figures], float]:
    """The idle blocks, each case, and the MiB of the models."""
    short = sorted(corpus.news(arguments.data, "en", 1000), key=len)[20:60]
    clips = sorted(corpus.clips(arguments.data, "en"), key=lambda clip: len(clip.transcript))[
        : arguments.clips
    ]
    figures: dict[str, Figures] = {}
    idle: list[Figures] = []
    bare = held(server)

    async def sample(own: Figures) -> None:
        for number in range(REQUESTS):
            await asyncio.sleep(0.03)
            start = time.perf_counter()
            [result] = await client.translate(short[number % len(short)], "de", source="en")
            own.requests.append(time.perf_counter() - start)
            assert result.text
        own.speech += serving.delays(await serving.say(client, clips, "de", 1.0))
        await client.delete(await client.submit(["A book."], "de", source="en"))  # There is room for it.

    async with Client(server.url, server.key("quiet")) as client:
        await client.translate(short * 4, "de,fr,ro", source="en")
        await client.translate(short[0], "de,fr,ro", source="en")
        await serving.say(client, clips[:1], "de", 0.5)
        models = held(server) - bare
        cases = {neighbour.HABITS[name].__doc__: [name] for name in neighbour.HABITS} | {
            ALL: [*neighbour.HABITS]
        }
        if arguments.only:
            cases = {"+".join(arguments.only): arguments.only}
        for number, (name, habits) in enumerate(cases.items()):
            if number % 4 == 0:
                idle.append(Figures())
                await sample(idle[-1])
            async with misbehaving(server, database, habits, figures.setdefault(name, Figures())):
                await sample(figures[name])
    return idle, figures, models


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--clips", type=int, default=15)
    parser.add_argument("--only", nargs="+", choices=neighbour.HABITS, help="these habits, at once")
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    with small_disk() as folder:
        database = folder / "dragoman.db"
        with serving.server(f'[server]\nauth = "keys"\ndatabase = "sqlite:///{database}"') as server:
            idle, figures, models = asyncio.run(measure(server, database, arguments))
    # Block by block, since the tail of more samples than a case has would be another statistic.
    request = statistics.median(serving.percentile(block.requests, 99) for block in idle)
    speech = statistics.median(serving.percentile(block.speech, 95) for block in idle)
    rows, worst = (
        [["Nothing", f"{1000 * request:.0f} ms", "", f"{1000 * speech:.0f} ms", "", "", ""]],
        [0.0] * 3,
    )
    for name, own in figures.items():
        p99, p95 = serving.percentile(own.requests, 99), serving.percentile(own.speech, 95)
        worst = list(map(max, worst, found := (p99 - request, p95 / speech, own.peak - models)))
        times = (
            f"{1000 * p99:.0f} ms",
            f"{1000 * found[0]:+.0f} ms",
            f"{1000 * p95:.0f} ms",
            f"{found[1]:.2f}×",
        )
        rows.append([name, *times, f"{found[2]:,.0f}", ", ".join(sorted(own.met))])
    header = [
        "The neighbour sends",
        "Request, p99",
        "Over idle",
        "Speech, p95",
        "Against idle",
        "MiB beyond models",
        "It got",
    ]
    report.table(header, rows)
    report.verdicts(
        {
            "a short request's p99 within 0.1 s of idle": worst[0] <= 0.1,
            "live speech's p95 within 1.2 times idle": worst[1] <= 1.2,
            "under 1 GB beyond the models": worst[2] < 1e9 / 2**20,
        }
    )


if __name__ == "__main__":
    main()
