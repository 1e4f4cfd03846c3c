"""`/v1/jobs`: reviewing a job, and correcting its results."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import Field
from starlette.responses import StreamingResponse

from dragoman.errors import InputError, NotFound
from dragoman.pipelines import serialize
from dragoman.pipelines.arguments import MOST_ALTERNATIVES
from dragoman.pipelines.jobs import corrections, dubs, suggestions
from dragoman.pipelines.jobs.corrections import Correction
from dragoman.pipelines.jobs.segments import BilingualItem
from dragoman.pipelines.lexicons.stored import check_name
from dragoman.pipelines.results import Result, ReviewReceipt, Suggestions
from dragoman.pipelines.text import texts
from dragoman.server.admission import ADMISSION, SHORT_AT_ONCE
from dragoman.server.http import bodies, forms, schemas
from dragoman.server.http.dependencies import KeyHolder, State, request_slot, under_way
from dragoman.server.http.schemas import RequestModel, ShortString
from dragoman.server.routes.jobs import OwnJob, PrintableFilter, one_slot
from dragoman.server.state import ServerState
from dragoman.store import Usage
from dragoman.store.jobs import corrections as stored
from dragoman.store.jobs.corrections import StoredSegment
from dragoman.store.jobs.lookup import StoredJob

router = APIRouter(prefix="/v1/jobs")

_Index = Annotated[int, Path(ge=0, lt=2**62)]

# Items that are read at once, and results that are replaced in one transaction.
_PAGE = 200
# Work on an item of more bytes is bulk work.
_SMALL = 8000
_FORMS = {"text": "text", "html": "html", "recording": "text", "dub": "text"}


class ReviewOptions(RequestModel):
    memory: ShortString | None = Field(None, description="the name of the stored memory that is to learn it")


class CorrectionRequest(ReviewOptions):
    text: str = Field(description="a string, the corrected translation")
    target: ShortString | None = Field(None, description="one of the job's targets")
    tagged: bool = Field(False, description="true if the text has its segment's inline codes, or else false")


@router.get("/{job}/segments", **schemas.giving(bodies.NDJSON))
async def job_segments(state: State, caller: KeyHolder, job: OwnJob, target: str | None = None) -> Response:
    """The finished items of one target as NDJSON, each with its source and its inline codes."""
    slot = one_slot(job, target)
    ADMISSION.get().enter_context(under_way(state, caller.tenant))

    def line(each: StoredSegment) -> bytes:
        return serialize.encoded(BilingualItem.of(job.task["kind"], each).as_segment()) + b"\n"

    async def body() -> AsyncIterator[bytes]:
        async for page in _pages(state, job, slot):
            lines: list[bytes] = []
            await state.engines.threads.each(lambda each: lines.append(line(each)), page)  # noqa: B023
            yield b"".join(lines)

    return StreamingResponse(body(), media_type=bodies.NDJSON)


@router.put("/{job}/results/{index}", openapi_extra=schemas.taking(CorrectionRequest), response_model=Result)
async def correct_result(
    request: Request, state: State, caller: KeyHolder, job: OwnJob, index: _Index
) -> Response:
    """Correct a result, or confirm it with its own text. That changes the job's file, and enters `memory`."""
    async with request_slot(state, caller.tenant):
        asked = await CorrectionRequest.read(request)
        schemas.check_item(asked.text, "the text", state.settings.limits)
        corrections.check_correctable(job)
        item = await _item(state, job, slot := one_slot(job, asked.target), index, attached=True)
        correct = partial(corrections.of_text, job, item, asked.text, tagged=asked.tagged)
        is_large = len(item.content) + len(asked.text) > _SMALL
        correction = await state.engines.threads.in_lane(correct, bulk=is_large)
        if asked.memory is not None and not correction.entries:
            raise InputError("only a text in two languages, and no page of HTML, can enter a memory")
        if job.task["kind"] == "dub":
            dubs.check_correction(item, asked.text)
            plan = state.profiles.plan(
                [str(job.targets[slot])], None, job.task["profile"], tenant=caller.tenant
            )
            async with ADMISSION.get().turn("requests"):
                spoken = await dubs.spoken(plan, job, item, correction.replacement)
            correction = replace(correction, replacement=spoken)
        await _store(state, caller.tenant, job, slot, [correction], asked.memory)
    return Response(correction.replacement.line, media_type="application/json")


