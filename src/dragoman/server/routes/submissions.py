"""The three forms in which a job arrives: one JSON body, lines of NDJSON, and an uploaded file."""

import re
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, aclosing
from dataclasses import replace
from functools import partial
from typing import Any

from starlette.datastructures import UploadFile
from starlette.requests import Request

from dragoman.errors import InputError
from dragoman.pipelines.files.dispatch import Reading
from dragoman.pipelines.jobs import tasks, uploads
from dragoman.pipelines.jobs.uploads import Cut
from dragoman.pipelines.lexicons.loading import Pin
from dragoman.pipelines.plans.profiles import Plan
from dragoman.queues import submission
from dragoman.queues.webhooks import allowed_addresses
from dragoman.server.auth import Identity
from dragoman.server.http import bodies, forms, ndjson
from dragoman.server.http.job_schemas import JobOptions, JobRequest
from dragoman.server.state import Large, state_of
from dragoman.store.jobs.lookup import StoredJob
from dragoman.store.jobs.shapes import JobInput
from dragoman.store.jobs.staging import Order

NDJSON = ("application/x-ndjson", "application/ndjson", "application/jsonl", "application/x-jsonlines")

# So many are checked in one step, between which other bulk work has its turn.
_TEXTS = 2000

_Job = tuple[JobOptions, Cut]


