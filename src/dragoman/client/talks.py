"""The client's methods for talks."""

from collections.abc import Sequence
from typing import Any, Literal

from dragoman.client.connection import Connection, commas, quoted, without_none
from dragoman.client.lexicons import GivenGlossaries
from dragoman.pipelines.arguments import GivenVocabulary, StoredNames, vocabulary_in


class TalkRoutes:
    """A `talk` is named by its id or its link. Speak into one with `live(sound, talk=...)`."""

    _connection: Connection

    async def create_talk(
        self,
        target: str | Sequence[str] | None = None,
        *,
        source: str | None = None,
        profile: str | None = None,
        engine: str | None = None,
        glossary: GivenGlossaries = None,
        memory: StoredNames = None,
        vocabulary: GivenVocabulary = None,
        keep: bool = False,
    ) -> dict[str, Any]:
        """A new talk, with its `id` and its listeners' `link`. A `target` limits their languages.

        With `keep`, its transcript can be searched, and outlives it.
        """
        body = {"target": commas(target), "source": source, "profile": profile, "engine": engine}
        given = {"glossary": glossary, "memory": memory, "vocabulary": vocabulary_in(vocabulary) or None}
        body |= {"keep": "true" if keep else None}
        return dict(await self._connection.call("POST", "v1/talks", body=without_none({**body, **given})))

    async def talks(self) -> list[dict[str, Any]]:
        """Newest first, each with its `id`, `link`, `state`, `listeners` and when it `expires`."""
        return await self._connection.listed("talks")

    async def talk_subtitles(
        self,
        talk: str,
        target: str | None = None,
        *,
        format: Literal["srt", "vtt"] = "srt",  # noqa: A002
    ) -> str:
        """All that has been said, in a `target` or as it was heard."""
        query = {"target": target, "format": format}
        async with self._connection.stream("GET", f"{_path(talk)}/subtitles", query) as response:
            return (await response.aread()).decode()

    async def delete_talk(self, talk: str) -> None:
        """End it for everyone, and delete its words."""
        await self._connection.call("DELETE", _path(talk))


def id_of(talk: str) -> str:
    return talk.rpartition("#talk=")[2].partition("&")[0]


def _path(talk: str) -> str:
    return f"v1/talks/{quoted(id_of(talk))}"
