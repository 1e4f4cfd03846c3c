"""One node's work on one segment, wherever that node runs."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Protocol

from dragoman.errors import DragomanError, GraphError, problem_of, suggestion
from dragoman.flow.batch_queue import Urgency, mark_arrival
from dragoman.flow.graph import Graph, Router, label
from dragoman.flow.message import Message
from dragoman.flow.meta import without_words
from dragoman.flow.pipe import FellBehind, Pipe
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
                await self._serve_joined()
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

    async def _serve_joined(self) -> None:
        merged = Pipe()
        merging = asyncio.create_task(self._merge(merged))
        try:
            await self._serve(merged)
        finally:
            merging.cancel()
            await asyncio.wait([merging])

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

    async def _merge(self, merged: Pipe) -> None:
        """Join the inputs: the first one's drafts as they come, then each one's finals, in order.

        An input that failed or missed the deadline is left out, and named with its error in the finals'
        `missing` metadata. If that leaves nothing, the segment fails. Bulk work has no deadline: there a
        member is late because its turn has not come.
        """
        inputs, deadline = self.inputs, self.deadline
        loop = asyncio.get_running_loop()
        finals: dict[str, list[Message[Any]]] = {}
        missing: dict[str, Exception] = {
            each: FellBehind(f"{label(each)} missed the deadline") for each in inputs
        }
        leader = next(iter(inputs))
        awaited = set(inputs.keys() - self.optional or inputs)

        async def read(name: str, pipe: Pipe) -> None:
            kept = []
            try:
                async for message in pipe:
                    if message.final:
                        kept.append(message)
                    elif name == leader:
                        await merged.put(message)
            except Exception as error:
                missing[name] = error
            else:
                finals[name] = kept
                del missing[name]
            finally:
                pipe.release()
            awaited.discard(name)
            delivered = finals.get(name)
            bulk = delivered and delivered[0].known.get("urgency") == Urgency.BULK
            if (delivered or not awaited) and deadline is not None and limit.when() is None and not bulk:
                limit.reschedule(loop.time() + deadline)

        with suppress(TimeoutError):
            async with asyncio.timeout(None) as limit, asyncio.TaskGroup() as readers:
                for name, pipe in inputs.items():
                    readers.create_task(read(name, pipe))
        if self.service.needs_all and missing:
            finals.clear()
        messages = [message for name in inputs for message in finals.get(name, ())]
        shared = _pooled(messages, missing)
        for message in messages:
            await merged.put(replace(message, meta={**message.meta, **shared}))
        merged.close(None if messages else next(iter(missing.values()), None))


def _pooled(messages: list[Message[Any]], missing: Mapping[str, Exception]) -> dict[str, Any]:
    """All branches' annotations and errors. Every message gets them, since a service may answer any one."""
    pooled: dict[str, dict[str, Any]] = {"annotations": {}, "missing": {}}
    for message in messages:
        for key, entries in pooled.items():
            entries.update(message.meta.get(key, ()))
    pooled["missing"].update({label(name): problem_of(error) for name, error in missing.items()})
    return {key: entries for key, entries in pooled.items() if entries}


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
