"""The client's methods for channels. Their lines come from `transcript_lines`."""

from collections.abc import AsyncGenerator
from typing import Any

from dragoman.client.connection import Connection, quoted
from dragoman.pipelines.search.hits import Moment, seconds_at
from dragoman.timestamps import rfc3339


class ChannelRoutes:
    _connection: Connection

    async def channels(self) -> list[dict[str, Any]]:
        """Each with its `name`, `state` and `error`, and the time up to which it is `heard`."""
        return await self._connection.listed("channels")

    async def channel(self, name: str) -> dict[str, Any]:
        return dict(await self._connection.call("GET", f"v1/channels/{quoted(name)}"))

    async def channel_gaps(
        self, name: str, *, since: Moment | None = None, until: Moment | None = None
    ) -> AsyncGenerator[dict[str, Any]]:
        """The times of which it has no transcript, oldest first: `start`, `end`, `seconds` and `cause`."""
        times = {"since": rfc3339(seconds_at("since", since)), "until": rfc3339(seconds_at("until", until))}
        async for gap in self._connection.pages("gaps", f"v1/channels/{quoted(name)}/gaps", **times):
            yield gap
