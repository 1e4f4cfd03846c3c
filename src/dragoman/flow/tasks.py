"""Running things at once, so that none outlives its caller."""

import asyncio
from collections.abc import AsyncIterator, Collection, Coroutine, Iterable
from concurrent.futures import Future
from contextlib import asynccontextmanager
from typing import Any, TypeVar

T = TypeVar("T")


@asynccontextmanager
async def task_group() -> AsyncIterator[asyncio.TaskGroup]:
    """A task group that raises its first error bare, so that callers can catch it by kind."""
    try:
        async with asyncio.TaskGroup() as tasks:
            yield tasks
    except ExceptionGroup as errors:
        first = errors.exceptions[0]
        raise first from first.__cause__


async def shared(work: Future[T]) -> T:
    """The result of a thread's work, which goes on for others if this caller is cancelled."""
    waited = asyncio.wrap_future(work)
    waited.add_done_callback(lambda done: done.cancelled() or done.exception())  # Nobody may be left to ask.
    await asyncio.wait([waited])
    return waited.result()


async def finishing(work: Coroutine[Any, Any, T]) -> T:
    """Shield work from cancellation. A cancelled caller waits for its end, and so can clear up after it."""
    task = asyncio.create_task(work)
    try:
        return await asyncio.shield(task)
    finally:
        await asyncio.gather(asyncio.shield(task), return_exceptions=True)


async def cancel_all(tasks: Collection[asyncio.Task[Any]]) -> None:
    """Cancel tasks and wait for their end, whatever they raise."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def first_of(*rivals: Coroutine[Any, Any, T]) -> T:
    """The result or the error of whichever ends first. The others are cancelled, and waited for."""
    tasks = [asyncio.create_task(each) for each in rivals]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return min(done, key=tasks.index).result()
    finally:
        await cancel_all(tasks)


async def together(work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """The results in order. Unlike with `asyncio.gather`, one failure cancels the rest."""
    async with task_group() as tasks:
        started = [tasks.create_task(each) for each in work]
    return [task.result() for task in started]
