"""A job's translated file, as an answer."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack
from pathlib import PurePath
from typing import IO, Any
from urllib.parse import quote

from starlette.responses import Response, StreamingResponse

from dragoman.audio.encode import MEDIA
from dragoman.documents.formats import FORMATS
from dragoman.documents.rendering import conversion
from dragoman.errors import StoreError
from dragoman.pipelines.jobs.downloads import assemble
from dragoman.server.state import ServerState
from dragoman.store.jobs.lookup import StoredJob


async def response(
    state: ServerState, tenant: str, job: StoredJob, slot: int, *, partly: bool = False
) -> Response:
    with ExitStack() as cleanup:
        try:
            file = cleanup.enter_context(tempfile.TemporaryFile())
        except OSError as error:
            raise StoreError(f"cannot make a temporary file: {error.strerror}") from None
        async with state.turn(tenant, "files"):
            await assemble(
                state.database,
                job,
                slot,
                file,
                state.settings.limits,
                state.engines.threads.bulk,
                partly=partly,
            )
        cleanup.pop_all()
    headers = {
        "content-disposition": f"attachment; filename*=UTF-8''{quote(name_of(job, slot), safe='')}",
        # A page among the uploads must never run as one of this server's.
        "content-security-policy": "sandbox",
        "content-length": str(os.fstat(file.fileno()).st_size),
    }
    return StreamingResponse(_sent(file), headers=headers, media_type=_media(job.task))


def name_of(job: StoredJob, slot: int) -> str:
    return ".".join(filter(None, (PurePath(job.task["file"]).stem, job.targets[slot], job.task["output"])))


def _media(task: Mapping[str, Any]) -> str:
    if task["kind"] == "document":
        return FORMATS[
            conversion(FORMATS[task["format"]], task["file"], task["output"]) or task["format"]
        ].media
    return (
        FORMATS["txt"].media
        if task["kind"] == "text"
        else MEDIA.get(task["output"]) or FORMATS[task["output"]].media
    )


async def _sent(file: IO[bytes]) -> AsyncIterator[bytes]:
    with file:
        place = 0
        while chunk := await asyncio.to_thread(os.pread, file.fileno(), 1 << 18, place):
            place += len(chunk)
            yield chunk
