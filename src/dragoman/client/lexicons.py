"""The client's methods for glossaries and translation memories."""

import os
from collections.abc import Mapping
from typing import Any, BinaryIO

from dragoman.client.connection import Connection, chunks, opened, quoted

LexiconSource = str | os.PathLike[str] | BinaryIO | Mapping[str, str]


class LexiconRoutes:
    """Stored glossaries and memories, each a `name`, its `languages`, `entries` and when it was `created`."""

    _connection: Connection

    async def put_glossary(self, name: str, content: LexiconSource) -> dict[str, Any]:
        """Store or replace one, from a CSV, TSV or TBX file, or from terms and their translations."""
        return await self._put("glossaries", name, content)

    async def put_memory(self, name: str, content: LexiconSource) -> dict[str, Any]:
        """Store or replace one, from a TMX, CSV or TSV file, or from texts and their translations."""
        return await self._put("memories", name, content)

    async def glossaries(self) -> list[dict[str, Any]]:
        return await self._connection.listed("glossaries")

    async def memories(self) -> list[dict[str, Any]]:
        return await self._connection.listed("memories")

    async def delete_glossary(self, name: str) -> None:
        await self._connection.call("DELETE", f"v1/glossaries/{quoted(name)}")

    async def delete_memory(self, name: str) -> None:
        await self._connection.call("DELETE", f"v1/memories/{quoted(name)}")

    async def _put(self, plural: str, name: str, content: LexiconSource) -> dict[str, Any]:
        path = f"v1/{plural}/{quoted(name)}"
        if isinstance(content, Mapping):
            return dict(await self._connection.call("PUT", path, body=dict(content)))
        with opened(content) as file:
            headers = {"Content-Type": "application/octet-stream"}
            return dict(await self._connection.call("PUT", path, content=chunks(file), headers=headers))
