"""Reading multipart forms, which may have one file."""

import re
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack
from typing import Any

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from dragoman.errors import InputError, StoreError
from dragoman.server.http.bodies import Limit
from dragoman.server.state import state_of
from dragoman.settings import LimitSettings

MULTIPART = "multipart/form-data"


async def read(
    request: Request, chunks: AsyncGenerator[bytes], cleanup: AsyncExitStack
) -> tuple[UploadFile | None, dict[str, Any]]:
    """The field `file`, on a disk until `cleanup` is left, and the others. One that is repeated is a list."""
    parser = _Parser(request, chunks)
    try:
        form = await parser.parse()
        cleanup.push_async_callback(form.close)
        if not parser.complete:
            raise InputError("the form breaks off; with curl, that is -F file=@NAME")
        upload = found if isinstance(found := form.get("file"), UploadFile) else None
        if upload:
            upload.file.fileno()  # This moves it from memory to a disk.
            upload.file.flush()
    except MultiPartException as error:
        raise InputError(f"the form is not valid: {error.message}") from None
    except OSError as error:
        raise StoreError(f"cannot hold the upload in a temporary file: {error.strerror}") from None
    listed = {field: form.getlist(field) for field in form.keys() - {"file"}}
    return upload, {field: values if len(values) > 1 else values[0] for field, values in listed.items()}


def upload_limit(limits: LimitSettings) -> Limit:
    return Limit(limits.upload, "an upload", "upload", "split it, or send only its sound")


def required(upload: UploadFile | None) -> UploadFile:
    if upload is None:
        raise InputError("file is missing; send it in a form, which with curl is -F file=@NAME")
    return upload


def name_of(upload: UploadFile) -> str:
    """The file's name without its folders and control characters."""
    base = re.split(r"[/\\]", upload.filename or "")[-1]
    return "".join(filter(str.isprintable, base))[-200:] or "upload"


class _Parser(MultiPartParser):
    """Starlette's parser, with one limit for all text fields together, since they stay in memory."""

    spool_max_size = 1 << 16  # The file goes to a disk in the end, and many may be under way.
    complete = False

    def __init__(self, request: Request, chunks: AsyncGenerator[bytes]) -> None:
        most = state_of(request).settings.limits.request
        super().__init__(request.headers, chunks, max_files=1, max_fields=100, max_part_size=most)
        self._limit = Limit(most, "a form's fields", remedy="send less beside the file")

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        try:
            super().on_part_data(data, start, end)
        except MultiPartException:
            raise self._limit.error() from None

    def on_part_end(self) -> None:
        super().on_part_end()
        _, value = self.items[-1]
        if isinstance(value, str):
            self.max_part_size -= len(value.encode())

    def on_end(self) -> None:
        self.complete = True
