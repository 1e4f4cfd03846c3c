"""Giving a plan its glossaries and memories: the operator's files, and those that a tenant has stored."""

import asyncio
import os
import weakref
from collections.abc import Awaitable, Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Protocol

from cachetools import LRUCache

from dragoman import languages
from dragoman.documents.document import Document
from dragoman.engines.runtime.threads import Threads
from dragoman.errors import DragomanError, InputError, LanguageError, SettingsError
from dragoman.flow.tenancy import TENANT, Semaphores
from dragoman.pipelines.arguments import LexiconOrigin, lexicons_in
from dragoman.pipelines.lexicons.cache import LexiconCache, LexiconIndex
from dragoman.pipelines.lexicons.dictionaries import PIN_PREFIX, Dictionaries
from dragoman.pipelines.plans.profiles import LexiconKind, Plan
from dragoman.settings import LimitSettings
from dragoman.text.lexicons.entry import ANY_SOURCE, ANY_TARGET, Entry, as_source, as_target
from dragoman.text.lexicons.glossary import Glossary, checked
from dragoman.text.lexicons.lexicon import Lexicon
from dragoman.text.lexicons.memory import Memory

Given = LexiconOrigin | Sequence[LexiconOrigin] | None
# Something stored, which a job keeps to whatever becomes of its name. Its entries may still be corrected.
Pin = tuple[LexiconKind, str]

# Indexing more terms than this, for one request, is bulk work.
FEW_TERMS = 200
# Whose the files are that settings name. No tenant has this name.
_OPERATOR = "/operator"
# Seconds between two looks for what has been added to the memories that are loaded.
_FOLLOW_EVERY = 2
_CLASSES: dict[LexiconKind, type[LexiconIndex]] = {"glossary": Glossary, "memory": Memory}


class Store(Protocol):
    async def pin(self, tenant: str, kind: LexiconKind, given: str | Mapping[str, str]) -> tuple[str, int]:
        """The pin of what has that name or those terms, and its revision."""

    async def revision(self, pin: str) -> int: ...

    async def revisions(self, pins: Sequence[str]) -> dict[str, int]: ...

    async def history(self, pin: str) -> tuple[int, Iterator[Entry]]:
        """Its revision and its entries. In a memory, those that have been corrected may still come first."""

    async def added(self, pin: str, known: int, wanted: int) -> Iterator[Entry] | None:
        """The entries that lead from one revision to a later one, if adding some is all that it takes."""


