"""Uploads: multipart forms, whose files wait on a disk within each tenant's share of it."""

import re
import tempfile
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, aclosing
from typing import Any

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from dragoman.errors import InputError, StorageFull, os_errors_as
from dragoman.flow.tenancy import TENANT
from dragoman.server.admission import ADMISSION
from dragoman.server.http import bodies
from dragoman.server.http.bodies import Limit
from dragoman.server.state import state_of
from dragoman.settings import LimitSettings
from dragoman.store import disk

# Bytes of the disk that are set aside at a time.
_STEP = 1 << 20


async def spooled(request: Request, limit: Limit) -> AsyncGenerator[bytes]:
    """A body that goes to `TMPDIR`. It counts as its tenant's until the request ends."""
    shares, tenant, spare = state_of(request).spooled, TENANT.get(), bodies.SMALL
    async with aclosing(bodies.chunks(request, limit)) as chunks:
        async for chunk in chunks:
            if (spare := spare - len(chunk)) < 0:
                with os_errors_as(StorageFull, "cannot hold the upload in a temporary file"):
                    shares.capacity = disk.room(tempfile.gettempdir()) + shares.total
                if not shares.allows(tenant, amount := _STEP - spare):
                    raise StorageFull(
                        "this tenant's uploads have their share of the server's temporary files"
                    )
                ADMISSION.get().enter_context(shares.holding(tenant, amount))
                spare += amount
            yield chunk


async def from_multipart(
    request: Request, limit: Limit, cleanup: AsyncExitStack
) -> tuple[UploadFile | None, dict[str, Any]]:
    """The field `file`, on a disk until `cleanup` is left, and the others. One that is repeated is a list."""
    uploads, fields = await with_files(request, limit, cleanup, 1)
    return next(iter(uploads), None), fields


async def with_files(
    request: Request, limit: Limit, cleanup: AsyncExitStack, most: int
) -> tuple[list[UploadFile], dict[str, Any]]:
    """As `from_multipart`, where `file` may be given so many times."""

    async def body() -> AsyncGenerator[bytes]:
        held = 0
        async with aclosing(spooled(request, limit)) as chunks:
            async for chunk in chunks:
                yield chunk
                if parser.in_memory > bodies.SMALL:
                    await ADMISSION.get().take_turn("requests")
                    held = bodies.hold_for_stranger(request, parser.in_memory, held)

    parser = _Parser(request, await cleanup.enter_async_context(aclosing(body())), most)
    try:
        form = await parser.parse()
        cleanup.push_async_callback(form.close)
        if not parser.complete:
            raise InputError("the form breaks off; with curl, that is -F file=@NAME")
        uploads = [each for each in form.getlist("file") if isinstance(each, UploadFile)]
        for _, upload in form.multi_items():
            if isinstance(upload, UploadFile):
                upload.file.fileno()  # This moves it from memory to a disk.
                upload.file.flush()
    except MultiPartException as error:
        raise InputError(f"the form is not valid: {error.message}") from None
    except OSError as error:
        raise StorageFull(f"cannot hold the upload in a temporary file: {error.strerror}") from None
    listed = {field: form.getlist(field) for field in form.keys() - {"file"}}
    return uploads, {field: values if len(values) > 1 else values[0] for field, values in listed.items()}


def upload_limit(limits: LimitSettings) -> Limit:
    return Limit(limits.upload, "an upload", "upload", "split it, or send only its sound")


def required_file(upload: UploadFile | None) -> UploadFile:
    if upload is None:
        raise InputError("file is missing; send it in a form, which with curl is -F file=@NAME")
    return upload


def file_name(upload: UploadFile) -> str:
    """The file's name without its folders and control characters."""
    base = re.split(r"[/\\]", upload.filename or "")[-1]
    return "".join(filter(str.isprintable, base))[-200:] or "upload"


class _Parser(MultiPartParser):
    """Starlette's parser, with one limit for all text fields together, since they stay in memory."""

    spool_max_size = 1 << 16  # The file goes to a disk in the end, and many may be under way.
    complete = False
    in_memory = 0

    def __init__(self, request: Request, body: AsyncGenerator[bytes], files: int) -> None:
        most = state_of(request).settings.limits.request
        super().__init__(request.headers, body, max_files=files, max_fields=100, max_part_size=most)
        self._limit = Limit(most, "a form's fields", remedy="send less beside the file")

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        try:
            super().on_part_data(data, start, end)
        except MultiPartException:
            raise self._limit.error() from None
        if self._current_part.file is None:
            self.in_memory += end - start

    def on_part_end(self) -> None:
        super().on_part_end()
        _, value = self.items[-1]
        if isinstance(value, str):
            self.max_part_size -= len(value.encode())

    def on_end(self) -> None:
        self.complete = True
