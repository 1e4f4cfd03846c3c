"""Reading a request's fields and its file from the query or the body, within limits on size and time."""

import asyncio
import codecs
import json
import re
from collections.abc import AsyncGenerator, Container
from contextlib import AsyncExitStack
from typing import Any, NamedTuple
from urllib.parse import parse_qs

from python_multipart.multipart import parse_options_header
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import HTTPConnection, Request

from dragoman.errors import InputError, StoreError, TooLarge
from dragoman.server.errors import HungUp, WrongMediaType
from dragoman.server.state import state_of
from dragoman.settings import LimitSettings

NDJSON = "application/x-ndjson"
MULTIPART = "multipart/form-data"
_FORM = "application/x-www-form-urlencoded"
_LARGE_JSON = 2 << 20
_DECODER = json.JSONDecoder()


class Limit(NamedTuple):
    """The most bytes that `what` may have, with the `setting` that says so and what to do instead."""

    size: int
    what: str = "a request"
    setting: str = "request"
    remedy: str = "send it in parts"

    def check(self, size: int) -> None:
        if size > self.size:
            raise self.error()

    def error(self) -> TooLarge:
        most = f"{self.size:,} bytes (limits.{self.setting})"
        return TooLarge(f"{self.what} may have at most {most}; {self.remedy}")


def from_query(request: HTTPConnection, names: Container[str] | None = None) -> dict[str, Any]:
    """The query's fields, or only those with these `names`: links, caches and proxies add their own."""
    fields = _urlencoded(request.scope["query_string"])
    return {name: value for name, value in fields.items() if names is None or name in names}


async def from_body(request: Request, body: AsyncGenerator[bytes] | None = None) -> dict[str, Any]:
    """The fields of JSON, a form, or plain text, which is the field `text`.

    By default the body is read within `limits.request`. For another limit, pass its `chunks` as `body`.
    """
    media = media_type(request)
    if media not in (_FORM, "text/plain", "application/json") and not media.endswith("+json"):
        raise WrongMediaType(f"the body must be application/json, {_FORM} or text/plain")
    data = bytearray()
    async for chunk in body or chunks(request, Limit(state_of(request).settings.limits.request)):
        data += chunk
    if not data:
        return {}
    if media == "text/plain":
        return {"text": decoded(data, "the body", _charset(request))}
    text = decoded(data, "the body")
    # curl calls whatever it is given a form.
    if media == _FORM and not text.lstrip().startswith(("{", "[")):
        return _urlencoded(text.encode())
    if len(text) < _LARGE_JSON:
        fields = parsed(text, "the body")
    else:
        # The scanner in C holds the GIL until it has finished, and live work would wait.
        yielding: Any = json.JSONDecoder()
        yielding.scan_once = json.scanner.py_make_scanner(yielding)  # type: ignore[attr-defined]
        fields = await asyncio.to_thread(parsed, text, "the body", yielding)
    if not isinstance(fields, dict):
        raise InputError('the body must be a JSON object, such as {"text": "Hello", "target": "de"}')
    return fields


async def chunks(request: Request, limit: Limit | None) -> AsyncGenerator[bytes]:
    """The body as it comes. A declared length that is too great is refused before any is read."""
    if request.headers.get("content-encoding", "identity").lower() != "identity":
        raise WrongMediaType("the body must not be compressed")
    idle, size = state_of(request).settings.limits.idle, 0
    if limit:
        limit.check(int(request.headers.get("content-length", 0)))
    more = True
    while more:
        try:
            async with asyncio.timeout(idle):
                message = await request.receive()
        except TimeoutError:
            raise InputError(f"no more of the body came for {idle:g} s (limits.idle)") from None
        if message["type"] == "http.disconnect":
            raise HungUp("the caller hung up")
        more, size = message.get("more_body", False), size + len(message["body"])
        if limit:
            limit.check(size)
        yield message["body"]


def media_type(request: Request) -> str:
    return request.headers.get("content-type", _FORM).partition(";")[0].strip().lower()


def decoded(data: bytes | bytearray, what: str, encoding: str = "utf-8") -> str:
    """Text without its byte order mark. `what` names it in an error."""
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise InputError(f"{what} is not valid {encoding.upper()}, at byte {error.start}") from None


def parsed(text: str, what: str, decoder: json.JSONDecoder = _DECODER) -> Any:
    """The value of JSON. `what` names it in an error."""
    try:
        return decoder.decode(text)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text else ""
        cause = f"{error.msg.removesuffix(' at')} at {line}column {error.colno}"
        if "\0" in text:
            cause = "it has NUL bytes, as UTF-16 has; send UTF-8"
        elif line and error.msg == "Extra data":
            cause += f"; a job's lines are sent as {NDJSON}"
        raise InputError(f"{what} is not valid JSON: {cause}") from None
    except (RecursionError, ValueError):
        raise InputError(f"{what} is JSON that is nested too deeply, or has a number too long") from None


def single(fields: dict[str, Any], name: str) -> str | None:
    """A field of a query that must not be repeated."""
    value: str | list[str] | None = fields.get(name)
    if isinstance(value, list):
        raise InputError(f"{name} was given more than once")
    return value


async def from_multipart(
    request: Request, body: AsyncGenerator[bytes], cleanup: AsyncExitStack
) -> tuple[UploadFile | None, dict[str, Any]]:
    """The field `file`, on a disk until `cleanup` is left, and the others. One that is repeated is a list."""
    parser = _Parser(request, body)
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

    def __init__(self, request: Request, body: AsyncGenerator[bytes]) -> None:
        most = state_of(request).settings.limits.request
        super().__init__(request.headers, body, max_files=1, max_fields=100, max_part_size=most)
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


def _urlencoded(data: bytes) -> dict[str, Any]:
    """The fields of a query or a form. One that is repeated is a list."""
    try:
        fields = parse_qs(data.decode(), keep_blank_values=True, errors="strict", max_num_fields=100_000)
    except UnicodeDecodeError:
        raise InputError("the query or form is not percent-encoded UTF-8") from None
    except ValueError:
        raise TooLarge("the query or form has over 100,000 fields") from None
    if len(fields) > 100:
        raise TooLarge("the query or form has over 100 different fields")
    return {name: values if len(values) > 1 else values[0] for name, values in fields.items()}


def _charset(request: Request) -> str:
    """The encoding that the content type declares, or UTF-8."""
    try:
        charset = parse_options_header(request.headers["content-type"])[1].get(b"charset", b"utf-8").decode()
        "a".encode(charset)  # Not every codec is for text.
        # These two claim to be, and are slow on large input.
        if codecs.lookup(charset).name not in ("idna", "punycode"):
            return charset
    except (LookupError, ValueError):
        pass
    raise WrongMediaType("the body's charset is not known; send UTF-8")
