"""A service that is not one of the built-in engines, and the same in the place of one."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any

from dragoman import languages
from dragoman.audio.passage import Passage
from dragoman.engines.lanes import Engine
from dragoman.engines.passages import retimed
from dragoman.engines.runtime.child import Crashed
from dragoman.engines.translation.translator import in_own_language, translated
from dragoman.errors import LanguageError
from dragoman.flow import Audio, Emit, Inbox, Message, Service, Urgency, service, urgency_of
from dragoman.flow.service import Reader
from dragoman.settings import Role
from dragoman.text.detect import language_of
from dragoman.text.protection import protect
from dragoman.text.protection.protect import Answer, Protected
from dragoman.text.sentences import separator


@dataclass(frozen=True, slots=True)
class Custom:
    """A service that is a model, a function from a list to a list, also has its `engine`.

    As a translator it is given sentences, unless it takes texts `whole`, and those are masked and checked if
    it is to be `protected`. If it is no model, a call in the bulk lane that takes over `timeout` seconds has
    hung. `languages` are the codes and the pairs that it serves, unless it serves all.
    """

    name: str
    service: Service[Any, Any]
    engine: Callable[[], Engine[Any, Any]] | None = None
    whole: bool = False
    timeout: float | None = None
    role: Role | None = None
    languages: Sequence[tuple[str, ...]] = ()
    protected: bool = False
    drafts: bool = True
    loading: Callable[[str | None, str | None], Awaitable[None]] | None = None

    def bind(self, role: Role | None, source: str | None, target: str | None) -> Service[Any, Any]:
        if role == "translator":
            assert target
            return self._translator(target)
        if role:
            return self._recognizer(source) if role == "recognizer" else self._voice(target)
        return self._as_it_is() if self.timeout or not self.drafts else self.service

    async def load(self, role: Role | None, source: str | None, target: str | None) -> None:
        if self.loading:
            await self.loading(source, target)

    def require(self, *needed: str | None) -> None:
        """Raise unless it serves a language, or a pair. None stands for one that is not known yet."""
        if not languages.serves(self.languages, needed):
            asked = "-".join(code or "any" for code in needed)
            raise LanguageError(
                f"{self.name} serves only {', '.join(map('-'.join, self.languages))}, not {asked}"
            )

    def _as_it_is(self) -> Service[Any, Any]:
        async def call(inbox: Inbox[Any], emit: Emit[Any]) -> None:
            async def wanted() -> Message[Any]:
                while not ((message := await anext(inbox)).final or self.drafts):
                    pass
                if self.timeout and urgency_of(message) is Urgency.BULK:
                    limit.reschedule(asyncio.get_running_loop().time() + self.timeout)
                return message

            async with self._watched(None) as limit:
                await self.service.call(Reader(wanted), emit)

        return replace(self.service, call=call)

    def _translator(self, target: str) -> Service[str, str]:
        """It is asked for one sentence at a time, and whatever it emits is joined into the translation."""

        @service(takes=str, gives=str)
        async def translate(inbox: Inbox[str], emit: Emit[str]) -> None:
            async for message in inbox:
                if message.final or self.drafts:
                    asking = _Asking(self, retimed(in_own_language(message)), target)
                    self.require(asking.message.meta.get("source"), target)
                    done = await translated(asking.message, target, self.name, asking.whole)
                    ours = {"source": message.meta.get("source"), "target": target}
                    await emit(done.content, **{**done.meta, **asking.noted, **ours})

        return translate

    def _recognizer(self, source: str | None) -> Service[Audio, str]:
        """Without a `source`, the language is what the service says, or else that of its words."""
        given = source or (self.languages[0][0] if len(self.languages) == 1 else None)

        @service(takes=Audio, gives=str)
        async def recognise(inbox: Inbox[Audio], emit: Emit[str]) -> None:
            async for message in inbox:
                if not (message.final or self.drafts):
                    continue
                self.require(given)
                asked = replace(message, meta={**message.meta, "source": given, "language": None})
                said = await self.ask(asked, str)
                if text := " ".join(each.content for each in said).strip():
                    told = said[-1].meta["language"] or said[-1].meta["source"]
                    language = language_of(text, told)
                    start = message.meta.get("start", 0.0)
                    end = message.meta.get("end", start + message.content.seconds)
                    ours = {"source": language, "language": language, "start": start, "end": end}
                    ours |= {"passages": [Passage(start, end, text)], "engine": self.name, "warnings": ()}
                    await emit(text, **{**_added(asked, said), **ours})

        return recognise

    def _voice(self, language: str | None) -> Service[str, Audio]:
        @service(takes=str, gives=Audio)
        async def speak(inbox: Inbox[str], emit: Emit[Audio]) -> None:
            async for message in inbox:
                if message.final and message.content.strip():
                    spoken = language or message.meta.get("language")
                    self.require(spoken)
                    asked = replace(message, meta={**message.meta, "target": spoken, "owed": True})

                    async def play(said: Message[Audio], asked: Message[str] = asked) -> None:
                        ours = {"voice": self.name, "engine": self.name, "read": len(asked.content)}
                        if said.final:
                            await emit(said.content, **{**_added(asked, [said]), **ours})

                    await self._serve(asked, Audio, play)

        return speak

    async def ask(self, message: Message[Any], gives: type) -> list[Message[Any]]:
        """What it finally says to a segment of one message."""
        said: list[Message[Any]] = []

        async def keep(output: Message[Any]) -> None:
            said.append(output)

        await self._serve(message, gives, keep)
        return [output for output in said if output.final or not message.final]

    async def _serve(
        self, message: Message[Any], gives: type, send: Callable[[Message[Any]], Awaitable[None]]
    ) -> None:
        unread = [message]

        async def read() -> Message[Any]:
            if not unread:
                raise StopAsyncIteration
            return unread.pop()

        async with self._watched(self.timeout if urgency_of(message) is Urgency.BULK else None):
            await Service(self.service.call, self.service.takes, gives).serve(self.name, Reader(read), send)

    @asynccontextmanager
    async def _watched(self, seconds: float | None) -> AsyncIterator[asyncio.Timeout]:
        try:
            async with asyncio.timeout(seconds) as limit:
                yield limit
        except TimeoutError:
            if limit.expired():
                raise Crashed(f"{self.name} hung") from None
            raise


class _Asking:
    """A translator at work on one message, in the shape that text protection drives."""

    def __init__(self, custom: Custom, message: Message[str], target: str) -> None:
        self.message, self.target = message, target
        self.source: str = message.meta.get("source") or "en"
        self.noted: dict[str, Any] = {}
        self._custom = custom

    async def whole(self, text: str) -> Protected:
        if self._custom.protected:
            return await protect.translate(text, self)
        return Protected((await self.translate(text)).text)

    def reads(self, character: str) -> bool:
        return True

    writes = reads

    async def translate(self, sentence: str, *, thorough: bool = False) -> Answer:
        meta = {**self.message.meta, "target": self.target, "thorough": thorough}
        meta["owed"] = not self._custom.protected  # Protection has its own answer to silence.
        asked = Message(sentence, meta, self.message.final, self.message.segment)
        said = await self._custom.ask(asked, str)
        self.noted |= _added(asked, said)
        text = separator(self.target).join(each.content for each in said)
        return Answer(text, finished=self.noted.pop("finished", True))


def _added(asked: Message[Any], said: Sequence[Message[Any]]) -> dict[str, Any]:
    """The metadata that a service set, but for what its role decides."""
    return {
        key: value
        for each in said
        for key, value in each.meta.items()
        if value is not asked.meta.get(key) and key not in ("engine", "warnings", "passages", "language")
    }
