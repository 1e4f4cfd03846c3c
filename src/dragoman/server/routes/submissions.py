"""A job's options, and the three forms in which it arrives: one JSON body, NDJSON, and an uploaded file."""

import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import AsyncExitStack, aclosing
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema
from starlette.datastructures import UploadFile
from starlette.requests import Request

from dragoman.documents.formats import REVIEW_EXTENSIONS
from dragoman.errors import InputError
from dragoman.pipelines.arguments import (
    LARGEST_ITS,
    MOST_SPEAKERS,
    SpeakersFrom,
    elements_in,
    its_from,
    speaker_options,
)
from dragoman.pipelines.dubbing.files import Dubbing
from dragoman.pipelines.files.dispatch import Reading
from dragoman.pipelines.jobs import tasks, uploads
from dragoman.pipelines.jobs.uploads import Cut
from dragoman.pipelines.lexicons.loading import Pin
from dragoman.pipelines.plans.profiles import Plan
from dragoman.queues import submission
from dragoman.queues.webhooks import allowed_addresses
from dragoman.server.auth import Identity
from dragoman.server.http import bodies, forms, ndjson
from dragoman.server.http.dependencies import while_connected
from dragoman.server.http.schemas import (
    PRINTABLE,
    AlternativesField,
    KeepField,
    PlanRequest,
    RequestModel,
    ShortString,
    SwitchField,
    TextField,
    VocabularyField,
    integer,
)
from dragoman.server.state import state_of
from dragoman.store.jobs.lookup import StoredJob
from dragoman.store.jobs.shapes import JobInput
from dragoman.store.jobs.staging import Order
from dragoman.timestamps import read_time

# Texts are checked in steps of this many, between which other bulk work has its turn.
_STEP = 2000


def _nonzero(value: int) -> int:
    if not value:
        raise ValueError
    return value


def _timestamp(value: Any) -> float:
    moment = read_time(str(value))
    if moment.tzinfo is None or not 1970 < moment.year < 9999:
        raise ValueError
    return moment.timestamp()


_QueueName = Annotated[str, Field(min_length=1, max_length=128, pattern=PRINTABLE)]
_Priority = Annotated[
    int,
    Field(ge=-1, le=1000, json_schema_extra={"not": {"const": 0}}),
    BeforeValidator(integer),
    AfterValidator(_nonzero),
]
_Timestamp = Annotated[
    float, BeforeValidator(_timestamp), WithJsonSchema({"type": "string", "format": "date-time"})
]
_Column = Annotated[str, Field(min_length=1, max_length=1024, pattern=PRINTABLE)]
_Element = Annotated[str, Field(min_length=1, max_length=200, pattern=PRINTABLE)]
_Track = Annotated[int, Field(ge=1, le=1000), BeforeValidator(integer)]
_SpeakerCount = Annotated[int, Field(ge=1, le=MOST_SPEAKERS), BeforeValidator(integer)]
_Url = Annotated[str, Field(min_length=1, max_length=2048, pattern=PRINTABLE)]
UrlField = Annotated[_Url | None, Field(description="an http or https URL of up to 2,048 characters")]

_ABOUT_DOCUMENTS = "column", "id_column", "its", "element", "labels"
_ABOUT_SPEAKERS = "speakers", "speaker_count", "speakers_from"
_QUEUE = "a name of 1 to 128 printable characters"
_PRIORITY = "an integer from 1 to 1000, or -1"
_DEADLINE = "a time with its zone, such as 2026-01-31T17:00:00Z"


class JobOptions(PlanRequest):
    """All of a submission but its texts or its file."""

    alternatives: AlternativesField = 0
    queue: _QueueName = Field("default", description=_QUEUE)
    priority: _Priority = Field(1, description=_PRIORITY)
    deadline: _Timestamp | None = Field(None, description=_DEADLINE)
    on_success: UrlField = None
    on_failure: UrlField = None
    notify: Literal["job", "item"] = Field("job", description='"job" or "item"')
    reference: Annotated[str, Field(max_length=1024, pattern=PRINTABLE)] | None = Field(
        None, description="a string of up to 1,024 printable characters"
    )
    on_invalid: Literal["refuse", "fail_item"] = Field("refuse", description='"refuse" or "fail_item"')
    output: str | None = Field(
        None,
        description="what an upload becomes: srt, vtt, txt, wav, mp3 or mp4, a document's format, or xlf",
    )
    format: ShortString | None = Field(
        None, description='"text" or "html", or the format of an uploaded document'
    )
    column: _Column | list[_Column] | None = Field(
        None, description="a column of an uploaded table, or a list of them"
    )
    id_column: _Column | None = Field(None, description="the column that names an uploaded table's rows")
    its: Annotated[str, Field(min_length=1, max_length=LARGEST_ITS)] | None = Field(
        None, description=f"ITS rules for uploaded XML, of up to {LARGEST_ITS:,} characters"
    )
    element: _Element | Annotated[list[_Element], Field(max_length=500)] | None = Field(
        None,
        description="an element of uploaded XML, or an attribute such as img@alt, or a list of up to 500",
    )
    labels: Annotated[str, Field(max_length=500_000)] | None = Field(
        None, description="labels of an uploaded Sphinx page, one on each line, in up to 500,000 characters"
    )
    track: _Track | None = Field(None, description="the number of a recording's sound track, from 1")
    vocabulary: VocabularyField = None
    timed: SwitchField = Field(False, description="true to dub an output that is sound, or false")
    dub: SwitchField = Field(True, description="false to give a video only subtitles, or true")
    keep: KeepField = False
    speakers: SwitchField = Field(False, description="true to label a recording's speakers, or false")
    speaker_count: _SpeakerCount | None = Field(
        None, description=f"how many speakers there are, from 1 to {MOST_SPEAKERS}"
    )
    speakers_from: SpeakersFrom | None = Field(
        None, description='"tracks" or "channels", if each speaker has one'
    )


