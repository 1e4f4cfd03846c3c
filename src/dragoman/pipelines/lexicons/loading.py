"""Giving a plan its glossaries and memories: the operator's files, and those that a tenant has stored."""

import asyncio
import os
from collections.abc import Hashable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Protocol

from cachetools import LRUCache

from dragoman import languages
from dragoman.documents.document import Document
from dragoman.errors import InputError, LanguageError, SettingsError
from dragoman.flow import shared
from dragoman.pipelines.lexicons.dictionaries import PIN_PREFIX, Dictionaries
from dragoman.pipelines.plans.profiles import LexiconKind, Plan
from dragoman.settings import LimitSettings
from dragoman.text.lexicons.glossary import ANY_TARGET, Entry, Glossary, as_source, as_target
from dragoman.text.lexicons.lexicon import Lexicon
from dragoman.text.lexicons.memory import Memory

# A file, the name of what is stored, or terms with their translations.
_Origin = str | os.PathLike[str] | Mapping[str, str]
Given = _Origin | None
# One version of something stored, which a job keeps to whatever becomes of its name.
Pin = tuple[LexiconKind, str]

# So many terms and texts stay in memory, of those that were used last.
_KEPT = 2_000_000
_Loaded = Glossary | Memory
_CLASSES: dict[LexiconKind, type[_Loaded]] = {"glossary": Glossary, "memory": Memory}


class Store(Protocol):
    async def pin(self, tenant: str, kind: LexiconKind, given: str | Mapping[str, str]) -> str: ...

    def entries(self, pin: str) -> Iterator[Entry]: ...


class Lexicons:
    """Loads glossaries and memories, and keeps those that were used last in an LRU cache.

    With no `store`, a string is a file's name. With one it never is, since it comes from a request.
    """

    def __init__(self, limits: LimitSettings, store: Store | None = None) -> None:
        self._limits, self._store = limits, store
        self._loaded: LRUCache[Hashable, _Loaded] = LRUCache(_KEPT, lambda each: min(_KEPT, 1000 + len(each)))
        self._loading: dict[Hashable, Future[_Loaded]] = {}
        # A small one must not wait for a large one.
        self._threads = ThreadPoolExecutor(32, "dragoman-lexicon")

    async def equip(self, plan: Plan, glossary: Given = None, memory: Given = None) -> Plan:
        """The plan with its lexicon. What the caller gives goes before the profile's own."""
        asked = [
            _fitting(await self._load(plan, kind, given), plan) for kind, given in _named(glossary, memory)
        ]
        return _with(plan, [*asked, *[await self._of_profile(plan, kind, own) for kind, own in plan.wanted]])

    async def pins(
        self, plan: Plan, glossary: str | Mapping[str, str] | None, memory: str | None
    ) -> list[Pin]:
        """The versions that a job will use. They are loaded now, so that it is refused if they cannot be."""
        assert self._store
        pins: list[Pin] = []
        for kind, given in _named(glossary, memory):
            assert not isinstance(given, os.PathLike)
            pins.append((kind, await self._store.pin(plan.tenant, kind, given)))
            _fitting(await self._stored(*pins[-1]), plan)
        for kind, own in plan.wanted:
            await self._of_profile(plan, kind, own)
            if isinstance(own, str):
                pins.append((kind, await self._store.pin(plan.tenant, kind, own)))
        return pins

    async def pinned(self, plan: Plan, pins: Sequence[Pin]) -> Plan:
        stored = [await self._stored(kind, pin) for kind, pin in pins]
        files = [
            await self._of_profile(plan, kind, own) for kind, own in plan.wanted if isinstance(own, Path)
        ]
        return _with(plan, [*stored, *files])

    async def _of_profile(self, plan: Plan, kind: LexiconKind, own: str | Path) -> _Loaded:
        setting = f"profiles.{plan.profile}.{kind}"
        if isinstance(own, str) and self._store is None:
            raise SettingsError(f"{setting} is a stored one, which only a server has")
        try:
            loaded = await self._load(plan, kind, own)
        except InputError as error:
            raise (SettingsError if isinstance(own, Path) else type(error))(f"{setting}: {error}") from None
        if ANY_TARGET in loaded.languages and not plan.one_target:
            raise SettingsError(f"{setting} does not name its languages, so the profile must have one target")
        return loaded

    async def _load(self, plan: Plan, kind: LexiconKind, given: _Origin) -> _Loaded:
        if isinstance(given, Mapping):
            return await asyncio.to_thread(_CLASSES[kind], entries_of(given))
        if isinstance(given, str) and self._store:
            return await self._stored(kind, await self._store.pin(plan.tenant, kind, given))
        path = Path(given)
        try:
            status = path.stat()  # noqa: ASYNC240
            key = kind, path, status.st_ino, status.st_mtime_ns, status.st_size
            return await self._once(key, _CLASSES[kind], self._entries_in(kind, path))
        except OSError as error:
            raise InputError(f"cannot read the {kind} {path}: {error.strerror}") from None

    async def _stored(self, kind: LexiconKind, pin: str) -> _Loaded:
        assert self._store
        index = Dictionaries if pin.startswith(PIN_PREFIX) else _CLASSES[kind]
        return await self._once(pin, index, self._store.entries(pin))

    async def _once(self, key: Hashable, index: type[_Loaded], entries: Iterator[Entry]) -> _Loaded:
        """The `entries` must be lazy: they are read on a thread, and only if the key is new."""
        if key in self._loaded:
            return self._loaded[key]
        future = self._loading.get(key) or self._threads.submit(index, entries)
        self._loading[key] = future
        future.add_done_callback(lambda _: self._loading.pop(key, None))
        loaded = self._loaded[key] = await shared(future)
        return loaded

    def _entries_in(self, kind: LexiconKind, path: Path) -> Iterator[Entry]:
        with path.open("rb") as file:
            yield from read(kind, Document(file=file, name=str(path), limits=self._limits))