class Lexicons:
    """Loads glossaries and memories, and keeps those that were used last.

    With no `store`, a string is a file's name. With one it never is, since it comes from a request.
    """

    def __init__(self, limits: LimitSettings, threads: Threads, store: Store | None = None) -> None:
        self.cache = LexiconCache()
        self._limits, self._threads, self._store = limits, threads, store
        self._loading: dict[Hashable, asyncio.Task[LexiconIndex]] = {}
        self._places = Semaphores(2)
        self._revisions: weakref.WeakKeyDictionary[LexiconIndex, int] = weakref.WeakKeyDictionary()
        # The tenant and the pin of each loaded memory that can still be brought up to date by adding to it.
        self._followed: weakref.WeakKeyDictionary[LexiconIndex, tuple[str, str]] = weakref.WeakKeyDictionary()
        # By tenant, kind and name, the version that was last asked for.
        self._versions: LRUCache[tuple[str, LexiconKind, str], str] = LRUCache(100_000)

    def forget(self, tenant: str, kind: LexiconKind, name: str) -> None:
        """Unload one that has been deleted or replaced, as soon as no work holds it."""
        self.cache.drop(tenant, self._versions.pop((tenant, kind, name), None))

    async def equip(self, plan: Plan, glossary: Given = None, memory: Given = None) -> Plan:
        """The plan with its lexicon. The earlier wins, and the caller's go before the profile's."""
        asked = [
            _fitting(await self._load(plan, kind, given), plan) for kind, given in _named(glossary, memory)
        ]
        return self._with(
            plan, [*asked, *[await self._of_profile(plan, kind, own) for kind, own in plan.wanted]]
        )

    async def pins(self, plan: Plan, glossary: Given, memory: Given) -> list[Pin]:
        """The versions that a job will use. They are loaded now, so that it is refused if they cannot be."""
        assert self._store
        pins: list[Pin] = []
        for kind, given in _named(glossary, memory):
            assert not isinstance(given, os.PathLike)
            pin, revision = await self._pin(plan, kind, given)
            _fitting(await self._stored(plan, kind, pin, revision), plan)
            pins.append((kind, pin))
        for kind, own in plan.wanted:
            await self._of_profile(plan, kind, own)
            if isinstance(own, str):
                pins.append((kind, (await self._pin(plan, kind, own))[0]))
        return pins

    async def pinned(self, plan: Plan, pins: Sequence[Pin]) -> Plan:
        """The last pins of each kind are the profile's, and its files have their places among them."""
        stored: dict[LexiconKind, list[LexiconIndex]] = {kind: [] for kind in _CLASSES}
        for kind, pin in pins:
            assert self._store
            stored[kind].append(await self._stored(plan, kind, pin, await self._store.revision(pin)))
        own: list[LexiconIndex] = []
        for kind, given in reversed(plan.wanted):
            if isinstance(given, Path):
                own.insert(0, await self._of_profile(plan, kind, given))
            elif stored[kind]:
                own.insert(0, stored[kind].pop())
        return self._with(plan, [*stored["glossary"], *stored["memory"], *own])

    async def follow(self) -> None:
        """Keep adding corrections to the loaded memories. A stream or a talk asks for its own only once."""
        while True:
            await asyncio.sleep(_FOLLOW_EVERY)
            with suppress(DragomanError):  # The database is away, which requests report.
                await self.catch_up()

    async def catch_up(self) -> None:
        """Begin to add what is new, as each tenant's own work. It does not wait, so none holds up another."""
        assert self._store
        if not (pins := list({pin for _, pin in self._followed.values()})):
            return
        latest = await self._store.revisions(pins)
        for index, (tenant, pin) in list(self._followed.items()):
            if latest.get(pin, 0) > self._revisions[index]:
                before = TENANT.set(tenant)
                self._begin(pin, partial(self._extended, index, pin, latest[pin]))
                TENANT.reset(before)

    def _with(self, plan: Plan, loaded: Sequence[LexiconIndex]) -> Plan:
        if not loaded:
            return plan
        self.cache.keep_together(loaded)
        glossaries = [each for each in loaded if isinstance(each, Glossary)]
        return replace(
            plan, lexicon=Lexicon(glossaries, [each for each in loaded if isinstance(each, Memory)])
        )

    async def _of_profile(self, plan: Plan, kind: LexiconKind, own: str | Path) -> LexiconIndex:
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

    async def _load(self, plan: Plan, kind: LexiconKind, given: LexiconOrigin) -> LexiconIndex:
        if isinstance(given, Mapping):
            self._require_room(plan)
            index = _CLASSES[kind]()
            await self._threads.each(index.add, entries_of(given, kind), bulk=len(given) > FEW_TERMS)
            self.cache.put(plan.tenant, object(), index, keep=False)
            return index
        if isinstance(given, str) and self._store:
            return await self._stored(plan, kind, *await self._pin(plan, kind, given))
        path = Path(given)
        try:
            status = path.stat()  # noqa: ASYNC240
            key = kind, path, status.st_ino, status.st_mtime_ns, status.st_size
            if (loaded := self.cache.get(_OPERATOR, key)) is not None:
                return loaded
            return await self._once(key, partial(self._index_file, kind, path, key))
        except OSError as error:
            raise InputError(f"cannot read the {kind} {path}: {error.strerror}") from None

    async def _pin(self, plan: Plan, kind: LexiconKind, given: str | Mapping[str, str]) -> tuple[str, int]:
        assert self._store
        pin, revision = await self._store.pin(plan.tenant, kind, given)
        if isinstance(given, str) and self._versions.get((plan.tenant, kind, given)) != pin:
            self.forget(plan.tenant, kind, given)
            self._versions[plan.tenant, kind, given] = pin
        if self.cache.get(plan.tenant, pin) is None:
            self._require_room(plan)
        return pin, revision

    def _require_room(self, plan: Plan) -> None:
        """Only a server's callers are refused. A job that has been accepted gets what it needs."""
        if self._store:
            self.cache.make_room(plan.tenant)

    async def _stored(self, plan: Plan, kind: LexiconKind, pin: str, revision: int) -> LexiconIndex:
        """Its index, at that revision or a later one."""
        loaded = self.cache.get(plan.tenant, pin)
        while loaded is None or self._revisions[loaded] < revision:
            loaded = await self._once(pin, partial(self._index_stored, plan.tenant, kind, pin, revision))
        return loaded

    async def _index_stored(self, tenant: str, kind: LexiconKind, pin: str, revision: int) -> LexiconIndex:
        """Add what is new to the index that is loaded, which others may be reading, or else make one."""
        assert self._store
        if (index := self.cache.get(tenant, pin)) is not None:
            if self._revisions[await self._extended(index, pin, revision)] >= revision:
                return index
            self.cache.drop(tenant, pin)
        index = Dictionaries() if pin.startswith(PIN_PREFIX) else _CLASSES[kind]()
        async with self._places[tenant]:
            revision, entries = await self._store.history(pin)
            await self._threads.each(index.add, entries)
        self._revisions[index] = revision
        self.cache.put(tenant, pin, index)
        if kind == "memory":
            self._followed[index] = tenant, pin
        return index

    async def _extended(self, index: LexiconIndex, pin: str, revision: int) -> LexiconIndex:
        """The index, which reaches that revision if adding to it is all that it takes."""
        assert self._store
        if (known := self._revisions[index]) < revision:
            if (added := await self._store.added(pin, known, revision)) is None:
                self._followed.pop(index, None)
            else:
                await self._threads.each(index.add, added)
                self._revisions[index] = revision
        return index

    async def _index_file(self, kind: LexiconKind, path: Path, key: Hashable) -> LexiconIndex:
        index = _CLASSES[kind]()
        async with self._places[_OPERATOR]:
            entries = await self._threads.apart(partial(self._entries_in, kind, path))
            await self._threads.each(index.add, entries)
        self.cache.put(_OPERATOR, key, index)
        return index

    async def _once(self, key: Hashable, index: Callable[[], Awaitable[LexiconIndex]]) -> LexiconIndex:
        """Everyone who asks for it while it is being loaded shares that, and it goes on if they leave."""
        return await asyncio.shield(self._begin(key, index))

    def _begin(
        self, key: Hashable, index: Callable[[], Awaitable[LexiconIndex]]
    ) -> asyncio.Task[LexiconIndex]:
        async def load() -> LexiconIndex:
            try:
                return await index()
            finally:
                del self._loading[key]

        if key not in self._loading:
            self._loading[key] = asyncio.create_task(load())
            self._loading[key].add_done_callback(lambda done: done.cancelled() or done.exception())
        return self._loading[key]

    def _entries_in(self, kind: LexiconKind, path: Path) -> list[Entry]:
        with path.open("rb") as file:
            return list(read(kind, Document(file=file, name=str(path), limits=self._limits)))


