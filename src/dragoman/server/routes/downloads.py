"""A job's translated file, as an answer."""

import asyncio
import os
from collections.abc import AsyncIterator
from pathlib import PurePath
from typing import IO
from urllib.parse import quote

from starlette.responses import Response, StreamingResponse

from dragoman.pipelines.jobs.downloads import Download
from dragoman.pipelines.jobs.kinds import KINDS
from dragoman.server.state import ServerState
from dragoman.store.jobs.lookup import StoredJob


async def response(
    state: ServerState, tenant: str, job: StoredJob, slot: int, *, partly: bool = False
) -> Response:
    turn = state.turn(tenant, "files")
    download = Download(state.database, tenant, state.settings.limits, state.engines.threads.bulk, turn)
    file = await download.file(job, slot, partly=partly)
    headers = {
        "content-disposition": f"attachment; filename*=UTF-8''{quote(name_of(job, slot), safe='')}",
        # A page among the uploads must never run as one of this server's.
        "content-security-policy": "sandbox",
        "content-length": str(os.fstat(file.fileno()).st_size),
    }
    return StreamingResponse(_sent(file), headers=headers, media_type=KINDS[job.task["kind"]].media(job.task))


def name_of(job: StoredJob, slot: int) -> str:
    return ".".join(filter(None, (PurePath(job.task["file"]).stem, job.targets[slot], job.task["output"])))


async def _sent(file: IO[bytes]) -> AsyncIterator[bytes]:
    with file:
        place = 0
        while chunk := await asyncio.to_thread(os.pread, file.fileno(), 1 << 18, place):
            place += len(chunk)
            yield chunk
