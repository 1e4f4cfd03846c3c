"""The client's methods for kept transcripts."""

from collections.abc import AsyncGenerator
from typing import Any, Literal, Unpack

from pydantic import TypeAdapter

from dragoman.client.connection import Connection, quoted, without_none
from dragoman.client.talks import id_of
from dragoman.pipelines.search.hits import (
    Hit,
    KeptKind,
    KeptLine,
    KeptTranscript,
    Moment,
    SearchOptions,
    check_options,
    seconds_at,
)
from dragoman.timestamps import rfc3339

_HIT, _LINE, _TRANSCRIPT = TypeAdapter(Hit), TypeAdapter(KeptLine), TypeAdapter(KeptTranscript)


class SearchRoutes:
    """A transcript's `name` is its channel's, its recording's job's id, or its talk's id or link."""

    _connection: Connection

    async def search(self, words: str, **options: Unpack[SearchOptions]) -> AsyncGenerator[Hit]:
        """As `Dragoman.search`. Further pages are fetched as the hits are read."""
        check_options(options)
        query: dict[str, Any] = {**options, **_times(options.get("since"), options.get("until")), "q": words}
        query["talk"] = id_of(options.get("talk") or "") or None
        async for fields in self._connection.pages("hits", "v1/search", **query):
            yield _HIT.validate_python(fields)

    async def transcripts(self, kind: KeptKind | None = None) -> AsyncGenerator[KeptTranscript]:
        """The channels, and the recordings and talks that are kept. The one kept last is first."""
        async for fields in self._connection.pages("transcripts", kind=kind):
            yield _TRANSCRIPT.validate_python(fields)

    async def keep(
        self, kind: Literal["recording", "talk"], name: str, *, title: str | None = None
    ) -> KeptTranscript:
        """Keep what a recording's job or a talk has so far, and all that follows, until it is forgotten."""
        answer = await self._connection.call("PUT", _path(kind, name), body=without_none({"title": title}))
        return _TRANSCRIPT.validate_python(answer)

    async def transcript_lines(
        self, kind: KeptKind, name: str, *, since: Moment | None = None, until: Moment | None = None
    ) -> AsyncGenerator[KeptLine]:
        """A kept transcript's lines, oldest first."""
        async for fields in self._connection.pages("lines", _path(kind, name), **_times(since, until)):
            yield _LINE.validate_python(fields)

    async def forget(self, kind: KeptKind, name: str) -> None:
        """Delete a kept transcript. Its job or talk stays."""
        await self._connection.call("DELETE", _path(kind, name))


def _times(since: Moment | None, until: Moment | None) -> dict[str, Any]:
    """In UTC, since the server cannot know this machine's zone."""
    return {"since": rfc3339(seconds_at("since", since)), "until": rfc3339(seconds_at("until", until))}


def _path(kind: str, name: str) -> str:
    return f"v1/transcripts/{quoted(kind)}/{quoted(id_of(name))}"
