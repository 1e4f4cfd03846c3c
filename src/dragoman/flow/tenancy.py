"""Sharing a process among tenants: whose work is running, their turns at threads, and their shares."""

import asyncio
import math
import weakref
from collections import Counter
from collections.abc import AsyncIterator, Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

TENANT: ContextVar[str] = ContextVar("tenant", default="")
"""The tenant that the current task works for. The tasks that it starts inherit it."""


class Semaphores:
    """A semaphore for each key, which lasts only while it is in use."""

    def __init__(self, places: int) -> None:
        self._places = places
        self._in_use: weakref.WeakValueDictionary[Hashable, asyncio.Semaphore] = weakref.WeakValueDictionary()

    def __getitem__(self, key: Hashable) -> asyncio.Semaphore:
        return self._in_use.setdefault(key, asyncio.Semaphore(self._places))


class FairPool:
    """A pool of `threads`, of which one tenant can hold or wait for only `each`. So tenants take turns."""

    def __init__(self, name: str, threads: int, each: int) -> None:
        self._threads = ThreadPoolExecutor(threads, f"dragoman-{name}")
        self._places = Semaphores(each)

    async def run(self, work: Callable[[], T], tenant: Hashable = None) -> T:
        """Work that has begun goes on if the caller is cancelled, and keeps its place until it ends."""
        loop = asyncio.get_running_loop()
        places = self._places[loop, TENANT.get() if tenant is None else tenant]
        await places.acquire()
        future = self._threads.submit(work)
        try:
            return await asyncio.wrap_future(future)
        finally:
            if future.done() or future.cancel():
                places.release()
            else:
                future.add_done_callback(
                    lambda _: loop.is_closed() or loop.call_soon_threadsafe(places.release)
                )

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)


class Shares:
    """Divides a `capacity` among tenants whose number is not known.

    Each may have half of what the others leave, up to `most`. So some is always left for the next one.
    """

    def __init__(self, capacity: float, most: float = math.inf) -> None:
        self.capacity = capacity
        self._most = most
        self._held: Counter[Hashable] = Counter()
        self.total = 0
        self._lines = Semaphores(1)
        self._freed: dict[Hashable, asyncio.Event] = {}

    def held(self, tenant: Hashable) -> int:
        return self._held[tenant]

    def allows(self, tenant: Hashable, amount: int = 1) -> bool:
        others = self.total - self._held[tenant]
        return self._held[tenant] + amount <= min(self._most, (self.capacity - others) / 2)

    @contextmanager
    def holding(self, tenant: Hashable, amount: int = 1) -> Iterator[None]:
        """Count an amount that it `allows`."""
        self._held[tenant] += amount
        self.total += amount
        try:
            yield
        finally:
            self.total -= amount
            self._held[tenant] -= amount
            if not self._held[tenant]:
                del self._held[tenant]
            for freed in self._freed.values():
                freed.set()

    @asynccontextmanager
    async def waiting(self, tenant: Hashable, amount: int, line: Hashable = None) -> AsyncIterator[None]:
        """Hold an amount as soon as it is allowed. Those of one tenant and `line` are served in order."""
        async with self._lines[tenant, line]:
            try:
                while not self.allows(tenant, amount):
                    self._freed[tenant, line] = asyncio.Event()
                    await self._freed[tenant, line].wait()
            finally:
                self._freed.pop((tenant, line), None)
        with self.holding(tenant, amount):
            yield
