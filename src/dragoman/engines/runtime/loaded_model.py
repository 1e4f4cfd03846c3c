"""One model in one lane: how to run it, and its life in memory."""

import math
import threading
import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Generic, TypeVar

from dragoman.engines.runtime.child import Build, Child
from dragoman.flow import Batcher, Urgency, shared
from dragoman.models.hardware import release_memory

In = TypeVar("In")
Out = TypeVar("Out")


@dataclass(frozen=True, slots=True, kw_only=True)
class Recipe(Generic[In, Out]):
    """How to load and batch a model. Recipes with equal keys share one loaded model.

    With a `timeout` it runs in a `Child`. `memory` is in bytes, at its busiest. The rest are for `Batcher`.
    """

    name: str
    key: Hashable
    build: Build[In, Out]
    memory: int = 0
    bulk: bool = False
    timeout: float | None = None
    workers: int = 1
    limit: int = 16
    budget: float = math.inf
    size: Callable[[In], int] = lambda _: 1


class LoadedModel(Generic[In, Out]):
    """A model with its batcher. It starts to load once the models in `after` have been unloaded."""

    def __init__(self, recipe: Recipe[In, Out], threads: Executor, after: Sequence[Future[None]]) -> None:
        self.recipe = recipe
        self.users = 0
        self.since = self.used = time.monotonic()
        self.aborted = False
        self._leaving = False
        self._unused = threading.Event()
        self._child = (
            Child(recipe.name, recipe.build, recipe.workers, recipe.timeout) if recipe.timeout else None
        )
        self._batcher: Batcher[In, Out] | None = None
        self.loaded = threads.submit(self._load, after)

    async def submit_all(self, items: Sequence[In], urgency: Urgency, tenant: str) -> list[Out | Exception]:
        self.users += len(items)
        try:
            if self._batcher is None:
                await shared(self.loaded)
            assert self._batcher
            return await self._batcher.submit_all(items, urgency, tenant)
        finally:
            self.users -= len(items)
            self.used = time.monotonic()
            if self._leaving and not self.users:
                self._unused.set()

    @property
    def counts(self) -> tuple[int, int]:
        """The batches and the items that it has run."""
        return (self._batcher.batches, self._batcher.items) if self._batcher else (0, 0)

    def leave(self, threads: Executor) -> Future[None]:
        """Unload when the work in hand is done. No more may be submitted once it has no users."""
        self._leaving = True
        if not self.users:
            self._unused.set()
        return threads.submit(self._unload)

    def abort(self) -> None:
        """Do not wait for the work in hand, which fails."""
        self.aborted = True
        self._unused.set()
        if self._child:
            self._child.stop()

    def _load(self, after: Sequence[Future[None]]) -> None:
        wait(after)
        recipe = self.recipe
        # Loading leaves a team of OpenMP threads tied to the loading thread. While there are more such
        # threads than cores, they all sleep at every step instead of spinning, which makes a small model
        # twice as slow. So the thread that loads must end.
        with ThreadPoolExecutor(1) as passing:
            model = self._child or passing.submit(recipe.build).result()
        self._batcher = Batcher(
            model, workers=recipe.workers, limit=recipe.limit, budget=recipe.budget, size=recipe.size
        )

    def _unload(self) -> None:
        self._unused.wait()
        wait([self.loaded])
        if self._child:
            self._child.close()
        if self._batcher:
            self._batcher.close()
        self._batcher = None
        release_memory()
