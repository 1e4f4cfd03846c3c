"""Adding, correcting and deleting the entries of stored glossaries and memories.

What is added to a memory goes into its log, and loaded indexes catch up with that. A deletion, or any change
to a glossary, rewrites the base, and it is loaded again. Either way it keeps its pin, so its jobs follow.
"""

import asyncio
import json
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from dragoman.engines.runtime.threads import Threads
from dragoman.errors import Conflict, DragomanError, NotFound, TooLarge
from dragoman.flow.tenancy import Semaphores
from dragoman.pipelines.lexicons.edits import Deletion, Precedence, fitted
from dragoman.pipelines.lexicons.merging import Merge
from dragoman.pipelines.lexicons.packing import Packer, lines_in
from dragoman.pipelines.plans.profiles import LexiconKind
from dragoman.settings import LimitSettings
from dragoman.store import Database, lexicon_parts
from dragoman.store.lexicon_parts import LexiconPart, LexiconSnapshot
from dragoman.store.lexicons import Dictionary, PackedLexicon, StoredLexicon
from dragoman.text.lexicons.entry import Entry, languages_of

log = logging.getLogger(__name__)

# A log is folded when it has so many parts, or so many bytes of summaries and a quarter of the base's.
_MOST_PARTS, _LEAST_FOLDED = 500, 12_000
_ATTEMPTS = 50


