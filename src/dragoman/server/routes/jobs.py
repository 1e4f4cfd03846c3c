"""The routes of jobs."""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from starlette.responses import StreamingResponse

from dragoman import languages
from dragoman.errors import InputError, Problem, StoreError
from dragoman.pipelines.jobs.downloads import pages
from dragoman.pipelines.results import Job
from dragoman.queues import submission
from dragoman.server.auth import Identity
from dragoman.server.http import bodies, job_schemas, schemas
from dragoman.server.http.forms import MULTIPART
from dragoman.server.http.job_schemas import PRINTABLE, JobChange, JobOptions, JobRequest, Jobs
from dragoman.server.routes import downloads
from dragoman.server.routes.submissions import NDJSON, Submission
from dragoman.server.state import ServerState, state_of
from dragoman.store import Usage
from dragoman.store.jobs import control, lookup
from dragoman.timestamps import rfc3339

router = APIRouter(prefix="/v1/jobs")

Place = Annotated[int, Query(ge=0, lt=2**62, alias="from", description="The index to start at")]
Printable = Annotated[str | None, Query(pattern=PRINTABLE)]
Most = Annotated[int, Query(ge=1, le=1000)]

_FILTERS = ("state", "queue", "reference", "failed", "after", "limit")
_OPTIONS = {
    name: {"type": "string", "description": field.description}
    for name, field in JobOptions.model_fields.items()
}
_UPLOAD = {"type": "object", "required": ["file"], "properties": {"file": schemas.FILE, **_OPTIONS}}
_SUBMISSION = {
    **schemas.body_of(
        JobRequest,
        **{NDJSON[0]: {"schema": {"$ref": "#/components/schemas/Item"}}, MULTIPART: {"schema": _UPLOAD}},
    ),
    "parameters": [
        {"name": "Idempotency-Key", "in": "header", "schema": {"type": "string"}},
        *({"name": name, "in": "query", "schema": schema} for name, schema in _OPTIONS.items()),
    ],
}


@router.post("", status_code=202, openapi_extra=_SUBMISSION)
async def submit(request: Request, response: Response) -> Job:
    """Hand over texts or a file. The answer comes once the whole job is durable."""
    state = state_of(request)
    caller = await state.admit(request)
    job = await state.attend(caller, Submission(request, caller).accept())
    state.meter.count(caller, Usage(requests=1))
    response.headers["location"] = f"jobs/{job.id}"
    with suppress(StoreError):  # A job that is durable must be acknowledged, if need be with no ETA.
        return _view(job, *(await state.outlooks.get(rough=True)).of_job(job))
    return _view(job, None, None)


@router.get("")
async def list_jobs(
    request: Request,
    state: Annotated[list[job_schemas.State] | None, Query()] = None,
    queue: Printable = None,
    reference: Printable = None,
    failed: Annotated[bool | None, Query(description="Whether it has any failed item")] = None,
    after: Annotated[int | None, Query(ge=1, lt=2**62)] = None,
    limit: Most = 100,
) -> Jobs:
    """The tenant's jobs, newest first."""
    server = state_of(request)
    caller = await server.admit(request)
    # A filter that is ignored misleads, so even `status` counts as a slip.
    bodies.refuse_slips(bodies.from_query(request.scope["query_string"]), _FILTERS, likeness=0.7)
    found = await server.database.call(
        lookup.page,
        caller.tenant,
        limit + 1,
        before=after,
        states=state or (),
        queue=queue,
        reference=reference,
        failed=failed,
    )
    outlook = await server.outlooks.get()
    return Jobs(
        jobs=[_view(job, *outlook.of_job(job)) for job in found[:limit]],
        next=str(found[limit - 1].number) if found[limit:] else None,
    )


@router.get("/{job}")
async def show_job(request: Request, job: str) -> Job:
    """Its progress and ETA."""
    state = state_of(request)
    return await _shown(state, await state.admit(request), job)


