"""The client's methods for jobs, queues and notifications."""

import asyncio
import math
import os
import time
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    AsyncIterator,
    Awaitable,
    Callable,
    Iterable,
    Mapping,
    Sequence,
)
from contextlib import aclosing, nullcontext
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from types import EllipsisType
from typing import Any, BinaryIO, Literal, TypedDict, TypeVar, Unpack

from pydantic import TypeAdapter

from dragoman import languages
from dragoman.client.connection import (
    Connection,
    chunks,
    commas,
    encoded,
    opened,
    quoted,
    result_from,
    without_none,
)
from dragoman.documents.formats import REVIEW_EXTENSIONS
from dragoman.errors import DragomanError, InputError
from dragoman.pipelines.arguments import GivenVocabulary, SpeakersFrom, elements_in, its_in, vocabulary_in
from dragoman.pipelines.files.sphinx import SphinxProjects
from dragoman.pipelines.io.outputs import JSON_LINES, OutputFile, drafting, extension_of
from dragoman.pipelines.results import Job, Result

T = TypeVar("T")

JobText = str | Mapping[str, Any]
Deadline = datetime | timedelta | str

_JOB = TypeAdapter(Job)
_NDJSON = {"Content-Type": "application/x-ndjson"}
_LINES_AT_ONCE = 1000
# A job outlives its server, so whoever waits for one sits out a restart of this many seconds.
_RESTART_TIMEOUT = 120.0
_TRANSIENT = ("unreachable", "store_unavailable", "shutting_down", "too_many", "bad_gateway")


class Options(TypedDict, total=False):
    source: str | None
    profile: str | None
    engine: str | None
    format: str | None
    glossary: str | Sequence[str] | None
    memory: str | Sequence[str] | None
    alternatives: int | None
    queue: str | None
    priority: int | None
    deadline: Deadline | None
    on_success: str | None
    on_failure: str | None
    notify: str | None
    reference: str | None
    on_invalid: str | None
    idempotency_key: str | None
    keep: bool | None


async def polled(ask: Callable[[], Awaitable[T]], pause: float) -> AsyncGenerator[T]:
    """Answers without end, after pauses that grow to a second. Once it has one, it sits out a restart."""
    retry_until = -math.inf
    while True:
        try:
            answer, retry_until = await ask(), time.monotonic() + _RESTART_TIMEOUT
        except DragomanError as error:
            if error.code not in _TRANSIENT or time.monotonic() > retry_until:
                raise
        else:
            yield answer
        await asyncio.sleep(pause := min(1.5 * pause, 1))


