"""The built-in recogniser, translator, voice and language detector."""

from collections import deque
from collections.abc import Awaitable
from dataclasses import replace
from functools import partial
from typing import Any

from dragoman import languages
from dragoman.audio.decoding.recording import RATE
from dragoman.audio.resample import resampled
from dragoman.engines.engines import Engines, ModelEngine
from dragoman.engines.runtime.lanes import Engine
from dragoman.engines.services.component import Component
from dragoman.engines.services.roles import ROLES
from dragoman.engines.speech.recognizer import recognizer_service
from dragoman.engines.speech.vad import stretches
from dragoman.engines.speech.voice import voice_service
from dragoman.engines.translation.translator import Leg
from dragoman.errors import LanguageError
from dragoman.flow import Audio, Emit, Inbox, Message, Service, service
from dragoman.flow.service import Reader
from dragoman.models.tasks import Sentence, TranslationModel
from dragoman.settings import Role
from dragoman.text.detect import detect
from dragoman.text.protection.protect import Answer


class BuiltIn(Component):
    """An engine on the library's models."""

    finds_models = True

    @property
    def contents(self) -> tuple[type, type]:
        assert self.role
        return ROLES[self.role]

    def adapt(self, role: Role | None, source: str | None, target: str | None) -> Service[Any, Any]:
        if self.role == "voice":
            return voice_service(self.engines, target)
        return _taking_any_sound(self.engines, recognizer_service(self.engines, source))

    async def route(self, source: str | None, target: str) -> list[Leg]:
        """Text whose language is unknown has no words to translate."""
        return list(map(leg_of, await self.engines.route(source, target))) if source else []

    async def prepare(self, source: str | None, target: str | None) -> list[Engine[Any, Any]]:
        if self.role == "recognizer":
            return [(await self.engines.recognizer(source)).engine]
        if self.role == "voice" and target:
            return [(await self.engines.voice(target)).engine]
        return [each.engine for each in await self.engines.route(source, target)] if source and target else []

    def require(self, *needed: str | None) -> None:
        source, target = needed[0], needed[-1]
        if self.role == "translator" and source and target and not self.engines.covers(source, target):
            pair = f"{languages.name(source)} to {languages.name(target)}"
            raise LanguageError(
                f"there is no model from {pair}; name one in models.translators in the settings"
            )


def leg_of(found: ModelEngine[TranslationModel]) -> Leg:
    def ask(message: Message[str], sentence: Sentence, _: object) -> Awaitable[Answer]:
        return found.engine.serving(message)(sentence)

    model = found.model
    searches = model.protected  # What cannot go astray is a conversion, and has one answer.
    return Leg(
        found.label or model.name,
        model.identity,
        *model.pair,
        ask,
        model.protected,
        model.reads,
        model.writes,
        searches,
        model.takes_terms(found.device),
    )


def _taking_any_sound(engines: Engines, listener: Service[Audio, str]) -> Service[Audio, str]:
    """Sound that is not as voice activity detection left it, such as a voice's, is put through that first."""

    async def call(inbox: Inbox[Audio], emit: Emit[str]) -> None:
        ready: deque[Message[Audio]] = deque()

        async def read() -> Message[Audio]:
            while not ready:
                message = await anext(inbox)
                if _is_stretch(message):
                    return message
                ready.extend(await engines.threads.in_lane_of(message, partial(_cut, message)))
            return ready.popleft()

        await listener.call(Reader(read), emit)

    return replace(listener, call=call)


def _is_stretch(message: Message[Audio]) -> bool:
    audio, meta = message.content, message.known
    if "speech" not in meta or audio.rate != RATE:
        return False
    return abs(meta["end"] - meta["start"] - audio.seconds) < 0.001


def _cut(message: Message[Audio]) -> list[Message[Audio]]:
    audio = resampled(message.content, RATE)
    offset = message.known.get("start", 0.0)
    return [
        replace(message, content=each.audio).with_meta(start=offset + each.start, speech=each.speech)
        for each in stretches([audio])
    ]


def detector(engines: Engines) -> Service[str, str]:
    """Gives text a `language` and a `confidence` for routers. Text with no words keeps what it had."""

    @service(takes=str, gives=str)
    async def identify(inbox: Inbox[str], emit: Emit[str]) -> None:
        async for message in inbox:
            meta = message.known
            work = partial(detect, message.content, engines.offered)
            if found := await engines.threads.in_lane_of(message, work):
                untranslated = meta.get("language") == meta.get("source")
                await emit(
                    message.content,
                    language=found.language,
                    source=found.language if untranslated else meta.get("source"),
                    confidence=round(found.confidence, 3),
                )
            else:
                await emit(message.content)

    return identify
