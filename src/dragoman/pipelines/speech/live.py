"""Interpreting a live stream: sound in, events out."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterable, Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from dragoman import languages
from dragoman.audio.decoding.recording import RATE
from dragoman.engines.drafts import Steadiness
from dragoman.engines.speech.simultaneous import give_heard, simultaneous
from dragoman.engines.speech.vad import voice_activity
from dragoman.errors import InputError, Overloaded, problem_of
from dragoman.flow import Audio, Closed, Graph, Message, Service, Urgency, run, task_group
from dragoman.flow.stream import answer_to
from dragoman.pipelines.plans import graphs, preload
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.plans.speech_translation import SpeechTranslation
from dragoman.pipelines.results import Event
from dragoman.pipelines.speech.intake import Intake
from dragoman.pipelines.speech.lag import Load, Pace
from dragoman.pipelines.speech.playback import Playback, in_time
from dragoman.settings import LiveSettings

RATES = range(8_000, 192_001)

_WINDOW = 4
_WATCH_EVERY = 0.5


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
        self._drafted: dict[str, Event] = {}
        self._steadiness: defaultdict[str, Steadiness] = defaultdict(Steadiness)
        self._closed: Counter[int] = Counter()
        self._reported: dict[int, list[Exception]] = {}

    async def run(self, sound: AsyncIterable[bytes], load: Load, pace: Pace) -> None:
        """Tell `ready`, and then all that `sound` leads to. It is mono 16-bit PCM, cut anywhere."""
        await preload.for_speech(self._plan, self._speak)
        intake = Intake(self._plan, self._settings, load, pace)
        graph = await self._graph(intake)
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
                    self._finish(event.segment, intake)

        async with task_group() as tasks:
            tasks.create_task(intake.read(sound, self._rate))
            watching = tasks.create_task(self._watch(load, pace, intake))
            await run(graph, intake.messages(), handle, eager=[*map(graphs.voice_of, self._speak)])
            watching.cancel()

    async def _watch(self, load: Load, pace: Pace, intake: Intake) -> None:
        while not pace.shed:
            await asyncio.sleep(_WATCH_EVERY)
            if self._fallback.downloading:
                pace.excuse()
            load.review()
        raise Overloaded(
            f"this stream fell {pace.waiting:.0f} s behind (live.lag), and was ended; "
            f"its results are complete up to {intake.delivered:.1f} s"
        )

    async def _graph(self, intake: Intake) -> Graph:
        """Another's recogniser may time no words, and cost money for each call. It is cut only at pauses."""
        plan, pause, longest = self._plan, self._settings.pause, self._settings.longest
        if plan.recognizer.finds_models:
            hear = partial(answer_to, Graph(*await graphs.recognising(plan, graphs.TRANSCRIPT)))
            segmenter = simultaneous(hear, pause, longest, intake)
            recognizer = Service(give_heard, gives=str, plumbing=True)
        else:
            segmenter, recognizer = voice_activity(pause, longest, intake), None
        return await graphs.speech_graph(
            plan, segmenter, _WINDOW, self._speak, self._fallback, recognizer=recognizer
        )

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
        stable = None
        if not message.final:
            stable = self._steadiness[message.node].stable(message.segment, message.content, meta)
            if stable is None:
                return
        event = Event(
            type="transcript" if heard else "translation",
            segment=message.segment,
            text=message.content,
            final=message.final,
            stable=stable,
            start=round(meta["start"], 2),
            end=round(meta["end"], 2),
            source=meta["source"],
            target=None if heard else meta["target"],
            warnings=tuple(dict.fromkeys(meta.get("warnings", ()))),
        )
        shown = self._drafted.pop(message.node, None)
        if not message.final:
            self._drafted[message.node] = event
        if message.final or not shown or (shown.text, shown.stable) != (event.text, stable):
            self._tell(event)
            if heard:
                self._on_transcript(event, meta)

    def _close(self, closed: Closed) -> None:
        if draft := self._drafted.pop(closed.node, None):
            self._tell(withdrawn := replace(draft, text="", final=True, stable=None, warnings=()))
            if closed.node == graphs.TRANSCRIPT:
                self._on_transcript(withdrawn, {})
        # An error closes every node after the one that raised it.
        if closed.error and closed.error not in (told := self._reported.setdefault(closed.segment, [])):
            told.append(closed.error)
            target = graphs.target_of(closed.node)
            self._tell(
                Event(type="error", segment=closed.segment, target=target, error=problem_of(closed.error))
            )

    def _finish(self, segment: int, intake: Intake) -> None:
        del self._closed[segment]
        self._reported.pop(segment, None)
        if (lag := intake.finish(segment)) is not None:
            self._on_lag(lag)