class JobRoutes:
    """Jobs, queues and notifications. Wherever a method takes a job, that is a `Job` or its id."""

    _connection: Connection

    async def submit(
        self,
        text: str | Iterable[JobText] | AsyncIterable[JobText],
        target: str | Sequence[str] | None = None,
        **options: Unpack[Options],
    ) -> Job:
        """Submit texts, each a string or `{"text", "id"}`. They are streamed, so any number will do."""
        if isinstance(text, bytes | os.PathLike):
            raise InputError("submit takes texts; for a file there is submit_file")
        fields, headers = _fields_and_headers(target, options)
        if isinstance(text, str | Mapping):
            return await self._job("POST", "v1/jobs", body={**fields, "text": [text]}, headers=headers)
        headers |= _NDJSON
        return await self._job("POST", "v1/jobs", query=fields, content=_lines(text), headers=headers)

    async def submit_file(
        self,
        file: str | os.PathLike[str] | BinaryIO,
        target: str | Sequence[str] | None = None,
        *,
        output: str | None = None,
        ndjson: bool | None = None,
        columns: Sequence[str] = (),
        id_column: str | None = None,
        its: str | os.PathLike[str] | None = None,
        elements: Sequence[str] = (),
        labels: Sequence[str] | None = None,
        track: int | None = None,
        vocabulary: GivenVocabulary = None,
        speakers: bool = False,
        speaker_count: int | None = None,
        speakers_from: SpeakersFrom | None = None,
        timed: bool = False,
        dub: bool = True,
        recording: str | os.PathLike[str] | BinaryIO | None = None,
        **options: Unpack[Options],
    ) -> Job:
        """Submit audio, video or a document. With no target, a recording is transcribed.

        `output` is the extension of what it becomes. A file of `ndjson` is lines of `{"text", "id"}`, which
        its name shows by default. Of a table, only the `columns` are translated, if any are named.
        `track` is the number of a sound track, from 1. `speakers` and its options are as in `transcribe`.
        `its`, `elements`, `timed`, `dub` and `recording` are as in `translate_file`.
        The `labels` that a Sphinx page's titles must keep are by default found in the project around it.
        """
        fields, headers = _fields_and_headers(target, options)
        fields |= {"output": output, "column": columns or None, "id_column": id_column, "track": track}
        fields["element"] = list(elements_in(elements)) or None
        if labels is None:
            labels = await asyncio.to_thread(SphinxProjects().labels_of, file)
        rules = its_in(its)
        fields["vocabulary"] = list(vocabulary_in(vocabulary)) or None
        fields |= {
            "speakers": speakers or None,
            "speaker_count": speaker_count,
            "speakers_from": speakers_from,
        }
        fields |= {"timed": timed or None, "dub": None if dub else False}
        with opened(file) as file, nullcontext() if recording is None else opened(recording) as beside:
            name = _name_of(file)
            if ndjson is None:
                ndjson = named_as_lines(name, options.get("format"))
            if ndjson and rules:
                raise InputError(f"{name} is NDJSON, and only XML takes rules")
            if ndjson:
                headers |= _NDJSON
                return await self._job("POST", "v1/jobs", query=fields, content=chunks(file), headers=headers)
            files: dict[str, Any] = {
                field: (_name_of(each), each)
                for field, each in (("file", file), ("recording", beside))
                if each
            }
            if rules:
                files["its"] = ("rules.its", rules.encode())
            if labels:
                lines = labels if isinstance(labels, str) else "\n".join(labels)
                files["labels"] = (None, lines.encode())
            return await self._job("POST", "v1/jobs", query=fields, files=files, headers=headers)

    async def job(self, job: Job | str) -> Job:
        return await self._job("GET", job_path(job))

    async def jobs(
        self,
        *,
        state: str | Sequence[str] | None = None,
        queue: str | None = None,
        reference: str | None = None,
        failed: bool | None = None,
    ) -> AsyncGenerator[Job]:
        """The tenant's jobs, newest first. `failed` is whether a job has any failed item."""
        query = {"state": state, "queue": queue, "reference": reference, "failed": failed}
        async for fields in self._connection.pages("jobs", **query):
            yield _JOB.validate_python(fields)

    async def watch(self, job: Job | str) -> AsyncGenerator[Job]:
        """Poll the job, and yield each snapshot until it has finished."""
        async with aclosing(polled(partial(self.job, job), 0.05)) as snapshots:
            async for latest in snapshots:
                yield latest
                if latest.finished:
                    return

    async def wait(self, job: Job | str) -> Job:
        """The job once it has finished, however that was."""
        async for latest in self.watch(job):
            seen = latest
        return seen

    async def results(
        self,
        job: Job | str,
        *,
        start: int = 0,
        target: str | Sequence[str] | None = None,
        state: Literal["done", "failed"] | None = None,
    ) -> AsyncGenerator[Result]:
        """The finished results, in order, from the input whose index is `start`."""
        query = {"from": start, "target": commas(target), "state": state}
        async with aclosing(self._connection.lines(f"{job_path(job)}/results", query)) as lines:
            async for fields in lines:
                yield result_from(fields)

    async def download(
        self,
        job: Job | str,
        output: str | os.PathLike[str],
        *,
        target: str | None = None,
        partial: bool = False,
        overwrite: bool = False,
    ) -> list[str]:
        """Write a job's translated file. With `partial`, it need not be complete.

        A name that ends in `.xlf` gets a document's review file. That, strings or a bilingual file are
        refused if people have changed them since they were written, unless they are to be overwritten.
        Returns the codes of the warnings about the file as a whole, which its results may not have.
        If the server has been upgraded, this may wait while parts of the file are translated again.
        """
        from dragoman.pipelines.files.editable import OutputGuard

        job, path = await self.job(job) if isinstance(job, str) else job, Path(output)
        query = {"target": target, "partial": partial, "output": other_output(job, extension_of(path))}
        with drafting(path) as file:
            media, warnings = await self._receive(job, query, file)
            language = languages.locale(target) if target else next(iter(job.target), "")
            guard = await asyncio.to_thread(
                OutputGuard.of_download, media, language, path, file.draft(), overwrite=overwrite
            )
            await asyncio.to_thread(guard.require_untouched)
        await asyncio.to_thread(guard.record)
        return warnings

    async def _receive(self, job: Job, query: Mapping[str, Any], file: OutputFile) -> tuple[str, list[str]]:
        """Fetch a job's file, and give its media type and the codes of its warnings."""
        while True:
            try:
                async with self._connection.stream("GET", f"{job_path(job)}/file", query) as response:
                    async for chunk in response.aiter_bytes():
                        file.write(chunk)
                    warnings = response.headers.get_list("x-dragoman-warnings", split_commas=True)
                    return response.headers.get("content-type", "").partition(";")[0], warnings
            except DragomanError as error:
                if error.code != "not_ready":
                    raise
            await self.wait(job)

    async def move(
        self,
        job: Job | str,
        *,
        queue: str | None = None,
        priority: int | None = None,
        deadline: Deadline | EllipsisType | None = ...,
    ) -> Job:
        """Send it to the back of another queue, or change its deadline. None is no deadline."""
        changes = without_none({"queue": queue, "priority": priority})
        if deadline is not ...:
            changes["deadline"] = _timestamp(deadline)
        return await self._job("PATCH", job_path(job), body=changes)

    async def cancel(self, job: Job | str) -> Job:
        return await self._job("POST", f"{job_path(job)}/cancel")

    async def retry(self, job: Job | str) -> Job:
        """Run its failed items again."""
        return await self._job("POST", f"{job_path(job)}/retry")

    async def delete(self, job: Job | str) -> None:
        await self._connection.call("DELETE", job_path(job))

    async def queues(self) -> list[dict[str, Any]]:
        """The queues, each with a `name`, a `priority`, and items `waiting`, `running`, `done`, `failed`."""
        return await self._connection.listed("queues")

    async def pause(self, queue: str, *, tenant: str | None = None) -> None:
        """Pause the queues of this name, at every priority. An admin may name another `tenant`."""
        await self._connection.call("POST", f"v1/queues/{quoted(queue)}/pause", {"tenant": tenant})

    async def resume(self, queue: str, *, tenant: str | None = None) -> None:
        await self._connection.call("POST", f"v1/queues/{quoted(queue)}/resume", {"tenant": tenant})

    async def notifications(
        self, job: Job | str | None = None, *, state: Literal["pending", "failed"] | None = None
    ) -> AsyncGenerator[dict[str, Any]]:
        """The undelivered, each with its `id`, `job`, `type`, `url`, `state`, `attempts` and `error`."""
        async for fields in self._connection.pages("notifications", job=job and _id(job), state=state):
            yield fields

    async def retry_notifications(self, job: Job | str | None = None) -> int:
        """Send again all that have failed at least once, and say how many those are."""
        answer = await self._connection.call("POST", "v1/notifications/retry", {"job": job and _id(job)})
        return int(answer["retried"])

    async def notification_secret(self, *, rotate: bool = False) -> str:
        """The secret that signs this tenant's notifications. One that is replaced still signs for a day."""
        answer = await self._connection.call("POST" if rotate else "GET", "v1/notifications/secret")
        return str(answer["secret"])

    async def _job(self, method: str, path: str, **request: Any) -> Job:
        return _JOB.validate_python(await self._connection.call(method, path, **request))


