"""Which models are loaded: those in use, and as many of the rest as the budget holds."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import repeat
from operator import add
from typing import Any, Generic

from dragoman.engines.runtime.child import Build, Child, In, Out, build_apart
from dragoman.errors import DragomanError, ModelError
from dragoman.flow import Batcher, Urgency, shared
from dragoman.flow.processors import Processors
from dragoman.flow.stepping import Steppable, SteppingBatcher
from dragoman.models.hardware import release_memory

log = logging.getLogger(__name__)

# In seconds. Bulk work takes a live model's place only when that has been idle for the first, and a busy
# bulk model's only when that has had a turn as long as the second.
LIVE_IDLE, BULK_TURN = 5.0, 30.0
_ASK_AGAIN = 0.5
_BY_A_GUEST, _BY_A_SPEAKER = 1, 2


@dataclass(frozen=True, slots=True, kw_only=True)
class Recipe(Generic[In, Out]):
    """How to load and batch a model. Recipes with equal keys share one loaded model.

    With a `timeout` it runs in a `Child`. `memory` is in bytes, at its busiest. The rest are for its batcher.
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
    capacity: int = 0


@dataclass(eq=False, slots=True)
class Holder:
    """A live stream or a talk's channel, with the `keys` of the models that it has used.

    A `guest`, such as a listener, has no key. It gets only the room that nobody else is using.
    """

    guest: bool = False
    downloads: bool = True
    keys: set[Hashable] = field(default_factory=set)


HOLDER: ContextVar[Holder | None] = ContextVar("holder", default=None)


class LoadedModel(Generic[In, Out]):
    """A model with its batcher. It starts to load once the models in `after` have been unloaded."""

    def __init__(
        self,
        recipe: Recipe[In, Out],
        threads: Executor,
        after: Sequence[Future[None]],
        processors: Processors,
    ) -> None:
        self.recipe = recipe
        self._processors = processors
        self.users = 0
        self.since = self.used = time.monotonic()
        self.aborted = False
        self._leaving = False
        self._unused = threading.Event()
        self._child = None
        if recipe.timeout:
            self._child = Child(recipe.name, recipe.build, recipe.workers, recipe.timeout)
        self._batcher: Batcher[In, Out] | SteppingBatcher[In, Out] | None = None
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
        model = self._child or build_apart(recipe.build)
        if recipe.capacity and isinstance(model, Steppable):
            self._batcher = SteppingBatcher(
                model, recipe.capacity, workers=recipe.workers, size=recipe.size, processors=self._processors
            )
        else:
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


@dataclass(frozen=True, slots=True)
class ModelUsage:
    name: str
    lane: str
    memory: int
    pending: int
    batches: int
    items: int


