"""Dubbing a recording or subtitles in this process. Memory holds the text, and a few seconds of sound."""

import asyncio
import tempfile
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from dragoman.audio.dubbing import writing
from dragoman.audio.dubbing.mixing import Dub
from dragoman.audio.dubbing.original import Original
from dragoman.audio.encode import SPEECH_FORMATS, VIDEO_FORMATS
from dragoman.documents.document import Document
from dragoman.documents.formats import Format
from dragoman.engines.speech.vad import packing, voice_activity
from dragoman.errors import DragomanError, InputError, Problem, explained, os_errors_as
from dragoman.flow import Audio, Closed, Emit, Graph, Inbox, Message, Node, Service, Urgency, finishing, run
from dragoman.flow.meta import Passage, Turn
from dragoman.pipelines.arguments import SpeakerOptions
from dragoman.pipelines.dubbing import lines
from dragoman.pipelines.dubbing.lines import DubLine
from dragoman.pipelines.dubbing.takes import TOO_LONG, Dubber
from dragoman.pipelines.io.inputs import File, InputFile
from dragoman.pipelines.io.outputs import OutputFile, check_writable, drafting, extension_of
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.results import Provenance, Result, Segment, Translation
from dragoman.pipelines.speech import recordings, speakers
from dragoman.pipelines.speech.recordings import OnSegment
from dragoman.text.sentences import separator
from dragoman.timestamps import duration

T = TypeVar("T")

NO_SPEECH = Problem("no_speech", "there is no speech to dub, so the sound is the original's")
# So many lines that are too long are named, and the rest only counted.
_NAMED = 10


@dataclass(frozen=True, slots=True)
class Dubbing:
    """What a caller may say about a dub. `recording` is the video or sound that subtitles belong to."""

    timed: bool = False
    dub: bool = True
    recording: File | None = None

    def applies_to(self, extension: str | None) -> bool:
        """Whether an output with this extension is a dub. It raises if the options do not suit that."""
        if extension in VIDEO_FORMATS:
            return True
        videos, sounds = (", ".join(f".{each}" for each in own) for own in (VIDEO_FORMATS, SPEECH_FORMATS))
        if not self.dub:
            raise InputError(f"only a video can be left undubbed, so the output must be one of {videos}")
        if self.timed or self.recording is not None:
            if extension not in SPEECH_FORMATS:
                raise InputError(f"timed speech needs an output that is one of {sounds}, {videos}")
            return True
        return False


@dataclass(slots=True)
class _Script:
    """One target's lines, and its `result` before they are spoken."""

    lines: list[DubLine]
    result: Result


async def of_recording(
    plan: Plan, given: InputFile, asked: Dubbing, paths: Mapping[str, Path], on_segment: OnSegment | None
) -> Translation:
    if asked.recording is not None:
        raise InputError(f"{given.name} is a recording itself; another is taken only beside subtitles")
    heard: dict[str | None, list[Segment]] = {target: [] for target in (None, *plan.targets)}

    def keep(segment: Segment) -> None:
        heard[segment.target].append(segment)
        if on_segment and not segment.target:  # A translation may yet be shortened.
            on_segment(segment)

    with ExitStack() as cleanup:
        original = await _opened(given, cleanup)
        outputs = await _drafts(original, paths, [given.path], cleanup)
        if original.heard is None:
            raise writing.silent(given.name)
        listening = replace(plan, speakers=plan.speakers or (SpeakerOptions() if asked.dub else None))
        transcript, results = await recordings.listen(listening, given, {}, keep)
        scripts = [await _script(plan, heard[None], heard[str(each.target)], each) for each in results]
        said = list(map(_passage, heard[None]))
        done = await _dubbed(plan, original, said, scripts, asked, outputs, on_segment)
    return Translation(source=transcript.source, transcript=transcript.transcript, translations=done)


async def of_subtitles(
    plan: Plan,
    given: InputFile,
    subtitles: tuple[Format, Document],
    asked: Dubbing,
    paths: Mapping[str, Path],
    on_segment: OnSegment | None,
) -> Translation:
    with ExitStack() as cleanup:
        original, beside = None, None
        if asked.recording is not None:
            beside = cleanup.enter_context(closing(InputFile(asked.recording, track=given.track)))
            original = await _opened(beside, cleanup)
        read = partial(lines.in_subtitles, *subtitles, plan.engines.offered, original)
        source, said = await plan.engines.threads.bulk(read)
        outputs = await _drafts(original, paths, [given.path, beside.path if beside else None], cleanup)
        by_ear = plan.speakers or (asked.dub and not any(each.speaker for each in said))
        if by_ear and beside and original and original.heard:
            said = lines.with_speakers(said, await _turns(plan, beside))
        scripts = []
        for target in plan.targets:
            made = await lines.translated(plan, source, target, [each.text for each in said]) if said else []
            provenance, own = Provenance(), []
            provenance.warn(subtitles[1].warnings)
            for passage, each in zip(said, made, strict=True):
                provenance.add(each.provenance, warnings=False)
                provenance.warn(each.provenance.warnings, f"at {duration(passage.start)}")
                own.append(DubLine(replace(passage, text=each.text or ""), passage.text, source))
            facts = {
                name: getattr(provenance, name) for name in ("engine", "warnings", "confidence", "match")
            }
            scripts.append(_Script(own, Result(source=source, target=target, text="", **facts)))
        done = await _dubbed(plan, original, said, scripts, asked, outputs, on_segment)
    return Translation(source=source, transcript=None, translations=done)


