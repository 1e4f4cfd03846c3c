"""Many workers that hold each item: how throughput grows, what a slow one costs, how soon one is missed."""

import asyncio
import random
import signal
import time

from report import table, verdicts
from serving import percentile
from working import workers

from dragoman import Graph, Node

HOLD, EACH = 0.1, 100
SERVICES = {"held": {"where": "workers"}}
ARRIVALS, RATE = 300, 6


async def timed(dragoman, count, window=1):
    start = time.perf_counter()
    said = await dragoman.run(Graph(Node("held", "held"), window=window), ["x"] * count, source="en")
    assert len(said) == count
    return time.perf_counter() - start


async def growth(fleet, hosts):
    rates = {}
    for count in (1, 4, 16):
        async with fleet.caller(hosts[:count], SERVICES) as dragoman:
            await timed(dragoman, 4 * count, 4 * count)
            rates[count] = EACH * count / await timed(dragoman, EACH * count, 4 * count)
    rows = [[str(count), f"{rate:.1f}", f"{rate / count / rates[1]:.1%}"] for count, rate in rates.items()]
    table(["Workers", "Segments a second", "Of as many times one"], rows)
    return rates[16] / 16 / rates[1]


async def one_slow(fleet, hosts):
    """Requests come at random, slowly enough that even round robin's slow worker keeps up."""
    rows, p95 = [], []
    for name, policy in (("Lowest expected latency", None), ("Round robin", "working:round_robin")):
        chance, requests = random.Random(0), []
        async with fleet.caller(hosts, SERVICES, policy=policy) as dragoman:
            for _ in range(ARRIVALS):
                requests.append(asyncio.create_task(timed(dragoman, 1)))
                await asyncio.sleep(chance.expovariate(RATE))
            took = await asyncio.gather(*requests)
        p95.append(percentile(took, 95))
        rows.append([name, *(f"{percentile(took, percent):.3f}" for percent in (50, 95, 99))])
    table(["Three workers, and one 5 times slower", "Median, s", "p95", "p99"], rows)
    return p95[0] / p95[1]


async def failover(fleet, hosts):
    """From the signal to the last result of segments that were spread over that worker and another."""
    worst = {}
    spare = hosts.pop()
    for name, ending in (("Killed", signal.SIGKILL), ("Frozen", signal.SIGSTOP)):
        for trial in range(5):
            victim = hosts.pop()
            async with fleet.caller([victim, spare], SERVICES) as dragoman:
                await asyncio.sleep(1 + trial / 10)
                running = asyncio.create_task(timed(dragoman, 2, 2))
                await asyncio.sleep(HOLD / 2)
                victim.process.send_signal(ending)
                worst[name] = max(worst.get(name, 0), await running - HOLD / 2)
            victim.process.kill()
    table(
        ["A worker is", "Seconds until its segment is done elsewhere, at worst of 5"],
        [[k, f"{v:.2f}"] for k, v in worst.items()],
    )
    return max(worst.values())


async def main():
    with workers() as fleet:
        hosts = [fleet.start("held", "hold", HOLD) for _ in range(16)]
        share = await growth(fleet, hosts)
        ratio = await one_slow(fleet, [*hosts[:3], fleet.start("held", "hold", 5 * HOLD)])
        missed = await failover(fleet, hosts)
    verdicts(
        {
            "16 workers give at least 90% of 16 times one": share >= 0.9,
            "with a slow worker, p95 is at most half of round robin's": ratio <= 0.5,
            "a lost worker is noticed within 3 s": missed <= 3,
        }
    )


if __name__ == "__main__":
    asyncio.run(main())
