"""The glossaries and memories in the store. Their stored format is entries as JSON lines, deflated."""

import asyncio
import hashlib
import json
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import IO

from dragoman.errors import NotFound
from dragoman.pipelines import lexicons, wire
from dragoman.pipelines.jobs.aside import Step, aside, is_small
from dragoman.pipelines.profiles import Kind
from dragoman.settings import LimitSettings
from dragoman.store import Database
from dragoman.store import lexicons as stored
from dragoman.store.lexicons import Content, Stored
from dragoman.text.glossary import Entry


class Shelf:
    def __init__(self, database: Database, limits: LimitSettings) -> None:
        # A live request must not wait for its glossary behind the jobs' calls.
        self._database, self._limits = database.apart(2), limits

    async def pin(self, tenant: str, kind: Kind, given: str | Mapping[str, str]) -> str:
        if isinstance(given, str):
            return (await self._database.call(stored.find, tenant, kind, given)).id
        return (await self.put(tenant, kind, None, given)).id

    def entries(self, pin: str) -> Iterator[Entry]:
        # Line by line, since one call for all of it would keep the interpreter from live work.
        return map(json.loads, self.lines(pin))

    def lines(self, pin: str) -> Iterator[bytes]:
        if (content := stored.content(self._database, pin)) is None:
            raise NotFound("the job's glossary or memory is no longer stored")
        yield from zlib.decompress(content).splitlines(keepends=True)

    async def put(
        self,
        tenant: str,
        kind: Kind,
        name: str | None,
        given: IO[bytes] | Mapping[str, str] | list[Entry],
        title: str | None = None,
    ) -> Stored:
        """A file must be on a disk. What has no `name` lasts as long as a job needs it."""
        if isinstance(given, Mapping | list):
            from dragoman.documents.entries import of_pairs

            content = await asyncio.to_thread(
                lambda: packed(given if isinstance(given, list) else of_pairs(given))
            )
        else:
            here = asyncio.to_thread if is_small(given) else None
            async with aside("the reader", partial(_reading, kind, f"the {kind}"), given, here=here) as read:
                content = await read(self._limits)
        pin = hashlib.sha256(wire.encoded([tenant, kind, name]) + content.data).hexdigest()[:32]
        return await self._database.call(
            stored.put, tenant, kind, name, pin, content._replace(title=title), self._limits.glossaries
        )


def packed(entries: Sequence[Entry]) -> Content:
    named: Iterable[str] = dict.fromkeys(language for entry in entries for language in entry)
    data = zlib.compress(b"".join(wire.encoded(entry) + b"\n" for entry in entries))
    return Content(list(named), len(entries), data)


def _reading(kind: Kind, name: str, file: IO[bytes]) -> Step:
    return lambda limits: packed(lexicons.read(kind, file, name, limits))
