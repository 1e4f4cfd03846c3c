"""Running a graph over one stream of input.

The graph is laid out afresh for every segment: a task for each node and a pipe for each edge. So every node
closes every segment exactly once, a join never has to line its inputs up, and no stage can keep state that a
replay from the start of a segment would not rebuild.
"""

import asyncio
import math
from collections import Counter, defaultdict
from collections.abc import AsyncIterable, Awaitable, Callable
from typing import Any

from dragoman.flow.graph import Graph
from dragoman.flow.message import Closed, Message
from dragoman.flow.pipe import FellBehind, Pipe
from dragoman.flow.step import CALLER, Step, choosing
from dragoman.flow.tasks import task_group

Handler = Callable[[Message[Any] | Closed], Awaitable[None]]

# Starting more services than this at a time would hold up other streams.
_BURST = 64


async def run(graph: Graph, inputs: AsyncIterable[Message[Any]], handler: Handler) -> None:
    """Feed `inputs` through `graph`, and hand `handler` what the returning nodes emit.

    From each such node the handler gets the segments in order: a segment's messages, then its `Closed`.
    Calls for different nodes may overlap, and so may all segments' if the graph is not `ordered`.
    A service's error fails only its segment. An error in the inputs, the segmenter or the handler ends the
    stream and is raised here. Cancelling this call cancels all work on the stream.
    """
    async with task_group() as tasks:
        await _Stream(graph, handler, tasks).feed(inputs)


class _Stream:
    def __init__(self, graph: Graph, handler: Handler, tasks: asyncio.TaskGroup) -> None:
        self._graph = graph
        self._handler = handler
        self._tasks = tasks
        self._window = asyncio.Semaphore(graph.window)
        self._backlog: Counter[str] = Counter()
        self._segment = 0
        self._entry: list[Pipe] = []
        self._choosers = {
            name: choosing(graph, name, node.router) for name, node in graph.nodes.items() if node.router
        }
        # For each returning node, its segments in order. The window and the backlog bound these.
        self._outlets: dict[str, asyncio.Queue[tuple[int, Pipe | None]]] = {
            name: asyncio.Queue() for name in graph.returned
        }

    async def feed(self, inputs: AsyncIterable[Message[Any]]) -> None:
        for name in self._outlets:
            self._tasks.create_task(self._deliver(name))
        if self._graph.segmenter:
            await self._graph.segmenter.serve("the segmenter", aiter(inputs), self._admit)
        else:
            async for message in inputs:
                await self._admit(message)
                if self._segment % math.ceil(_BURST / len(self._graph.nodes)) == 0:
                    await asyncio.sleep(0)
        if self._entry:
            self._end_segment()
        for outlet in self._outlets.values():
            outlet.put_nowait((self._segment, None))

    async def _admit(self, message: Message[Any]) -> None:
        if not self._entry:
            if self._window.locked() and not message.final:
                return
            await self._window.acquire()
            self._entry = self._lay_out()
        message = Message(message.content, message.meta, message.final, self._segment, 0, CALLER)
        for pipe in self._entry:
            await pipe.put(message)
        if message.final:
            self._end_segment()

    def _end_segment(self) -> None:
        for pipe in self._entry:
            pipe.close()
        self._entry = []
        self._segment += 1

    def _lay_out(self) -> list[Pipe]:
        """Start every node on the next segment, and return the pipes that take its input."""
        graph = self._graph
        outputs: defaultdict[str, dict[str, Pipe]] = defaultdict(dict)
        steps = []
        for name, node in reversed(graph.nodes.items()):
            if name in graph.optional and self._backlog[name] >= graph.window:
                for pipe in outputs[name].values():
                    pipe.close(FellBehind(f"{name} fell behind"))
                continue
            inputs = {source: Pipe(lossy=node.optional) for source in node.after or [CALLER]}
            for source, pipe in inputs.items():
                outputs[source][name] = pipe
            self._backlog[name] += 1
            if name in self._outlets:
                outputs[name][CALLER] = Pipe()
                self._outlets[name].put_nowait((self._segment, outputs[name][CALLER]))
            choose = self._choosers.get(name)
            steps.append(
                Step(
                    name,
                    node.bound,
                    inputs,
                    outputs[name],
                    node.returns,
                    choose,
                    node.deadline,
                    graph.optional,
                )
            )
        # First nodes first: a step that finds its input waiting has no need to sleep.
        calls = {
            step.name: self._tasks.create_task(self._call(step, outputs[step.name].get(CALLER)))
            for step in reversed(steps)
        }
        self._tasks.create_task(self._retire(calls))
        # A pipe that nobody reads keeps the segment open even when every first node had to skip it.
        return list(outputs[CALLER].values()) or [Pipe()]

    async def _call(self, step: Step, returned: Pipe | None) -> None:
        try:
            await step.run()
            if returned:
                await returned.released()
        finally:
            self._backlog[step.name] -= 1

    async def _retire(self, calls: dict[str, asyncio.Task[None]]) -> None:
        """Free a segment's place in the window, then stop the work on it that nobody waits for any more."""
        goals = self._graph.goals & calls.keys()
        if required := goals - self._graph.optional:
            await asyncio.wait([calls[name] for name in required])
        self._window.release()
        if goals - required:
            await asyncio.wait([calls[name] for name in goals])
        for call in calls.values():
            call.cancel()

    async def _deliver(self, name: str) -> None:
        expected = 0
        while True:
            segment, pipe = await self._outlets[name].get()
            for skipped in range(expected, segment):
                await self._handler(Closed(name, skipped, "failed", FellBehind(f"{name} fell behind")))
            if pipe is None:
                return
            if self._graph.ordered:
                await self._hand_over(name, segment, pipe)
            else:
                self._tasks.create_task(self._hand_over(name, segment, pipe))
            expected = segment + 1

    async def _hand_over(self, name: str, segment: int, pipe: Pipe) -> None:
        await self._handler(await self._drain(name, segment, pipe))
        pipe.release()

    async def _drain(self, name: str, segment: int, pipe: Pipe) -> Closed:
        closed = Closed(name, segment, "empty")
        while True:
            try:
                message = await anext(pipe)
            except StopAsyncIteration:
                return closed
            except Exception as error:
                return Closed(name, segment, "failed", error)
            if message.final:
                closed = Closed(name, segment, "done")
            await self._handler(message)
