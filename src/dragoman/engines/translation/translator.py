"""Translation as a service, for any translator: built in, a program, a function or a chat endpoint.

Here each gets the same-language check, the way through English, the cache and text protection. It reads a
message's `language`, or else its `source`, and adds `target`, `engine` and `warnings`. Recognised speech also
carries timed `passages`, which are translated one for one so that subtitles keep their times.
"""

from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

from dragoman.engines.cache import CacheKey, LegOutput
from dragoman.engines.engines import Engines
from dragoman.engines.passages import retimed, reworded, texts_of, written_in
from dragoman.engines.runtime.threads import Threads
from dragoman.flow import Emit, Inbox, Message, Service, service, together
from dragoman.flow.meta import custom_meta
from dragoman.models.routes import PIVOT
from dragoman.models.tasks import Sentence
from dragoman.text import chinese
from dragoman.text.protection import protect
from dragoman.text.protection.protect import Answer, Protected

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Leg:
    """A translator for one pair of languages.

    `ask` translates a sentence of a message, and may add metadata to the dictionary that it is given. Legs
    with one `identity` share cached answers, and one with none is always asked.
    """

    name: str
    identity: Hashable
    source: str | None
    target: str
    ask: Callable[[Message[str], Sentence, dict[str, Any]], Awaitable[Answer]]
    protected: bool = True
    reads: Callable[[str], bool] = lambda _: True
    writes: Callable[[str], bool] = lambda _: True


class Translator(Protocol):
    @property
    def drafts(self) -> bool:
        """Whether it is given a live stream's drafts too."""

    async def route(self, source: str | None, target: str) -> Sequence[Leg]:
        """No leg, one, or two through English. It raises if there is no way."""


def translator_service(translator: Translator, engines: Engines, target: str) -> Service[str, str]:
    @service(takes=str, gives=str)
    async def translate(inbox: Inbox[str], emit: Emit[str]) -> None:
        work = _Work(translator, engines)
        async for message in inbox:
            if (message.final or translator.drafts) and (given := _for_target(message, target)):
                done = await work.translate(given, target)
                ours = {"source": message.known.get("source"), "target": target, "language": target}
                await emit(done.content, **{**done.meta, **ours})

    return translate


def pivot_service(translator: Translator, engines: Engines, targets: Sequence[str]) -> Service[str, str]:
    """Stands before the translators of several targets, and makes the English that more than one needs."""

    @service(takes=str, gives=str)
    async def share(inbox: Inbox[str], emit: Emit[str]) -> None:
        work = _Work(translator, engines)
        async for message in inbox:
            sharers = []
            wanted = message.content and (message.final or translator.drafts)
            if wanted and not message.known.get("via_english"):
                for target in targets:
                    legs = await translator.route(written_in(message), target)
                    if legs and legs[0].target == PIVOT:
                        sharers.append(target)
            if len(sharers) > 1:
                await emit(message, english=await work.translate(message, PIVOT), via_english=sharers)
            else:
                await emit(message)

    return share


def _for_target(message: Message[str], target: str) -> Message[str] | None:
    """The text to translate into a target. A draft has none if that is to be English still to be made."""
    if target not in message.known.get("via_english", ()):
        return message
    if english := message.known.get("english"):
        return replace(message, content=english.content, meta={**message.meta, **english.meta})
    return message if message.final else None


@dataclass(slots=True)
class _Work:
    """One segment's translations. They are kept, since a final mostly repeats the draft before it."""

    translator: Translator
    engines: Engines
    earlier: dict[CacheKey, LegOutput] = field(default_factory=dict)

    async def translate(self, message: Message[str], target: str) -> Message[str]:
        if message.content:
            message = retimed(message)
            for leg in await self.translator.route(written_in(message), target):
                message = await self._along(leg, message)
        return message

    async def _along(self, leg: Leg, message: Message[str]) -> Message[str]:
        if len(texts := texts_of(message)) == 1:
            done = [await self._text(leg, message, texts[0])]
        else:
            done = await together(self._text(leg, message, text) for text in texts)
        meta, warnings = dict(message.meta), list(message.known.get("warnings", ()))
        for each in done:
            meta |= each.meta
            warnings += each.result.warnings
        engines = (*message.known.get("engine", ()), leg.name)
        message = reworded(replace(message, meta=meta), [each.result.text for each in done], leg.target)
        return message.with_meta(
            source=leg.target, language=leg.target, engine=engines, warnings=tuple(warnings)
        )

    async def _text(self, leg: Leg, message: Message[str], text: str) -> LegOutput:
        # A translator may go by metadata that the operator's own services have set.
        if leg.identity is None or custom_meta(message.meta):
            return await _Call(leg, message, self.engines.threads).whole(text)
        key = CacheKey(message.known.get("tenant", ""), leg.identity, leg.source, leg.target, text)
        done = self.earlier.get(key) or (self.engines.cache.get(key) if message.final else None)
        done = self.earlier[key] = done or await _Call(leg, message, self.engines.threads).whole(text)
        if message.final:
            self.engines.cache.put(key, done)
        return done


class _Call:
    """A leg at work on one text, in the shape that text protection drives."""

    def __init__(self, leg: Leg, message: Message[str], threads: Threads) -> None:
        self.source, self.target = leg.source or PIVOT, leg.target
        self.reads, self.writes = leg.reads, leg.writes
        self._leg, self._message, self._threads = leg, message, threads
        self._said: dict[str, Any] = {}

    async def whole(self, text: str) -> LegOutput:
        if self._leg.protected:
            return LegOutput(await protect.translate(text, self), self._said)
        return LegOutput(Protected((await self.translate(text)).text), self._said)

    async def compute(self, step: Callable[[], T]) -> T:
        return await self._threads.compute(self._message, step)

    async def translate(self, sentence: str, *, masks: Sequence[str] = (), thorough: bool = False) -> Answer:
        asked = Sentence(sentence, self.source, self.target, thorough, masks=tuple(masks))
        answer = await self._leg.ask(self._message, asked, self._said)
        if self.target in chinese.SCRIPTS:
            return replace(answer, text=chinese.in_script(answer.text, self.target))
        return answer
