"""The built-in recogniser, translator and voice, in the shape that any component has."""

from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from dragoman import languages
from dragoman.audio.decoding.recording import RATE
from dragoman.audio.resample import resampled
from dragoman.engines.engines import Engines
from dragoman.engines.speech.cutter import Cutter
from dragoman.engines.speech.recognizer import recognizer
from dragoman.engines.speech.silero import Silero
from dragoman.engines.speech.voice import voice
from dragoman.engines.translation.translator import translator
from dragoman.errors import LanguageError
from dragoman.flow import Audio, Emit, Inbox, Message, Service
from dragoman.flow.service import Reader
from dragoman.settings import Role

_PAUSE, _LONGEST = 3.0, 29.0


@dataclass(frozen=True, slots=True)
class BuiltIn:
    name: str
    role: Role
    engines: Engines

    def bind(self, role: Role | None, source: str | None, target: str | None) -> Service[Any, Any]:
        if self.role == "recognizer":
            return _taking_any_sound(self.engines, recognizer(self.engines, source))
        if self.role == "voice":
            return voice(self.engines, target)
        assert target
        return translator(self.engines, target)

    async def load(self, role: Role | None, source: str | None, target: str | None) -> None:
        """As far as the languages are known."""
        if self.role == "recognizer":
            await (await self.engines.recognizer()).load()
        elif self.role == "voice" and target:
            await (await self.engines.voice(target)).load()
        elif source and target:
            for leg in await self.engines.route(source, target):
                await leg.engine.load()

    def require(self, *needed: str | None) -> None:
        source, target = needed[0], needed[-1]
        if self.role == "translator" and source and target and not self.engines.covers(source, target):
            pair = f"{languages.name(source)} to {languages.name(target)}"
            raise LanguageError(
                f"there is no model from {pair}; name one in models.translators in the settings"
            )


def _taking_any_sound(engines: Engines, listener: Service[Audio, str]) -> Service[Audio, str]:
    """Sound that is not as voice activity detection left it, such as a voice's, is put through that first."""
    hear: Callable[[Inbox[Audio], Emit[str]], Awaitable[None]] = listener.call

    async def call(inbox: Inbox[Audio], emit: Emit[str]) -> None:
        ready: deque[Message[Audio]] = deque()

        async def read() -> Message[Audio]:
            while not ready:
                message = await anext(inbox)
                ready.extend(
                    [message]
                    if _is_stretch(message)
                    else await engines.threads.in_lane_of(message, partial(_cut, message))
                )
            return ready.popleft()

        await hear(Reader(read), emit)

    return replace(listener, call=call)


def _is_stretch(message: Message[Audio]) -> bool:
    audio, meta = message.content, message.meta
    return (
        "speech" in meta and audio.rate == RATE and abs(meta["end"] - meta["start"] - audio.seconds) < 0.001
    )


def _cut(message: Message[Audio]) -> list[Message[Audio]]:
    audio, cutter = resampled(message.content, RATE), Cutter(_PAUSE, _LONGEST)
    offset = message.meta.get("start", 0.0)
    return [
        replace(
            message,
            content=each.audio,
            meta={**message.meta, "start": offset + each.start, "speech": each.speech},
        )
        for each in (*cutter.feed(audio.pcm, Silero()(audio.samples)), *cutter.finish())
    ]
