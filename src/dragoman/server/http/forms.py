"""Forms with a file in them."""

import re
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack
from typing import Any

from python_multipart.exceptions import FormParserError
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from dragoman.errors import InputError, StoreError
from dragoman.server.http.bodies import Limit
from dragoman.server.state import state_of

MULTIPART = "multipart/form-data"


async def read(
    request: Request, chunks: AsyncGenerator[bytes], cleanup: AsyncExitStack
) -> tuple[UploadFile, dict[str, Any]]:
    upload, others = await read_any(request, chunks, cleanup)
    if upload is None:
        raise InputError("the form has no file in the field `file`; with curl, that is -F file=@NAME")
    return upload, others


async def read_any(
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
    except (MultiPartException, FormParserError, UnicodeError) as error:
        raise InputError(
            f"the form is not valid: {getattr(error, 'message', 'its parts cannot be read')}"
        ) from None
    except OSError as error:
        raise StoreError(f"cannot hold the upload in a temporary file: {error.strerror}") from None
    listed = {field: form.getlist(field) for field in form.keys() - {"file"}}
    return upload, {field: values if len(values) > 1 else values[0] for field, values in listed.items()}


def name_of(upload: UploadFile) -> str:
    base = re.split(r"[/\\]", upload.filename or "")[-1]
    return "".join(filter(str.isprintable, base))[-200:] or "upload"


class _Parser(MultiPartParser):
    """What is not the file stays in memory, so all of that together is held to a request's size."""

    spool_max_size = 1 << 16  # It goes to a disk in the end, and many may be under way.

    def __init__(self, request: Request, chunks: AsyncGenerator[bytes]) -> None:
        most = state_of(request).settings.limits.request
        super().__init__(request.headers, chunks, max_files=1, max_fields=100, max_part_size=most)
        self.complete = False
        self._limit, self._held = Limit(most, "a form's fields", remedy="send less beside the file"), 0

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        if self._current_part.file is None:
            self._held += end - start
            self._limit.check(self._held)
        super().on_part_data(data, start, end)

    def on_end(self) -> None:
        self.complete = True