@router.get("/{job}/results/{index}/suggestions")
async def suggest(
    state: State,
    caller: KeyHolder,
    job: OwnJob,
    index: _Index,
    target: str | None = None,
    memory: PrintableFilter = None,
    alternatives: Annotated[int, Query(ge=0, le=MOST_ALTERNATIVES)] = 0,
) -> Suggestions:
    """An item's matches, and its translation as it would be now, with `memory` before the job's own."""
    if not (language := job.targets[slot := one_slot(job, target)]):
        raise InputError("this job is only a transcript, so nothing can be suggested for it")
    async with request_slot(state, caller.tenant):
        found, task = await _item(state, job, slot, index, attached=False), job.task
        read = partial(BilingualItem.of, task["kind"], found)
        item = await state.engines.threads.in_lane(read, bulk=len(found.content) > _SMALL)
        plan = state.profiles.plan([language], item.fields["source"], task["profile"], tenant=caller.tenant)
        plan = state.trained.pinned(replace(plan, alternatives=alternatives), task.get("engine"))
        form, size = _FORMS.get(task["kind"]), len(item.source.text)
        lane = texts.lane_for(plan, [item.source.text], form, strict=True)
        async with ADMISSION.get().turn("requests" if lane.bulk else None):
            plan = await suggestions.equipped(state.lexicons, plan, job, memory)
            weight = 0 if lane.bulk else min(size * plan.effort, SHORT_AT_ONCE)
            async with state.short_requests.waiting(caller.tenant, weight, lane.bulk):
                made = await suggestions.of_item(plan, item, form, lane)
    state.meter.count(caller, Usage(requests=1, characters=size))
    return made


@router.put(
    "/{job}/review", openapi_extra=schemas.taking(None, {bodies.MULTIPART: schemas.in_form(ReviewOptions)})
)
async def import_review(request: Request, state: State, caller: KeyHolder, job: OwnJob) -> ReviewReceipt:
    """Correct a document's results from its review file. What people wrote or confirmed enters `memory`."""
    limits = state.settings.limits
    if job.task["kind"] != "document":
        raise corrections.OtherDocument("only a document's job has a review file")
    if bodies.media_type(request) != bodies.MULTIPART:
        forms.required_file(None)
    async with request_slot(state, caller.tenant), AsyncExitStack() as cleanup:
        limit = bodies.Limit(limits.document, "a review file", "document", "review the document in parts")
        upload, fields = await forms.from_multipart(request, limit, cleanup)
        asked, upload = ReviewOptions.parse(bodies.from_query(request) | fields), forms.required_file(upload)
        await ADMISSION.get().take_turn("files")
        read = partial(corrections.of_review_file, job, limits, forms.file_name(upload))
        async with state.readers.running("read", read, upload.file) as step:
            slot = await step(None)
            async for page in _pages(state, job, slot):
                await step(page)
            made, warnings = await step(None)
        await _store(state, caller.tenant, job, slot, made, asked.memory)
    reviewed = sum(each.is_reviewed for each in made)
    return ReviewReceipt(target=str(job.targets[slot]), reviewed=reviewed, warnings=tuple(warnings))


async def _pages(state: ServerState, job: StoredJob, slot: int) -> AsyncIterator[list[StoredSegment]]:
    attached = job.task["kind"] == "document"
    for start in range(0, job.total // len(job.targets), _PAGE):
        yield await state.database.call(stored.segments, job, slot, start, start + _PAGE, attached=attached)


async def _item(
    state: ServerState, job: StoredJob, slot: int, index: int, *, attached: bool
) -> StoredSegment:
    if index >= (count := job.total // len(job.targets)):
        raise NotFound(f"this job has {count:,} inputs, counted from 0, so there is no result {index}")
    found = await state.database.call(stored.segments, job, slot, index, index + 1, attached=attached)
    if not found:
        raise stored.unfinished(index)
    return found[0]


async def _store(
    state: ServerState, tenant: str, job: StoredJob, slot: int, made: Sequence[Correction], memory: str | None
) -> None:
    """The memory comes first, since it has more reasons to refuse. Either step may be repeated."""
    if memory is not None:
        check_name(memory)
        if entries := [entry for each in made for entry in each.entries]:
            await state.stored_lexicons.add(tenant, "memory", memory, entries)
    for start in range(0, len(made), _PAGE):
        some = [each.replacement for each in made[start : start + _PAGE]]
        await state.database.call(stored.replace, tenant, job.id, slot, some, state.settings.limits.storage)
