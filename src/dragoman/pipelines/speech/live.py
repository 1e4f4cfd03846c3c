"""Interpreting a live stream: sound in, events out."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterable, AsyncIterator, Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from dragoman import languages
from dragoman.audio.decoding.recording import RATE
from dragoman.audio.resample import Resampler
from dragoman.engines.speech.cutter import FRAME
from dragoman.engines.speech.vad import voice_activity
from dragoman.errors import InputError, Overloaded, problem_of
from dragoman.flow import Audio, Closed, Message, Service, Urgency, run, task_group
from dragoman.pipelines.plans import graphs, preload
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.plans.speech_translation import SpeechTranslation
from dragoman.pipelines.results import Event
from dragoman.pipelines.speech.lag import Load, Pace
from dragoman.pipelines.speech.playback import Playback, in_time
from dragoman.settings import LiveSettings

RATES = range(8_000, 192_001)

_WINDOW = 4
_FRAME_SECONDS = FRAME / RATE
# With more frames than this unread, a draft would be out of date before it was made.
_BEHIND = 16
_WATCH_EVERY = 0.5
# A backlog is taken this many frames at a time. A recording waits between them, to leave others the loop.
_AT_ONCE, _BREATHER = 8, 0.002
# After this many seconds of silence, frames are left to gather, which costs less. The next speech is then
# noticed up to a quarter of a second late, which is long before a draft or a pause could be due.
_IDLE = 2.0


class Interpreter:
    """Runs one live stream through a plan. Its arguments are checked when it is made.

    `tell` gets each event, and must not block. `on_lag` gets each segment's lag, and
    `on_transcript` each transcript event with its message's metadata.
    """

    def __init__(
        self,
        plan: Plan,
        settings: LiveSettings,
        tell: Callable[[Event], None],
        *,
        rate: int = RATE,
        speak: str | Sequence[str] | None = None,
        on_lag: Callable[[float], None] = lambda _: None,
        on_transcript: Callable[[Event, Mapping[str, Any]], None] | None = None,
    ) -> None:
        if rate not in RATES:
            raise InputError(f"rate must be from {RATES[0]} to {RATES[-1]} samples a second")
        spoken = languages.locales(speak) if speak else []
        self._speak = [languages.nearest(each, plan.targets) or each for each in spoken]
        if unknown := [code for code in self._speak if code not in plan.targets]:
            raise InputError(f"cannot speak {unknown[0]}, since it is not a target")
        self._plan = plan
        # A talk's targets come later.
        self._fallback = SpeechTranslation(plan, plan.targets or (("en",) if on_transcript else ()))
        self._on_transcript = on_transcript or (lambda *_: None)
        self._settings = settings
        self._tell = tell
        self._rate = rate
        self._on_lag = on_lag
        # It holds more than the worst lag, so that only a sender of recordings is ever made to wait.
        self._frames: asyncio.Queue[tuple[Audio, float] | None] = asyncio.Queue(
            int((2 * settings.lag + 5) / _FRAME_SECONDS)
        )
        self._due = 0.0
        self._is_idle = False
        self._drafted: dict[str, Event] = {}
        self._closed: Counter[int] = Counter()
        self._reported: dict[int, list[Exception]] = {}
        self._ends: dict[int, float] = {}
        self._cut = 0
        self._delivered = 0.0

    async def run(self, sound: AsyncIterable[bytes], load: Load, pace: Pace) -> None:
        """Tell `ready`, and then all that `sound` leads to. It is mono 16-bit PCM, cut anywhere."""
        await preload.for_speech(self._plan, self._speak)
        graph = await graphs.speech_graph(
            self._plan, self._segmenter(load, pace), _WINDOW, self._speak, self._fallback
        )
        playbacks: defaultdict[str, Playback] = defaultdict(Playback)
        self._tell(Event(type="ready"))

        async def handle(event: Message[Any] | Closed) -> None:
            if isinstance(event, Message):
                if isinstance(event.content, Audio) and event.known.get("urgency") == Urgency.STREAM:
                    event = replace(event, content=await in_time(playbacks[event.node], event))
                self._pass_on(event)
            elif event.outcome == "restart":
                playbacks[event.node].restart(event.segment)
                self._tell(Event(type="restart", segment=event.segment, target=graphs.target_of(event.node)))
            else:
                self._close(event)
                self._closed[event.segment] += 1
                if self._closed[event.segment] == len(graph.returned):
                    self._finish(event.segment, pace)

        async with task_group() as tasks:
            tasks.create_task(self._read(sound, pace))
            watching = tasks.create_task(self._watch(load, pace))
            await run(graph, self._inputs(pace), handle, eager=[*map(graphs.voice_of, self._speak)])
            watching.cancel()

    async def _read(self, sound: AsyncIterable[bytes], pace: Pace) -> None:
        """Apart from the graph, so that sound is timed when it arrives and not when its turn comes."""
        async for frame in frames(sound, self._rate):
            await self._frames.put((frame, pace.arrived(frame.seconds, awaited=self._frames.empty())))
        await self._frames.put(None)

    async def _inputs(self, pace: Pace) -> AsyncIterator[Message[Audio]]:
        ended = False
        while not ended:
            entries = [await self._frames.get()]
            entries += (self._frames.get_nowait() for _ in range(min(self._frames.qsize(), _AT_ONCE - 1)))
            ended = entries[-1] is None
            if heard := [entry for entry in entries if entry]:
                self._due = heard[-1][1]
                ahead = pace.is_ahead(self._due)
                meta = self._plan.meta(Urgency.REQUEST if ahead else Urgency.STREAM)
                yield Message(Audio(b"".join(frame.pcm for frame, _ in heard), RATE), meta)
                await asyncio.sleep(_BREATHER if ahead else 0)
                if self._is_idle and not (ahead or ended) and self._frames.empty():
                    await asyncio.sleep((_AT_ONCE - 1) * _FRAME_SECONDS)

    async def _watch(self, load: Load, pace: Pace) -> None:
        while not pace.shed:
            await asyncio.sleep(_WATCH_EVERY)
            if self._fallback.downloading:
                pace.excuse()
            load.review()
        raise Overloaded(
            f"this stream fell {pace.waiting:.0f} s behind (live.lag), and was ended; "
            f"its results are complete up to {self._delivered:.1f} s"
        )

    def _segmenter(self, load: Load, pace: Pace) -> Service[Audio, Audio]:
        def drafts() -> bool:
            return self._settings.drafts and self._frames.qsize() < _BEHIND and load.allows_drafts

        def on_cut(end: float) -> None:
            pace.segment_cut(self._due)
            self._ends[self._cut] = end
            self._cut += 1

        def on_silence(seconds: float) -> None:
            self._is_idle = seconds > self._settings.pause + _IDLE

        return voice_activity(self._settings.pause, self._settings.longest, drafts, on_cut, on_silence)

    def _pass_on(self, message: Message[Any]) -> None:
        meta = message.known
        if isinstance(message.content, Audio):
            self._tell(
                Event(
                    type="audio",
                    segment=message.segment,
                    target=graphs.target_of(message.node),
                    audio=message.content,
                )
            )
            return
        heard = message.node == graphs.TRANSCRIPT
        event = Event(
            type="transcript" if heard else "translation",
            segment=message.segment,
            text=message.content,
            final=message.final,
            start=round(meta["start"], 2),
            end=round(meta["end"], 2),
            source=meta["source"],
            target=None if heard else meta["target"],
            warnings=tuple(dict.fromkeys(meta.get("warnings", ()))),
        )
        shown = self._drafted.pop(message.node, None)
        if not message.final:
            self._drafted[message.node] = event
        if message.final or not shown or shown.text != event.text:
            self._tell(event)
            if heard:
                self._on_transcript(event, meta)

    def _close(self, closed: Closed) -> None:
        if draft := self._drafted.pop(closed.node, None):
            self._tell(withdrawn := replace(draft, text="", final=True, warnings=()))
            if closed.node == graphs.TRANSCRIPT:
                self._on_transcript(withdrawn, {})
        # An error closes every node after the one that raised it.
        if closed.error and closed.error not in (told := self._reported.setdefault(closed.segment, [])):
            told.append(closed.error)
            target = graphs.target_of(closed.node)
            self._tell(
                Event(type="error", segment=closed.segment, target=target, error=problem_of(closed.error))
            )

    def _finish(self, segment: int, pace: Pace) -> None:
        del self._closed[segment]
        self._reported.pop(segment, None)
        if segment in self._ends:
            self._delivered = self._ends.pop(segment)
            if (lag := pace.segment_finished()) is not None:
                self._on_lag(lag)


async def frames(sound: AsyncIterable[bytes], rate: int) -> AsyncIterator[Audio]:
    """Frames of the size and rate that voice activity is judged at, and a shorter last one."""
    resampler, given, ready = Resampler(RATE), bytearray(), bytearray()
    async for chunk in sound:
        given += chunk
        while whole := min(len(given) // 2, rate) * 2:
            audio = Audio(bytes(given[:whole]), rate)
            del given[:whole]
            if rate != RATE:
                audio = Audio.from_samples(resampler.push(audio.samples, rate), RATE)
            ready += audio.pcm
            while len(ready) >= 2 * FRAME:
                yield Audio(bytes(ready[: 2 * FRAME]), RATE)
                del ready[: 2 * FRAME]
    if rest := bytes(ready) + Audio.from_samples(resampler.flush(), RATE).pcm:
        yield Audio(rest, RATE)
