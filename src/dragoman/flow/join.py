"""Several inputs of one segment, merged into one inbox."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Set
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Any

from dragoman.errors import problem_of
from dragoman.flow.batch_queue import Urgency
from dragoman.flow.graph import label
from dragoman.flow.message import Message
from dragoman.flow.pipe import FellBehind, Pipe


@asynccontextmanager
async def join(
    inputs: Mapping[str, Pipe], deadline: float | None, optional: Set[str], needs_all: bool
) -> AsyncIterator[Pipe]:
    """The one pipe that a node with several inputs reads."""
    merged = Pipe()
    merging = asyncio.create_task(_merge(inputs, deadline, optional, needs_all, merged))
    try:
        yield merged
    finally:
        merging.cancel()
        await asyncio.wait([merging])


async def _merge(
    inputs: Mapping[str, Pipe], deadline: float | None, optional: Set[str], needs_all: bool, merged: Pipe
) -> None:
    """Pass on the first input's drafts as they come, then every input's finals, in the order of `inputs`.

    An input that failed or missed the deadline is left out, and named with its error in the finals' `missing`
    metadata. If that leaves nothing, the segment fails. Bulk work has no deadline: there a member is late
    because its turn has not come.
    """
    loop = asyncio.get_running_loop()
    finals: dict[str, list[Message[Any]]] = {}
    missing: dict[str, Exception] = {
        each: FellBehind(f"{label(each)} missed the deadline") for each in inputs
    }
    leader = next(iter(inputs))
    awaited = set(inputs.keys() - optional or inputs)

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
    if needs_all and missing:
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