class Submission:
    def __init__(self, request: Request, caller: Identity) -> None:
        self._request = request
        self._caller = caller
        self._state = state_of(request)
        self._limits = self._state.settings.limits
        self._cleanup = AsyncExitStack()
        self._has_turn = False
        self._pins: list[Pin] = []

    async def accept(self) -> StoredJob:
        """The job, once it is durable."""
        request = self._request
        key = request.headers.get("idempotency-key")
        if key is not None and not re.fullmatch(r"[ -~]{1,255}", key):
            raise InputError("Idempotency-Key must be 1 to 255 printable ASCII characters")
        media, given = bodies.media_type(request), bodies.named_in_query(request, JobRequest.model_fields)
        read = self._lines if media in NDJSON else self._form if media == forms.MULTIPART else self._body
        async with self._cleanup:
            return await self._stored(*await read(given), key)

    async def accept_file(self, upload: UploadFile, given: dict[str, Any], *, ticket: str) -> StoredJob:
        """For a form that has been read."""
        async with self._cleanup:
            options, cut = await self._file(upload, given)
            cut.work["task"]["ticket"] = ticket
            return await self._stored(options, cut, None)

    async def _stored(self, options: JobOptions, cut: Cut, key: str | None) -> StoredJob:
        caller, state = self._caller, self._state
        cut.work["task"] |= {"lexicons": self._pins} if self._pins else {}
        kept = {"queue", "priority", "deadline", "on_success", "on_failure", "notify", "reference"}
        order = Order(
            tenant=caller.tenant,
            highest=caller.highest,
            idempotency=key,
            **cut.work,
            **options.model_dump(include=kept),
        )
        async with aclosing(cut.inputs):
            return await submission.submit(state.database, order, cut.inputs, state.settings, cut.original)

    async def _body(self, given: dict[str, Any]) -> _Job:
        limit = bodies.Limit(
            self._limits.job, "a job in one body", "job", "send it as NDJSON, which has no limit"
        )
        given |= await bodies.from_body(self._request, limit, self._chunks)
        texts = given.pop("text", None)
        if texts is None or texts == []:
            JobOptions.parse(given)  # A slip in its name is the likelier mistake.
            raise InputError(f"text is missing; it must be {JobRequest.model_fields['text'].description}")
        options, plan = await self._checked(given)
        items = texts if isinstance(texts, list) else [texts]

        def check(first: int) -> list[JobInput]:
            lenient = options.on_invalid == "fail_item"
            some = enumerate(items[first : first + _TEXTS], first)
            return [
                ndjson.of_item(item, f"text {index}", self._limits, lenient=lenient) for index, item in some
            ]

        async def batches() -> AsyncGenerator[list[JobInput]]:
            for first in range(0, len(items), _TEXTS):
                yield (
                    await self._state.engines.threads.bulk(partial(check, first))
                    if len(items) > 100
                    else check(first)
                )

        return _of_texts(options, plan, batches())

    async def _lines(self, given: dict[str, Any]) -> _Job:
        options, plan = await self._checked(given)

        async def batches() -> AsyncGenerator[list[JobInput]]:
            async with aclosing(self._chunks(None)) as chunks:
                chunk: bytes | None = b""
                while len(chunk or b"") < 4 and (more := await anext(chunks, None)) is not None:
                    chunk = (chunk or b"") + more  # A byte order mark may be cut too.
                encoding = bodies.encoding_of(self._request, chunk or b"")
                reader = ndjson.Lines(encoding, self._limits, lenient=options.on_invalid == "fail_item")
                while chunk is not None:
                    yield await self._state.engines.threads.bulk(partial(reader.feed, chunk))
                    chunk = await anext(chunks, None)
            yield reader.feed(b"", last=True)
            if reader.empty:
                raise InputError('the body has no lines; each must be like {"text": "Hello", "id": 1}')

        return _of_texts(options, plan, batches())

    async def _form(self, given: dict[str, Any]) -> _Job:
        limit = bodies.Limit(self._limits.upload, "an upload", "upload", "split it, or send only its sound")
        upload, others = await forms.read(self._request, self._chunks(limit), self._cleanup)
        return await self._file(upload, given | others)

    async def _file(self, upload: UploadFile, given: dict[str, Any]) -> _Job:
        options, plan = await self._checked(given, file=True)
        name = forms.name_of(upload)
        if name.lower().endswith((".ndjson", ".jsonl")) and options.format != "json":
            raise InputError(f"send {name} as the body itself, with the content type {NDJSON[0]}")
        await self._take_turn("files")  # Even a short recording takes a process.
        columns = [options.column] if isinstance(options.column, str) else options.column or ()
        reading = Reading(options.format, columns, options.id_column)
        return options, await uploads.cut(plan, upload.file, name, options.output, reading, self._cleanup)

    async def _chunks(self, limit: bodies.Limit | None) -> AsyncGenerator[bytes]:
        """A body waits for its turn only once it has proved large, so an urgent small one never does."""
        size = 0
        async with aclosing(bodies.chunks(self._request, limit)) as chunks:
            async for chunk in chunks:
                if (size := size + len(chunk)) > self._limits.request:
                    await self._take_turn("jobs")
                yield chunk

    async def _take_turn(self, kind: Large) -> None:
        if not self._has_turn:
            self._has_turn = True
            await self._cleanup.enter_async_context(self._state.turn(self._caller.tenant, kind))

    async def _checked(self, given: dict[str, Any], *, file: bool = False) -> tuple[JobOptions, Plan]:
        options, profiles = JobOptions.parse(given), self._state.profiles
        self._caller.check_priority(options.priority)
        for name in () if file else ("output", "column", "id_column"):
            if getattr(options, name):
                raise InputError(f"only an uploaded file takes {'a' if name == 'column' else 'an'} {name}")
        if not file and options.format not in (None, "text", "html"):
            raise InputError('format must be "text" or "html"')
        for name, url in (("on_success", options.on_success), ("on_failure", options.on_failure)):
            try:
                if url:
                    await allowed_addresses.vet(url, self._state.settings.webhooks.allow)
            except InputError as error:
                raise type(error)(f"{name}: {error}") from None
        if file and not options.target:
            plan = profiles.open(options.source, options.profile)
        else:
            plan = profiles.plan(options.target, options.source, options.profile)
        plan = replace(plan, tenant=self._caller.tenant)
        self._pins = await self._state.lexicons.pins(plan, options.glossary, options.memory)
        return options, plan


def _of_texts(options: JobOptions, plan: Plan, batches: AsyncGenerator[list[JobInput]]) -> _Job:
    return options, Cut(tasks.describe(plan, "html" if options.format == "html" else "text"), batches)