def read(kind: LexiconKind, document: Document) -> Iterator[Entry]:
    from dragoman.documents import entries, sniffing
    from dragoman.documents.review import corrections, reading

    if kind == "glossary":
        return map(checked, entries.read(document, strict=True))
    found = entries.read(document, strict=False)
    if reading.is_review(sniffing.beginning(document).encode(errors="replace")):  # It has whole paragraphs.
        return (each for entry in found for each in (entry, *corrections.by_sentence(entry)))
    return found


def entries_of(pairs: Mapping[str, str], kind: LexiconKind = "glossary") -> Iterator[Entry]:
    """A few at a time, since an entry is many times the size of its pair."""
    from dragoman.documents.entries import of_pairs

    rest = iter(pairs.items())
    while some := dict(islice(rest, 100)):
        yield from map(checked, of_pairs(some)) if kind == "glossary" else of_pairs(some)


def _named(glossary: Given, memory: Given) -> list[tuple[LexiconKind, LexiconOrigin]]:
    listed = zip(_CLASSES, (glossary, memory), strict=True)
    return [(kind, each) for kind, given in listed for each in lexicons_in(given)]


def _fitting(loaded: LexiconIndex, plan: Plan) -> LexiconIndex:
    """Refuse one that lacks the plan's languages: what was asked for must not go unused in silence."""
    if not loaded.size:  # It has no entries yet.
        return loaded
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
            names = ", ".join(sorted(map(languages.name, has - {ANY_SOURCE, ANY_TARGET})))
            raise LanguageError(f"the {kind} has nothing in {languages.name(wanted[0])}, only in {names}")
    return loaded