class LexiconEditor:
    def __init__(self, database: Database, limits: LimitSettings, threads: Threads) -> None:
        self._database, self._limits, self._threads = database, limits, threads
        self._writers = Semaphores(1)
        self._folding: dict[str, asyncio.Task[None]] = {}

    async def attempt(
        self, tenant: str, kind: LexiconKind, name: str, write: Callable[[], Awaitable[StoredLexicon]]
    ) -> StoredLexicon:
        """Make a write after this server's earlier ones, and again if another server's comes first."""
        async with self._writers[tenant, kind, name]:
            for _ in range(_ATTEMPTS):
                with suppress(Conflict):
                    return await write()
        raise Conflict(f"others keep changing the {kind}; try again")

    async def add(
        self, tenant: str, kind: LexiconKind, stored: StoredLexicon, change: PackedLexicon
    ) -> StoredLexicon:
        if not change.entries:
            return stored
        added = LexiconPart(change.summary, change.data)
        stored = replace(stored, languages=list(dict.fromkeys([*stored.languages, *change.languages])))
        parts = [*(await self._summarised(tenant, kind, stored, data=kind == "glossary")).parts, added]
        if kind == "glossary":
            lines = await self._by_precedence(stored, parts[0], await merged(self._threads, parts))
            return await self._rewrite(tenant, kind, stored, lines, None)
        merge = await merged(self._threads, parts, last_only=True)
        check_size(merge.size, self._limits)
        entries = stored.entries + change.entries - merge.replaced
        logged = change._replace(languages=stored.languages, entries=entries)
        await self._database.call(lexicon_parts.append, tenant, stored, logged, self._limits.storage)
        self._fold_if_long(tenant, stored.id, parts)
        return replace(stored, entries=entries, revision=stored.revision + 1)

    async def delete(
        self, tenant: str, kind: LexiconKind, stored: StoredLexicon, unwanted: Iterable[Entry]
    ) -> StoredLexicon:
        deletion = Deletion()
        await self._threads.each(deletion.add, (_as_stored(stored, entry) for entry in unwanted))
        merge = await merged(
            self._threads, (await self._database.call(lexicon_parts.snapshot, stored.id)).parts
        )
        return await self._rewrite(tenant, kind, stored, merge.lines(), deletion)

    async def close(self) -> None:
        """A fold that is cut short is begun again by the next change."""
        folding = list(self._folding.values())
        for task in folding:
            task.cancel()
        await asyncio.gather(*folding, return_exceptions=True)

    async def _summarised(
        self, tenant: str, kind: LexiconKind, stored: StoredLexicon, *, data: bool
    ) -> LexiconSnapshot:
        """Its parts. A base of release 0.1.0 is first packed again, to give it a summary."""
        while True:
            read = await self._database.call(lexicon_parts.snapshot, stored.id, data=data)
            if read.parts[0].summary is not None:
                return read
            await self._fold(tenant, kind, stored.id)

    async def _by_precedence(self, stored: StoredLexicon, old: LexiconPart, merge: Merge) -> Sequence[bytes]:
        precedence = Precedence(stored.entries)
        await self._threads.each(precedence.note_old, enumerate(lines_in(old.data)))
        await self._threads.each(precedence.rank, merge.placed_lines())
        return await self._threads.bulk(precedence.lines)

    async def _rewrite(
        self,
        tenant: str,
        kind: LexiconKind,
        stored: StoredLexicon,
        lines: Iterable[bytes],
        deletion: Deletion | None,
    ) -> StoredLexicon:
        """No limit refuses a deletion."""
        content = await self._packed(Packer(kind, None if deletion else self._limits), lines, deletion)
        if deletion and not deletion.found:
            raise NotFound(f"the {kind} has no such entry")
        # A DeepL client takes their order for the direction.
        languages = [each for each in stored.languages if each in content.languages]
        content = content._replace(
            languages=languages, dictionaries=content.dictionaries if stored.title else ()
        )
        most = None if deletion else self._limits.storage
        await self._database.call(lexicon_parts.rewrite, tenant, stored, content, most)
        changed = {"languages": languages, "entries": content.entries, "dictionaries": content.dictionaries}
        return replace(stored, revision=stored.revision + 1, **changed)  # type: ignore[arg-type]

    async def _packed(
        self, packer: Packer, lines: Iterable[bytes], deletion: Deletion | None = None
    ) -> PackedLexicon:
        directions: Counter[tuple[str, ...]] = Counter()

        def pack(line: bytes) -> None:
            entry = json.loads(line) if line else None
            if entry := deletion.rest_of(entry) if entry and deletion else entry:
                packer.add(entry)
                directions[tuple(languages_of(entry)[:2])] += 1

        await self._threads.each(pack, lines)
        sizes = [Dictionary(source, target, count) for (source, target), count in directions.items()]
        return (await self._threads.bulk(packer.finish))._replace(dictionaries=sizes)

    def _fold_if_long(self, tenant: str, pin: str, parts: Sequence[LexiconPart]) -> None:
        async def fold() -> None:
            try:
                await self._fold(tenant, "memory", pin)
            except DragomanError as error:
                log.warning("Cannot fold a memory's log for now: %s", error)
            finally:
                del self._folding[pin]

        base, *logged = (len(part.summary or b"") for part in parts)
        is_long = len(logged) >= _MOST_PARTS or sum(logged) > max(_LEAST_FOLDED, base // 4)
        if is_long and pin not in self._folding:
            self._folding[pin] = asyncio.create_task(fold())

    async def _fold(self, tenant: str, kind: LexiconKind, pin: str) -> None:
        async with self._writers[tenant]:  # Each holds a whole memory.
            read = await self._database.call(lexicon_parts.snapshot, pin)
            content = await self._packed(
                Packer(kind, None), (await merged(self._threads, read.parts)).lines()
            )
            with suppress(Conflict):
                await self._database.call(lexicon_parts.fold, tenant, pin, read, content)


async def merged(threads: Threads, parts: Sequence[LexiconPart], *, last_only: bool = False) -> Merge:
    merge = await threads.apart(partial(Merge, parts, last_only=last_only))
    await threads.each(merge.settle, merge.rivals())
    return merge


def check_size(size: int, limits: LimitSettings) -> None:
    """A file's size bounds a memory that is stored whole, and this bounds one that grows."""
    if size > limits.entries:
        raise TooLarge(
            f"a memory's entries may have at most {limits.entries:,} bytes (limits.entries); begin another"
        )


def _as_stored(stored: StoredLexicon, unwanted: Entry) -> Entry:
    return fitted(stored, unwanted) if len(languages_of(unwanted)) > 1 else unwanted
