"""From what is needed to an engine: the model is chosen, downloaded if need be, and given its lanes."""

import copy
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Self, TypeVar

from dragoman import languages
from dragoman.engines import probes
from dragoman.engines.backends.seq2seq import Hypothesis, Sentence, beam_for
from dragoman.engines.cache import Cache
from dragoman.engines.families.whisper import Clip, Heard
from dragoman.engines.lanes import Engine, Lanes
from dragoman.engines.runtime.budget import memory_budget
from dragoman.engines.runtime.hardware import Hardware
from dragoman.engines.runtime.model_pool import ModelPool
from dragoman.engines.runtime.threads import Threads
from dragoman.errors import DragomanError, LanguageError, ModelError, SettingsError
from dragoman.flow import Audio, shared
from dragoman.models import Library, Model, Need, Progress, Vocabulary, vocabulary
from dragoman.settings import ModelSettings, models_folder

T = TypeVar("T")

# A server asks the hub for a model that it could not have at most this often, in seconds.
_ASK_AGAIN = 10.0


@dataclass(frozen=True, slots=True)
class Leg:
    """A text model, set up for one pair of languages."""

    source: str
    target: str
    vocabulary: Vocabulary
    engine: Engine[Sentence, Hypothesis]


class Engines:
    """When `serving` many callers, bulk work gets a lane of its own."""

    def __init__(
        self,
        settings: ModelSettings,
        progress: Progress | None = None,
        *,
        serving: bool = False,
        cache_size: int = 0,
    ) -> None:
        self.offered = [languages.normalize(name) for name in settings.languages]
        self.library = Library(models_folder(), _canonical(settings), probes.probe, self.report)
        self.pool = ModelPool(settings.memory or memory_budget())
        self.cache = Cache(cache_size)
        self.threads = Threads()
        self._serving = serving
        self.timeout = settings.timeout if serving else None
        self.lanes = cache(lambda: Lanes(Hardware.of(settings), self.pool, self.timeout))
        self._settings = settings
        self._progress = progress
        self._named: dict[str, str] = {}
        self._closed = threading.Event()
        self._found: dict[Hashable, Future[Any]] = {}
        self._kept: dict[Hashable, Any] = {}
        self._failed: dict[Hashable, float] = {}
        # One download must not hold up a model that is already here.
        self._threads = ThreadPoolExecutor(64, "dragoman-find")

    def naming(self, task: str, model: str) -> Self:
        """The same loaded models and cache, but with this one model for every need of a task."""
        view = copy.copy(self)
        view._named = {**self._named, task: model}
        return view

    async def recognizer(self) -> Engine[Clip, Heard]:
        return await self._once(
            Need.recognizer(), lambda need: self.lanes().recognizer(self._model(need), self.offered)
        )

    async def route(self, source: str, target: str) -> list[Leg]:
        """The models that lead from one language to another: none, one, or two through English."""
        if _same(source, target):
            return []
        return await self._once(Need.translator(source, target), self._route)

    async def voice(self, language: str) -> Engine[str, Audio]:
        return await self._once(Need.voice(language), lambda need: self.lanes().voice(self._model(need)))

    def kept(self, key: Hashable, make: Callable[[], T]) -> T:
        """One of a thing for all callers. If it has a `close`, it is closed with the engines."""
        if key not in self._kept:
            self._kept[key] = make()
        thing: T = self._kept[key]
        return thing

    def covers(self, source: str, target: str) -> bool:
        """Whether models are known that lead from one to the other. They may turn out not to be had."""

        def direct(source: str, target: str) -> bool:
            return _same(source, target) or self.library.covers(Need.translator(source, target))

        return (
            "translate" in self._named
            or direct(source, target)
            or (direct(source, "en") and direct("en", target))
        )

    def has_route(self, source: str, target: str) -> bool:
        """Whether `route` would answer at once."""
        search = self._found.get((Need.translator(source, target), self._named.get("translate")))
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
        self._threads.shutdown(cancel_futures=True)
        self.threads.close()
        self._found.clear()

    async def _once(self, need: Need, find: Callable[[Need], T]) -> T:
        """Everyone who asks during a download shares it. One that failed is tried again by a later call."""
        if self._closed.is_set():
            raise DragomanError("Dragoman was closed")
        for key, until in list(self._failed.items()):
            if until <= time.monotonic():
                del self._failed[key], self._found[key]
        key = need, self._named.get(need.task)
        if key not in self._found:
            self._found[key] = self._threads.submit(partial(self._find, key, find, need))
        future: Future[T] = self._found[key]
        if not future.done():
            return await shared(future)
        if error := future.exception():
            raise error.with_traceback(None)
        return future.result()

    def _find(self, key: Hashable, find: Callable[[Need], T], need: Need) -> T:
        try:
            return find(need)
        except Exception as error:
            self._failed[key] = time.monotonic() + _ASK_AGAIN * (
                self._serving and isinstance(error, ModelError)
            )
            raise

    def _model(self, need: Need) -> Model:
        return self.library.get(need, self._named.get(need.task))

    def _route(self, need: Need) -> list[Leg]:
        assert need.source
        assert need.target
        named = need.task in self._named
        return [
            Leg(str(leg.source), str(leg.target), vocabulary(model), engine)
            for leg, model in (
                [(need, self._model(need))] if named else self.library.route(need.source, need.target)
            )
            for engine in [self.lanes().translator(model, beam_for(model, self._settings.beam))]
        ]


def _same(source: str, target: str) -> bool:
    return source == target or languages.base(source) == languages.base(target) == "pt"


def _canonical(settings: ModelSettings) -> ModelSettings:
    """The settings with the languages in their keys as canonical codes."""
    translators = {}
    for key, model in settings.translators.items():
        if not (pair := languages.pair(key)):
            raise SettingsError(f"models.translators.{key}: name a pair of languages, such as en-de")
        translators["-".join(pair)] = model
    voices = {languages.normalize(key): model for key, model in settings.voices.items()}
    return settings.model_copy(update={"translators": translators, "voices": voices})
