"""A method for each route."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from datetime import date
from typing import Any, Self

from dragoman.client import live
from dragoman.client.connection import Connection, commas, given, with_query
from dragoman.client.failures import from_event
from dragoman.client.jobs import JobRoutes
from dragoman.client.lexicons import LexiconRoutes
from dragoman.flow.blocking import Blocking, blocking, iterating
from dragoman.pipelines import serialize
from dragoman.pipelines.arguments import Sound, Texts, texts_and_ids
from dragoman.pipelines.results import Event, Result


class Client(JobRoutes, LexiconRoutes):
    """`url` and `key` default to the `[client]` settings; a key is not sent to another `url` than its own.

    By default an answer may take any time.
    """

    def __init__(
        self, url: str | None = None, key: str | None = None, *, timeout: float | None = None
    ) -> None:
        self._connection = Connection(url, key, timeout)

    async def translate(
        self,
        text: Texts,
        target: str | Sequence[str] | None = None,
        *,
        source: str | None = None,
        profile: str | None = None,
        format: str = "text",  # noqa: A002
        glossary: str | Mapping[str, str] | None = None,
        memory: str | None = None,
    ) -> list[Result]:
        """As `Dragoman.translate`, but a `glossary` or a `memory` is named as it is stored."""
        texts = [{"text": each, "id": name} for each, name in texts_and_ids(text)]
        body = given({"text": texts, "target": commas(target), "source": source, "profile": profile})
        terms = dict(glossary) if isinstance(glossary, Mapping) else glossary
        body |= given({"format": format, "glossary": terms, "memory": memory})
        answer = await self._connection.call("POST", "v1/translate", body=body)
        results = [serialize.result_from(fields) for fields in answer["translations"]]
        if isinstance(text, str) and (error := next((each.error for each in results if each.error), None)):
            raise from_event(error.code, error.message)
        return results

    async def live(
        self,
        sound: Sound,
        target: str | Sequence[str] | None = None,
        *,
        source: str | None = None,
        profile: str | None = None,
        rate: int = 16_000,
        speak: str | Sequence[str] | None = None,
        glossary: str | None = None,
        memory: str | None = None,
    ) -> AsyncGenerator[Event]:
        """As `Dragoman.live`."""
        query = {
            "target": commas(target),
            "source": source,
            "profile": profile,
            "rate": rate,
            "speak": commas(speak),
            "glossary": glossary,
            "memory": memory,
        }
        to = self._connection
        url = with_query(f"ws{str(to.url).removeprefix('http')}v1/live", query)
        async with aclosing(live.events(url, to.headers, sound, direct=to.direct)) as events:
            async for event in events:
                yield event

    async def languages(self) -> list[dict[str, Any]]:
        """Each has a `code`, a `name`, its `targets`, and whether there is a `voice`."""
        return list((await self._connection.call("GET", "v1/languages"))["languages"])

    async def profiles(self) -> list[dict[str, Any]]:
        """Each has a `name`, a `source` and a list as its `target`."""
        return list((await self._connection.call("GET", "v1/profiles"))["profiles"])

    async def workers(self) -> list[dict[str, Any]]:
        """Each has a `name`, an `address`, and its `services` with their languages and load."""
        return list((await self._connection.call("GET", "v1/services")).get("workers", ()))

    async def usage(self, since: date | None = None) -> list[dict[str, Any]]:
        """The `tenant`'s `requests`, `characters` and `audio_seconds`. An admin gets every tenant's."""
        return list(
            (await self._connection.call("GET", f"v1/usage?since={(since or date.min).isoformat()[:10]}"))[
                "usage"
            ]
        )

    async def close(self) -> None:
        await self._connection.http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()


class BlockingClient(Blocking):
    """`Client`'s methods, as calls that wait. Any number of threads may call at once."""

    translate = blocking(Client.translate)
    live = iterating(Client.live)
    languages = blocking(Client.languages)
    profiles = blocking(Client.profiles)
    workers = blocking(Client.workers)
    usage = blocking(Client.usage)
    put_glossary = blocking(Client.put_glossary)
    put_memory = blocking(Client.put_memory)
    glossaries = blocking(Client.glossaries)
    memories = blocking(Client.memories)
    delete_glossary = blocking(Client.delete_glossary)
    delete_memory = blocking(Client.delete_memory)
    submit = blocking(Client.submit)
    submit_file = blocking(Client.submit_file)
    job = blocking(Client.job)
    jobs = iterating(Client.jobs)
    watch = iterating(Client.watch)
    wait = blocking(Client.wait)
    results = iterating(Client.results)
    download = blocking(Client.download)
    move = blocking(Client.move)
    cancel = blocking(Client.cancel)
    retry = blocking(Client.retry)
    delete = blocking(Client.delete)
    queues = blocking(Client.queues)
    pause = blocking(Client.pause)
    resume = blocking(Client.resume)
    notifications = iterating(Client.notifications)
    retry_notifications = blocking(Client.retry_notifications)
    notification_secret = blocking(Client.notification_secret)

    def __init__(
        self, url: str | None = None, key: str | None = None, *, timeout: float | None = None
    ) -> None:
        super().__init__(Client(url, key, timeout=timeout))
