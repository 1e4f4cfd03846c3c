"""Transcribing and translating a recording, in memory that does not grow with its sound."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from dragoman.audio.stretch import LONGEST
from dragoman.engines.speech.vad import packing, voice_activity
from dragoman.errors import explained
from dragoman.flow import Audio, Closed, Message, Urgency, run
from dragoman.flow.meta import Passage, with_label
from dragoman.pipelines.io.inputs import InputFile
from dragoman.pipelines.io.outputs import OutputFile, speaks
from dragoman.pipelines.plans import graphs
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.results import Provenance, Result, Segment, Transcript
from dragoman.pipelines.speech import speakers
from dragoman.text.sentences import separator

OnSegment = Callable[[Segment], None]

# Enough to fill every worker's batch twice. Each holds up to a megabyte of sound, or of speech made ahead.
WINDOW = 24


@dataclass(slots=True)
class _Track:
    """All that one node has said: the transcript, or one translation."""

    passages: list[Passage] = field(default_factory=list)
    segments: list[Segment] = field(default_factory=list)
    provenance: Provenance = field(default_factory=Provenance)

    def add(self, message: Message[str]) -> list[Segment]:
        meta = message.known
        passages = meta["passages"]
        new = segments_of(passages, str(meta["source"]), meta.get("target"))
        self.passages += passages
        self.segments += new
        self.provenance.note(meta, f"from {_clock(meta['start'])} to {_clock(meta['end'])}")
        return new

    @property
    def text(self) -> str:
        return "".join(separator(s.target or s.source) + s.text for s in self.segments).lstrip()

    def result(self, source: str | None, target: str, *, with_segments: bool) -> Result:
        engine, warnings = self.provenance.engine, self.provenance.warnings
        return Result(
            source=source,
            target=target,
            text=self.text,
            engine=engine,
            warnings=warnings,
            confidence=self.provenance.confidence,
            match=self.provenance.match,
            segments=tuple(self.segments) if with_segments else None,
        )


async def listen(
    plan: Plan,
    recording: InputFile,
    outputs: Mapping[str, OutputFile],
    on_segment: OnSegment | None,
    on_text: Callable[[Message[str]], None] = lambda _: None,
) -> tuple[Transcript, list[Result]]:
    """Transcribe a recording, and translate it into the plan's targets.

    `outputs` are by target, or under `graphs.TRANSCRIPT`. A recording of unknown length is bulk work.
    """
    source, targets = plan.source, plan.targets
    tracks: defaultdict[str, _Track] = defaultdict(_Track)

    async def collect(event: Message[Any] | Closed) -> None:
        if isinstance(event, Closed):
            if event.error:
                raise explained(event.error)
        elif isinstance(event.content, Audio):
            outputs[str(graphs.target_of(event.node))].add_speech(event.content)
        else:
            on_text(event)
            for segment in tracks[event.node].add(event):
                if on_segment:
                    on_segment(segment)
            if event.known["urgency"] is Urgency.BULK and event.node == graphs.TRANSCRIPT:
                plan.engines.report("Listening", int(event.known["end"]), int(recording.seconds or 0) or None)

    recording.speakers_from = plan.speakers.parts if plan.speakers else None
    async with recording.sound() as chunks:
        short = recording.seconds is not None and recording.seconds <= LONGEST
        meta = plan.meta_for_results(Urgency.REQUEST if short else Urgency.BULK)
        segmenter = voice_activity(*packing(one_language=bool(source)))
        if recording.speakers_from:
            segmenter = speakers.with_turns(segmenter, recording.turns)
        elif plan.speakers:
            segmenter = speakers.diarizing(segmenter, plan, plan.speakers.count, recording.seconds)
        graph = await graphs.speech_graph(plan, segmenter, WINDOW, targets if speaks(outputs) else ())
        await run(graph, (Message(chunk, meta) async for chunk in chunks), collect)

    for name, output in outputs.items():
        await asyncio.to_thread(write_passages, output, tracks[name].passages)
    for name in (graphs.TRANSCRIPT, *targets):
        tracks[name].provenance.warn(recording.warnings)

    heard = tracks[graphs.TRANSCRIPT]
    source = source or _most_spoken(heard.segments)
    transcript = Transcript(
        source=source,
        transcript=heard.text,
        segments=tuple(heard.segments),
        engine=heard.provenance.engine,
        warnings=heard.provenance.warnings,
    )
    return transcript, [
        tracks[target].result(source, target, with_segments=bool(plan.speakers)) for target in targets
    ]


def segments_of(passages: Iterable[Passage], source: str, target: str | None) -> list[Segment]:
    return [
        Segment(
            start=round(each.start, 2),
            end=round(each.end, 2),
            text=each.text,
            source=source,
            target=target,
            speaker=each.speaker,
        )
        for each in passages
    ]


def write_passages(output: OutputFile, passages: Sequence[Passage]) -> None:
    """In a file of text, each line begins with its speaker."""
    if output.kind == "text":
        passages = [replace(each, text=with_label(each.text, each.speaker)) for each in passages]
    output.set_passages(passages)


def _most_spoken(segments: Sequence[Segment]) -> str | None:
    seconds: defaultdict[str, float] = defaultdict(float)
    for segment in segments:
        seconds[segment.source] += segment.end - segment.start
    return max(seconds, key=seconds.__getitem__, default=None)


def _clock(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"
