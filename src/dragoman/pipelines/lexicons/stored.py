"""The glossaries and memories in the store. Their stored format is entries as JSON lines, deflated."""

import hashlib
import json
import sys
import zlib
from collections.abc import Generator, Iterable, Iterator, Mapping
from functools import partial
from typing import IO

from dragoman.documents.document import Document
from dragoman.engines.runtime.threads import Threads
from dragoman.errors import NotFound, Problem, TooLarge
from dragoman.pipelines import serialize
from dragoman.pipelines.io.subprocesses import FileProcesses
from dragoman.pipelines.lexicons import loading
from dragoman.pipelines.lexicons.dictionaries import PIN_PREFIX, Direction, direction
from dragoman.pipelines.plans.profiles import LexiconKind
from dragoman.settings import LimitSettings
from dragoman.store import Database
from dragoman.store import lexicons as stored
from dragoman.store.lexicons import Dictionary, PackedLexicon, StoredLexicon
from dragoman.text.lexicons.entry import Entry
from dragoman.text.lexicons.glossary import checked

# Deflated bytes, which may stand for a thousand times as many.
_AT_ONCE = 1 << 11


class StoredLexicons:
    def __init__(
        self, database: Database, limits: LimitSettings, threads: Threads, readers: FileProcesses
    ) -> None:
        # A live request must not wait for its glossary behind the jobs' calls.
        self._database, self._limits = database.apart(4, 2), limits
        self._threads, self._readers = threads, readers

    async def pin(self, tenant: str, kind: LexiconKind, given: str | Mapping[str, str]) -> str:
        if isinstance(given, str):
            return (await self._database.call(stored.find, tenant, kind, given)).id
        return (await self.put(tenant, kind, None, given)).id

    async def entries(self, pin: str) -> Iterator[Entry]:
        """They are unpacked as they are read, which is work for a thread."""
        return map(json.loads, await self.lines(pin))

    async def lines(self, pin: str) -> Iterator[bytes]:
        if (content := await self._database.call(stored.content, pin)) is None:
            raise NotFound("the job's glossary or memory is no longer stored")
        return lines_in(content)

    async def put(
        self,
        tenant: str,
        kind: LexiconKind,
        name: str | None,
        given: IO[bytes] | Mapping[str, str],
        warnings: list[Problem] | None = None,
    ) -> StoredLexicon:
        """Store entries, or a file that is on a disk, whose warnings are returned in `warnings`.

        What has no `name` lasts as long as a job needs it.
        """
        if isinstance(given, Mapping):
            content = await self._packed(kind, loading.entries_of(given, kind))
        else:
            read = partial(_read, kind, self._limits)
            async with self._readers.running("read", read, given) as step:
                content, found = await step(None)
            if warnings is not None:
                warnings += found
        pin = await self._threads.apart(partial(_digest, content, tenant, kind, name))
        return await self._database.call(stored.put, tenant, kind, name, pin, content, self._limits)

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
            source, target = entry if glossary.dictionaries else glossary.languages
            found.setdefault(direction(source, target), {}).setdefault(entry[source][0], entry[target][0])

        await self._threads.each(note, await self.entries(glossary.id))
        return found

    async def _packed(self, kind: LexiconKind, entries: Iterable[Entry]) -> PackedLexicon:
        packer = _Packer(kind, self._limits)
        await self._threads.each(packer.add, entries)
        return packer.finish()


def _digest(content: PackedLexicon, *labels: str | None) -> str:
    return hashlib.sha256(serialize.encoded(labels) + content.data).hexdigest()[:32]


class _Packer:
    """A term takes many times its size once it is loaded, so a file's size does not bound a glossary's."""

    def __init__(self, kind: LexiconKind, limits: LimitSettings) -> None:
        self._most = limits.terms if kind == "glossary" else sys.maxsize
        self._languages: dict[str, object] = {}
        self._deflater, self._data = zlib.compressobj(), bytearray()
        self._entries = self._terms = 0

    def add(self, entry: Entry) -> None:
        self._entries += 1
        self._terms += sum(map(len, entry.values()))
        if self._terms > self._most:
            raise TooLarge(
                f"a glossary may have at most {self._most:,} terms, in all its languages together "
                "(limits.terms); split it"
            )
        self._languages |= dict.fromkeys(entry)
        self._data += self._deflater.compress(serialize.encoded(entry) + b"\n")

    def finish(self) -> PackedLexicon:
        return PackedLexicon(list(self._languages), self._entries, bytes(self._data + self._deflater.flush()))


def lines_in(content: bytes) -> Iterator[bytes]:
    inflater, rest = zlib.decompressobj(), b""
    for start in range(0, len(content), _AT_ONCE):
        *whole, rest = (rest + inflater.decompress(content[start : start + _AT_ONCE])).split(b"\n")
        yield from (line + b"\n" for line in whole)


def _read(
    kind: LexiconKind, limits: LimitSettings, file: IO[bytes]
) -> Generator[tuple[PackedLexicon, list[Problem]]]:
    document = Document(file=file, name=f"the {kind}", limits=limits)
    packer = _Packer(kind, limits)
    for entry in loading.read(kind, document):
        packer.add(entry)
    yield packer.finish(), document.warnings
