"""Translation as a service: protected, and through English where no model goes direct.

It reads a message's `language`, or else its `source`, and adds `target`, `engine` and `warnings`. Recognised
speech also carries timed `passages`, which are translated one for one so that subtitles keep their times.
"""

from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dragoman.audio.passage import Passage
from dragoman.engines.backends.seq2seq import Hypothesis, Sentence
from dragoman.engines.engines import Engines, Leg
from dragoman.engines.passages import retimed
from dragoman.errors import LanguageError, ModelError
from dragoman.flow import Emit, Inbox, Message, Service, service, together
from dragoman.text.protection import protect
from dragoman.text.protection.protect import Answer, Protected
from dragoman.text.sentences import separator

# What one segment has had translated. A final mostly repeats the draft before it.
_Done = dict[tuple[str, str, str], Protected]


def translator(engines: Engines, target: str) -> Service[str, str]:
    @service(takes=str, gives=str)
    async def translate(inbox: Inbox[str], emit: Emit[str]) -> None:
        earlier: _Done = {}
        async for message in inbox:
            if message.final or target not in message.meta.get("lacking", ()):
                done = await _translate(engines, in_own_language(message), target, earlier)
                ours = {"source": message.meta.get("source"), "target": target, "language": target}
                await emit(done.content, **{**done.meta, **ours})

    return translate


def pivot(engines: Engines, targets: Sequence[str]) -> Service[str, str]:
    """Stands before several translators, and adds the `english` that more than one of them would make."""

    @service(takes=str, gives=str)
    async def share(inbox: Inbox[str], emit: Emit[str]) -> None:
        earlier: _Done = {}
        async for message in inbox:
            sharers = 0
            if message.content and "lacking" not in message.meta:
                sharers = sum([await _goes_through_english(engines, message, target) for target in targets])
            if sharers > 1:
                await emit(message.content, english=await _translate(engines, message, "en", earlier))
            else:
                await emit(message.content)

    return share


async def lacks_route(engines: Engines, source: str, target: str) -> bool:
    """Whether `target` can be reached only from the recogniser's English. Raises if it cannot at all."""
    try:
        await engines.route(source, target)
    except (LanguageError, ModelError):
        if source == "en":
            raise
        await engines.route("en", target)
        return True
    return False


def in_own_language(message: Message[str]) -> Message[str]:
    """A stream's `source` may have been translated already. This makes it the text's own `language`."""
    language = message.meta.get("language")
    if language in (None, message.meta.get("source")):
        return message
    return replace(message, meta={**message.meta, "source": language})


async def translated(
    message: Message[str],
    target: str,
    engine: str,
    translate: Callable[[str], Coroutine[Any, Any, Protected]],
) -> Message[str]:
    """A message with its text, or each of its passages, put through `translate`."""
    made = (*message.meta.get("engine", ()), engine)
    meta = {**message.meta, "source": target, "language": target, "engine": made}
    passages: Sequence[Passage] | None = meta.get("passages")
    if passages is None:
        done = [await translate(message.content)]
    else:
        done = await together(translate(passage.text) for passage in passages)
        meta["passages"] = [Passage(p.start, p.end, new.text) for p, new in zip(passages, done, strict=True)]
    meta["warnings"] = (*meta.get("warnings", ()), *(warning for each in done for warning in each.warnings))
    return replace(message, content=separator(target).join(each.text for each in done), meta=meta)


async def _goes_through_english(engines: Engines, message: Message[str], target: str) -> bool:
    if target in message.meta.get("lacking", ()):
        return True
    route = await engines.route(message.meta["source"], target)
    return bool(route) and route[0].target == "en"


async def _translate(engines: Engines, message: Message[str], target: str, earlier: _Done) -> Message[str]:
    if not message.content or not message.meta.get("source"):
        return message
    message = retimed(message)
    if "english" in message.meta and await _goes_through_english(engines, message, target):
        english = message.meta["english"]
        message = replace(message, content=english.content, meta={**message.meta, **english.meta})
    for leg in await engines.route(message.meta["source"], target):
        message = await _along(engines, leg, message, earlier)
    return message


async def _along(engines: Engines, leg: Leg, message: Message[str], earlier: _Done) -> Message[str]:
    model = _Model(leg, leg.engine.serving(message))

    async def translate(text: str) -> Protected:
        key = message.meta.get("tenant", ""), leg.engine.name, leg.source, leg.target, text
        done = earlier.get(key[2:]) or (engines.cache.get(key) if message.final else None)
        done = done or await protect.translate(text, model)
        earlier[key[2:]] = done
        if message.final:
            engines.cache.put(key, done)
        return done

    return await translated(message, leg.target, leg.engine.name, translate)


@dataclass(frozen=True, slots=True)
class _Model:
    """A leg in the shape that text protection drives."""

    leg: Leg
    submit: Callable[[Sentence], Coroutine[Any, Any, Hypothesis]]

    @property
    def source(self) -> str:
        return self.leg.source

    @property
    def target(self) -> str:
        return self.leg.target

    def reads(self, character: str) -> bool:
        return self.leg.vocabulary.reads(character)

    def writes(self, character: str) -> bool:
        return self.leg.vocabulary.writes(character)

    async def translate(self, sentence: str, *, thorough: bool = False) -> Answer:
        output = await self.submit(Sentence(self.leg.vocabulary.encode(sentence), thorough))
        return Answer(self.leg.vocabulary.decode(output.tokens), output.finished, output.doubtful)
