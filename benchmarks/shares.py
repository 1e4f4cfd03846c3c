"""Shares of engine time against priorities, on a real server with one consumer and with eight."""

import os
import random
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import corpus
import psutil
import queueing
import report
import serving

from dragoman import BlockingClient

SETTINGS = """
[services.steady]
python = "shares:steady"
cache = false
[profiles.steady]
source = "en"
target = "de"
translator = "steady"
"""
SECONDS_A_CHARACTER = 2e-4


def steady(texts: list[str]) -> list[str]:
    """An engine whose time grows with a text, and which needs no core. It notes when it worked for whom."""
    with Path(os.environ["DRAGOMAN_HOME"], f"served {os.getpid()}").open("a") as notes:
        for text in texts:
            began = time.time()
            time.sleep(SECONDS_A_CHARACTER * (len(text) + 20))
            notes.write(f"{text.split()[0]} {began} {time.time()}\n")
    return texts


class Party(NamedTuple):
    """Each of its `queues` has items of `length` characters, give or take a half."""

    tenant: str
    priority: int
    share: float
    length: int = 100
    queues: int = 1


CASES = {
    "Priorities 1 to 5": [Party("ann", priority, priority / 15) for priority in range(1, 6)],
    "Items of 20, 200 and 2,000 characters": [
        Party("ann", 2, 2 / 6, 20),
        Party("bob", 3, 3 / 6, 200),
        Party("cy", 1, 1 / 6, 2000),
    ],
    "Against 1,000 queues": [Party("ann", 1, 1 / 2), Party("bob", 1, 1 / 2, queues=1000)],
}


def measure(
    server: serving.Server,
    clients: dict[str, BlockingClient],
    parties: list[Party],
    consumers: int,
    seconds: float,
) -> list[float]:
    chance, jobs = random.Random(0), []
    for number, party in enumerate(parties):
        # Enough that no queue runs dry, even with more than its share.
        each = SECONDS_A_CHARACTER * (party.length + 20)
        count = int(2 * consumers * (seconds + 40) * party.share / party.queues / each) + 60
        for queue in range(party.queues):
            lengths = (round(party.length * chance.uniform(0.5, 1.5)) for _ in range(count))
            texts = [(f"Party{number} " + "word " * length)[:length] for length in lengths]
            job = clients[party.tenant].submit(
                texts, profile="steady", queue=f"{number}.{queue}", priority=party.priority
            )
            jobs.append((clients[party.tenant], job))
    home = Path(server.variables["DRAGOMAN_HOME"])
    with ExitStack() as stack:
        started = [
            stack.enter_context(serving.started(server.variables, "Consuming", "consumer"))
            for _ in range(consumers)
        ]
        queueing.until(lambda: len(list(home.glob("served *"))) == consumers)
        time.sleep(seconds)
        for process, _ in started:
            process.terminate()
        psutil.wait_procs([process for process, _ in started], 60)
    served = Counter()
    for notes in home.glob("served *"):
        for name, began, ended in map(str.split, notes.read_text().splitlines()):
            served[name] += float(ended) - float(began)
        notes.unlink()
    for client, job in jobs:
        client.cancel(job)  # It raises if the job ran dry.
    return [served[f"Party{number}"] / served.total() for number in range(len(parties))]


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    seconds, rows, errors = parser.parse_args().seconds, [], []
    with (
        queueing.databases() as empty,
        serving.server(queueing.settings(empty["PostgreSQL"](), SETTINGS), "--consumers", "0") as server,
        ExitStack() as stack,
    ):
        clients = {
            name: stack.enter_context(BlockingClient(server.url, server.key(name)))
            for name in ("ann", "bob", "cy")
        }
        for name, parties in CASES.items():
            for consumers in (1, 8):
                shares = measure(server, clients, parties, consumers, seconds)
                errors.append(
                    max(abs(share / party.share - 1) for share, party in zip(shares, parties, strict=True))
                )
                due, got = (
                    " ".join(f"{100 * share:.1f}" for share in own)
                    for own in ([p.share for p in parties], shares)
                )
                rows.append([name, str(consumers), due, got, f"{errors[-1]:.1%}"])
    report.table(["Case", "Consumers", "Due, %", "Served, %", "Worst error, of the share"], rows)
    report.verdicts({"shares within 5% of the priorities": max(errors) <= 0.05})


if __name__ == "__main__":
    main()