class ModelPool:
    """An LRU cache of loaded models within a `budget` of bytes, in which live work evicts bulk work."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self._models: dict[Hashable, LoadedModel[Any, Any]] = {}
        self._leaving: dict[LoadedModel[Any, Any], Future[None]] = {}
        self._threads = ThreadPoolExecutor(256, "dragoman-load")
        self._processors = Processors()
        self._holders: set[Holder] = set()
        self._closed = False
        self.failed: set[Hashable] = set()
        """The keys of the models that could not be loaded, until someone has seen to them."""

    @contextmanager
    def holding(self, *, guest: bool = False, downloads: bool = True) -> Iterator[None]:
        """Keep the live models that this task and its children use loaded, even while they are idle."""
        token = HOLDER.set(holder := Holder(guest, downloads))
        self._holders.add(holder)
        try:
            yield
        finally:
            self._holders.discard(holder)
            HOLDER.reset(token)

    def is_loaded(self, recipe: Recipe[Any, Any]) -> bool:
        """Whether it is there or on its way."""
        known = self._models.get(recipe.key)
        return bool(known and not (known.loaded.done() and known.loaded.exception()))

    @property
    def is_live_busy(self) -> bool:
        return any(model.users and not model.recipe.bulk for model in self._models.values())

    def report(self) -> list[ModelUsage]:
        """The loaded models, added up by name and lane."""
        totals: dict[tuple[str, str], tuple[int, ...]] = {}
        for model in self._models.values():
            key = model.recipe.name, "bulk" if model.recipe.bulk else "live"
            own = model.recipe.memory, model.users, *model.counts
            totals[key] = tuple(map(add, own, totals.get(key, repeat(0))))
        return [ModelUsage(*key, *total) for key, total in totals.items()]

    async def submit(self, recipe: Recipe[In, Out], item: In, urgency: Urgency, tenant: str) -> Out:
        [answer] = await self.submit_all(recipe, [item], urgency, tenant)
        if isinstance(answer, Exception):
            raise answer
        return answer

    async def submit_all(
        self, recipe: Recipe[In, Out], items: Sequence[In], urgency: Urgency, tenant: str
    ) -> list[Out | Exception]:
        """Answers or errors. The model is loaded first if need be, and again if live work takes its place."""
        while True:
            model = self._admit(recipe)
            if model is None:
                await asyncio.sleep(_ASK_AGAIN)
                continue
            with self._noting_failure(recipe):
                answers = await model.submit_all(items, urgency, tenant)
            if recipe.timeout and answers and isinstance(answers[0], ModelError):
                self.failed.add(recipe.key)  # A child loads its model for its first batch.
            if not (model.aborted and any(isinstance(answer, Exception) for answer in answers)):
                return answers

    async def load(self, recipe: Recipe[In, Out]) -> None:
        if model := self._admit(recipe):
            model.used = time.monotonic()
            with self._noting_failure(recipe):
                await shared(model.loaded)

    def check(self, *recipes: Recipe[Any, Any]) -> None:
        """Raise unless these can be loaded at the same time."""
        distinct = {recipe.key: recipe for recipe in recipes if recipe.memory}.values()
        if (needed := sum(recipe.memory for recipe in distinct)) > self.budget:
            names = " with ".join(recipe.name for recipe in distinct)
            raise ModelError(
                f"{names} needs about {needed / 1e6:,.0f} MB, and "
                f"models.memory is {self.budget / 1e6:,.0f} MB; raise that setting, or choose smaller models"
            )

    def close(self) -> None:
        """Wait for the work that cannot be interrupted, and unload everything."""
        if not self._closed:
            self._closed = True
            for model in list(self._models.values()):
                self._evict(model)
            for model in self._leaving:
                model.abort()
            self._threads.shutdown()

    @contextmanager
    def _noting_failure(self, recipe: Recipe[Any, Any]) -> Iterator[None]:
        try:
            yield
        except ModelError:
            self.failed.add(recipe.key)
            raise

    def _admit(self, recipe: Recipe[In, Out]) -> LoadedModel[In, Out] | None:
        if self._closed:
            raise DragomanError("Dragoman was closed")
        if (holder := HOLDER.get()) and not recipe.bulk:
            holder.keys.add(recipe.key)
        if self.is_loaded(recipe):
            return self._models[recipe.key]
        self._models.pop(recipe.key, None)
        # Work that alternates between two models that do not fit together must not reload them item by item.
        for leaver in self._leaving:
            awaited = leaver.users and not (leaver.aborted or leaver.loaded.done())
            if awaited and leaver.recipe.key == recipe.key:
                return leaver
        self.check(recipe)
        by_rank = sorted(self._holders, key=lambda each: not each.guest)
        held = {key: _BY_A_GUEST if each.guest else _BY_A_SPEAKER for each in by_rank for key in each.keys}
        guest = bool(holder and holder.guest)
        victims = make_room(recipe, self._models.values(), self.budget, time.monotonic(), held, guest=guest)
        if victims is None and guest and not recipe.bulk:
            raise ModelError(f"there is no room for {recipe.name} beside the models in use (models.memory)")
        if victims is None:
            return None
        for victim in victims:
            log.info("Unloading %s to make room for %s", victim.recipe.name, recipe.name)
            self._evict(victim)
        self._leaving = {model: left for model, left in self._leaving.items() if not left.done()}
        for leaver in self._leaving:
            if leaver.recipe.bulk and not recipe.bulk:
                leaver.abort()
        after = [left for leaver, left in self._leaving.items() if recipe.bulk or not leaver.aborted]
        model = self._models[recipe.key] = LoadedModel(recipe, self._threads, after, self._processors)
        return model

    def _evict(self, model: LoadedModel[Any, Any]) -> None:
        del self._models[model.recipe.key]
        self._leaving[model] = model.leave(self._threads)


def make_room(
    recipe: Recipe[Any, Any],
    models: Iterable[LoadedModel[Any, Any]],
    budget: int,
    now: float,
    held: Mapping[Hashable, int],
    *,
    guest: bool = False,
) -> list[LoadedModel[Any, Any]] | None:
    """Those that must leave for a model to fit, or None if it must wait. Live work with a key never has to.

    A model that is `held` leaves only for such work, and last.
    """

    def may_leave(model: LoadedModel[Any, Any]) -> bool:
        if not (recipe.bulk or guest):
            return True
        if model.recipe.key in held:
            return False
        if model.recipe.bulk:
            return not recipe.bulk or not model.users or now - model.since >= BULK_TURN
        return not model.users and now - model.used >= LIVE_IDLE

    def worth(model: LoadedModel[Any, Any]) -> tuple[int, bool, bool, bool, float]:
        live, busy = not model.recipe.bulk, model.users > 0
        is_in_use = live and (busy or now - model.used < LIVE_IDLE)
        return held.get(model.recipe.key, 0), is_in_use, busy, live, model.used

    models = [model for model in models if model.recipe.memory]
    lacking = recipe.memory + sum(model.recipe.memory for model in models) - budget
    victims = []
    for model in sorted(filter(may_leave, models), key=worth):
        if lacking > 0:
            victims.append(model)
            lacking -= model.recipe.memory
    return victims if lacking <= 0 else None
