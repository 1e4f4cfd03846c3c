"""From what is needed to an engine: the model is chosen, downloaded if need be, and given its lanes."""

import copy
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, Self, TypeVar

from dragoman import languages
from dragoman.engines.cache import Cache
from dragoman.engines.runtime.lanes import Engine, Lanes, Threads
from dragoman.engines.runtime.model_pool import ModelPool
from dragoman.errors import DragomanError, LanguageError, ModelError
from dragoman.flow import shared
from dragoman.models import Library, Need, Progress
from dragoman.models.backends.ctranslate2 import choose_device
from dragoman.models.hardware import Hardware, cores, memory_budget
from dragoman.models.model import AnyModel
from dragoman.models.routes import are_interchangeable, differ_in_script, routes
from dragoman.models.tasks import RecognitionModel, TranslationModel, VoiceModel
from dragoman.settings import ModelSettings, models_folder

T = TypeVar("T")
M = TypeVar("M")

# A server asks the hub for a model that it could not have at most this often, in seconds.
_ASK_AGAIN = 10.0


@dataclass(frozen=True, slots=True)
class ModelEngine(Generic[M]):
    """A model from the library, and the engine that runs it."""

    model: M
    engine: Engine[Any, Any]


class Engines:
    """One process's models, with their memory, cache and threads. `serving` gives bulk work its own lane."""

    def __init__(
        self,
        settings: ModelSettings,
        progress: Progress | None = None,
        *,
        serving: bool = False,
        cache_size: int = 0,
    ) -> None:
        self.offered = [languages.normalize(name) for name in settings.languages]
        self.library = Library(
            models_folder(), settings.model_copy(update={"languages": self.offered}), self.report
        )
        self.pool = ModelPool(settings.memory or memory_budget())
        self.cache = Cache(cache_size)
        self.threads = Threads()
        self.timeout = settings.timeout if serving else None
        self.lanes = Lanes(self.pool, self.timeout)
        self._hardware = cache(
            lambda: Hardware(choose_device(settings.device), 1, settings.threads or cores())
        )
        self._serving = serving
        self._progress = progress
        self._named: str | None = None
        self._closed = threading.Event()
        self._found: dict[Hashable, Future[list[ModelEngine[Any]]]] = {}
        self._kept: dict[Hashable, Any] = {}
        self._failed: dict[Hashable, float] = {}
        # One download must not hold up a model that is already here.
        self._finders = ThreadPoolExecutor(64, "dragoman-find")

    def naming(self, model: str | None) -> Self:
        """A view of the same loaded models and cache, which takes this one model for every need."""
        view = copy.copy(self)
        view._named = model
        return view

    async def recognizer(self) -> ModelEngine[RecognitionModel]:
        return (await self._once(Need.recognizer()))[0]

    async def route(self, source: str, target: str) -> list[ModelEngine[TranslationModel]]:
        """The models that lead from one language to another: none, one, or two through English."""
        return [] if source == target else await self._once(Need.translator(source, target))

    async def voice(self, language: str) -> ModelEngine[VoiceModel]:
        return (await self._once(Need.voice(language)))[0]

    def kept(self, key: Hashable, make: Callable[[], T]) -> T:
        """One of a thing for all callers. If it has a `close`, it is closed with the engines."""
        if key not in self._kept:
            self._kept[key] = make()
        thing: T = self._kept[key]
        return thing

    def covers(self, source: str, target: str) -> bool:
        """Whether models are known that lead from one to the other. They may turn out not to be had."""
        return bool(self._named or routes(source, target, self.library.has_pair))

    def has_route(self, source: str, target: str) -> bool:
        """Whether `route` would answer at once."""
        search = self._found.get((Need.translator(source, target), self._named))
        return source == target or bool(search and search.done() and not search.exception())

    def language(self, name: str) -> str:
        """The canonical code of a language that is on offer."""
        code = languages.normalize(name)
        if self.offered and code not in self.offered and languages.base(code) not in self.offered:
            offered = ", ".join(self.offered)
            raise LanguageError(f"{languages.name(code)} is not offered here; models.languages has {offered}")
        return code

    def report(self, label: str, done: int, total: int | None) -> None:
        """Pass on the progress of long work. This is also where a download learns that it should stop."""
        if self._closed.is_set():
            raise DragomanError("Dragoman was closed")
        if self._progress:
            self._progress(label, done, total)

    def close(self) -> None:
        """Wait for the work that cannot be interrupted, and unload the models."""
        self._closed.set()
        while self._kept:
            getattr(self._kept.popitem()[1], "close", lambda: None)()
        self.pool.close()
        self._finders.shutdown(cancel_futures=True)
        self.threads.close()
        self._found.clear()

    async def _once(self, need: Need) -> list[ModelEngine[Any]]:
        """Everyone who asks during a download shares it. One that failed is tried again by a later call."""
        if self._closed.is_set():
            raise DragomanError("Dragoman was closed")
        for key, until in list(self._failed.items()):
            if until <= time.monotonic():
                del self._failed[key], self._found[key]
        key = need, self._named
        if key not in self._found:
            self._found[key] = self._finders.submit(self._find, need)
        future = self._found[key]
        if not future.done():
            return await shared(future)
        if error := future.exception():
            raise error.with_traceback(None)
        return future.result()

    def _find(self, need: Need) -> list[ModelEngine[Any]]:
        try:
            hardware = self._hardware()
            return [ModelEngine(model, self.lanes.of_model(model, hardware)) for model in self._models(need)]
        except Exception as error:
            delay = _ASK_AGAIN if self._serving and isinstance(error, ModelError) else 0
            self._failed[need, self._named] = time.monotonic() + delay
            raise

    def _models(self, need: Need) -> list[AnyModel]:
        if not (need.source and need.target):
            return [self.library.get(need, self._named)]
        if not self._named or differ_in_script(need.source, need.target):
            return self.library.route(need.source, need.target)
        return [] if are_interchangeable(need.source, need.target) else [self.library.get(need, self._named)]