def _name_of(file: BinaryIO) -> str:
    named = getattr(file, "name", None)
    return Path(named).name.encode(errors="replace").decode() if isinstance(named, str) else "upload"


def other_output(job: Job, extension: str) -> str | None:
    """The extension, if it asks for another file than the job was submitted for, and one that it can give."""
    if job.kind == "dub":
        return extension if extension in ("srt", "vtt", "txt") else None
    if "pdf" in (job.output, extension_of(job.file or "")) and extension in ("pdf", "docx", "txt"):
        return extension
    if job.output in REVIEW_EXTENSIONS:
        return extension if extension in ("txt", extension_of(job.file or "")) else None
    return extension if extension in REVIEW_EXTENSIONS else None


def named_as_lines(name: str | Path, form: str | None) -> bool:
    """Whether a file is lines of `{"text", "id"}`. With the format `json`, such a file is a document."""
    return extension_of(name) in JSON_LINES and form != "json"


def _fields_and_headers(
    target: str | Sequence[str] | None, options: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, str]]:
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    deadline = _timestamp(options.get("deadline"))
    fields = without_none({**options, "target": commas(target), "deadline": deadline})
    if fields.pop("keep", False):
        fields["keep"] = "true"
    key = fields.pop("idempotency_key", None)
    if key is not None and not (key.isascii() and key.isprintable() and key == key.strip()):
        raise InputError("an idempotency key has only printable ASCII characters, and no space at its ends")
    return fields, without_none({"Idempotency-Key": key})


def _timestamp(deadline: Deadline | None) -> str | None:
    """A deadline in RFC 3339. A time with no zone is local."""
    moment = datetime.now(UTC) + deadline if isinstance(deadline, timedelta) else deadline
    return moment.astimezone(UTC).isoformat() if isinstance(moment, datetime) else moment


async def _lines(texts: Iterable[JobText] | AsyncIterable[JobText]) -> AsyncIterator[bytes]:
    def line(text: JobText) -> bytes:
        if not isinstance(text, str | dict) and isinstance(text, Mapping):
            text = dict(text)
        return encoded(text) + b"\n"

    if isinstance(texts, AsyncIterable):
        async for text in texts:
            yield line(text)
    else:
        rest = iter(texts)
        while some := b"".join(map(line, islice(rest, _LINES_AT_ONCE))):
            yield some


def _id(job: Job | str) -> str:
    return job if isinstance(job, str) else job.id


def job_path(job: Job | str) -> str:
    return f"v1/jobs/{quoted(_id(job))}"
