"""From what is needed to an engine: the model is chosen, downloaded if need be, and given its lanes."""

import copy
import logging
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, Generic, NamedTuple, Self, TypeVar

from cachetools import LRUCache

from dragoman import languages
from dragoman.engines.cache import Cache
from dragoman.engines.runtime.lanes import Engine, Lanes
from dragoman.engines.runtime.model_pool import HOLDER, ModelPool
from dragoman.engines.runtime.threads import Threads
from dragoman.engines.trained import Copies, VersionInUse
from dragoman.errors import DragomanError, LanguageError, ModelError, NotFound
from dragoman.flow import shared
from dragoman.models import Library, Need, Progress, Unusable
from dragoman.models.backends.ctranslate2 import all_hardware
from dragoman.models.hardware import cores, memory_budget
from dragoman.models.model import AnyModel
from dragoman.models.routes import are_interchangeable, differ_in_script, routes
from dragoman.models.speaker_tasks import SegmentationModel, VoiceprintModel
from dragoman.models.tasks import RecognitionModel, TranslationModel, VoiceModel
from dragoman.models.training import archive
from dragoman.settings import ModelSettings, models_folder

log = logging.getLogger(__name__)

T = TypeVar("T")
M = TypeVar("M")

# A server asks the hub for a model that it could not have at most this often, in seconds.
_ASK_AGAIN = 10.0
# The trained versions whose vocabularies are kept.
_VERSIONS = 32


@dataclass(frozen=True, slots=True)
class ModelEngine(Generic[M]):
    """A model from the library, and the engine that runs it. A trained one has a `label` of its own."""

    model: M
    engine: Engine[Any, Any]
    label: str | None = None
    device: str = "cpu"


