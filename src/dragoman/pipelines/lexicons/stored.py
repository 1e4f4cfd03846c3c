"""The glossaries and memories in the store."""

import hashlib
import json
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from types import MappingProxyType
from typing import IO

from dragoman.documents.document import Document
from dragoman.engines.runtime.threads import Threads
from dragoman.errors import InputError, NotFound, Problem
from dragoman.pipelines import serialize
from dragoman.pipelines.io.subprocesses import FileProcesses
from dragoman.pipelines.lexicons import loading
from dragoman.pipelines.lexicons.dictionaries import PIN_PREFIX, Direction, direction
from dragoman.pipelines.lexicons.editing import LexiconEditor, check_size, merged
from dragoman.pipelines.lexicons.edits import Fitting, fitted, named
from dragoman.pipelines.lexicons.packing import Packer, key_of, lines_in, summary_in
from dragoman.pipelines.plans.profiles import LexiconKind
from dragoman.settings import LimitSettings
from dragoman.settings.values import stored_name
from dragoman.store import Database, lexicon_parts
from dragoman.store import lexicons as stored
from dragoman.store.lexicon_parts import LexiconPart
from dragoman.store.lexicons import Dictionary, PackedLexicon, StoredLexicon
from dragoman.text.lexicons.entry import Entry, languages_of
from dragoman.text.lexicons.glossary import checked

# Files that are on a disk, each with what an error calls it. A later one corrects the earlier.
NamedFiles = tuple[tuple[str, IO[bytes]], ...]
# An entry has its source first, and at least one translation. Of two for one source, the later counts.
Addition = list[Entry] | NamedFiles

_Read = tuple[PackedLexicon, list[Problem]]
_UNNAMED: Mapping[str, str] = MappingProxyType({})


def check_name(name: str) -> None:
    try:
        stored_name(name)
    except ValueError as error:
        raise InputError(str(error)) from None


