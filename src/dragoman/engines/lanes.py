"""An engine is one model in two lanes. This is where each kind of model gets its layout in each."""

import math
from collections.abc import Callable, Collection, Coroutine, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, TypeVar

from dragoman.engines import probes
from dragoman.engines.backends.seq2seq import Hypothesis, Sentence, Seq2Seq
from dragoman.engines.families.speakers import speaker
from dragoman.engines.families.whisper import FULL_WINDOW, Clip, Heard, Whisper
from dragoman.engines.runtime.hardware import Hardware
from dragoman.engines.runtime.loaded_model import Recipe
from dragoman.engines.runtime.model_pool import ModelPool
from dragoman.flow import Audio, Message, Urgency, turn_of, urgency_of
from dragoman.models import Model

In = TypeVar("In")
Out = TypeVar("Out")

_MB = 1 << 20
# A Python process with the inference libraries, before it has a model.
_CHILD_MEMORY = 90 * _MB


@dataclass(frozen=True, slots=True)
class Engine(Generic[In, Out]):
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
    """With `timeout`, bulk models run in child processes. Without, there is nobody to yield to."""

    hardware: Hardware
    pool: ModelPool
    timeout: float | None

    def recognizer(self, model: Model, among: Collection[str]) -> Engine[Clip, Heard]:
        def recipe(hardware: Hardware, limit: int, working: float) -> Recipe[Clip, Heard]:
            base = self._recipe(model, hardware, partial(Whisper, model, hardware, among), working)
            return replace(base, limit=limit, size=_window)

        # What a decoder holds for each clip grows with the model's width and depth.
        working = 150 * _MB + 2.5 * _weights(model) ** 0.75 * (75 * _MB) ** 0.25
        limit = self._gpu_limit(16) or 4
        return self._engine(
            recipe(self.hardware.narrowed(8), limit, working), recipe(self.hardware.spread(4), limit, working)
        )

    def translator(self, model: Model, beam: int) -> Engine[Sentence, Hypothesis]:
        hardware = self.hardware.spread(16)
        # A decoding step has a fixed cost, which bulk work spreads over as many rows as a beam of 2 has.
        limit = self._gpu_limit(128) or 32
        working = limit * max(beam, 2) * (_MB + _weights(model) / 60)
        base = self._recipe(model, hardware, partial(Seq2Seq, model, hardware, beam), working)
        # Live work is not sorted by length, so its batches have more padding.
        live = replace(base, limit=limit, budget=limit * 96, size=len)
        # Beyond this many tokens, a batch's state outgrows the processor's caches and the allocator's heaps.
        wide = limit * (2 if beam == 1 else 1)
        bulk = replace(live, limit=2 * wide, budget=wide * 48)
        return self._engine(live if self._apart else bulk, bulk)

    def voice(self, model: Model) -> Engine[str, Audio]:
        hardware = self.hardware.narrowed(4)
        base = self._recipe(model, hardware, partial(speaker, model, hardware), 4 * _weights(model))
        # A voice gains nothing from batches, and urgent work would wait behind them.
        return self.custom(replace(base, limit=1))

    def custom(self, recipe: Recipe[In, Out]) -> Engine[In, Out]:
        return Engine(recipe, self._bulk(recipe) if self.timeout else recipe, self.pool)

    @property
    def _apart(self) -> bool:
        """A GPU knows no priorities. There the lanes share one model, whose short batches take turns."""
        return bool(self.timeout) and self.hardware.device == "cpu"

    def _gpu_limit(self, alone: int) -> int | None:
        if self.hardware.device == "cpu":
            return None
        return alone // 4 if self.timeout else alone

    def _engine(self, live: Recipe[In, Out], bulk: Recipe[In, Out]) -> Engine[In, Out]:
        return Engine(live, self._bulk(bulk) if self._apart else bulk, self.pool)

    def _bulk(self, recipe: Recipe[In, Out]) -> Recipe[In, Out]:
        memory = recipe.memory + _CHILD_MEMORY
        return replace(recipe, key=(recipe.key, "bulk"), bulk=True, timeout=self.timeout, memory=memory)

    def _recipe(
        self, model: Model, hardware: Hardware, build: Callable[[], Any], working: float
    ) -> Recipe[Any, Any]:
        return Recipe(
            name=model.name,
            # One model may serve many needs, as T5 does several pairs.
            key=(model.path, model.voice, hardware),
            build=partial(_load, model, build),
            memory=int(1.3 * _weights(model) + working * hardware.workers),
            workers=hardware.workers,
        )


def _load(model: Model, build: Callable[[], Callable[[list[In]], Sequence[Out]]]) -> Any:
    with probes.loading(model):
        return build()


def _weights(model: Model) -> int:
    if model.path is None:
        return 0
    with probes.loading(model):
        return (model.path / "model.bin" if model.path.is_dir() else model.path).stat().st_size


def _window(clip: Clip) -> int:
    return FULL_WINDOW if clip.full_window else math.ceil(clip.audio.seconds)