@router.patch("/{job}", openapi_extra=schemas.body_of(JobChange))
async def change_job(request: Request, job: str) -> Job:
    """Move its waiting items to the back of another queue, or change its deadline."""
    state = state_of(request)
    caller = await state.admit(request)
    asked = await JobChange.read(request)
    if not (changes := asked.model_dump(exclude_unset=True)):
        raise InputError("say what to change: queue, priority or deadline")
    caller.check_priority(asked.priority)
    await state.database.call(
        control.change, caller.tenant, job, changes, caller.highest, state.settings.limits.queues
    )
    return await _shown(state, caller, job)


@router.post("/{job}/cancel")
async def cancel_job(request: Request, job: str) -> Job:
    """Drop its unfinished items. The results so far are kept."""
    state = state_of(request)
    caller = await state.admit(request)
    await state.database.call(control.cancel, caller.tenant, job)
    return await _shown(state, caller, job)


@router.post("/{job}/retry")
async def retry_job(request: Request, job: str) -> Job:
    """Run its failed items again."""
    state = state_of(request)
    caller = await state.admit(request)
    await state.database.call(control.retry, caller.tenant, job)
    return await _shown(state, caller, job)


@router.delete("/{job}", status_code=204)
async def delete_job(request: Request, job: str) -> None:
    """Delete it, with its inputs, results and undelivered notifications."""
    state = state_of(request)
    caller = await state.admit(request)
    number = await state.database.call(control.remove, caller.tenant, job)
    await submission.purge(state.database, number, steps=4)  # Upkeep does the rest of a large one.


@router.get("/{job}/results", **schemas.giving(NDJSON[0]))
async def job_results(
    request: Request,
    job: str,
    first: Place = 0,
    target: str | None = None,
    state: Literal["done", "failed"] | None = None,
) -> Response:
    """The finished results as NDJSON, in the order of the inputs and then of the targets."""
    server = state_of(request)
    found = await server.database.call(lookup.find, (await server.admit(request)).tenant, job)
    slots, failed = _slots(found, target), None if state is None else state == "failed"

    async def body() -> AsyncIterator[bytes]:
        async for page in pages(server.database, found, first, slots=slots, failed=failed):
            yield b"".join(result.line + b"\n" for result in page)

    return StreamingResponse(body(), media_type=NDJSON[0])


@router.get("/{job}/file", **schemas.giving("*/*"))
async def job_file(request: Request, job: str, target: str | None = None, partial: bool = False) -> Response:
    """The translated file. With `partial`, what has no result is left out, or stays as it is."""
    state = state_of(request)
    caller = await state.admit(request)
    found = await state.database.call(lookup.find, caller.tenant, job)
    slot, *others = _slots(found, target) or range(len(found.targets))
    if others:
        raise InputError(f"give one target: {', '.join(map(str, found.targets))}")
    return await state.attend(caller, downloads.response(state, caller.tenant, found, slot, partly=partial))


def _slots(job: lookup.StoredJob, target: str | None) -> list[int]:
    wanted = languages.normalize_all(target) if target else []
    if unknown := [code for code in wanted if code not in job.targets]:
        raise InputError(f"{unknown[0]} is not a target of this job")
    return [job.targets.index(code) for code in wanted]


async def _shown(state: ServerState, caller: Identity, name: str) -> Job:
    job = await state.database.call(lookup.find, caller.tenant, name)
    return _view(job, *(await state.outlooks.get(rough=job.finished is not None)).of_job(job))


def _view(job: lookup.StoredJob, eta: float | None, waiting: Problem | None) -> Job:
    return Job(
        **{
            name: getattr(job, name)
            for name in ("id", "state", "priority", "total", "done", "failed", "reference")
        },
        **{name: rfc3339(getattr(job, name)) for name in ("deadline", "created", "started", "finished")},
        **{name: job.task[name] for name in ("profile", "source", "file", "output")},
        queue=job.queue_name,
        eta_seconds=eta,
        waiting=waiting,
        raised_to=None if job.finished else job.raised,
        target=tuple(filter(None, job.targets)),
    )
