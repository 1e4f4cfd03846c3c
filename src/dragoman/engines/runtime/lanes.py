"""A model's two lanes: one for live work, and one for bulk work that yields to it."""

from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic

from dragoman.engines.runtime.model_pool import ModelPool, Recipe
from dragoman.errors import ModelError
from dragoman.flow import Message, Urgency, turn_of, urgency_of
from dragoman.models import Unusable
from dragoman.models.hardware import Hardware
from dragoman.models.model import MEGABYTE, In, Model, Out, Sizing

# A Python process with the inference libraries, before it has a model.
_CHILD_MEMORY = 90 * MEGABYTE


@dataclass(frozen=True, slots=True)
class Engine(Generic[In, Out]):
    """A model's recipe for each lane. The `pool` loads each when it is first needed."""

    live: Recipe[In, Out]
    bulk: Recipe[In, Out]
    pool: ModelPool

    @property
    def name(self) -> str:
        return self.live.name

    async def load(self) -> None:
        """Have the live lane ready."""
        await self.pool.load(self.live)

    def __post_init__(self) -> None:
        self.pool.check(self.live)

    def serving(self, message: Message[Any]) -> Callable[[In], Coroutine[Any, Any, Out]]:
        """The model, in the lane and in the turn that work on this message has."""
        urgency = urgency_of(message)
        return partial(self.pool.submit, self._lane(urgency), urgency=urgency, tenant=turn_of(message.meta))

    async def map(self, items: Sequence[In], meta: Mapping[str, Any]) -> list[Out | Exception]:
        """An answer or an error for each, as if each had come in a final message with this metadata."""
        urgency = Urgency(meta["urgency"])
        return await self.pool.submit_all(self._lane(urgency), items, urgency, turn_of(meta))

    def _lane(self, urgency: Urgency) -> Recipe[In, Out]:
        return self.bulk if urgency is Urgency.BULK else self.live


@dataclass(frozen=True, slots=True)
class Lanes:
    """Makes engines. A server's bulk lane is a child process for each model, with a `timeout` for a batch.

    A running batch holds a model for seconds, so ordering a queue could not keep a live caller fast. With no
    `timeout` there is one caller, and both lanes run in its process.
    """

    pool: ModelPool
    timeout: float | None

    def of_model(self, model: Model[In, Out], hardware: Hardware) -> Engine[In, Out]:
        hardware = replace(hardware, shared=bool(self.timeout))
        with model.loading():
            live, bulk = (model.sizing(hardware, bulk=each) for each in (False, True))
            if self.timeout and bulk.hardware.device == "cpu":
                return Engine(_recipe(model, live), self._in_child(_recipe(model, bulk)), self.pool)
            # Lanes that want the same threads share one loaded model, with the larger batches.
            live = bulk if live.hardware == bulk.hardware else live
            return Engine(_recipe(model, live), _recipe(model, bulk), self.pool)

    def of_recipe(self, recipe: Recipe[In, Out]) -> Engine[In, Out]:
        return Engine(recipe, self._in_child(recipe) if self.timeout else recipe, self.pool)

    def _in_child(self, recipe: Recipe[In, Out]) -> Recipe[In, Out]:
        memory = recipe.memory + _CHILD_MEMORY
        return replace(recipe, key=(recipe.key, "bulk"), bulk=True, timeout=self.timeout, memory=memory)


def _recipe(model: Model[In, Out], sizing: Sizing[In]) -> Recipe[In, Out]:
    return Recipe(
        name=model.name,
        key=(model.identity, sizing.hardware),
        build=partial(_load, model, sizing.hardware),
        memory=int(1.3 * model.weights + sizing.memory * sizing.hardware.workers),
        workers=sizing.hardware.workers,
        limit=sizing.limit,
        budget=sizing.budget,
        size=sizing.size,
        capacity=sizing.capacity,
    )


def _load(model: Model[In, Out], hardware: Hardware) -> Callable[[list[In]], Sequence[Out]]:
    try:
        with model.loading():
            return model.load(hardware)
    except Unusable as error:  # It was usable when it was found, so its files have changed.
        raise ModelError(f"{model.name} does not load: {error}") from None
