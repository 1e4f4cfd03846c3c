"""From a job's results to its file."""

import asyncio
import itertools
import tempfile
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import IO, Any

from dragoman.errors import Conflict, InputError, ModelError, Problem, StoreError, os_errors_as
from dragoman.pipelines.io.subprocesses import FileProcesses, FileStep, FileUse
from dragoman.pipelines.jobs import dubs, tasks
from dragoman.pipelines.jobs.kinds import JOB_KINDS, FileWriter
from dragoman.settings import LimitSettings
from dragoman.store import Database
from dragoman.store.jobs import control, lookup
from dragoman.store.jobs.lookup import StoredJob
from dragoman.store.jobs.settling import StoredResult
from dragoman.store.jobs.shapes import JobInput

# Rows that are read at once. One of a recording's may hold a megabyte.
_PAGE, _HEAVY_PAGE = 500, 8
# The bytes of results that are held for a reader, who may be slow.
_PAGE_BYTES = 128 << 10
# Inputs that are added to a job in one transaction.
_ADDED = 5000
# Seconds that a download waits for the units that were added to its job: less than a proxy's usual timeout.
_WAIT = 20.0

# A file, and the warnings that arose as it was written.
_Written = tuple[IO[bytes], list[Problem]]


class NotReady(ModelError):
    """A file is still being made. The same request will succeed later."""

    code = "not_ready"


async def pages(
    database: Database, job: StoredJob, first: int, *, slots: Sequence[int], failed: bool | None
) -> AsyncIterator[list[StoredResult]]:
    """A job's results in order, from those of input `first`."""
    after, budget = (first, -1), _PAGE_BYTES if job.size > _PAGE_BYTES // 8 else None
    while page := await database.call(
        lookup.results_after, job.number, after, _PAGE, slots=slots, failed=failed, budget=budget
    ):
        yield page
        after = page[-1].place, page[-1].slot


@dataclass(frozen=True, slots=True)
class Download:
    """Makes a tenant's files. It holds the `turn` while it writes one, and not while it waits.

    `output` is an extension in place of the one that the job was submitted with.
    """

    database: Database
    tenant: str
    limits: LimitSettings
    readers: FileProcesses
    turn: AbstractAsyncContextManager[Any]
    output: str | None = None

    def as_asked(self, job: StoredJob) -> StoredJob:
        return replace(job, task={**job.task, "output": self.output}) if self.output else job

    async def file(self, job: StoredJob, slot: int, *, partly: bool) -> _Written:
        """One target's file. With `partly`, items that failed or are unfinished may be missing from it."""
        if not (writer := JOB_KINDS[job.task["kind"]].write):
            raise InputError("this job was not a file, so it has only results")
        until, pause = time.monotonic() + _WAIT, 0.02
        while True:
            reopened = "charged" in job.task and not job.finished
            if reopened and time.monotonic() < until:
                await asyncio.sleep(pause := min(1.5 * pause, 1))
            elif reopened and not partly:
                raise NotReady("this file is read differently now, and its new parts are being translated")
            elif job.state not in ("done", "failed") and not partly:
                raise Conflict(f"this job is {job.state}; ask with partial=true for what it has so far")
            elif written := await self._write(writer, job, slot, partly):
                return written
            job = await self.database.call(lookup.find, self.tenant, job.id)

    async def _write(self, writer: FileWriter, job: StoredJob, slot: int, partly: bool) -> _Written | None:
        """The file, or None if the job has been reopened for inputs that it lacked."""
        with os_errors_as(StoreError, "cannot use a temporary file"):
            async with self.turn:
                with tempfile.TemporaryFile() as original, ExitStack() as cleanup:
                    file = cleanup.enter_context(tempfile.TemporaryFile())
                    use: FileUse = "mix" if dubs.is_mixed(job, self.output) else "write"
                    if use == "mix" or job.task["kind"] != "dub":  # A dub's lines need no recording.
                        await self._fetch_original(job, original)
                    write = partial(writer, self.as_asked(job), slot, self.limits)
                    async with self.readers.running(use, write, file, original) as step:
                        outcome = await self._feed(step, job, slot)
                    if outcome is None:
                        return None
                    missing, warnings = outcome
                    if missing and not partly:
                        remedy = "retry the job, or ask with partial=true"
                        raise Conflict(f"{missing:,} of this file's items failed; {remedy}")
                    cleanup.pop_all()
                    return file, warnings

    async def _fetch_original(self, job: StoredJob, file: IO[bytes]) -> None:
        for number in itertools.count():
            if (part := await self.database.call(lookup.original, job.number, number)) is None:
                break
            await asyncio.to_thread(file.write, part)
        file.flush()

    async def _feed(self, step: FileStep, job: StoredJob, slot: int) -> tuple[int, list[Problem]] | None:
        """Run a `FileWriter` to its end. Only a job that had run to its own gets the inputs that it lacks."""
        await step(None)
        count, most = job.total // len(job.targets), _HEAVY_PAGE if job.task["heavy"] else _PAGE
        for start in range(0, count, most):
            await step(await self.database.call(lookup.items, job, slot, start, min(start + most, count)))
        task = {**job.task, "charged": tasks.characters(job)}
        add = partial(control.extend, tenant=self.tenant, name=job.id, task=task)
        lacking: list[JobInput] = []
        total = job.total
        while isinstance(answer := await step(None), list):
            if job.state in ("done", "failed"):
                lacking += answer
            if len(lacking) >= _ADDED:
                if not await self.database.call(add, total=total, more=lacking):
                    return None
                total, lacking = total + len(lacking) * len(job.targets), []
        if lacking:
            await self.database.call(add, total=total, more=lacking)
        return None if lacking or total > job.total else answer
