"""The glossaries and memories in the store. Their stored format is entries as JSON lines, deflated."""

import asyncio
import hashlib
import json
import zlib
from collections.abc import Generator, Iterable, Iterator, Mapping
from functools import partial
from typing import IO

from dragoman.documents.document import Document
from dragoman.errors import NotFound, Problem, TooLarge
from dragoman.pipelines import serialize
from dragoman.pipelines.io.subprocesses import in_subprocess, is_small
from dragoman.pipelines.lexicons import loading
from dragoman.pipelines.lexicons.dictionaries import PIN_PREFIX, Direction, direction
from dragoman.pipelines.plans.profiles import LexiconKind
from dragoman.settings import LimitSettings
from dragoman.store import Database
from dragoman.store import lexicons as stored
from dragoman.store.lexicons import Dictionary, PackedLexicon, StoredLexicon
from dragoman.text.lexicons.glossary import Entry

# Deflated bytes, which may stand for a thousand times as many.
_AT_ONCE = 1 << 14


class StoredLexicons:
    def __init__(self, database: Database, limits: LimitSettings) -> None:
        # A live request must not wait for its glossary behind the jobs' calls.
        self._database, self._limits = database.apart(2), limits

    async def pin(self, tenant: str, kind: LexiconKind, given: str | Mapping[str, str]) -> str:
        if isinstance(given, str):
            return (await self._database.call(stored.find, tenant, kind, given)).id
        return (await self.put(tenant, kind, None, given)).id

    def entries(self, pin: str) -> Iterator[Entry]:
        # Line by line, since one call for all of it would keep the interpreter from live work.
        return map(json.loads, self.lines(pin))

    def lines(self, pin: str) -> Iterator[bytes]:
        if (content := stored.content(self._database, pin)) is None:
            raise NotFound("the job's glossary or memory is no longer stored")
        inflater, rest = zlib.decompressobj(), b""
        for start in range(0, len(content), _AT_ONCE):
            *whole, rest = (rest + inflater.decompress(content[start : start + _AT_ONCE])).split(b"\n")
            yield from (line + b"\n" for line in whole)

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
            content = await asyncio.to_thread(_packed, kind, loading.entries_of(given), self._limits)
        else:
            here = asyncio.to_thread if is_small(given) else None
            read = partial(_read, kind, self._limits)
            async with in_subprocess("the reader", read, given, here=here) as step:
                content, found = await step(None)
            if warnings is not None:
                warnings += found
        pin = _digest(content, tenant, kind, name)
        return await self._database.call(
            stored.put, tenant, kind, name, pin, content, self._limits.glossaries
        )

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
        content = await asyncio.to_thread(_packed, "glossary", entries, self._limits)
        sizes = [Dictionary(*key, len(terms)) for key, terms in dictionaries.items()]
        content = content._replace(title=title, dictionaries=sizes)
        pin = PIN_PREFIX + _digest(content, tenant, name, title)
        return await self._database.call(
            stored.put, tenant, "glossary", name, pin, content, self._limits.glossaries, edited
        )

    async def dictionaries(self, glossary: StoredLexicon) -> dict[Direction, dict[str, str]]:
        """The terms by direction, of a glossary that has dictionaries or else just two languages."""

        def read() -> dict[Direction, dict[str, str]]:
            found: dict[Direction, dict[str, str]] = {}
            for entry in self.entries(glossary.id):
                source, target = entry if glossary.dictionaries else glossary.languages
                found.setdefault(direction(source, target), {}).setdefault(entry[source][0], entry[target][0])
            return found

        return await asyncio.to_thread(read)


def _digest(content: PackedLexicon, *labels: str | None) -> str:
    return hashlib.sha256(serialize.encoded(labels) + content.data).hexdigest()[:32]


def _packed(kind: LexiconKind, entries: Iterable[Entry], limits: LimitSettings) -> PackedLexicon:
    """A term takes about a kilobyte once it is loaded, so a file's size alone does not bound a glossary's."""
    named: dict[str, object] = {}
    deflater, data, count, terms = zlib.compressobj(), bytearray(), 0, 0
    for entry in entries:
        count, terms = count + 1, terms + sum(map(len, entry.values()))
        if kind == "glossary" and terms > limits.terms:
            raise TooLarge(
                f"a glossary may have at most {limits.terms:,} terms, in all its languages together "
                "(limits.terms); split it"
            )
        named |= dict.fromkeys(entry)
        data += deflater.compress(serialize.encoded(entry) + b"\n")
    return PackedLexicon(list(named), count, bytes(data + deflater.flush()))


def _read(
    kind: LexiconKind, limits: LimitSettings, file: IO[bytes]
) -> Generator[tuple[PackedLexicon, list[Problem]]]:
    document = Document(file=file, name=f"the {kind}", limits=limits)
    yield _packed(kind, loading.read(kind, document), limits), document.warnings
