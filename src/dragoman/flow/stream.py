"""Running a graph over one stream of input.

The graph is laid out afresh for every segment: a task for each node and a pipe for each edge. So every node
closes every segment exactly once, a join never has to line its inputs up, and no stage can keep state that a
replay from the start of a segment would not rebuild.
"""

import asyncio
import math
import secrets
from collections import Counter
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Container, Sequence
from typing import Any

from dragoman.flow.graph import Graph
from dragoman.flow.message import Closed, Message
from dragoman.flow.pipe import STARTING_OVER, Pipe
from dragoman.flow.segment import SegmentState, SegmentWork, fell_behind, local_work
from dragoman.flow.step import CALLER, Outlet, checked_router
from dragoman.flow.tasks import task_group

AsyncHandler = Callable[[Message[Any] | Closed], Awaitable[None]]

# Starting more services than this at a time would hold up other streams.
_BURST = 64


async def run(
    graph: Graph, inputs: AsyncIterable[Message[Any]], handler: AsyncHandler, *, eager: Container[str] = ()
) -> None:
    """Feed `inputs` through `graph`, and hand `handler` what the returning nodes emit.

    From each such node the handler gets the segments in order: a segment's messages, then its `Closed`.
    Calls for different nodes may overlap, and so may all segments' if the graph is not `ordered`.
    A service's error fails only its segment. An error in the inputs, the segmenter or the handler ends the
    stream and is raised here. Cancelling this call cancels all work on the stream.

    Where workers take part, a segment may have to start over. So a node's finals come only when it has closed
    the segment, unless it is `eager`: then they come at once, and a `restart` takes them back.
    """
    async with task_group() as tasks:
        await _Stream(graph, handler, tasks, eager).feed(inputs)


async def answer_to(graph: Graph, message: Message[Any]) -> Message[Any] | None:
    """The first thing that a graph returns for one message. It raises if the segment fails."""
    answers: list[Message[Any]] = []

    async def inputs() -> AsyncIterator[Message[Any]]:
        yield message

    async def keep(event: Message[Any] | Closed) -> None:
        if isinstance(event, Message):
            answers.append(event)
        elif event.error:
            raise event.error

    await run(graph, inputs(), keep)
    return answers[0] if answers else None


class _Stream:
    """Cuts the input into segments, starts a window of them, and hands their results over."""

    def __init__(
        self, graph: Graph, handler: AsyncHandler, tasks: asyncio.TaskGroup, eager: Container[str]
    ) -> None:
        self._name, self._eager = secrets.token_hex(8), eager
        self._place = next(
            (node.bound.remote.place for node in graph.nodes.values() if node.bound.remote), None
        )
        self._graph = graph
        self._handler = handler
        self._tasks = tasks
        self._window = asyncio.Semaphore(graph.window)
        self._backlog: Counter[str] = Counter()
        self._segment = 0
        self._entry: Sequence[Outlet] = []
        self._choosers = {
            name: checked_router(graph, name, node.router)
            for name, node in graph.nodes.items()
            if node.router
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
            # A burst becomes a model's first batch, which mere plumbing must not make smaller.
            working = sum(not node.bound.plumbing for node in self._graph.nodes.values())
            async for message in inputs:
                await self._admit(message)
                if self._segment % math.ceil(_BURST / max(working, 1)) == 0:
                    await asyncio.sleep(0)
        if self._entry:
            self._end_segment()
        for outlet in self._outlets.values():
            outlet.put_nowait((self._segment, None))

    async def _admit(self, message: Message[Any]) -> None:
        message = Message(message.content, message.meta, message.final, self._segment, 0, CALLER)
        if not self._entry:
            if self._window.locked() and not message.final:
                return
            await self._window.acquire()
            self._entry = self._lay_out(message)
        for pipe in self._entry:
            await pipe.put(message)
        if message.final:
            self._end_segment()

    def _end_segment(self) -> None:
        for pipe in self._entry:
            pipe.close()
        self._entry = []
        self._segment += 1

    def _lay_out(self, first: Message[Any]) -> Sequence[Outlet]:
        """Start every node on the next segment, and return what takes its input."""
        graph = self._graph
        skipped = {name for name in graph.optional if self._backlog[name] >= graph.window}
        returns = {name: Pipe() for name in self._outlets if name not in skipped}
        for name, pipe in returns.items():
            self._outlets[name].put_nowait((self._segment, pipe))
        segment = SegmentState(graph, self._name, first, skipped, returns, self._eager, self._choosers)
        work: SegmentWork = (self._place and self._place(segment)) or local_work(segment)
        self._backlog.update(work.calls.keys())
        calls = {
            name: self._tasks.create_task(self._call(name, call, returns.get(name)))
            for name, call in work.calls.items()
        }
        self._tasks.create_task(self._retire(calls))
        # A pipe that nobody reads keeps the segment open even when every first node had to skip it.
        return work.entry or [Pipe()]

    async def _call(self, name: str, call: Callable[[], Awaitable[object]], returned: Pipe | None) -> None:
        try:
            await call()
            if returned:
                await returned.released()
        finally:
            self._backlog[name] -= 1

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
                await self._handler(Closed(name, skipped, "failed", fell_behind(name)))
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
            if message is STARTING_OVER:
                closed = Closed(name, segment, "empty")
                await self._handler(Closed(name, segment, "restart"))
                continue
            if message.final:
                closed = Closed(name, segment, "done")
            await self._handler(message)
