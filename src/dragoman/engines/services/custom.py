"""The operator's own services: programs, Python functions, chat endpoints and XML-RPC servers."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

from dragoman import languages
from dragoman.engines.runtime.child import Crashed
from dragoman.engines.runtime.lanes import Engine
from dragoman.engines.services.builtin import leg_of
from dragoman.engines.services.component import Component
from dragoman.engines.translation.translator import Leg
from dragoman.flow import Audio, Emit, Inbox, Message, Service, Urgency, service, urgency_of
from dragoman.flow.meta import Passage, custom_meta
from dragoman.flow.service import Reader
from dragoman.models.routes import differ_in_script, routes
from dragoman.models.tasks import Sentence
from dragoman.settings import Role
from dragoman.text.detect import language_of
from dragoman.text.protection.protect import Answer
from dragoman.text.sentences import separator


@dataclass(frozen=True, kw_only=True, eq=False)
class Custom(Component):
    """A service of the operator's, with the adapters that fit it to a role.

    One that is a model, a function from a list to a list, has an `engine` for a source and a target. For any
    other, a call in the bulk lane that takes over `timeout` seconds has hung.
    """

    service: Service[Any, Any]
    engine: Callable[[str | None, str | None], Engine[Any, Any] | None] = lambda *_: None
    timeout: float | None = None
    protected: bool = False
    cached: bool = True
    takes_terms: bool = False

    @property
    def contents(self) -> tuple[type | None, type | None]:
        return self.service.takes, self.service.gives

    def adapt(self, role: Role | None, source: str | None, target: str | None) -> Service[Any, Any]:
        if role:
            return self._recognizer(source) if role == "recognizer" else self._voice(target)
        return self._as_it_is() if self.timeout or not self.drafts else self.service

    async def route(self, source: str | None, target: str) -> list[Leg]:
        """Within one language, whatever its script, it is asked only if `languages` name that very pair."""
        self.require(source, target)
        if (
            source
            and differ_in_script(source, target)
            and not self.whole
            and (source, target) not in self.languages
        ):
            return list(map(leg_of, await self.engines.route(source, target)))
        pairs: Sequence[tuple[str | None, str]] = [(source, target)]
        if source and not self.whole and (source, target) not in self.languages:
            pairs = routes(source, target, lambda *pair: languages.serves(self.languages, pair))[0]
        identity = self if self.cached else None
        return [
            Leg(
                self.name,
                identity,
                *pair,
                partial(self._translate, pair[0]),
                self.protected,
                takes_terms=self.takes_terms,
            )
            for pair in pairs
        ]

    async def prepare(self, source: str | None, target: str | None) -> list[Engine[Any, Any]]:
        return [engine] if (engine := self.engine(source, target)) else []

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

    async def _translate(
        self, source: str | None, message: Message[str], sentence: Sentence, noted: dict[str, Any]
    ) -> Answer:
        """Whatever it emits for one sentence is joined into the translation."""
        asked = replace(message, content=sentence.text).with_meta(
            source=source,
            target=sentence.target,
            thorough=sentence.thorough,
            near_matches=[sentence.matches],
            wanted_terms=sentence.terms,
            answer_required=not self.protected,  # Protection has its own answer to silence.
        )
        said = await self.ask(asked, str)
        added = _added(asked, said)
        finished = added.pop("finished", True)
        # These are cached with the translation, so nothing is kept that belongs to this one message.
        noted |= custom_meta(added)
        if "confidence" in added:
            noted["confidence"] = added["confidence"]
        text = separator(sentence.target).join(each.content for each in said)
        return Answer(text, finished, confidence=_probability(added.get("confidence")))

    def _recognizer(self, source: str | None) -> Service[Audio, str]:
        """Without a `source`, the language is what the service says, or else that of its words."""
        given = source or (self.languages[0][0] if len(self.languages) == 1 else None)

        @service(takes=Audio, gives=str)
        async def recognise(inbox: Inbox[Audio], emit: Emit[str]) -> None:
            async for message in inbox:
                if not (message.final or self.drafts):
                    continue
                self.require(given)
                asked = message.with_meta(source=given, language=None)
                said = await self.ask(asked, str)
                if text := " ".join(each.content for each in said).strip():
                    told = said[-1].known["language"] or said[-1].known["source"]
                    language = language_of(text, told)
                    start = message.known.get("start", 0.0)
                    end = message.known.get("end", start + message.content.seconds)
                    ours = {"source": language, "language": language, "start": start, "end": end}
                    ours |= {"passages": [Passage(start, end, text)], "engine": self.name, "warnings": ()}
                    await emit(text, **{**_added(asked, said), **ours})

        return recognise

    def _voice(self, language: str | None) -> Service[str, Audio]:
        async def play(asked: Message[str], emit: Emit[Audio], said: Message[Audio]) -> None:
            ours = {"voice": self.name, "engine": self.name, "characters_spoken": len(asked.content)}
            if said.final:
                await emit(said.content, **{**_added(asked, [said]), **ours})

        @service(takes=str, gives=Audio)
        async def speak(inbox: Inbox[str], emit: Emit[Audio]) -> None:
            async for message in inbox:
                if message.final and message.content.strip():
                    spoken = language or message.known.get("language")
                    self.require(spoken)
                    asked = message.with_meta(target=spoken, answer_required=True)
                    await self._serve(asked, Audio, partial(play, asked, emit))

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


def _probability(value: object) -> float | None:
    return float(value) if isinstance(value, Real) and 0 <= float(value) <= 1 else None


def _added(asked: Message[Any], said: Sequence[Message[Any]]) -> dict[str, Any]:
    """The metadata that a service set, but for what its role decides."""
    return {
        key: value
        for each in said
        for key, value in each.meta.items()
        if value is not asked.meta.get(key) and key not in ("engine", "warnings", "passages", "language")
    }
