"""Voice activity detection: the first stage of every graph that listens."""

import asyncio
from collections.abc import Callable

from dragoman.audio.decoding.recording import RATE
from dragoman.audio.stretch import Stretch
from dragoman.engines.speech.cutter import Cutter
from dragoman.engines.speech.silero import Silero
from dragoman.errors import InputError
from dragoman.flow import Audio, Emit, Inbox, Service, service

# All in seconds. A silence this long is more often the start of a pause than a gap between two words.
_PAUSE_BEGINS = 0.09
_DRAFT_EVERY = 0.8
# Less sound than this is judged sooner than a thread could be woken for it.
_BRIEF = 0.3


def voice_activity(
    pause: float, longest: float, *, drafts: Callable[[], bool] = lambda: False
) -> Service[Audio, Audio]:
    """A segmenter that emits stretches of speech, with their `start`, `end` and spans of `speech`.

    While `drafts` allows, the stretch so far is emitted as it grows. When a pause begins it is emitted as
    `settled`, so that the work on it is done by the time that the pause is confirmed.
    """

    @service(takes=Audio, gives=Audio)
    async def segment(inbox: Inbox[Audio], emit: Emit[Audio]) -> None:
        detector, cutter, drafter = Silero(), Cutter(pause, longest), _Drafter()

        def listen(audio: Audio) -> list[Stretch]:
            return cutter.feed(audio.pcm, detector(audio.samples))

        async def send(stretch: Stretch, *, final: bool = True, settled: bool = False) -> None:
            times = {"start": stretch.start, "end": stretch.start + stretch.audio.seconds}
            await emit(stretch.audio, final=final, settled=settled, speech=stretch.speech, **times)

        async for message in inbox:
            audio = message.content
            if audio.rate != RATE:
                raise InputError(f"voice activity detection takes audio at {RATE} Hz, not {audio.rate}")
            for stretch in (
                listen(audio) if audio.seconds < _BRIEF else await asyncio.to_thread(listen, audio)
            ):
                await send(stretch)
            if (draft := drafter.due(cutter, audio.seconds)) and drafts():
                await send(draft, final=False, settled=drafter.pausing)
        for stretch in cutter.finish():
            await send(stretch)

    return segment


class _Drafter:
    def __init__(self) -> None:
        self.pausing = True
        self._spoken = 0.0

    def due(self, cutter: Cutter, seconds: float) -> Stretch | None:
        """The draft, if it is time for one now that the cutter has had `seconds` more."""
        was_pausing, self.pausing = self.pausing, cutter.silence >= _PAUSE_BEGINS
        self._spoken += 0.0 if self.pausing else seconds
        if self._spoken >= _DRAFT_EVERY or (self.pausing and not was_pausing):
            self._spoken = 0.0
            return cutter.peek()
        return None
