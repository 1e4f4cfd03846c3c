"""Blocking Python (parsing, splitting, masks, checks), off the event loop and in its tenant's turn.

Every thread that runs Python keeps the event loop waiting for the interpreter, and takes a core from the
models. So there are few of them, a tenant has one at a time, and bulk work rests while live work runs.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from dragoman.errors import DragomanError
from dragoman.flow import Message, Urgency, urgency_of
from dragoman.flow.tenancy import TENANT, FairPool

T = TypeVar("T")

# In seconds: a tenant's turn at a thread, and how long work of unknown size counts as live.
_SLICE, _BRIEF = 0.01, 0.05
# While live work runs, bulk work rests this many times as long as it has worked, for at most so many seconds.
_REST, _LONGEST_REST = 9, 2.0

_Step = tuple[Callable[[], Any], asyncio.Future[Any]]
_Outcome = tuple[asyncio.Future[Any], Any, Exception | None]


class _StepQueue:
    """Runs short steps. Each tenant has one slice of them at a time in the pool, which makes a round robin.

    There are two threads, so that one tenant's long step holds up nobody else.
    """

    def __init__(self, name: str, must_rest: Callable[[], bool]) -> None:
        self._threads = ThreadPoolExecutor(2, f"dragoman-{name}")
        self._must_rest = must_rest
        self._waiting: dict[tuple[asyncio.AbstractEventLoop, str], deque[_Step]] = {}
        self._feeders: set[asyncio.Task[None]] = set()
        self._closed = False

    async def run(self, work: Callable[[], T], tenant: str) -> T:
        loop = asyncio.get_running_loop()
        if (loop, tenant) not in self._waiting:
            self._waiting[loop, tenant] = deque()
            # It starts on the loop's next turn, so steps that are asked for together end together.
            feeder = loop.create_task(self._feed(loop, tenant))
            self._feeders.add(feeder)
            feeder.add_done_callback(self._feeders.discard)
        done: asyncio.Future[T] = loop.create_future()
        self._waiting[loop, tenant].append((work, done))
        return await done

    def close(self) -> None:
        self._closed = True
        self._threads.shutdown()

    async def _feed(self, loop: asyncio.AbstractEventLoop, tenant: str) -> None:
        steps = self._waiting[loop, tenant]
        try:
            while steps and not self._closed:
                outcomes, seconds = await loop.run_in_executor(self._threads, _run_slice, steps)
                for done, result, error in outcomes:
                    if error and not done.done():
                        done.set_exception(error)
                    elif not done.done():
                        done.set_result(result)
                del outcomes
                until = time.monotonic() + min(_REST * seconds, _LONGEST_REST)
                while self._must_rest() and (left := until - time.monotonic()) > 0:  # noqa: ASYNC110
                    await asyncio.sleep(min(left, _SLICE))
        finally:
            for _, done in self._waiting.pop((loop, tenant)):
                if not done.done():
                    done.set_exception(DragomanError("Dragoman was closed"))


def _run_slice(steps: deque[_Step]) -> tuple[list[_Outcome], float]:
    outcomes: list[_Outcome] = []
    used = time.thread_time()
    while steps and time.thread_time() < used + _SLICE:
        work, done = steps.popleft()
        try:
            outcomes.append((done, None if done.cancelled() else work(), None))
        except StopIteration:  # A future cannot hold it.
            outcomes.append((done, None, DragomanError("a step raised StopIteration")))
        except Exception as error:
            outcomes.append((done, None, error))
    return outcomes, time.thread_time() - used


class Threads:
    """A process's threads for blocking Python, which is `shared` if it serves many callers."""

    def __init__(self, is_live_busy: Callable[[], bool], *, shared: bool = True) -> None:
        self.shared = shared
        self._live = _StepQueue("live", lambda: False)
        self._bulk = _StepQueue("bulk", lambda: shared and is_live_busy())
        self._apart = FairPool("apart", 8, 2)

    async def bulk(self, work: Callable[[], T]) -> T:
        return await self._bulk.run(work, TENANT.get())

    async def in_lane(self, work: Callable[[], T], *, bulk: bool) -> T:
        return await (self._bulk if bulk else self._live).run(work, TENANT.get())

    async def in_lane_of(self, message: Message[Any], work: Callable[[], T]) -> T:
        lane = self._bulk if urgency_of(message) is Urgency.BULK else self._live
        return await lane.run(work, message.known.get("tenant") or TENANT.get())

    async def compute(self, message: Message[Any], work: Callable[[], T]) -> T:
        """A step on a segment's text. It is done at once if that holds up no other caller.

        That is so in a live stream too, whose segments are short and come no faster than speech.
        """
        if not self.shared or message.known.get("urgency") == Urgency.STREAM:
            return work()
        return await self.in_lane_of(message, work)

    async def apart(self, work: Callable[[], T]) -> T:
        """For a long call that leaves the interpreter free, such as a codec's. It holds up no short step."""
        return await self._apart.run(work)

    async def each(self, work: Callable[[T], object], items: Iterable[T], *, bulk: bool = False) -> None:
        """Work through items in slices. What turns out not to be brief goes on as bulk work."""
        rest, spent = iter(items), 0.0

        def some() -> bool:
            nonlocal spent
            used = time.thread_time()
            for item in rest:
                work(item)
                if (took := time.thread_time() - used) >= _SLICE:
                    spent += took
                    return True
            return False

        while await self.in_lane(some, bulk=bulk or spent > _BRIEF):
            pass

    def close(self) -> None:
        self._live.close()
        self._bulk.close()
        self._apart.close()
