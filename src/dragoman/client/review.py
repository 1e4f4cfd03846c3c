"""The client's methods for reviewing a job."""

import os
from collections.abc import AsyncGenerator
from contextlib import aclosing
from pathlib import Path
from typing import BinaryIO

from pydantic import TypeAdapter

from dragoman.client.connection import Connection, opened, result_from, without_none
from dragoman.client.jobs import job_path
from dragoman.pipelines.results import Job, JobSegment, Result, ReviewReceipt, Suggestions

_SEGMENT, _SUGGESTIONS, _RECEIPT = (
    TypeAdapter(JobSegment),
    TypeAdapter(Suggestions),
    TypeAdapter(ReviewReceipt),
)


class ReviewRoutes:
    """A `target` need not be named if the job has only one. A `memory` is the name of a stored one."""

    _connection: Connection

    async def segments(self, job: Job | str, *, target: str | None = None) -> AsyncGenerator[JobSegment]:
        """The finished items in order, each with its source and its inline codes."""
        async with aclosing(self._connection.lines(f"{job_path(job)}/segments", {"target": target})) as lines:
            async for fields in lines:
                yield _SEGMENT.validate_python(fields)

    async def correct(
        self,
        job: Job | str,
        index: int,
        text: str,
        *,
        target: str | None = None,
        memory: str | None = None,
        tagged: bool = False,
    ) -> Result:
        """Replace a result, also in the job's file, and add it to `memory`, which is made if it is missing.

        `tagged` text has the segment's inline codes. Other text gets the old result's formatting.
        """
        body = without_none({"text": text, "target": target, "memory": memory, "tagged": tagged})
        return result_from(
            await self._connection.call("PUT", f"{job_path(job)}/results/{index:d}", body=body)
        )

    async def suggestions(
        self,
        job: Job | str,
        index: int,
        *,
        target: str | None = None,
        memory: str | None = None,
        alternatives: int = 0,
    ) -> Suggestions:
        """An item's matches, and its translation as it would be now, with `memory` before the job's own."""
        query = {"target": target, "memory": memory, "alternatives": alternatives}
        path = f"{job_path(job)}/results/{index:d}/suggestions"
        return _SUGGESTIONS.validate_python(await self._connection.call("GET", path, query))

    async def import_review(
        self, job: Job | str, file: str | os.PathLike[str] | BinaryIO, *, memory: str | None = None
    ) -> ReviewReceipt:
        """Correct a document's job from its review file. What people wrote or confirmed enters `memory`."""
        with opened(file) as given:
            name = (
                Path(named).name if isinstance(named := getattr(given, "name", None), str) else "review.xlf"
            )
            files = {"file": (name.encode(errors="replace").decode(), given)}
            answer = await self._connection.call(
                "PUT", f"{job_path(job)}/review", {"memory": memory}, files=files
            )
        return _RECEIPT.validate_python(answer)