class _Search(NamedTuple):
    """A need, the model that is `named` for it, and whether only what needs no download will do."""

    need: Need
    named: str | None
    offline: bool = False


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
        self._hardware = hardware = cache(lambda: all_hardware(settings.device, settings.threads or cores()))
        settings = settings.model_copy(update={"languages": self.offered})
        self.library = Library(models_folder(), settings, self.report, lambda: hardware().device)
        self.pool = ModelPool(settings.memory or memory_budget())
        self.cache = Cache(cache_size)
        self.threads = Threads(lambda: self.pool.is_live_busy, shared=serving)
        self.timeout = settings.timeout if serving else None
        self.lanes = Lanes(self.pool, self.timeout)
        self.copies = Copies()
        self._settings = settings
        self._trained: VersionInUse | None = None
        self._versions: LRUCache[str | None, Future[ModelEngine[Any]]] = LRUCache(_VERSIONS)
        self._serving = serving
        self._progress = progress
        self._named: str | None = None
        self._closed = threading.Event()
        self._found: dict[_Search, Future[list[ModelEngine[Any]]]] = {}
        # What had been found before a model broke.
        self._earlier: dict[_Search, list[ModelEngine[Any]]] = {}
        self._kept: dict[Hashable, Any] = {}
        self._failed: dict[_Search, float] = {}
        # One download must not hold up a model that is already here.
        self._finders = ThreadPoolExecutor(64, "dragoman-find")

    def naming(self, model: str | None) -> Self:
        """A view of the same loaded models and cache, which takes this one model for every need."""
        view = copy.copy(self)
        view._named = model
        return view

    def using(self, trained: VersionInUse) -> Self:
        """A view in which a version of a trained engine serves its pair of languages."""
        view = copy.copy(self)
        view._trained = trained
        return view

    async def recognizer(
        self, language: str | None = None, *, live: bool = True, into_english: bool = False
    ) -> ModelEngine[RecognitionModel]:
        need = Need.recognizer()
        if not self._named:
            need = self.library.recognition(language, await self._device(), live=live)
        if into_english and need.grade == "best":  # That one only transcribes.
            need = replace(need, grade="better")
        return (await self._once(need))[0]

    async def passed_on(self) -> frozenset[str]:
        """The languages whose recordings are not for the recogniser that tells a recording's language."""
        if self._named:
            return frozenset()
        return self.kept("passed on", partial(self.library.passed_on, await self._device()))

    async def route(self, source: str, target: str) -> list[ModelEngine[TranslationModel]]:
        """The models that lead from one language to another: none, one, or two through English."""
        if trained := self._trained_for(source, target):
            if trained.version.digest:
                return [replace(await self._version(trained), label=trained.version.label)]
            return await self.naming(trained.version.base)._once(Need.translator(source, target))
        return [] if source == target else await self._once(Need.translator(source, target))

    async def voice(self, language: str, *, recorded: bool = False) -> ModelEngine[VoiceModel]:
        return (await self._once(self.library.speech(language, recorded=recorded)))[0]

    async def segmentation(self) -> ModelEngine[SegmentationModel]:
        return (await self._once(Need.segmentation()))[0]

    async def voiceprints(self) -> ModelEngine[VoiceprintModel]:
        return (await self._once(Need.voiceprints()))[0]

    def kept(self, key: Hashable, make: Callable[[], T]) -> T:
        """One of a thing for all callers. If it has a `close`, it is closed with the engines."""
        if key not in self._kept:
            self._kept[key] = make()
        thing: T = self._kept[key]
        return thing

    def covers(self, source: str, target: str) -> bool:
        """Whether models are known that lead from one to the other. They may turn out not to be had."""
        return bool(
            self._named or self._trained_for(source, target) or routes(source, target, self.library.has_pair)
        )

    def has_route(self, source: str, target: str) -> bool:
        """Whether `route` would answer at once."""
        trained = self._trained_for(source, target)
        if trained and trained.version.digest:
            return _result(self._versions.get(trained.version.digest)) is not None
        named = trained.version.base if trained else self._named
        search = self._found.get(_Search(Need.translator(source, target), named))
        return source == target or _result(search) is not None

    def language(self, name: str) -> str:
        """The canonical code of a language that is on offer."""
        code = languages.normalize(name)
        if self.offered and code not in self.offered and languages.base(code) not in self.offered:
            offered = ", ".join(self.offered)
            raise LanguageError(f"{languages.name(code)} is not offered here; models.languages has {offered}")
        return code

    def report(self, label: str, done: int, total: int | None) -> None:
        """Pass on the progress of long work. This is also where a download learns that it should stop."""
        self._check_open()
        if self._progress:
            self._progress(label, done, total)

    def loaded_versions(self) -> list[Path]:
        """The folders of the trained versions that are in memory."""
        found = filter(None, map(_result, self._versions.values()))
        return [each.model.path for each in found if self.pool.is_loaded(each.engine.live)]

    def close(self) -> None:
        """Wait for the work that cannot be interrupted, and unload the models."""
        self._closed.set()
        while self._kept:
            getattr(self._kept.popitem()[1], "close", lambda: None)()
        self.pool.close()
        self._finders.shutdown(cancel_futures=True)
        self.threads.close()
        self._found.clear()

    def _check_open(self) -> None:
        if self._closed.is_set():
            raise DragomanError("Dragoman was closed")

    async def _device(self) -> str:
        """Finding it takes a slow import."""
        self._check_open()
        found = self.kept("hardware", partial(self._finders.submit, self._hardware))
        return (_result(found) or await shared(found)).device

    def _trained_for(self, source: str, target: str) -> VersionInUse | None:
        trained = self._trained
        return (
            trained
            if trained and (trained.version.source, trained.version.target) == (source, target)
            else None
        )

    async def _version(self, trained: VersionInUse) -> ModelEngine[Any]:
        """Its folder is asked for each time, since a lane may have to load it again."""
        digest = trained.version.digest
        known = _result(self._versions.get(digest))
        try:
            folder = await trained.folder()
        except NotFound:
            if known and self.pool.is_loaded(known.engine.live):
                return known  # It has been removed, and a stream that began with it goes on.
            raise
        future = self._versions.get(digest)
        if future is None or (future.done() and future.exception()):
            future = self._versions[digest] = self._finders.submit(self._set_up_version, folder)
        return known or await shared(future)

    def _set_up_version(self, folder: Path) -> ModelEngine[Any]:
        model = archive.model_in(folder, self._settings)
        self._read_ahead(model)
        return self._with_engine(model)

    async def _once(self, need: Need) -> list[ModelEngine[Any]]:
        """Everyone who asks during a download shares it. One that failed is tried again by a later call."""
        self._check_open()
        for key, until in list(self._failed.items()):
            if until <= time.monotonic():
                del self._failed[key], self._found[key]
        key = _Search(need, self._named)
        found, holder = _result(self._found.get(key)), HOLDER.get()
        if not found and holder and not holder.downloads and not self.library.is_configured(need):
            key = key._replace(offline=True)
            found = _result(self._found.get(key))
        if found and (broken := [each.model for each in found if self._is_broken(each)]):
            self._earlier[key] = found
            self._found[key] = self._finders.submit(self._find, key, broken)
        if key not in self._found:
            self._found[key] = self._finders.submit(self._find, key, [])
        future, earlier = self._found[key], self._earlier.get(key)
        if earlier and not _result(future) and all(self.pool.is_loaded(each.engine.live) for each in earlier):
            return earlier  # What is in memory serves live work until its files are back.
        if not future.done():
            return await shared(future)
        if error := future.exception():
            raise error.with_traceback(None)
        return future.result()

    def _is_broken(self, found: ModelEngine[AnyModel]) -> bool:
        """Whether a model has failed to load, or is about to be loaded from files that are not whole."""
        recipes = found.engine.live, found.engine.bulk
        if failed := self.pool.failed.intersection(recipe.key for recipe in recipes):
            self.pool.failed -= failed
            return True
        return not any(map(self.pool.is_loaded, recipes)) and not self.library.is_whole(found.model)

    def _find(self, search: _Search, broken: list[AnyModel]) -> list[ModelEngine[Any]]:
        library = self.library.without_downloads() if search.offline else self.library
        try:
            for model in broken:
                library.repair(model)
            found = [self._set_up(library, model) for model in self._models(library, search.need)]
            # Damaged files can seem to need another back end, which must not replace the one in memory.
            earlier = self._earlier.get(search, [])
            loaded = {each.model: each for each in earlier if self.pool.is_loaded(each.engine.live)}
            return [loaded.get(each.model, each) for each in found]
        except Exception as error:
            is_down = self._serving and isinstance(error, ModelError)
            self._failed[search] = time.monotonic() + (_ASK_AGAIN if is_down else 0)
            if is_down and not search.offline:
                log.warning("No model for now: %s", error)
            if isinstance(error, Unusable) and search in self._earlier:
                raise ModelError(str(error)) from None  # It may come back, so jobs wait for it.
            raise

    def _set_up(self, library: Library, model: AnyModel) -> ModelEngine[Any]:
        if isinstance(model, TranslationModel):
            try:
                self._read_ahead(model)
            except ModelError:
                library.repair(model)
                self._read_ahead(model)
        return self._with_engine(model)

    def _with_engine(self, model: AnyModel) -> ModelEngine[Any]:
        hardware = self._hardware()
        return ModelEngine(model, self.lanes.of_model(model, hardware), device=hardware.device)

    def _read_ahead(self, model: TranslationModel) -> None:
        """Read its vocabulary and the shapes of its weights, which must not be left to a caller's turn."""
        try:
            with model.loading():
                model.reads("a")
                model.sizing(self._hardware(), bulk=False)
        except Unusable as error:
            raise Unusable(f"{model.name} does not load: {error}") from None

    def _models(self, library: Library, need: Need) -> list[AnyModel]:
        if not (need.source and need.target):
            return [library.get(need, self._named)]
        if not self._named or differ_in_script(need.source, need.target):
            return library.route(need.source, need.target)
        return [] if are_interchangeable(need.source, need.target) else [library.get(need, self._named)]


def _result(search: Future[T] | None) -> T | None:
    return search.result() if search and search.done() and not search.exception() else None
