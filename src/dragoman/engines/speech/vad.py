"""Voice activity detection: the first stage of every graph that listens."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np
import onnxruntime
from faster_whisper.utils import get_assets_path
from numpy.typing import NDArray

from dragoman.audio.decoding.recording import RATE
from dragoman.audio.stretch import Stretch
from dragoman.engines.speech.cutter import FRAME, Cutter
from dragoman.errors import InputError
from dragoman.flow import Audio, Emit, Inbox, Service, service
from dragoman.models.onnx_runtime import onnx_session

# All in seconds. A silence this long is more often the start of a pause than a gap between two words.
PAUSE_BEGINS = 0.09
DRAFT_EVERY = 0.6
# Less sound than this is judged sooner than a thread could be woken for it.
_BRIEF = 0.3
# The samples before each frame that the model also sees.
_CONTEXT = 64
# After so many frames below this level, as from a muted microphone, the model has nothing more to say.
_SETTLED, _MUTED = 64, 4 / 32_768


class Pacing(Protocol):
    """A live stream, as its segmenter needs it."""

    @property
    def is_behind(self) -> bool:
        """Whether so much sound waits that a draft would be out of date before it was made."""

    @property
    def wants_drafts(self) -> bool: ...

    def on_cut(self, end: float) -> None:
        """A segment that ends at this time is about to be emitted."""

    def on_silence(self, seconds: float) -> None:
        """There has been no speech for so long."""

    def waiting(self) -> AbstractContextManager[None]:
        """A final waits for the recogniser."""


class Silero:
    """Silero's model for one stream of 16 kHz samples. It keeps its state from one chunk to the next."""

    def __init__(self) -> None:
        self._state = {name: np.zeros((1, 1, 128), np.float32) for name in "hc"}
        self._held = np.zeros(_CONTEXT, np.float32)
        self._muted = 0

    def __call__(self, samples: NDArray[np.float32]) -> list[float]:
        """The probability of speech in each frame that these samples complete."""
        held = np.concatenate([self._held, samples])
        frames = (len(held) - _CONTEXT) // FRAME
        self._held = held[frames * FRAME :]
        if not frames:
            return []
        self._muted = self._muted + frames if np.abs(held).max() < _MUTED else 0
        if self._muted > _SETTLED + frames:
            return [0.0] * frames
        windows = np.lib.stride_tricks.sliding_window_view(held, _CONTEXT + FRAME)[::FRAME]
        speech, *state = _session().run(None, {"input": np.ascontiguousarray(windows), **self._state})
        self._state = dict(zip("hc", state, strict=True))
        return [float(probability) for probability in speech.ravel()]


@cache
def _session() -> onnxruntime.InferenceSession:
    return onnx_session(Path(get_assets_path()) / "silero_vad_v6.onnx", threads=1)


class SpeechCutter(Cutter):
    """A `Cutter` that finds the speech itself, with Silero's model. Silence never reaches a recogniser."""

    def __init__(self, pause: float, longest: float) -> None:
        super().__init__(pause, longest)
        self._detector = Silero()

    def hear(self, audio: Audio) -> list[Stretch]:
        """The stretches that this sound completes."""
        if audio.rate != RATE:
            raise InputError(f"voice activity detection takes audio at {RATE} Hz, not {audio.rate}")
        return self.feed(audio.pcm, self._detector(audio.samples))


def packing(*, one_language: bool) -> tuple[float, float]:
    """The pause that ends a recording's stretch, and its greatest length, in seconds.

    Nobody waits, so a stretch fills a recogniser's window. It has one language, so a shorter pause ends it
    when that may change.
    """
    return 3.0 if one_language else 1.5, 29.0


def stretches(recording: Iterable[Audio], *, one_language: bool = True) -> Iterator[Stretch]:
    """A recording's stretches of speech. This blocks."""
    cutter = SpeechCutter(*packing(one_language=one_language))
    for audio in recording:
        yield from cutter.hear(audio)
    yield from cutter.finish()


def voice_activity(pause: float, longest: float, pacing: Pacing | None = None) -> Service[Audio, Audio]:
    """A segmenter that emits stretches of speech, with their `start`, `end` and spans of `speech`.

    While the `pacing` wants drafts, the stretch so far is emitted as it grows. When a pause begins it is
    emitted as `settled`, so that the work on it is done by the time that the pause is confirmed.
    """

    @service(takes=Audio, gives=Audio)
    async def segment(inbox: Inbox[Audio], emit: Emit[Audio]) -> None:
        cutter, drafter = SpeechCutter(pause, longest), _Drafter()

        async def send(stretch: Stretch, *, final: bool = True, settled: bool = False) -> None:
            times = {"start": stretch.start, "end": stretch.start + stretch.audio.seconds}
            if final and pacing:
                pacing.on_cut(times["end"])
            await emit(stretch.audio, final=final, settled=settled, speech=stretch.speech, **times)

        async for message in inbox:
            audio = message.content
            brief = audio.seconds < _BRIEF
            for stretch in cutter.hear(audio) if brief else await asyncio.to_thread(cutter.hear, audio):
                await send(stretch)
            if pacing:
                pacing.on_silence(cutter.silence)
                if (draft := drafter.due(cutter, audio.seconds)) and pacing.wants_drafts:
                    await send(draft, final=False, settled=drafter.pausing)
        for stretch in cutter.finish():
            await send(stretch)

    return segment


class _Drafter:
    """Says when a live stream's next draft is due."""

    def __init__(self) -> None:
        self.pausing = True
        self._spoken = 0.0

    def due(self, cutter: Cutter, seconds: float) -> Stretch | None:
        """The draft, if it is time for one now that the cutter has had `seconds` more."""
        was_pausing, self.pausing = self.pausing, cutter.silence >= PAUSE_BEGINS
        self._spoken += 0.0 if self.pausing else seconds
        if self._spoken >= DRAFT_EVERY or (self.pausing and not was_pausing):
            self._spoken = 0.0
            return cutter.peek()
        return None
