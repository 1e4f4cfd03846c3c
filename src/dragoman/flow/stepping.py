"""Continuous batching, for a model that works in steps: an item joins the running batch at the next one."""

import asyncio
import math
import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar, runtime_checkable

from dragoman.errors import DragomanError
from dragoman.flow.batch_queue import BatchQueue, Ticket, Urgency
from dragoman.flow.processors import Processors

In = TypeVar("In")
Out = TypeVar("Out")
_Ticket = Ticket[tuple[Any, asyncio.Future[Any]]]

# The seconds without work after which batches give their memory back.
_LINGER = 60.0
_UNLOADED = "the model was unloaded"


class RunningBatch(Protocol):
    def add(self, key: Hashable, item: Any) -> None: ...

    def discard(self, key: Hashable) -> None: ...

    def step(self, *, alone: bool) -> Iterable[tuple[Hashable, Any]]:
        """Advance every item. Those that are done leave, and come back with their answers.

        It is `alone` while no other worker of any model is at work, and may then use their cores.
        """

    def shrink(self) -> None:
        """It has been empty for a while."""


@runtime_checkable
class Steppable(Protocol):
    def __call__(self, items: list[Any]) -> Sequence[Any]: ...

    def running_batch(self) -> RunningBatch:
        """An empty batch, for one thread at a time."""


@dataclass(eq=False, slots=True)
class _Worker:
    """It has a batch for each urgency, and only the most urgent that has items goes on."""

    batches: dict[Urgency, RunningBatch] = field(default_factory=dict)
    tickets: dict[Urgency, set[_Ticket]] = field(default_factory=lambda: {each: set() for each in Urgency})

    @property
    def urgency(self) -> Urgency | None:
        return min((urgency for urgency, own in self.tickets.items() if own), default=None)


class SteppingBatcher(Generic[In, Out]):
    """Like `Batcher`, with up to `workers` running batches, whose items' sizes come to about `capacity`.

    A tenant who has nothing running gets in even when they are full.
    """

    def __init__(
        self,
        model: Steppable,
        capacity: int,
        *,
        workers: int = 1,
        size: Callable[[In], int] = lambda _: 1,
        processors: Processors | None = None,
    ) -> None:
        self.batches = self.items = 0
        self._model = model
        self._capacity = capacity
        self._size = size
        self._processors = processors or Processors()
        self._queue: BatchQueue[tuple[In, asyncio.Future[Any]]] = BatchQueue(capacity, math.inf)
        self._workers = [_Worker() for _ in range(workers)]
        self._asleep = list(self._workers)
        self._lock = threading.Lock()
        self._shrinking: asyncio.TimerHandle | None = None
        self._closed = False
        self._threads = ThreadPoolExecutor(workers, "dragoman-batch")

    async def submit_all(self, items: Sequence[In], urgency: Urgency, tenant: str) -> list[Out | Exception]:
        """An answer or an error for each. Cancelling drops them, even in the middle."""
        loop = asyncio.get_running_loop()
        tickets = [Ticket((item, loop.create_future()), self._size(item), urgency, tenant) for item in items]
        with self._lock:
            if self._closed:
                return [DragomanError(_UNLOADED) for _ in items]
            for ticket in tickets:
                self._queue.add(ticket)
            for _ in range(min(len(items), len(self._asleep))):
                self._threads.submit(self._work, self._asleep.pop())
        try:
            return [await ticket.value[1] for ticket in tickets]
        except BaseException:
            with self._lock:
                for ticket in tickets:
                    ticket.value[1].cancel()
                    self._queue.discard(ticket)
            raise
        finally:
            if self._shrinking:
                self._shrinking.cancel()
            self._shrinking = None if self._closed else loop.call_later(_LINGER, self._shrink)

    def close(self) -> None:
        """End the threads after their current step. What is unfinished fails."""
        with self._lock:
            self._closed = True
        self._threads.shutdown()
        if self._shrinking:
            self._shrinking.cancel()  # It would keep the model in memory.

    def _shrink(self) -> None:
        with self._lock:
            for worker in self._workers:
                for batch in worker.batches.values() if worker.urgency is None else ():
                    batch.shrink()

    def _work(self, worker: _Worker) -> None:
        while True:
            with self._lock:
                joining = self._take(worker)
                if (urgency := worker.urgency) is None:
                    self._processors.leave(worker)
                    self._asleep.append(worker)
                    return
            running = worker.tickets[urgency]
            try:
                answers = list(self._step(worker, urgency, joining))
            except Exception:  # One bad item must fail alone.
                worker.batches.pop(urgency, None)
                answers = [(ticket, self._retried(ticket)) for ticket in running]
            gone = [ticket for ticket in running if ticket.value[1].cancelled()]
            for ticket in gone if urgency in worker.batches else ():
                worker.batches[urgency].discard(ticket)
            if answers or gone:
                with self._lock:
                    running.difference_update(gone, (ticket for ticket, _ in answers))
                _deliver(answers)

    def _take(self, worker: _Worker) -> list[_Ticket]:
        """The waiting tickets that join this worker now. More than its share would leave another idle."""
        if not self._queue:
            return []
        urgency, waiting = self._queue.most_urgent()
        if worker.urgency is not None and worker.urgency < urgency:
            return []
        own = worker.tickets[urgency]
        outstanding = sum(waiting.values()) + sum(len(each.tickets[urgency]) for each in self._workers)
        share = math.ceil(outstanding / len(self._workers)) - len(own)
        free = self._capacity - sum(ticket.size for ticket in own)
        joining = []
        if share > 0 and (room := room_to_join(self._capacity, free, bulk=urgency is Urgency.BULK)):
            joining = self._queue.take(share, room)
        elif -self._capacity < free <= 0 and urgency is not Urgency.BULK:
            served = {ticket.tenant for each in self._workers for ticket in each.tickets[urgency]}
            joining = [self._queue.take_first(urgency, tenant) for tenant in waiting.keys() - served]
        self.batches += bool(joining and not own)
        self.items += len(joining)
        own.update(joining)
        return joining

    def _step(self, worker: _Worker, urgency: Urgency, joining: list[_Ticket]) -> Iterable[tuple[Any, Any]]:
        if self._closed:
            return [(ticket, DragomanError(_UNLOADED)) for ticket in worker.tickets[urgency]]
        if urgency not in worker.batches:
            worker.batches[urgency] = self._model.running_batch()
        for ticket in joining:
            worker.batches[urgency].add(ticket, ticket.value[0])
        if not self._processors.take(worker, urgency, 1 / len(self._workers)):
            return []
        return worker.batches[urgency].step(alone=self._processors.is_one_at_work)

    def _retried(self, ticket: _Ticket) -> Any:
        try:
            return self._model([ticket.value[0]])[0]
        except Exception as error:
            return error


def room_to_join(capacity: int, free: int, *, bulk: bool) -> int:
    """The sizes that may join a batch at one step. They are few, since starting holds up the others.

    Bulk items wait until several can start together, which costs less for each.
    """
    portion = max(capacity // 8, 2)
    return min(free, portion) if free >= (portion // 2 if bulk else 1) else 0


def _deliver(answers: Iterable[tuple[_Ticket, Any]]) -> None:
    def resolve(future: asyncio.Future[Any], answer: Any) -> None:
        if not future.done():
            future.set_result(answer)

    for ticket, answer in answers:
        with suppress(RuntimeError):  # The loop has closed.
            ticket.value[1].get_loop().call_soon_threadsafe(resolve, ticket.value[1], answer)