async def _turns(plan: Plan, recording: InputFile) -> list[Turn]:
    """Who speaks when in a recording that is not to be recognised."""
    turns: list[Turn] = []
    options = plan.speakers or SpeakerOptions()

    async def keep(inbox: Inbox[Audio], _: Emit[str]) -> None:
        async for message in inbox:
            turns.extend(message.known["turns"])

    async def check(event: Message[Any] | Closed) -> None:
        if isinstance(event, Closed) and event.error:
            raise explained(event.error)

    recording.speakers_from = options.parts
    async with recording.sound() as chunks:
        segmenter = voice_activity(*packing(one_language=True))
        if options.parts:
            segmenter = speakers.with_turns(segmenter, recording.turns)
        else:
            segmenter = speakers.diarizing(segmenter, plan, options.count, recording.seconds)
        graph = Graph(Node("turns", Service(keep, plumbing=True)), segmenter=segmenter)
        await run(graph, (Message(chunk, plan.meta(Urgency.BULK)) async for chunk in chunks), check)
    return sorted(turns)


async def _opened(given: InputFile, cleanup: ExitStack) -> Original:
    file = await given.seekable()
    return cleanup.enter_context(await asyncio.to_thread(Original, file, given.name, given.track))


async def _drafts(
    original: Original | None, paths: Mapping[str, Path], inputs: Sequence[Path | None], cleanup: ExitStack
) -> dict[str, OutputFile]:
    """The outputs, which are published when `cleanup` is left. One that cannot be made fails here."""
    for path in paths.values():
        await asyncio.to_thread(writing.check, original, extension_of(path))
        for each in inputs:
            check_writable(path, each)
    return {target: cleanup.enter_context(drafting(path)) for target, path in paths.items()}


def _passage(segment: Segment) -> Passage:
    return Passage(segment.start, segment.end, segment.text, speaker=segment.speaker)


async def _script(
    plan: Plan, transcript: Sequence[Segment], translation: Sequence[Segment], result: Result
) -> _Script:
    originals = {(each.start, each.end): each.text for each in transcript}
    parts = [
        DubLine(_passage(each), originals.get((each.start, each.end)), each.source) for each in translation
    ]
    provenance = Provenance()
    whole = await lines.whole_sentences(plan, str(result.target), parts, provenance)
    return _Script(whole, replace(result, warnings=(*result.warnings, *provenance.warnings)))


async def _dubbed(
    plan: Plan,
    original: Original | None,
    said: Sequence[Passage],
    scripts: Sequence[_Script],
    asked: Dubbing,
    outputs: Mapping[str, OutputFile],
    on_segment: OnSegment | None,
) -> tuple[Result, ...]:
    seconds, parts = original.seconds if original else None, plan.speakers.parts if plan.speakers else None
    measured = await _in_steps(original.pitches(said, parts)) if original and asked.dub else None
    pitches, total = lines.by_share(said, measured or {}), int(seconds or (said[-1].end if said else 0))

    def report(label: str, done: float) -> None:
        plan.engines.report(label, min(int(done), total), total or None)

    async def written(script: _Script, dub: Dub, output: OutputFile) -> Result:
        source, target = script.result.source, str(script.result.target)
        segments: list[Segment] = []
        too_long: list[Problem] = []
        dubber = Dubber(plan, target, pitches if asked.dub else None)
        async for take in dubber.takes(script.lines, seconds):
            await finishing(asyncio.to_thread(dub.add, take.passage, take.speech))
            too_long += take.warnings
            segments += recordings.segments_of([take.passage], source or target, target)
            if on_segment:
                on_segment(segments[-1])
            report("Speaking", take.passage.end)
        if more := len(too_long[_NAMED:]):
            too_long[_NAMED:] = [Problem(TOO_LONG, f"{more:,} more lines are too long for their time")]
        warnings = [*script.result.warnings, *too_long, *([] if segments else [NO_SPEECH])]
        # Subtitles may be a translation already, and then say nothing of the recording's language.
        heard_in = source if asked.recording is None else None
        file = writing.DubbedFile(dub, original, output.extension, heard_in, target, asked.dub)
        await _in_steps(file.write(output.file, warnings), partial(report, "Writing"))
        if original and asked.recording is not None:  # Otherwise its recognition has warned of them.
            warnings += original.faults
        text = separator(target).join(each.text for each in segments)
        return replace(script.result, text=text, warnings=tuple(warnings), segments=tuple(segments))

    results = []
    for script, output in zip(scripts, outputs.values(), strict=True):
        with os_errors_as(DragomanError, output.failure), tempfile.TemporaryFile() as spool:
            results.append(await written(script, Dub(spool), output))
    return tuple(results)


async def _in_steps(steps: Generator[T], progress: Callable[[T], None] = lambda _: None) -> T | None:
    """Run blocking work on a thread, and give the last thing that it yields. It can stop between steps."""
    last = None
    with closing(steps):
        while (latest := await finishing(asyncio.to_thread(next, steps, None))) is not None:
            progress(last := latest)
    return last
