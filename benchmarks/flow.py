"""What a graph costs: a hop beside a bare asyncio.Queue's, and parallel branches beside their slowest."""

import asyncio
import statistics
import time
from itertools import pairwise

from report import table, verdicts

from dragoman import Dragoman, Graph, Node, service

MESSAGES, ROUNDS = 4000, 7
SHORT, LONG = 2, 10
HOLDS = (0.2, 0.35, 0.5)


@service(takes=str, gives=str)
async def forward(inbox, emit):
    async for message in inbox:
        await emit(message.content)


@service(takes=str, gives=str)
async def spread(inbox, emit, *, times):
    async for message in inbox:
        for _ in range(times):
            await emit(message.content)


async def chain(dragoman, hops, parts):
    """Segments of `parts` messages each. With one, every hop also pays for laying its node out."""
    nodes = [Node("0", spread, options={"times": parts})]
    nodes += [Node(str(hop + 1), forward, after=str(hop)) for hop in range(hops)]
    results = await dragoman.run(Graph(*nodes), ["word"] * (MESSAGES // parts), source="en")
    assert len(results) == MESSAGES


async def queues(hops):
    async def relay(source, sink):
        for _ in range(MESSAGES):
            await sink.put(await source.get())

    line = [asyncio.Queue(16) for _ in range(hops + 1)]
    async with asyncio.TaskGroup() as tasks:
        for source, sink in pairwise(line):
            tasks.create_task(relay(source, sink))
        tasks.create_task(relay(line[-1], asyncio.Queue()))
        for _ in range(MESSAGES):
            await line[0].put("word")


async def timed(work):
    start = time.perf_counter()
    await work
    return time.perf_counter() - start


async def hop_costs(dragoman):
    """Microseconds, from the difference between a long chain and a short one."""
    systems = {
        "Bare `asyncio.Queue`": queues,
        "Dragoman, 100 messages a segment": lambda hops: chain(dragoman, hops, 100),
        "Dragoman, one message a segment": lambda hops: chain(dragoman, hops, 1),
    }
    costs = {name: [] for name in systems}
    for _ in range(ROUNDS):
        for name, system in systems.items():
            more = await timed(system(LONG)) - await timed(system(SHORT))
            costs[name].append(1e6 * more / MESSAGES / (LONG - SHORT))
    return {name: statistics.median(each) for name, each in costs.items()}


async def branches(dragoman):
    members = [Node(f"hold {seconds}", "echo", options={"seconds": seconds}) for seconds in HOLDS]
    joined = Graph(*members, Node("best", "consensus", after=[member.name for member in members]))
    graphs = {"The slowest alone": Graph(members[-1]), "Three, and a combiner": joined}
    times = {name: [] for name in graphs}
    for _ in range(ROUNDS):
        for name, graph in graphs.items():
            times[name].append(await timed(dragoman.run(graph, ["One sentence."], source="en")))
    return {name: statistics.median(each) for name, each in times.items()}


async def main():
    async with Dragoman() as dragoman:
        costs, times = await hop_costs(dragoman), await branches(dragoman)
    bare, *ours = costs.values()
    table(
        ["A hop", "µs", "Ratio"],
        [[name, f"{cost:.1f}", f"{cost / bare:.1f}"] for name, cost in costs.items()],
    )
    alone, parallel = times.values()
    rows = [[name, f"{seconds:.3f}", f"{seconds / alone:.3f}"] for name, seconds in times.items()]
    table([f"Branches that hold for {', '.join(map(str, HOLDS))} s", "Seconds", "Ratio"], rows)
    verdicts(
        {
            "a hop under 100 µs, or under 3 times a queue's": max(ours) < max(100, 3 * bare),
            "parallel branches within 10% of the slowest": parallel < 1.1 * alone,
        }
    )


if __name__ == "__main__":
    asyncio.run(main())
