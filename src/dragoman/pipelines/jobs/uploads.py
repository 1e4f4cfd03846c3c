"""From an upload to a job's inputs: a recording's stretches of speech, or a document's units."""

import asyncio
import os
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import IO, Any

from dragoman.audio.encode import SPEECH_FORMATS
from dragoman.documents import rendering, sniffing
from dragoman.errors import InputError
from dragoman.pipelines.files.dispatch import Reading
from dragoman.pipelines.io import inputs
from dragoman.pipelines.io.outputs import KINDS
from dragoman.pipelines.io.subprocesses import FileProcesses, FileStep
from dragoman.pipelines.jobs import documents, recordings, tasks
from dragoman.pipelines.plans.profiles import Plan
from dragoman.store.jobs.shapes import JobInput

# Bytes of an original that are stored together.
_PART = 1 << 20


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
    found, source = await step(None)
    if output not in (None, *(possible := rendering.extensions(found, name))):
        raise InputError(f"{name} is {found.name}, so its output can only be {' or '.join(possible)}")
    work = tasks.describe(replace(plan, source=source), "document", file=name, output=output or possible[0])
    work["task"] |= {"format": found.name, "columns": list(reading.columns), "id_column": reading.id_column}
    return Cut(work, _batches(step), _parts(file))


async def is_recording(plan: Plan, file: IO[bytes]) -> bool:
    head = os.pread(file.fileno(), inputs.HEAD, 0)
    return not await plan.engines.threads.in_lane(partial(sniffing.is_document, head), bulk=False)


async def _batches(step: FileStep) -> AsyncGenerator[list[JobInput]]:
    while some := await step(None):
        yield some


async def _parts(file: IO[bytes]) -> AsyncGenerator[bytes]:
    for start in range(0, os.fstat(file.fileno()).st_size, _PART):
        yield await asyncio.to_thread(os.pread, file.fileno(), _PART, start)
