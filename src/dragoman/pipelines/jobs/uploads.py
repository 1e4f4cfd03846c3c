"""From an upload to a job's inputs: a recording's stretches of speech, or a document's units."""

import asyncio
import os
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import IO, Any

from dragoman.audio.encode import SPEECH_FORMATS, VIDEO_FORMATS
from dragoman.documents import rendering, sniffing
from dragoman.errors import InputError
from dragoman.pipelines.arguments import SpeakerOptions
from dragoman.pipelines.files.dispatch import Reading
from dragoman.pipelines.io import inputs
from dragoman.pipelines.io.outputs import KINDS
from dragoman.pipelines.io.subprocesses import FileProcesses, FileStep
from dragoman.pipelines.jobs import documents, dub_inputs, recordings, tasks
from dragoman.pipelines.plans.profiles import Plan
from dragoman.store.jobs.shapes import JobInput

# Bytes of an original that are stored together.
_PART = 1 << 20
# The bytes of a dub's speech, for each byte of a stretch of sound or of a line of subtitles.
_SPEECH_FOR_SOUND, _SPEECH_FOR_TEXT = 2.0, 1500.0


@dataclass(frozen=True, slots=True)
class Cut:
    """What `tasks.describe` says of a job, its inputs, and the file if its translation needs that.

    A result is about `growth` times the size of its input.
    """

    work: dict[str, Any]
    inputs: AsyncGenerator[list[JobInput]]
    original: AsyncGenerator[bytes] | None = None
    growth: float = 2


async def cut(
    plan: Plan,
    file: IO[bytes],
    name: str,
    output: str | None,
    reading: Reading,
    readers: FileProcesses,
    cleanup: AsyncExitStack,
) -> Cut:
    """Begin to cut a file, which must be on a disk. Its process lasts until the `cleanup`."""
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    if not os.fstat(file.fileno()).st_size:
        raise inputs.empty(name)
    if await is_recording(plan, file):
        reading.refuse_sound(name)
        outputs = [each for each in KINDS if plan.targets or each not in SPEECH_FORMATS]
        if output not in (None, *outputs):
            choices = ", ".join(sorted(outputs, key=SPEECH_FORMATS.__contains__))
            why = "" if plan.targets else ", with no target; speech needs one"
            choices += "".join(f", {each}" for each in VIDEO_FORMATS if plan.targets)
            raise InputError(f"output must be one of {choices}{why}")
        parts = plan.speakers.parts if plan.speakers else None
        decoding = readers.running(
            "stream", partial(recordings.cut, name, plan.source, reading.track, parts), file
        )
        usual = "vtt" if plan.speakers else "srt"  # SubRip has no labels.
        work = tasks.describe(plan, "recording", file=name, output=output or usual, sound=True)
        growth = 2 if output in SPEECH_FORMATS else 0.02
        growth += 0.05 if plan.speakers else 0  # For its voiceprints.
        return Cut(work, _batches(await cleanup.enter_async_context(decoding)), growth=growth)
    if plan.speakers:
        raise InputError(f"{name} is not a recording, so it has no speakers to tell apart")
    if not plan.targets:
        raise InputError(
            f"{name} is text, so say what to translate it into: give a target, or a profile that has one"
        )
    read = partial(documents.cut, name, reading, plan.limits, plan.source, plan.targets, plan.engines.offered)
    step = await cleanup.enter_async_context(readers.running("read", read, file))
    while (opened := await step(None)) is None:
        pass
    found, source = opened
    if output not in (None, *(possible := rendering.extensions(found, name))):
        raise InputError(f"{name} is {found.name}, so its output can only be {' or '.join(possible)}")
    work = tasks.describe(replace(plan, source=source), "document", file=name, output=output or possible[0])
    work["task"] |= {"format": found.name, "columns": list(reading.columns), "id_column": reading.id_column}
    if reading.its or reading.elements:
        work["task"] |= {"its": reading.its, "elements": list(reading.elements)}
    if reading.labels:
        work["task"]["labels"] = list(reading.labels)
    return Cut(work, _batches(step), _parts(file))


async def cut_dub(
    plan: Plan,
    upload: tuple[IO[bytes], str],
    recording: tuple[IO[bytes], str] | None,
    output: str,
    reading: Reading,
    readers: FileProcesses,
    cleanup: AsyncExitStack,
    *,
    spoken: bool,
) -> Cut:
    """As `cut`, for a dub. The `upload`, and the `recording` beside subtitles, are a file and its name."""
    files = [upload, recording] if recording else [upload]
    for file, name in files:
        os.lseek(file.fileno(), 0, os.SEEK_SET)
        if not os.fstat(file.fileno()).st_size:
            raise inputs.empty(name)
    if not plan.targets:
        raise InputError("say what to dub into: give a target, or a profile that has one")
    (file, name), track = upload, reading.track
    if is_subtitles := not await is_recording(plan, file):
        if plan.speakers:
            raise InputError(f"{name} is not a recording, so its speakers are those that it names")
        own = replace(reading, track=None) if recording else reading
        asked = own, plan.limits, plan.source, plan.targets, plan.engines.offered
        read = partial(
            dub_inputs.of_subtitles, name, output, *asked, (recording[1], track) if recording else None
        )
        step = await cleanup.enter_async_context(
            readers.running("stream", read, *(each for each, _ in files))
        )
        source, pitches = await step(None)
        plan, growth = replace(plan, source=source), _SPEECH_FOR_TEXT if spoken else 2
    elif recording:
        raise InputError(f"{name} is a recording itself; another is taken only beside subtitles")
    else:
        reading.refuse_sound(name)
        parts = plan.speakers.parts if plan.speakers else None
        read = partial(dub_inputs.of_recording, name, output, plan.source, track, parts)
        step = await cleanup.enter_async_context(readers.running("stream", read, file))
        pitches, recording = await step(None), upload
        plan = replace(plan, speakers=plan.speakers or (SpeakerOptions() if spoken else None))
        growth = _SPEECH_FOR_SOUND if spoken else 0.1
    work = tasks.describe(plan, "dub", file=name, output=output, sound=True)
    work["task"]["dub"] = {
        "recording": recording[1] if recording else None,
        "track": track,
        "subtitles": is_subtitles,
        "pitches": pitches if spoken else None,
    }
    return Cut(work, _batches(step), _parts(recording[0]) if recording else None, growth)


async def is_recording(plan: Plan, file: IO[bytes]) -> bool:
    head = os.pread(file.fileno(), inputs.HEAD, 0)
    return not await plan.engines.threads.in_lane(partial(sniffing.is_document, head), bulk=False)


async def _batches(step: FileStep) -> AsyncGenerator[list[JobInput]]:
    while some := await step(None):
        yield some


async def _parts(file: IO[bytes]) -> AsyncGenerator[bytes]:
    for start in range(0, os.fstat(file.fileno()).st_size, _PART):
        yield await asyncio.to_thread(os.pread, file.fileno(), _PART, start)
