"""One node's work on one segment, wherever that node runs."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping, Set
from dataclasses import dataclass
from typing import Any, Protocol

from dragoman.errors import DragomanError, GraphError, suggestion
from dragoman.flow.batch_queue import mark_arrival
from dragoman.flow.graph import Graph, Router, label
from dragoman.flow.join import join
from dragoman.flow.message import Message
from dragoman.flow.meta import without_words
from dragoman.flow.pipe import Pipe
from dragoman.flow.service import Service

# The name under which a node reads the graph's input, and that of the reader which is the caller.
CALLER = ""

Choose = Callable[[Mapping[str, Any]], Collection[str] | Awaitable[Collection[str]]]


class Outlet(Protocol):
    """The writing end of an edge."""

    async def put(self, message: Message[Any]) -> None: ...

    def close(self, error: Exception | None = None) -> None: ...


@dataclass(slots=True)
class Step:
    """A service wired to its edges, by the node at their other end. `choose` names a result's readers."""

    name: str
    service: Service[Any, Any]
    inputs: Mapping[str, Pipe]
    outputs: Mapping[str, Outlet]
    returns: object = True
    choose: Choose | None = None
    deadline: float | None = None
    optional: Set[str] = frozenset()

    async def run(self) -> None:
        """Run the service, and close the outputs, with its error if it fails."""
        mark_arrival()
        error: Exception | None = None
        try:
            if len(self.inputs) == 1:
                await self._serve(*self.inputs.values())
            else:
                async with join(self.inputs, self.deadline, self.optional, self.service.needs_all) as merged:
                    await self._serve(merged)
        except Exception as raised:
            error = raised
        except asyncio.CancelledError:
            error = DragomanError(f"{self.name} was cancelled")
            raise
        finally:
            for pipe in self.inputs.values():
                pipe.release()
            for outlet in self.outputs.values():
                outlet.close(error)

    def _serve(self, inbox: Pipe) -> Awaitable[None]:
        return inbox.feed(lambda: self.service.serve(label(self.name), inbox, self._send, annotating=True))

    async def _send(self, message: Message[Any]) -> None:
        chosen: Collection[str] = self.outputs
        if self.choose:
            answer = self.choose(without_words(message.meta))
            chosen = await answer if isinstance(answer, Awaitable) else answer
        for reader, outlet in self.outputs.items():
            if reader == CALLER:
                await outlet.put(message.emptied() if self.returns == "metadata" else message)
            elif reader in chosen:
                await outlet.put(message)


def chosen_by(router: Router, meta: Mapping[str, Any]) -> list[str]:
    """A router's answer, as a list."""
    answer = router(meta)
    return [answer] if isinstance(answer, str) else list(answer or ())


def checked_router(graph: Graph, name: str, router: Router) -> Choose:
    """Wrap a node's router so that it can only choose that node's readers. Plumbing is always chosen."""
    plumbing = [reader for reader in graph.readers[name] if graph.nodes[reader].bound.plumbing]
    by_label = {label(reader): reader for reader in graph.readers[name] if reader not in plumbing}

    def choose(meta: Mapping[str, Any]) -> list[str]:
        chosen = chosen_by(router, meta)
        for each in chosen:
            if each not in by_label:
                hint = suggestion(str(each), by_label)
                raise GraphError(f"the router of {label(name)} chose {each}, which does not read it{hint}")
        return [*(by_label[each] for each in chosen), *plumbing]

    return choose
