"""`/v1/jobs`: submitting, following and steering jobs."""

import asyncio
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from pathlib import PurePath
from typing import IO, Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Depends, Query, Request, Response
from starlette.responses import StreamingResponse

from dragoman import languages
from dragoman.errors import InputError, Problem, StoreError
from dragoman.pipelines.jobs import documents, dubs, problems
from dragoman.pipelines.jobs.downloads import Download, pages
from dragoman.pipelines.jobs.kinds import JOB_KINDS
from dragoman.pipelines.results import Job
from dragoman.queues import submission
from dragoman.queues.eta import Eta
from dragoman.server.admission import ADMISSION
from dragoman.server.errors import as_json
from dragoman.server.http import schemas, warning_codes
from dragoman.server.http.bodies import MULTIPART, NDJSON
from dragoman.server.http.dependencies import KeyHolder, State, request_slot, under_way, while_connected
from dragoman.server.routes.submissions import JobChange, JobOptions, JobRequest, Submission
from dragoman.server.state import ServerState, state_of
from dragoman.store import Usage
from dragoman.store.jobs import control, lookup
from dragoman.timestamps import rfc3339

router = APIRouter(prefix="/v1/jobs")

PrintableFilter = Annotated[str | None, Query(pattern=schemas.PRINTABLE)]
PageSize = Annotated[int, Query(ge=1, le=1000)]
_JobState = Literal["queued", "running", "done", "failed", "cancelled"]

_SUBMISSION = {
    **schemas.taking(
        JobRequest,
        {NDJSON: schemas.reference(schemas.TextItem), MULTIPART: schemas.in_form(JobOptions, "recording")},
    ),
    "parameters": [
        {"name": "Idempotency-Key", "in": "header", "schema": {"type": "string"}},
        *schemas.in_query(JobOptions),
    ],
}


async def _own_job(request: Request, caller: KeyHolder, job: str) -> lookup.StoredJob:
    return await state_of(request).database.call(lookup.find, caller.tenant, job)


OwnJob = Annotated[lookup.StoredJob, Depends(_own_job)]


@router.post("", status_code=202, openapi_extra=_SUBMISSION)
async def submit(request: Request, response: Response, state: State, caller: KeyHolder) -> Job:
    """Submit texts or a file. The answer comes once the whole job is durable."""
    async with request_slot(state, caller.tenant):
        job = await Submission(request, caller).accept()
    state.meter.count(caller, Usage(requests=1))
    response.headers["location"] = f"jobs/{job.id}"
    with suppress(StoreError):  # A job that is durable must be acknowledged, if need be with no ETA.
        return _view(job, await state.etas.get(rough=True))
    return _view(job, None)


# Routes are tried in order, and this is one of the busiest.
@router.get("/{job}/results", **schemas.giving(NDJSON))
async def job_results(
    state: State,
    caller: KeyHolder,
    job: OwnJob,
    first: Annotated[int, Query(ge=0, lt=2**62, alias="from", description="The index to start at")] = 0,
    target: str | None = None,
    only: Annotated[Literal["done", "failed"] | None, Query(alias="state")] = None,
) -> Response:
    """The finished results as NDJSON, in the order of the inputs and then of the targets."""
    slots, failed = _slots(job, target), None if only is None else only == "failed"
    ADMISSION.get().enter_context(under_way(state, caller.tenant))

    async def body() -> AsyncIterator[bytes]:
        async for page in pages(state.database, job, first, slots=slots, failed=failed):
            yield b"".join(result.line + b"\n" for result in page)

    return StreamingResponse(body(), media_type=NDJSON)


@router.get("", response_model=schemas.list_of("jobs", Job, paged=True))
async def list_jobs(
    state: State,
    caller: KeyHolder,
    states: Annotated[Sequence[_JobState], Query(alias="state")] = (),
    queue: PrintableFilter = None,
    reference: PrintableFilter = None,
    failed: Annotated[bool | None, Query(description="Whether it has any failed item")] = None,
    file: Annotated[bool | None, Query(description="Whether it is an uploaded file")] = None,
    after: Annotated[int | None, Query(ge=1, lt=2**62)] = None,
    limit: PageSize = 100,
) -> Any:
    """The tenant's jobs, newest first."""
    filters: dict[str, Any] = {"states": states, "queue": queue, "reference": reference, "failed": failed}
    found = await state.database.call(
        lookup.page, caller.tenant, limit + 1, before=after, file=file, **filters
    )
    eta, following = await state.etas.get(), str(found[limit - 1].number) if found[limit:] else None
    return await state.engines.threads.in_lane(
        lambda: as_json({"jobs": [_view(job, eta) for job in found[:limit]], "next": following}), bulk=False
    )


@router.get("/{job}")
async def show_job(state: State, caller: KeyHolder, job: str) -> Job:
    """A job's progress and ETA."""
    found = await state.database.call(lookup.find, caller.tenant, job)
    return _view(found, await state.etas.get(rough=found.finished is not None))


@router.get("/{job}/problems", response_model=schemas.list_of("problems", problems.ProblemKind))
async def job_problems(state: State, caller: KeyHolder, job: OwnJob) -> Any:
    """The errors and warnings in a job's results so far, counted by their codes, with examples."""
    async with request_slot(state, caller.tenant), ADMISSION.get().turn("requests"):
        return {"problems": await problems.summary(state.database, job.number)}