class JobRequest(JobOptions):
    text: TextField


class JobChange(RequestModel):
    queue: _QueueName | None = Field(None, description=_QUEUE)
    priority: _Priority | None = Field(None, description=_PRIORITY)
    deadline: _Timestamp | None = Field(None, description=f"{_DEADLINE}, or null for none")


class Submission:
    """Reads one request, and stores its job as the inputs come."""

    def __init__(self, request: Request, caller: Identity) -> None:
        self._request = request
        self._caller = caller
        self._state = state_of(request)
        self._limits = self._state.settings.limits
        self._in_bulk_lane = self._state.engines.threads.bulk
        self._cleanup = AsyncExitStack()
        self._pins: list[Pin] = []

    async def accept(self) -> StoredJob:
        """The job, once it is durable."""
        request = self._request
        key = request.headers.get("idempotency-key")
        if key is not None and not re.fullmatch(r"[ -~]{1,255}", key):
            raise InputError("Idempotency-Key must be 1 to 255 printable ASCII characters")
        media, given = (
            bodies.media_type(request),
            await bodies.from_long_query(request, JobRequest.model_fields),
        )
        async with self._cleanup:
            if media in ndjson.MEDIA_TYPES:
                options, plan = await self._checked(given)
                cut = _of_texts(options, plan, self._lines(options))
            elif media == bodies.MULTIPART:
                files, others = await forms.with_files(
                    request, forms.upload_limit(self._limits), self._cleanup, 2
                )
                if len(files) > 1:
                    raise InputError(
                        "a job has one file; only subtitles take a second, as the field recording"
                    )
                upload = next(iter(files), None)
                # Reading a file can take minutes, and a sender who gives up meanwhile wants no job.
                async with while_connected(request):
                    options, cut = await self._file(forms.required_file(upload), given | others)
                    return await self._store(options, cut, key)
            else:
                options, cut = await self._body(given)
            return await self._store(options, cut, key)

    async def accept_file(self, upload: UploadFile, given: dict[str, Any], *, ticket: str) -> StoredJob:
        """As `accept`, for a form that a dialect has read. The job keeps the `ticket` that fetches it."""
        async with self._cleanup:
            options, cut = await self._file(upload, given)
            cut.work["task"]["ticket"] = ticket
            return await self._store(options, cut, None)

    async def _store(self, options: JobOptions, cut: Cut, key: str | None) -> StoredJob:
        caller, state = self._caller, self._state
        if self._pins:
            cut.work["task"]["lexicons"] = self._pins
        if options.keep:
            if cut.work["task"]["kind"] not in ("recording", "dub"):
                raise InputError("only a recording takes the field keep, since only it has a transcript")
            cut.work["task"]["keep"] = True
        kept = {"queue", "priority", "deadline", "on_success", "on_failure", "notify", "reference"}
        fields = cut.work | options.model_dump(include=kept)
        order = Order(tenant=caller.tenant, highest=caller.highest_priority, idempotency=key, **fields)
        async with aclosing(cut.inputs):
            return await submission.submit(
                state.database, order, cut.inputs, state.settings, cut.original, cut.growth
            )

    async def _body(self, given: dict[str, Any]) -> tuple[JobOptions, Cut]:
        limit = bodies.Limit(
            self._limits.job, "a job in one body", "job", "send it as NDJSON, which has no limit"
        )
        given |= await bodies.from_body(self._request, limit, "jobs")
        texts = given.pop("text", None)
        if texts is None or texts == []:
            JobOptions.parse(given)  # A misspelt name is the likelier mistake.
            raise InputError(f"text is missing; it must be {JobRequest.model_fields['text'].description}")
        options, plan = await self._checked(given)
        batches = self._items(options, texts if isinstance(texts, list) else [texts])
        return options, _of_texts(options, plan, batches)

    async def _items(self, options: JobOptions, items: list[Any]) -> AsyncGenerator[list[JobInput]]:
        def check(first: int) -> list[JobInput]:
            return [
                ndjson.of_item(item, f"text {index}", self._limits, lenient=options.on_invalid == "fail_item")
                for index, item in enumerate(items[first : first + _STEP], first)
            ]

        for first in range(0, len(items), _STEP):
            yield await bodies.in_turn(self._request, partial(check, first))

    async def _lines(self, options: JobOptions) -> AsyncGenerator[list[JobInput]]:
        reader = ndjson.Lines(self._limits, lenient=options.on_invalid == "fail_item")
        async with aclosing(bodies.chunks(self._request, None, "lines")) as chunks:
            async for chunk in chunks:
                yield await self._in_bulk_lane(partial(reader.feed, chunk))
        yield await self._in_bulk_lane(partial(reader.feed, b"", last=True))
        if reader.empty:
            raise InputError('the body has no lines; each must be like {"text": "Hello", "id": 1}')

    async def _file(self, upload: UploadFile, given: dict[str, Any]) -> tuple[JobOptions, Cut]:
        recording = given.pop("recording", None)
        if not isinstance(recording, UploadFile | None):
            raise InputError("recording must be a file, which with curl is -F recording=@NAME")
        if isinstance(rules := given.get("its"), UploadFile):
            given["its"] = await self._in_bulk_lane(partial(its_from, rules.file, "the ITS rules"))
        options, plan = await self._checked(given, upload)
        name = forms.file_name(upload)
        if name.lower().endswith((".ndjson", ".jsonl")) and options.format != "json":
            raise InputError(f"send {name} as the body itself, with the content type {bodies.NDJSON}")
        columns = [options.column] if isinstance(options.column, str) else options.column or ()
        elements = elements_in(options.element or ())
        labels = (options.labels or "").splitlines()
        reading = Reading(
            options.format, columns, options.id_column, options.track, options.its, elements, labels
        )
        readers = self._state.readers
        beside = (recording.file, forms.file_name(recording)) if recording else None
        if Dubbing(options.timed, options.dub, beside[1] if beside else None).applies_to(options.output):
            own, output = (upload.file, name), str(options.output)
            return options, await uploads.cut_dub(
                plan, own, beside, output, reading, readers, self._cleanup, spoken=options.dub
            )
        return options, await uploads.cut(
            plan, upload.file, name, options.output, reading, readers, self._cleanup
        )

    async def _checked(
        self, given: dict[str, Any], file: UploadFile | None = None
    ) -> tuple[JobOptions, Plan]:
        """Validate the options, make their plan, and pin the versions of its glossary and memory."""
        options = await bodies.in_turn(self._request, partial(JobOptions.parse, given))
        caller, state = self._caller, self._state
        caller.check_priority(options.priority)
        if file and options.alternatives and options.output not in REVIEW_EXTENSIONS:
            raise InputError(
                "only a job of texts takes the field alternatives, and not an uploaded file, unless its "
                "output is xlf"
            )
        if not file:
            for name in ("output", *_ABOUT_DOCUMENTS, "track", "vocabulary", *_ABOUT_SPEAKERS):
                if getattr(options, name):
                    raise InputError(f"only an uploaded file takes the field {name}")
            if options.timed or not options.dub:
                raise InputError("only an uploaded file takes the fields timed and dub")
            if options.format not in (None, "text", "html"):
                raise InputError('format must be "text" or "html"')
        await vet_urls(options.on_success, options.on_failure, state.settings.webhooks.allow)
        if file:  # A recording with no target is transcribed, even if its key's profile has one.
            plan = state.open_plan(caller, options.source, options.profile, options.target, options.engine)
            is_by_default = caller.profile and not (options.target or options.profile or options.engine)
            if is_by_default and await uploads.is_recording(plan, file.file):
                plan = replace(plan, targets=(), engine=None)
            plan = replace(plan, alternatives=options.alternatives).expecting(options.vocabulary)
            plan = replace(
                plan, speakers=speaker_options(options.speakers, options.speaker_count, options.speakers_from)
            )
        else:
            plan = state.plan(
                caller, options.source, options.profile, options.target, options.engine, options.alternatives
            )
        plan = await state.trained.equip(plan)
        await state.trained.hold(plan)
        self._pins = await state.lexicons.pins(plan, options.glossary, options.memory)
        return options, plan


async def vet_urls(on_success: str | None, on_failure: str | None, allow: Sequence[str]) -> None:
    for name, url in (("on_success", on_success), ("on_failure", on_failure)):
        try:
            if url:
                await allowed_addresses.vet(url, allow)
        except InputError as error:
            raise type(error)(f"{name}: {error}") from None


def _of_texts(options: JobOptions, plan: Plan, batches: AsyncGenerator[list[JobInput]]) -> Cut:
    return Cut(tasks.describe(plan, "html" if options.format == "html" else "text"), batches)
