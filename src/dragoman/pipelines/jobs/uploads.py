"""From an upload to a job's inputs: stretches of speech, a document's units, or a text's paragraphs."""

import asyncio
import os
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import PurePath
from typing import IO, Any, BinaryIO, cast

from dragoman.audio.decoding.recording import Recording
from dragoman.audio.encode import SPEECH_FORMATS
from dragoman.documents import extraction, formats, rendering, sniffing
from dragoman.documents.document import Document
from dragoman.engines.speech.cutter import Cutter
from dragoman.engines.speech.silero import Silero
from dragoman.errors import InputError, TooLarge
from dragoman.pipelines.files.dispatch import Reading
from dragoman.pipelines.io import inputs
from dragoman.pipelines.io.outputs import KINDS
from dragoman.pipelines.io.subprocesses import FileStep, aside, is_small
from dragoman.pipelines.jobs import tasks
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.speech import recordings
from dragoman.pipelines.text import units
from dragoman.settings import LimitSettings
from dragoman.store.jobs.shapes import JobInput
from dragoman.text import paragraphs
from dragoman.text.detect import detect

# What comes from the other process at a time. A stretch holds up to a megabyte.
_STRETCHES, _UNITS, _PART = 4, 2000, 1 << 20


@dataclass(frozen=True, slots=True)
class Cut:
    """What `tasks.describe` says of a job, its inputs, and the file if its translation needs that."""

    work: dict[str, Any]
    inputs: AsyncGenerator[list[JobInput]]
    original: AsyncGenerator[bytes] | None = None


async def cut(
    plan: Plan, file: IO[bytes], name: str, output: str | None, reading: Reading, cleanup: AsyncExitStack
) -> Cut:
    """`file` must be on a disk."""
    head = os.pread(file.fileno(), inputs.HEAD, 0)
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    if not head:
        raise inputs.empty(name)
    if not sniffing.is_document(head):
        reading.refuse_sound(name)
        outputs = [each for each in KINDS if plan.targets or each not in SPEECH_FORMATS]
        if output not in (None, *outputs):
            why = "" if plan.targets else ", with no target; speech needs one"
            raise InputError(
                f"output must be one of {', '.join(sorted(outputs, key=SPEECH_FORMATS.__contains__))}{why}"
            )
        take = await cleanup.enter_async_context(
            aside("the decoder", partial(_cutting, name, plan.source), file)
        )
        return Cut(
            tasks.describe(plan, "recording", file=name, output=output or "srt"), _taken(take, _STRETCHES)
        )
    if not plan.targets:
        raise InputError(
            f"{name} is text, so say what to translate it into: give a target, or a profile that has one"
        )
    begin = partial(_Reader, name, reading, plan.limits, plan.source, plan.targets, plan.engines.offered)
    here = plan.engines.threads.bulk if is_small(file) else None
    take = await cleanup.enter_async_context(aside("the reader of documents", begin, file, here=here))
    found, source = await take(0)
    plan, batches = replace(plan, source=source), _taken(take, _UNITS)
    if found == formats.TEXT:
        if output not in (None, "txt", own := PurePath(name).suffix.removeprefix(".")):
            raise InputError(f"{name} is text, so its output can only be txt")
        return Cut(tasks.describe(plan, file=name, output=output or own or "txt"), batches)
    if output not in (None, *(possible := rendering.extensions(found, name))):
        raise InputError(f"{name} is {found.name}, so its output can only be {' or '.join(possible)}")
    work = tasks.describe(plan, "document", file=name, output=output or possible[0])
    work["task"] |= {"format": found.name, "columns": list(reading.columns), "id_column": reading.id_column}
    return Cut(work, batches, _parts(file))


async def _taken(take: FileStep, most: int) -> AsyncGenerator[list[JobInput]]:
    while some := await take(most):
        yield some


async def _parts(file: IO[bytes]) -> AsyncGenerator[bytes]:
    for start in range(0, os.fstat(file.fileno()).st_size, _PART):
        yield await asyncio.to_thread(os.pread, file.fileno(), _PART, start)


class _Reader:
    """Asked for no inputs, it tells the file's format and language."""

    def __init__(
        self,
        name: str,
        reading: Reading,
        limits: LimitSettings,
        source: str | None,
        targets: Sequence[str],
        offered: list[str],
        file: IO[bytes],
    ) -> None:
        document = reading.open(file, name, limits, source, targets)
        self._format = sniffing.recognise(document, reading.format)
        self._source, self._inputs = (self._text if self._format is formats.TEXT else self._units)(
            document, offered
        )

    def __call__(self, most: int) -> Any:
        return list(islice(self._inputs, most)) if most else (self._format, self._source)

    def _text(self, document: Document, offered: list[str]) -> tuple[str | None, Iterator[JobInput]]:
        limits = document.limits
        if document.file.seek(0, os.SEEK_END) > limits.job:
            raise TooLarge(
                f"a text file may have at most {limits.job:,} bytes (limits.job); send its lines as NDJSON"
            )
        text = document.text()
        found = None if document.source else detect(text, offered)
        return found.language if found else document.source, map(
            tasks.of_text, paragraphs.split(text, limits.characters)
        )

    def _units(self, document: Document, offered: list[str]) -> tuple[str | None, Iterator[JobInput]]:
        found, first, size = extraction.units(self._format.walk, document), [], 0
        while size <= units.SAMPLE and (unit := next(found, None)):
            first.append(unit)
            size += len(unit.text)

        def converted() -> Iterator[JobInput]:
            """What is wrong with a file is known at its end, so its last unit has the warnings."""
            held = None
            for unit in chain(first, found):
                yield from [tasks.of_unit(held, [])] if held else []
                held = unit
            yield from [tasks.of_unit(held, document.warnings)] if held else []

        return document.source or document.declared or units.language_of(first, offered), converted()


def _cutting(name: str, source: str | None, file: IO[bytes]) -> FileStep:
    def cut_all() -> Iterator[JobInput]:
        """What is wrong with a recording is known at its end, so its last stretch has the warnings."""
        detector, cutter, held = Silero(), Cutter(*recordings.packing(source)), []
        with Recording(cast(BinaryIO, file), name) as recording:
            for audio in recording:
                held += cutter.feed(audio.pcm, detector(audio.samples))
                while len(held) > 1:
                    yield tasks.of_stretch(held.pop(0), [])
            held += cutter.finish()
            for stretch in held:
                yield tasks.of_stretch(stretch, recording.warnings if stretch is held[-1] else [])

    stretches = cut_all()
    return lambda most: list(islice(stretches, most))
