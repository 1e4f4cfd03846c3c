"""Sharing an engine among all streams and requests: in batches if it blocks, and else by a semaphore."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any, Generic, TypeVar

from dragoman.errors import DragomanError, ModelError, explained
from dragoman.flow.batch_queue import BatchQueue, Ticket, Urgency
from dragoman.flow.message import Message

In = TypeVar("In")
Out = TypeVar("Out")
_Request = tuple[In, asyncio.Future[Out | Exception]]


def urgency_of(message: Message[Any]) -> Urgency:
    """A message's priority class: `DRAFT` for a rough draft, and else the `urgency` in its metadata."""
    return Urgency.DRAFT if message.rough else Urgency(message.known.get("urgency", Urgency.REQUEST))


def turn_of(meta: Mapping[str, Any]) -> str:
    """The key for fair queuing: the tenant, or the `turn` of a job's item, which was scheduled already."""
    return str(meta.get("turn") or meta.get("tenant", ""))


class Batcher(Generic[In, Out]):
    """Runs `model`, a function from a list to a list, on up to `workers` batches at once.

    There is no timer: an idle worker starts at once, and a batch grows only while the workers are busy.
    `limit` and `budget` bound a batch as `BatchQueue` describes, with `size` measuring an item.
    """

    def __init__(
        self,
        model: Callable[[list[In]], Sequence[Out]],
        *,
        workers: int = 1,
        limit: int = 16,
        budget: float = math.inf,
        size: Callable[[In], int] = lambda _: 1,
    ) -> None:
        self.batches = self.items = 0
        self._model = model
        self._workers = workers
        self._size = size
        self._queue: BatchQueue[_Request[In, Out]] = BatchQueue(limit, budget)
        self._running: dict[asyncio.Task[None], int] = {}
        self._threads = ThreadPoolExecutor(workers, "dragoman-batch")

    async def submit_all(self, items: Sequence[In], urgency: Urgency, tenant: str) -> list[Out | Exception]:
        """Run the items, and give an answer or an error for each. Cancelling drops those that still wait."""
        loop = asyncio.get_running_loop()
        tickets = [Ticket((item, loop.create_future()), self._size(item), urgency, tenant) for item in items]
        for ticket in tickets:
            self._queue.add(ticket)
        for _ in range(min(len(items), self._workers - len(self._running))):
            # The worker starts on the loop's next turn, so items that are submitted together run together.
            self._running[asyncio.create_task(self._work())] = 0
        try:
            return [await ticket.value[1] for ticket in tickets]
        except BaseException:
            for ticket in tickets:
                ticket.value[1].cancel()
                self._queue.discard(ticket)
            raise

    def close(self) -> None:
        """Wait for the batches that are running, and end the threads."""
        self._threads.shutdown()

    async def _work(self) -> None:
        me = asyncio.current_task()
        assert me is not None
        try:
            while self._queue:
                # Taking more than a share of all that is outstanding would leave another worker idle.
                share = math.ceil((len(self._queue) + sum(self._running.values())) / self._workers)
                batch = [ticket.value for ticket in self._queue.take(share)]
                self._running[me] = len(batch)
                await self._run(batch)
                self._running[me] = 0
        finally:
            del self._running[me]

    async def _run(self, batch: list[_Request[In, Out]]) -> None:
        """Answer a batch's futures. If it fails, its items are retried one by one."""
        batch = [(item, answer) for item, answer in batch if not answer.done()]
        if not batch:
            return
        loop = asyncio.get_running_loop()

        def answered(index: int, result: Out | Exception) -> None:
            if not batch[index][1].done():
                batch[index][1].set_result(result)

        try:
            items = [item for item, _ in batch]
            self.batches += 1
            self.items += len(items)
            results = await loop.run_in_executor(self._threads, self._call, items)
        except Exception as error:
            # One bad item must fail alone. An engine that is down would only fail again for each.
            if len(batch) > 1 and not isinstance(explained(error), ModelError):
                for entry in batch:
                    await self._run([entry])
            else:
                for index in range(len(batch)):
                    answered(index, error)
            return
        for index, result in enumerate(results):
            answered(index, result)

    def _call(self, items: list[In]) -> Sequence[Out]:
        try:
            results = self._model(items)
        except StopIteration as error:  # A future cannot hold it, and would never finish.
            raise DragomanError("a model raised StopIteration") from error
        if len(results) != len(items):
            raise DragomanError(f"a model gave {len(results)} answers to {len(items)} items")
        return results


class Turnstile:
    """A priority semaphore, for engines that are awaited and not batched: programs and chat endpoints.

    It lets in `places` messages at a time, in a batcher's order: by urgency, then tenants by turns.
    """

    def __init__(self, places: int) -> None:
        self._free = places
        self._waiting: BatchQueue[asyncio.Future[None]] = BatchQueue(1, math.inf)

    @asynccontextmanager
    async def turn(self, message: Message[Any]) -> AsyncIterator[None]:
        admitted: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        ticket = Ticket(admitted, 1, urgency_of(message), turn_of(message.meta))
        self._waiting.add(ticket)
        self._admit()
        try:
            await ticket.value
            yield
        finally:
            self._waiting.discard(ticket)
            if ticket.value.done() and not ticket.value.cancelled():
                self._free += 1
                self._admit()

    def _admit(self) -> None:
        while self._free and self._waiting:
            [ticket] = self._waiting.take(1)
            if not ticket.value.done():
                self._free -= 1
                ticket.value.set_result(None)
