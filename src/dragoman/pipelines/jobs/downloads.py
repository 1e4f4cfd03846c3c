"""From a job's results to its file."""

import asyncio
import itertools
import json
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from functools import partial
from typing import IO, Any, BinaryIO, Literal, cast

from dragoman.audio.captions import subtitles
from dragoman.audio.encode import SPEECH_FORMATS, SpeechWriter
from dragoman.audio.passage import Passage
from dragoman.documents.formats import FORMATS
from dragoman.documents.rendering import Rendering, conversion
from dragoman.errors import Conflict, InputError, StoreError
from dragoman.pipelines.files.dispatch import Reading
from dragoman.pipelines.io.subprocesses import SMALL, Chore, FileStep, aside, is_small
from dragoman.pipelines.jobs import attachments
from dragoman.settings import LimitSettings
from dragoman.store import Database
from dragoman.store.jobs import lookup
from dragoman.store.jobs.lookup import StoredJob
from dragoman.store.jobs.settling import StoredResult


async def pages(
    database: Database,
    job: StoredJob,
    first: int = 0,
    *,
    slots: Sequence[int] = (),
    failed: bool | None = None,
    attached: bool = False,
) -> AsyncIterator[list[StoredResult]]:
    """A job's results in order, from those of input `first`."""
    after, most = (first, -1), 8 if attached and job.task["heavy"] else 500
    while page := await database.call(
        lookup.results_after, job.number, after, most, slots=slots, failed=failed, attached=attached
    ):
        yield page
        after = page[-1].place, page[-1].slot


async def assemble(
    database: Database,
    job: StoredJob,
    slot: int,
    file: IO[bytes],
    limits: LimitSettings,
    chore: Chore,
    *,
    partly: bool,
) -> None:
    """Write one target's file. With `partly`, items that failed or are unfinished may be missing from it."""
    if not job.task["file"]:
        raise InputError("this job was not a file, so it has only results")
    if not partly and job.state not in ("done", "failed"):
        raise Conflict(f"this job is {job.state}; ask with partial=true for what it has so far")
    async with AsyncExitStack() as cleanup:
        files = [file]
        begin: Callable[..., FileStep] = (
            _joining if job.task["kind"] == "text" else partial(_rendering, job.task["output"])
        )
        if job.task["kind"] == "document":
            files.append(await _original(database, job, cleanup))
            begin = partial(_Rewriting, job.task, list(map(str, job.targets)), slot, limits, partly)
        small = (
            job.size <= SMALL and job.task["output"] not in SPEECH_FORMATS and all(map(is_small, files[1:]))
        )
        writer = aside("the writer", begin, *files, here=chore if small else None)
        write, count = await cleanup.enter_async_context(writer), 0
        async for page in pages(database, job, slots=[slot], failed=False, attached=True):
            await write(page)
            count += len(page)
        if not partly and (missing := job.total // len(job.targets) - count):
            raise Conflict(
                f"{missing:,} of this file's items failed; retry the job, or ask with partial=true"
            )
        await write(None)


async def _original(database: Database, job: StoredJob, cleanup: AsyncExitStack) -> IO[bytes]:
    try:
        file = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        for number in itertools.count():
            if (part := await database.call(lookup.original, job.number, number)) is None:
                break
            await asyncio.to_thread(file.write, part)
        file.flush()
    except OSError as error:
        raise StoreError(f"cannot use a temporary file: {error.strerror}") from None
    return file


class _Rewriting:
    """A document's units that have no result stay as they are."""

    def __init__(
        self,
        task: Mapping[str, Any],
        targets: Sequence[str],
        slot: int,
        limits: LimitSettings,
        partly: bool,
        file: IO[bytes],
        original: IO[bytes],
    ) -> None:
        # A limit that has been lowered since must not cost a job that was accepted its file.
        limits = limits.model_copy(
            update=dict.fromkeys(("document", "unpacked", "members", "depth"), sys.maxsize)
        )
        found, reading = FORMATS[task["format"]], Reading(None, task["columns"], task["id_column"])
        document = reading.open(original, task["file"], limits, task["source"], targets)
        document.language, document.output = targets[slot], file
        self._rendering = Rendering(found, document, conversion(found, task["file"], task["output"]))
        self._file, self._partly, self._place = file, partly, 0

    def __call__(self, page: list[StoredResult] | None) -> None:
        for result in page or ():
            for _ in range(self._place, result.place):
                self._rendering.add(None)
            self._rendering.add(*attachments.unit(result.attachment or b"", result.line))
            self._place = result.place + 1
        if page is None:
            self._rendering.finish(partly=self._partly)
            self._file.flush()


def _joining(file: IO[bytes]) -> FileStep:
    def write(page: list[StoredResult] | None) -> None:
        file.writelines(json.loads(result.line)["text"].encode() for result in page or ())
        file.flush()

    return write


def _rendering(output: str, file: IO[bytes]) -> FileStep:
    speech = SpeechWriter(cast(BinaryIO, file), output) if output in SPEECH_FORMATS else None
    passages: list[Passage] = []

    def write(page: list[StoredResult] | None) -> None:
        for attachment in (result.attachment or b"" for result in page or ()):
            if speech:
                for audio in attachments.speech(attachment):
                    speech.write(audio)
            else:
                passages.extend(attachments.passages(attachment))
        if page is None:
            if speech:
                speech.close()
            elif output == "txt":
                file.writelines(f"{passage.text}\n".encode() for passage in passages)
            else:
                file.write(subtitles.render(passages, cast(Literal["srt", "vtt"], output)).encode())
            file.flush()

    return write
