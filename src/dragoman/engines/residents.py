"""Which models are loaded: those in use, and as many of the rest as the budget holds."""

import asyncio
import logging
import time
from collections.abc import Hashable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import repeat
from operator import add
from typing import Any, TypeVar

from dragoman.engines.resident import Recipe, Resident
from dragoman.errors import DragomanError, ModelError
from dragoman.flow import Urgency, shared

log = logging.getLogger(__name__)

In = TypeVar("In")
Out = TypeVar("Out")

# In seconds. Bulk work takes a live model's place only when that has been idle for the first, and a busy
# bulk model's only when that has had a turn as long as the second.
LIVE_IDLE, BULK_TURN = 5.0, 30.0
_ASK_AGAIN = 0.5


@dataclass(frozen=True, slots=True)
class Loaded:
    name: str
    lane: str
    memory: int
    pending: int
    batches: int
    items: int


class Residents:
    def __init__(self, budget: int) -> None:
        self.budget = budget
        self._residents: dict[Hashable, Resident[Any, Any]] = {}
        self._leaving: dict[Resident[Any, Any], Future[None]] = {}
        self._threads = ThreadPoolExecutor(256, "dragoman-load")
        self._closed = False

    def report(self) -> list[Loaded]:
        """By name and lane, under which eSpeak NG's voices count as one."""
        totals: dict[tuple[str, str], tuple[int, ...]] = {}
        for resident in self._residents.values():
            key = resident.recipe.name, "bulk" if resident.recipe.bulk else "live"
            own = resident.recipe.memory, resident.users, *resident.counts
            totals[key] = tuple(map(add, own, totals.get(key, repeat(0))))
        return [Loaded(*key, *total) for key, total in totals.items()]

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
            resident = self._admit(recipe)
            if resident is None:
                await asyncio.sleep(_ASK_AGAIN)
                continue
            answers = await resident.submit_all(items, urgency, tenant)
            if not (resident.aborted and any(isinstance(answer, Exception) for answer in answers)):
                return answers

    async def load(self, recipe: Recipe[In, Out]) -> None:
        if resident := self._admit(recipe):
            resident.used = time.monotonic()
            await shared(resident.loaded)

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
            for resident in list(self._residents.values()):
                self._evict(resident)
            for resident in self._leaving:
                resident.abort()
            self._threads.shutdown()

    def _admit(self, recipe: Recipe[In, Out]) -> Resident[In, Out] | None:
        if self._closed:
            raise DragomanError("Dragoman was closed")
        known = self._residents.get(recipe.key)
        if known and not (known.loaded.done() and known.loaded.exception()):
            return known
        self._residents.pop(recipe.key, None)
        # Work that alternates between two models that do not fit together must not reload them item by item.
        for leaver in self._leaving:
            if (
                leaver.recipe.key == recipe.key
                and leaver.users
                and not (leaver.aborted or leaver.loaded.done())
            ):
                return leaver
        self.check(recipe)
        victims = make_room(recipe, self._residents.values(), self.budget, time.monotonic())
        if victims is None:
            return None
        for victim in victims:
            log.info("Unloading %s to make room for %s", victim.recipe.name, recipe.name)
            self._evict(victim)
        self._leaving = {resident: left for resident, left in self._leaving.items() if not left.done()}
        for leaver in self._leaving:
            if leaver.recipe.bulk and not recipe.bulk:
                leaver.abort()
        after = [left for leaver, left in self._leaving.items() if recipe.bulk or not leaver.aborted]
        resident = self._residents[recipe.key] = Resident(recipe, self._threads, after)
        return resident

    def _evict(self, resident: Resident[Any, Any]) -> None:
        del self._residents[resident.recipe.key]
        self._leaving[resident] = resident.leave(self._threads)


def make_room(
    recipe: Recipe[Any, Any], residents: Iterable[Resident[Any, Any]], budget: int, now: float
) -> list[Resident[Any, Any]] | None:
    """Those that must leave for a model to fit, or None if it must wait. Live work never has to."""

    def may_leave(resident: Resident[Any, Any]) -> bool:
        if not recipe.bulk:
            return True
        if resident.recipe.bulk:
            return not resident.users or now - resident.since >= BULK_TURN
        return not resident.users and now - resident.used >= LIVE_IDLE

    def worth(resident: Resident[Any, Any]) -> tuple[bool, bool, bool, float]:
        live, busy = not resident.recipe.bulk, resident.users > 0
        return live and (busy or now - resident.used < LIVE_IDLE), busy, live, resident.used

    residents = [resident for resident in residents if resident.recipe.memory]
    lacking = recipe.memory + sum(resident.recipe.memory for resident in residents) - budget
    victims = []
    for resident in sorted(filter(may_leave, residents), key=worth):
        if lacking > 0:
            victims.append(resident)
            lacking -= resident.recipe.memory
    return victims if lacking <= 0 else None
