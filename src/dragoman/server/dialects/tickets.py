"""A dialect's document is a job with a ticket: a secret of its own, by which it is fetched."""

import hashlib
import json
import secrets
from collections import defaultdict
from typing import Any

from starlette.responses import Response

from dragoman.errors import Problem
from dragoman.pipelines.jobs import downloads
from dragoman.server.dialects.parameters import Asking
from dragoman.server.routes import jobs
from dragoman.server.routes.submissions import Submission
from dragoman.server.state import ServerState
from dragoman.store import Usage
from dragoman.store.jobs import lookup
from dragoman.store.jobs.settling import StoredResult

# Of each code. A message may name its line, so a long document has many.
_MOST_WARNINGS = 20


async def submit(asking: Asking, **options: Any) -> tuple[lookup.StoredJob, str]:
    ticket = secrets.token_hex(24)
    given = {name: value for name, value in options.items() if value}
    job = await Submission(asking.request, asking.caller).accept_file(
        asking.upload, given, ticket=_hash(ticket)
    )
    asking.state.meter.count(asking.caller, Usage(requests=1))
    return job, ticket


async def find(state: ServerState, tenant: str, name: str, ticket: str) -> lookup.StoredJob:
    job = await state.database.call(lookup.find, tenant, name)
    if not secrets.compare_digest(job.task.get("ticket", ""), _hash(ticket)):
        raise lookup.missing()
    return job


async def failure(state: ServerState, job: lookup.StoredJob) -> str | None:
    """Why a finished job has no file."""
    if job.state == "cancelled":
        return "the document's job was cancelled"
    if not (job.finished and job.failed):
        return None
    [first] = await state.database.call(lookup.results_after, job.number, (0, -1), 1, failed=True)
    return f"{job.failed:,} of the document's texts failed: {json.loads(first.line)['error']['message']}"


async def warnings_of(state: ServerState, job: lookup.StoredJob) -> list[Problem]:
    """The warnings in a job's results, without repeats."""
    by_code: defaultdict[str, dict[Problem, None]] = defaultdict(dict)

    def note(result: StoredResult) -> None:
        for warning in json.loads(result.line)["warnings"]:
            if len(alike := by_code[warning["code"]]) < _MOST_WARNINGS:
                alike[Problem(**warning)] = None

    async for page in downloads.pages(state.database, job, 0, slots=(), failed=False):
        await state.engines.threads.each(note, page)
    return [warning for alike in by_code.values() for warning in alike]


async def download(state: ServerState, tenant: str, job: lookup.StoredJob) -> Response:
    return await jobs.file_response(state, tenant, job, 0, warnings=await warnings_of(state, job))


def _hash(ticket: str) -> str:
    return hashlib.sha256(ticket.encode(errors="replace")).hexdigest()
