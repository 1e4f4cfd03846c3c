"""The client's methods for stored glossaries and memories."""

import os
from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from contextlib import ExitStack, aclosing
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from dragoman.client.connection import Connection, chunks, opened, quoted, upload
from dragoman.pipelines.io.outputs import drafting, extension_of

LexiconFile = str | os.PathLike[str] | BinaryIO
LexiconFiles = LexiconFile | Sequence[LexiconFile]
LexiconSource = LexiconFiles | Mapping[str, str]
GivenEntries = Mapping[str, Any] | Iterable[Mapping[str, Any]]
GivenGlossaries = str | Mapping[str, str] | Sequence[str | Mapping[str, str]] | None
ListedEntry = dict[str, list[str]]


class LexiconRoutes:
    """An entry is texts by language with the source first, such as `{"en": "Open", "de": "Öffnen"}`.

    A memory's may have a `context`, and a glossary's may be `exact`. Where entries name no languages, as
    in a PO file or a bare table, `source` and `target` give them.
    """

    _connection: Connection

    async def put_glossary(
        self, name: str, content: LexiconSource, *, source: str | None = None, target: str | None = None
    ) -> dict[str, Any]:
        """Store or replace a glossary, from a table or a TBX file, or from terms and their translations."""
        return await self._send("PUT", _path("glossaries", name), content, source, target)

    async def put_memory(
        self, name: str, content: LexiconSource, *, source: str | None = None, target: str | None = None
    ) -> dict[str, Any]:
        """Store or replace a memory, from TMX, XLIFF, PO, MO or a table, or from texts and translations."""
        return await self._send("PUT", _path("memories", name), content, source, target)

    async def add_to_glossary(
        self,
        name: str,
        entries: GivenEntries | LexiconFiles,
        *,
        source: str | None = None,
        target: str | None = None,
    ) -> dict[str, Any]:
        """Add or correct one entry, several, or those of files. The glossary is made if it is missing."""
        return await self._send("POST", _path("glossaries", name, "/entries"), entries, source, target)

    async def add_to_memory(
        self,
        name: str,
        entries: GivenEntries | LexiconFiles,
        *,
        source: str | None = None,
        target: str | None = None,
    ) -> dict[str, Any]:
        """Add or correct one entry, several, or those of files. The memory is made if it is missing."""
        return await self._send("POST", _path("memories", name, "/entries"), entries, source, target)

    async def glossaries(self) -> list[dict[str, Any]]:
        """The stored ones, each with a `name`, its `languages`, `entries` and when it was `created`."""
        return await self._connection.listed("glossaries")

    async def memories(self) -> list[dict[str, Any]]:
        return await self._connection.listed("memories")

    async def glossary_entries(self, name: str, search: str | None = None) -> AsyncGenerator[ListedEntry]:
        """Its entries, or those that have all the words of a `search`."""
        async with aclosing(stored_entries(self._connection, "glossaries", name, search)) as entries:
            async for entry in entries:
                yield entry

    async def memory_entries(self, name: str, search: str | None = None) -> AsyncGenerator[ListedEntry]:
        async with aclosing(stored_entries(self._connection, "memories", name, search)) as entries:
            async for entry in entries:
                yield entry

    async def delete_from_glossary(self, name: str, entries: GivenEntries) -> dict[str, Any]:
        """Delete entries. One that has only a source stands for all of its translations."""
        return await self._send("DELETE", _path("glossaries", name, "/entries"), entries)

    async def delete_from_memory(self, name: str, entries: GivenEntries) -> dict[str, Any]:
        return await self._send("DELETE", _path("memories", name, "/entries"), entries)

    async def export_glossary(
        self,
        name: str,
        output: str | os.PathLike[str],
        *,
        source: str | None = None,
        target: str | None = None,
    ) -> None:
        """Write it to a `.tbx` or `.csv` file."""
        await self._export("glossaries", name, Path(output), source, target)

    async def export_memory(
        self,
        name: str,
        output: str | os.PathLike[str],
        *,
        source: str | None = None,
        target: str | None = None,
    ) -> None:
        """Write it to a `.tmx` file."""
        await self._export("memories", name, Path(output), source, target)

    async def delete_glossary(self, name: str) -> None:
        await self._connection.call("DELETE", _path("glossaries", name))

    async def delete_memory(self, name: str) -> None:
        await self._connection.call("DELETE", _path("memories", name))

    async def _send(
        self, method: str, path: str, content: Any, source: str | None = None, target: str | None = None
    ) -> dict[str, Any]:
        """Several files go in one request, so a bad one changes nothing."""
        send = partial(self._connection.call, method, path, {"source": source, "target": target})
        if isinstance(content, Mapping):
            return dict(await send(body=content))
        listed = [content] if _is_file(content) else list(content)
        if not any(map(_is_file, listed)):
            return dict(await send(body=listed))
        with ExitStack() as cleanup:
            files = [cleanup.enter_context(opened(each)) for each in listed]
            if len(files) > 1:
                return dict(await send(files=list(map(upload, files))))
            headers = {"Content-Type": "application/octet-stream"}
            return dict(await send(content=chunks(files[0]), headers=headers))

    async def _export(
        self, plural: str, name: str, output: Path, source: str | None, target: str | None
    ) -> None:
        query = {"format": extension_of(output) or None, "source": source, "target": target}
        with drafting(output) as file:
            async with self._connection.stream("GET", _path(plural, name, "/export"), query) as response:
                async for chunk in response.aiter_bytes():
                    file.write(chunk)


def stored_entries(
    connection: Connection, plural: str, name: str, search: str | None = None
) -> AsyncGenerator[ListedEntry]:
    return connection.lines(_path(plural, name, "/entries"), {"q": search})


def _is_file(given: object) -> bool:
    return isinstance(given, str | os.PathLike) or hasattr(given, "read")


def _path(plural: str, name: str, rest: str = "") -> str:
    return f"v1/{plural}/{quoted(name)}{rest}"