def read(kind: LexiconKind, document: Document) -> list[Entry]:
    from dragoman.documents import entries

    return entries.read(document, strict=kind == "glossary")


def entries_of(pairs: Mapping[str, str]) -> Iterator[Entry]:
    """A few at a time, since an entry is many times the size of its pair."""
    from dragoman.documents.entries import of_pairs

    rest = iter(pairs.items())
    while some := dict(islice(rest, 1000)):
        yield from of_pairs(some)


def _named(glossary: Given, memory: Given) -> list[tuple[LexiconKind, _Origin]]:
    return [(kind, given) for kind, given in zip(_CLASSES, (glossary, memory), strict=True) if given]


def _fitting(loaded: _Loaded, plan: Plan) -> _Loaded:
    """Refuse one that lacks the plan's languages: what was asked for must not go unused in silence."""
    if isinstance(loaded, Dictionaries):
        if not any(loaded.serves(plan.source, target) for target in plan.targets) and plan.targets:
            source = f" from {languages.name(plan.source)}" if plan.source else ""
            raise LanguageError(
                f"the glossary has no dictionary{source} into {languages.name(plan.targets[0])}"
            )
        return loaded
    kind, has = type(loaded).__name__.lower(), loaded.languages
    if ANY_TARGET in has and len(plan.targets) > 1:
        raise LanguageError(f"the {kind} does not name its languages, so it can serve only one target")
    sources = as_source(plan.source) if plan.source else []
    for wanted in (sources, [key for target in plan.targets for key in as_target(target)]):
        if wanted and has.isdisjoint(wanted):
            names = ", ".join(sorted(map(languages.name, has)))
            raise LanguageError(f"the {kind} has nothing in {languages.name(wanted[0])}, only in {names}")
    return loaded


def _with(plan: Plan, loaded: Sequence[_Loaded]) -> Plan:
    if not loaded:
        return plan
    glossaries = [each for each in loaded if isinstance(each, Glossary)]
    return replace(plan, lexicon=Lexicon(glossaries, [each for each in loaded if isinstance(each, Memory)]))