@router.patch("/{job}", openapi_extra=schemas.taking(JobChange))
async def change_job(request: Request, state: State, caller: KeyHolder, job: str) -> Job:
    """Move a job's waiting items to the back of another queue, or change its deadline."""
    asked = await JobChange.read(request)
    if not (changes := asked.model_dump(exclude_unset=True)):
        raise InputError("say what to change: queue, priority or deadline")
    caller.check_priority(asked.priority)
    most = state.settings.limits.queues
    await state.database.call(control.change, caller.tenant, job, changes, caller.highest_priority, most)
    return await show_job(state, caller, job)


@router.post("/{job}/cancel")
async def cancel_job(state: State, caller: KeyHolder, job: str) -> Job:
    """Drop a job's unfinished items. The results so far are kept."""
    await state.database.call(control.cancel, caller.tenant, job)
    return await show_job(state, caller, job)


@router.post("/{job}/retry")
async def retry_job(state: State, caller: KeyHolder, job: str) -> Job:
    """Run a job's failed items again."""
    await state.database.call(control.retry, caller.tenant, job)
    return await show_job(state, caller, job)


@router.delete("/{job}", status_code=204)
async def delete_job(state: State, caller: KeyHolder, job: str) -> None:
    """Delete a job, with its inputs, results and undelivered notifications."""
    number = await state.database.call(control.remove, caller.tenant, job)
    await submission.purge(state.database, number, steps=4)  # Upkeep does the rest of a large one.


@router.get("/{job}/file", **schemas.giving("*/*"))
async def job_file(
    request: Request,
    state: State,
    caller: KeyHolder,
    job: OwnJob,
    target: str | None = None,
    partial: bool = False,
    output: Annotated[
        str | None,
        Query(description="Another extension: xlf for a document's review, or vtt for a dub's lines"),
    ] = None,
) -> Response:
    """The translated file. With `partial`, what has no result is left out, or stays as it is."""
    slot = one_slot(job, target)
    if output and output != job.task["output"]:
        if job.task["kind"] == "dub":
            dubs.check_output(output)
        else:
            documents.check_output(job.task, output)
    # Writing a file can take minutes, and a caller who gives up meanwhile is likely to ask again.
    async with request_slot(state, caller.tenant), while_connected(request):
        return await file_response(state, caller.tenant, job, slot, partly=partial, output=output)


async def file_response(
    state: ServerState,
    tenant: str,
    job: lookup.StoredJob,
    slot: int,
    *,
    partly: bool = False,
    output: str | None = None,
    warnings: Sequence[Problem] = (),
) -> Response:
    """A job's file. Its header has the `warnings`, and those that arise as it is written."""
    turn = ADMISSION.get().turn("mixes" if dubs.is_mixed(job, output) else "files")
    download = Download(state.database, tenant, state.settings.limits, state.readers, turn, output)
    file, of_writing = await download.file(job, slot, partly=partly)
    job = download.as_asked(job)
    headers = {
        "content-disposition": f"attachment; filename*=UTF-8''{quote(file_name(job, slot), safe='')}",
        # A page among the uploads must never run as one of this server's.
        "content-security-policy": "sandbox",
        "content-length": str(os.fstat(file.fileno()).st_size),
        **warning_codes.header([*warnings, *of_writing]),
    }
    return StreamingResponse(
        _sent(file), headers=headers, media_type=JOB_KINDS[job.task["kind"]].media(job.task)
    )


def file_name(job: lookup.StoredJob, slot: int) -> str:
    return ".".join(filter(None, (PurePath(job.task["file"]).stem, job.targets[slot], job.task["output"])))


async def _sent(file: IO[bytes]) -> AsyncIterator[bytes]:
    with file:
        place = 0
        while chunk := await asyncio.to_thread(os.pread, file.fileno(), 1 << 18, place):
            place += len(chunk)
            yield chunk


def one_slot(job: lookup.StoredJob, target: str | None) -> int:
    """The position of the `target`, which need not be named if the job has only one."""
    slot, *others = _slots(job, target) or range(len(job.targets))
    if others:
        raise InputError(f"give one target: {', '.join(map(str, job.targets))}")
    return slot


def _slots(job: lookup.StoredJob, target: str | None) -> list[int]:
    """The positions among the job's targets of those that `target` names."""
    wanted = (
        [languages.nearest(each, job.targets) or each for each in languages.locales(target)] if target else []
    )
    if unknown := [code for code in wanted if code not in job.targets]:
        raise InputError(f"{unknown[0]} is not a target of this job")
    return [job.targets.index(code) for code in wanted]


def _view(job: lookup.StoredJob, eta: Eta | None) -> Job:
    seconds, waiting = eta.of_job(job) if eta else (None, None)
    return Job(
        **{
            name: getattr(job, name)
            for name in ("id", "state", "priority", "total", "done", "failed", "reference")
        },
        **{name: rfc3339(getattr(job, name)) for name in ("deadline", "created", "started", "finished")},
        **{name: job.task[name] for name in ("kind", "profile", "source", "file", "output")},
        queue=job.queue_name,
        eta_seconds=seconds,
        waiting=waiting,
        raised_to=None if job.finished else job.raised,
        target=tuple(filter(None, job.targets)),
    )
