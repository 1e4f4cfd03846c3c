"""One segment's way through a graph, and how it is run in this process."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dragoman.flow.graph import Graph
from dragoman.flow.message import Message
from dragoman.flow.pipe import FellBehind, Pipe
from dragoman.flow.step import CALLER, Choose, Outlet, Step


@dataclass(slots=True)
class SegmentState:
    """One segment of a stream, with all that is needed to start its nodes.

    `first` is its first input, and `stream` the stream's id. `skipped` optional nodes have fallen behind.
    `returns` are the pipes to the caller. Only those of `eager` nodes may be started over.
    """

    graph: Graph
    stream: str
    first: Message[Any]
    skipped: Container[str]
    returns: Mapping[str, Pipe]
    eager: Container[str]
    choosers: Mapping[str, Choose]

    def step(self, name: str, inputs: Mapping[str, Pipe], outputs: Mapping[str, Outlet]) -> Step:
        node = self.graph.nodes[name]
        choose, optional = self.choosers.get(name), self.graph.optional
        return Step(name, node.bound, inputs, outputs, node.returns, choose, node.deadline, optional)


@dataclass(slots=True)
class SegmentWork:
    """A segment that is ready to run: the outlets that take its input, and a call for each node.

    A call under the name `CALLER` is a supervisor, which runs until it is cancelled.
    """

    entry: Sequence[Outlet]
    calls: Mapping[str, Callable[[], Awaitable[object]]]


def local_work(segment: SegmentState) -> SegmentWork:
    """Lay a segment out in this process: a step for each node, and a pipe for each edge."""
    outputs: defaultdict[str, dict[str, Pipe]] = defaultdict(dict)
    steps = []
    for name, node in reversed(segment.graph.nodes.items()):
        if name in segment.skipped:
            for pipe in outputs[name].values():
                pipe.close(fell_behind(name))
            continue
        inputs = {source: Pipe(lossy=node.optional) for source in node.after or [CALLER]}
        for source, pipe in inputs.items():
            outputs[source][name] = pipe
        if name in segment.returns:
            outputs[name][CALLER] = segment.returns[name]
        steps.append(segment.step(name, inputs, outputs[name]))
    # First nodes first: a step that finds its input waiting has no need to sleep.
    return SegmentWork(list(outputs[CALLER].values()), {step.name: step.run for step in reversed(steps)})


def fell_behind(name: str) -> FellBehind:
    return FellBehind(f"{name} fell behind")