class StoredLexicons:
    def __init__(
        self, database: Database, limits: LimitSettings, threads: Threads, readers: FileProcesses
    ) -> None:
        # A live request must not wait for its glossary behind the jobs' calls, or behind edits.
        self._database, self._limits = database.apart(4, 2), limits
        self._threads, self._readers = threads, readers
        self._editor = LexiconEditor(database, limits, threads)

    async def pin(self, tenant: str, kind: LexiconKind, given: str | Mapping[str, str]) -> tuple[str, int]:
        if isinstance(given, str):
            found = await self._database.call(stored.find, tenant, kind, given)
        else:
            found = await self.put(tenant, kind, None, given)
        return found.id, found.revision

    async def revision(self, pin: str) -> int:
        return await self._database.call(lexicon_parts.revision, pin)

    async def revisions(self, pins: Sequence[str]) -> dict[str, int]:
        return await self._database.call(lexicon_parts.revisions, pins)

    async def history(self, pin: str) -> tuple[int, Iterator[Entry]]:
        read = await self._database.call(lexicon_parts.snapshot, pin, summaries=False)
        return read.revision, _entries_in(part.data for part in read.parts)

    async def added(self, pin: str, known: int, wanted: int) -> Iterator[Entry] | None:
        logged = await self._database.call(lexicon_parts.between, pin, known, wanted)
        return None if logged is None else _entries_in(logged)

    async def lines(self, pin: str) -> Iterator[bytes]:
        """Its entries as JSON lines, where one that has been replaced is empty. Read them on a thread."""
        read = await self._database.call(lexicon_parts.snapshot, pin)
        return (await merged(self._threads, read.parts)).lines()

    async def put(
        self,
        tenant: str,
        kind: LexiconKind,
        name: str | None,
        given: Addition | Mapping[str, str],
        names: Mapping[str, str] = _UNNAMED,
        warnings: list[Problem] | None = None,
    ) -> StoredLexicon:
        """Store or replace one, from pairs or what `add` takes. With no `name` it lasts for its job."""
        if isinstance(given, Mapping):
            pairs = loading.entries_of(given, kind)
            content = await self._packed(kind, (named(entry, names) for entry in pairs))
        else:
            content = await self._read(kind, given, Fitting(None, names), warnings)
        return await self._put(tenant, kind, name, content)

    async def add(
        self,
        tenant: str,
        kind: LexiconKind,
        name: str,
        given: Addition,
        names: Mapping[str, str] = _UNNAMED,
        warnings: list[Problem] | None = None,
    ) -> StoredLexicon:
        """Add or correct entries, in one that is made if it is missing. The next request anywhere has them.

        `names` are the languages of a source and a target that have none. It adds to `warnings`.
        """
        check_name(name)
        known = await self.find(tenant, kind, name)
        change = await self._read(kind, given, Fitting(known, names), warnings)

        async def write() -> StoredLexicon:
            if current := await self.find(tenant, kind, name):
                content = change
                if not known or current.id != known.id:
                    content = await self._packed(
                        kind, map(partial(fitted, current), _entries_in([change.data]))
                    )
                return await self._editor.add(tenant, kind, current, content)
            if kind == "memory":
                check_size(summary_in(change.summary).size, self._limits)
            return await self._put(tenant, kind, name, change, replacing=False)

        return await self._editor.attempt(tenant, kind, name, write)

    async def delete(
        self, tenant: str, kind: LexiconKind, name: str, entries: Sequence[Entry]
    ) -> StoredLexicon:
        """Delete these entries' translations, or for one with only a source, all of that source's."""

        async def write() -> StoredLexicon:
            current = await self._database.call(stored.find, tenant, kind, name)
            return await self._editor.delete(tenant, kind, current, entries)

        return await self._editor.attempt(tenant, kind, name, write)

    async def put_dictionaries(
        self,
        tenant: str,
        name: str,
        title: str,
        dictionaries: Mapping[Direction, Mapping[str, str]],
        edited: StoredLexicon | None = None,
    ) -> StoredLexicon:
        """Store a glossary with its terms by direction. It may replace one that was `edited`."""
        entries = (
            {source: [term], target: [translation]}
            for (source, target), terms in dictionaries.items()
            for term, translation in terms.items()
        )
        content = await self._packed("glossary", map(checked, entries))
        sizes = [Dictionary(*key, len(terms)) for key, terms in dictionaries.items()]
        content = content._replace(title=title, dictionaries=sizes)
        pin = PIN_PREFIX + await self._threads.apart(partial(_digest, content, tenant, name, title))
        return await self._database.call(
            stored.put, tenant, "glossary", name, pin, content, self._limits, edited
        )

    async def dictionaries(self, glossary: StoredLexicon) -> dict[Direction, dict[str, str]]:
        """The terms by direction, of a glossary that has dictionaries or else just two languages."""
        found: dict[Direction, dict[str, str]] = {}

        def note(entry: Entry) -> None:
            source, target = languages_of(entry) if glossary.dictionaries else glossary.languages
            found.setdefault(direction(source, target), {}).setdefault(entry[source][0], entry[target][0])

        await self._threads.each(note, (await self.history(glossary.id))[1])
        return found

    async def close(self) -> None:
        await self._editor.close()

    async def find(self, tenant: str, kind: LexiconKind, name: str) -> StoredLexicon | None:
        with suppress(NotFound):
            return await self._database.call(stored.find, tenant, kind, name)
        return None

    async def _put(
        self, tenant: str, kind: LexiconKind, name: str | None, content: PackedLexicon, replacing: bool = True
    ) -> StoredLexicon:
        digest = await self._threads.apart(partial(_digest, content, tenant, kind, name))
        return await self._database.call(
            stored.put, tenant, kind, name, digest, content, self._limits, replacing=replacing
        )

    async def _read(
        self, kind: LexiconKind, given: Addition, fitting: Fitting, warnings: list[Problem] | None
    ) -> PackedLexicon:
        if isinstance(given, list):
            content, found = await self._read_entries(kind, given, fitting)
        else:
            content, found = await self._read_files(kind, given, fitting)
        if warnings is not None:
            warnings += found
        return content

    async def _read_entries(self, kind: LexiconKind, entries: list[Entry], fitting: Fitting) -> _Read:
        latest: dict[object, Entry] = {}

        def note(entry: Entry) -> None:
            entry = fitting(checked(entry) if kind == "glossary" else entry)
            latest[key_of(entry), *languages_of(entry)] = entry

        await self._threads.each(note, entries)
        return await self._packed(kind, latest.values()), fitting.warnings()

    async def _read_files(self, kind: LexiconKind, files: NamedFiles, fitting: Fitting) -> _Read:
        parts, warnings = [], []
        for name, file in files:
            read = partial(_read_file, kind, self._limits, fitting, name)
            async with self._readers.running("read", read, file) as step:
                content, found = await step(None)
            warnings += found
            parts.append(LexiconPart(content.summary, content.data))
            fitting.stored = fitting.stored or StoredLexicon("", name, content.languages, 0, 0, None)
        if len(parts) > 1:
            lines = (await merged(self._threads, parts)).lines()
            content = await self._packed(kind, map(json.loads, filter(None, lines)))
        return content, warnings

    async def _packed(self, kind: LexiconKind, entries: Iterable[Entry]) -> PackedLexicon:
        packer = Packer(kind, self._limits)
        await self._threads.each(packer.add, entries)
        return packer.finish()


def _digest(content: PackedLexicon, *labels: str | None) -> str:
    return hashlib.sha256(serialize.encoded(labels) + content.data).hexdigest()[:32]


def _entries_in(parts: Iterable[bytes]) -> Iterator[Entry]:
    """They are unpacked as they are read, which is work for a thread."""
    return map(json.loads, chain.from_iterable(map(lines_in, parts)))


def _read_file(
    kind: LexiconKind, limits: LimitSettings, fitting: Fitting, name: str, file: IO[bytes]
) -> Generator[_Read]:
    document = Document(file=file, name=name, limits=limits)
    packer = Packer(kind, limits)
    for entry in loading.read(kind, document):
        packer.add(fitting(entry))
    yield packer.finish(), [*document.warnings, *fitting.warnings()]
