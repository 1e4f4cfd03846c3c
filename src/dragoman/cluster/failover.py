"""One segment's way through a cluster, however many attempts that takes.

The caller keeps the segment's input, and the finals of each node that has returned them all. A new attempt
runs only what is still needed, from there.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from dragoman.errors import DragomanError
from dragoman.flow import Message
from dragoman.flow.meta import without_words
from dragoman.flow.pipe import Pipe
from dragoman.flow.segment import SegmentState, fell_behind
from dragoman.flow.step import Outlet


@dataclass(slots=True)
class NodeOutput:
    """A node's finals for the segment, and the error that it ended with."""

    finals: list[Message[Any]] = field(default_factory=list)
    error: Exception | None = None

    async def replay(self, outlet: Outlet, passes: Callable[[Message[Any]], bool] = lambda _: True) -> None:
        try:
            for message in filter(passes, self.finals):
                await outlet.put(message)
        except Exception as error:
            outlet.close(error)
        outlet.close(self.error)


class Failover:
    """A segment's state between attempts, and the outlet that takes its input.

    `declined` has, by node, the members that would not run it, and why.
    """

    def __init__(self, segment: SegmentState) -> None:
        self.segment = segment
        graph = segment.graph
        self._kept = {
            name: NodeOutput(error=fell_behind(name)) for name in graph.nodes if name in segment.skipped
        }
        self.ended = {name: asyncio.Event() for name in graph.nodes if name not in segment.skipped}
        self.declined: defaultdict[str, dict[str | None, Exception]] = defaultdict(dict)
        self._held: dict[str, NodeOutput] = {}
        self._input: Message[Any] | None = None
        self._closed = False
        self._entry: list[Outlet] = []

    async def put(self, message: Message[Any]) -> None:
        """Keep the input and pass it on. A segment has one final input, which replaces its drafts."""
        self._input = message
        for outlet in self._entry:
            try:
                await outlet.put(message)
            except DragomanError as error:  # An input that cannot be sent fails its own segment.
                outlet.close(error)

    def close(self, error: Exception | None = None) -> None:
        self._closed = True
        for outlet in self._entry:
            outlet.close()

    async def enter(self, outlets: list[Outlet]) -> None:
        """Give an attempt the input so far, and the rest as it comes."""
        self._entry = outlets
        if self._input:
            await self.put(self._input)
        if self._closed:
            self.close()

    def needed(self) -> list[str]:
        """The goals that are still open, and what they read, back to what has been kept."""
        graph = self.segment.graph
        wanted = {name for name in graph.goals if name in self.ended and not self.ended[name].is_set()}
        for name, node in reversed(graph.nodes.items()):
            if name in wanted:
                wanted.update(source for source in node.after if source not in self._kept)
        return [name for name in graph.nodes if name in wanted]

    async def replay(self, name: str, reader: str, outlet: Outlet) -> None:
        """Give a reader what a node said in an earlier attempt, as far as its router sends that there."""
        choose: Any = self.segment.choosers.get(name)
        await self._kept[name].replay(
            outlet, lambda each: not choose or reader in choose(without_words(each.meta))
        )

    def is_awaited(self, name: str) -> bool:
        """Whether the caller has yet to get this node's results."""
        return name in self.segment.returns and not self.ended[name].is_set()

    async def collect(self, name: str, inlet: Pipe) -> None:
        """Take a node's results, in one attempt."""
        pipe, eager, output = self.segment.returns[name], name in self.segment.eager, NodeOutput()
        keeping = not eager or self.segment.graph.readers[name]
        try:
            async for message in inlet:
                if message.final and keeping:
                    output.finals.append(message)
                if eager or not message.final:
                    await pipe.put(message)
        except Exception as error:
            output.error = error
        if self.segment.graph.nodes[name].returns != "metadata":
            self._kept[name] = output
        self._held[name] = NodeOutput([] if eager else output.finals, output.error)
        self.ended[name].set()

    async def deliver(self, name: str) -> None:
        """Wait for a node to end, and then give the caller the results that were held back until then."""
        await self.ended[name].wait()
        if name in self._held:
            await self._held[name].replay(self.segment.returns[name])

    def start_over(self) -> None:
        self._entry = []
        for name, pipe in self.segment.returns.items():
            if self.is_awaited(name):
                pipe.start_over()
