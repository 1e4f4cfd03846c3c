"""The client, in its async and its blocking form."""

import os
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from datetime import date
from functools import partial
from typing import Any, Self

from dragoman import settings
from dragoman.client import live
from dragoman.client.channels import ChannelRoutes
from dragoman.client.connection import (
    Connection,
    commas,
    from_code,
    result_from,
    without_none,
)
from dragoman.client.engines import EngineRoutes
from dragoman.client.jobs import JobRoutes
from dragoman.client.lexicons import GivenGlossaries, LexiconRoutes
from dragoman.client.review import ReviewRoutes
from dragoman.client.search import SearchRoutes
from dragoman.client.talks import TalkRoutes, id_of
from dragoman.evaluation.report import Report
from dragoman.flow.blocking import Blocking, blocking, iterating
from dragoman.pipelines.arguments import (
    FileNames,
    GivenVocabulary,
    Sound,
    StoredNames,
    SystemNames,
    Texts,
    check_alternatives,
    texts_and_ids,
    vocabulary_in,
)
from dragoman.pipelines.results import Event, Result


class Client(ChannelRoutes, EngineRoutes, JobRoutes, LexiconRoutes, ReviewRoutes, SearchRoutes, TalkRoutes):
    """A client of a Dragoman server, with a method for each route. By default there is no `timeout`.

    `url` and `key` default to the `[client]` settings; a key is not sent to another `url` than its own.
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
        engine: str | None = None,
        format: str = "text",  # noqa: A002
        glossary: GivenGlossaries = None,
        memory: StoredNames = None,
        context: str | None = None,
        alternatives: int = 0,
    ) -> list[Result]:
        """As `Dragoman.translate`, but a `glossary` or a `memory` is named as it is stored."""
        check_alternatives(alternatives)
        body = {
            "text": [{"text": each, "id": name} for each, name in texts_and_ids(text)],
            "target": commas(target),
            "source": source,
            "profile": profile,
            "engine": engine,
            "format": format,
            "glossary": glossary,
            "memory": memory,
            "context": context,
            "alternatives": alternatives or None,
        }
        answer = await self._connection.call("POST", "v1/translate", body=without_none(body))
        results = [result_from(fields) for fields in answer["translations"]]
        if isinstance(text, str) and (error := next((each.error for each in results if each.error), None)):
            raise from_code(error.code, error.message)
        return results

    async def live(
        self,
        sound: Sound | str,
        target: str | Sequence[str] | None = None,
        *,
        source: str | None = None,
        profile: str | None = None,
        engine: str | None = None,
        rate: int = 16_000,
        speak: str | Sequence[str] | None = None,
        glossary: StoredNames = None,
        memory: StoredNames = None,
        vocabulary: GivenVocabulary = None,
        talk: str | None = None,
    ) -> AsyncGenerator[Event]:
        """As `Dragoman.live`. With a `talk`, its listeners hear it too. A URL is fetched from here."""
        query = {
            "target": commas(target),
            "source": source,
            "profile": profile,
            "engine": engine,
            "rate": rate,
            "speak": commas(speak),
            "glossary": glossary,
            "memory": memory,
            "vocabulary": vocabulary_in(vocabulary),
            "talk": talk and id_of(talk),
        }
        interpret = partial(live.events, self._connection, query)
        if isinstance(sound, str):
            from dragoman.pipelines.broadcasts.listening import followed

            events = followed(sound, interpret, settings.load().live, source, rate)
        else:
            events = interpret(sound)
        async with aclosing(events):
            async for event in events:
                yield event

    async def evaluate(
        self,
        files: FileNames,
        target: str,
        *,
        source: str,
        engines: SystemNames = (),
        profiles: SystemNames = (),
        glossary: GivenGlossaries = None,
        memory: StoredNames = None,
        output: str | os.PathLike[str] | None = None,
        progress: Callable[[str, int, int], None] | None = None,
    ) -> Report:
        """As `Dragoman.evaluate`. The server translates, and the scoring is done here."""
        from dragoman.client.evaluating import evaluate
        from dragoman.pipelines.evaluating.trial import contenders

        asked = files, source, target, contenders(profiles, engines), glossary, memory, output
        return await evaluate(self._connection, self.translate, *asked, progress)

    async def languages(self) -> list[dict[str, Any]]:
        """The languages, each with a `code`, a `name`, its `targets`, and whether there is a `voice`."""
        return await self._connection.listed("languages")

    async def profiles(self) -> list[dict[str, Any]]:
        """The named profiles, each with a `name`, a `source` and a list as its `target`."""
        return await self._connection.listed("profiles")

    async def workers(self) -> list[dict[str, Any]]:
        """The workers, each with a `name`, an `address`, and its `services` with their languages and load."""
        return list((await self._connection.call("GET", "v1/services"))["workers"])

    async def usage(self, since: date | None = None) -> list[dict[str, Any]]:
        """The `tenant`'s `requests`, `characters` and `audio_seconds`. An admin gets every tenant's."""
        return await self._connection.listed("usage", since=since and since.isoformat()[:10])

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
    create_talk = blocking(Client.create_talk)
    talks = blocking(Client.talks)
    talk_subtitles = blocking(Client.talk_subtitles)
    delete_talk = blocking(Client.delete_talk)
    channels = blocking(Client.channels)
    channel = blocking(Client.channel)
    channel_gaps = iterating(Client.channel_gaps)
    search = iterating(Client.search)
    transcripts = iterating(Client.transcripts)
    transcript_lines = iterating(Client.transcript_lines)
    keep = blocking(Client.keep)
    forget = blocking(Client.forget)
    evaluate = blocking(Client.evaluate)
    languages = blocking(Client.languages)
    profiles = blocking(Client.profiles)
    workers = blocking(Client.workers)
    usage = blocking(Client.usage)
    put_glossary = blocking(Client.put_glossary)
    put_memory = blocking(Client.put_memory)
    glossaries = blocking(Client.glossaries)
    memories = blocking(Client.memories)
    add_to_glossary = blocking(Client.add_to_glossary)
    add_to_memory = blocking(Client.add_to_memory)
    glossary_entries = iterating(Client.glossary_entries)
    memory_entries = iterating(Client.memory_entries)
    delete_from_glossary = blocking(Client.delete_from_glossary)
    delete_from_memory = blocking(Client.delete_from_memory)
    export_glossary = blocking(Client.export_glossary)
    export_memory = blocking(Client.export_memory)
    delete_glossary = blocking(Client.delete_glossary)
    delete_memory = blocking(Client.delete_memory)
    train = blocking(Client.train)
    engines = blocking(Client.engines)
    engine = blocking(Client.engine)
    engine_report = blocking(Client.engine_report)
    promote = blocking(Client.promote)
    rollback = blocking(Client.rollback)
    cancel_training = blocking(Client.cancel_training)
    set_retraining = blocking(Client.set_retraining)
    delete_engine = blocking(Client.delete_engine)
    export_engine = blocking(Client.export_engine)
    import_engine = blocking(Client.import_engine)
    watch_training = iterating(Client.watch_training)
    submit = blocking(Client.submit)
    submit_file = blocking(Client.submit_file)
    job = blocking(Client.job)
    jobs = iterating(Client.jobs)
    watch = iterating(Client.watch)
    wait = blocking(Client.wait)
    results = iterating(Client.results)
    download = blocking(Client.download)
    segments = iterating(Client.segments)
    correct = blocking(Client.correct)
    suggestions = blocking(Client.suggestions)
    import_review = blocking(Client.import_review)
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
