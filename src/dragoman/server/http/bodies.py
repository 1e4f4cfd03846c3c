"""Reading a request's fields and its file from the query or the body, within limits on size and time."""

import asyncio
import codecs
import json
import re
import time
from collections.abc import AsyncGenerator, Callable, Container
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast
from urllib.parse import parse_qs

from python_multipart.multipart import parse_options_header
from starlette.requests import HTTPConnection, Request

from dragoman.errors import InputError, LimitError, TooLarge
from dragoman.flow.tenancy import TENANT
from dragoman.server.admission import ADMISSION, LargeWork
from dragoman.server.connections import keyless_deadline
from dragoman.server.errors import HungUp, WrongMediaType
from dragoman.server.state import state_of

T = TypeVar("T")

NDJSON = "application/x-ndjson"
MULTIPART = "multipart/form-data"
_FORM = "application/x-www-form-urlencoded"
# Bytes of fields that are parsed on the event loop. With more, a request waits for its tenant's turn.
SMALL = 16 << 10
# A job's lines may come slowly, so more of them are taken before they need a turn.
_FREE: dict[LargeWork | None, int] = {"lines": 128 << 10}
# A tenant has one body of more bytes than this in memory at a time.
_HUGE = 4 << 20
_LARGE_JSON = 1 << 18
# An empty list or object is two bytes of JSON, and thirty times as many in memory.
_MOST_VALUES = 1_000_000
_DECODER = json.JSONDecoder()
_JSON_LINES = re.compile(r"\{[^\n]*\}\s*\n\{")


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


async def from_long_query(request: HTTPConnection, names: Container[str] | None = None) -> dict[str, Any]:
    """As `from_query`, for a route whose query may hold texts."""
    if len(request.scope["query_string"]) > SMALL:
        await ADMISSION.get().take_turn("requests")
    return await in_turn(request, partial(from_query, request, names))


async def in_turn(request: HTTPConnection, work: Callable[[], T]) -> T:
    """Do work that grows with the request: at once if that is small, and else on its tenant's thread."""
    return await state_of(request).engines.threads.bulk(work) if ADMISSION.get().is_large else work()


async def from_body(
    request: Request, limit: Limit | None = None, kind: LargeWork = "requests", listed: str | None = None
) -> dict[str, Any]:
    """The fields of JSON, a form, or plain text, which is the field `text`.

    By default the body is read within `limits.request`. A large one is work of a `kind`.
    JSON may be a bare list only if `listed` names the field that it is.
    """
    media = media_type(request)
    if media not in (_FORM, "text/plain", "application/json") and not media.endswith("+json"):
        raise WrongMediaType(f"the body must be application/json, {_FORM} or text/plain")
    data = bytearray()
    async for chunk in chunks(request, limit or Limit(state_of(request).settings.limits.request), kind):
        if len(data) <= _HUGE < len(data) + len(chunk):
            await ADMISSION.get().enter_async_context(state_of(request).huge_bodies[TENANT.get()])
        data += chunk
    return await in_turn(request, partial(_fields, request, media, data, listed)) if data else {}


def _fields(request: Request, media: str, data: bytearray, listed: str | None) -> dict[str, Any]:
    if media == "text/plain":
        return {"text": decoded(data, "the body", _charset(request))}
    text = decoded(data, "the body")
    # curl calls whatever it is given a form.
    if media == _FORM and not text.lstrip().startswith(("{", "[")):
        return _urlencoded(text.encode())
    fields = parsed(text, "the body", _DECODER if len(text) < _LARGE_JSON else _bounded_decoder())
    if listed and isinstance(fields, list):
        return {listed: fields}
    if not isinstance(fields, dict):
        raise InputError('the body must be a JSON object, such as {"text": "Hello", "target": "de"}')
    return fields


def values_in(data: bytes) -> list[Any]:
    """The JSON values that follow each other in a body, which may have just one."""
    text = decoded(data, "the body").strip()
    decoder = _DECODER if len(text) < _LARGE_JSON else _bounded_decoder()
    if not _JSON_LINES.match(text):
        return [parsed(text, "the body", decoder)]
    if text.count("\n") > _MOST_VALUES:
        raise TooLarge(f"the body has over {_MOST_VALUES:,} lines; send it in parts")
    lines = enumerate(text.split("\n"), 1)
    return [parsed(line, f"line {number}", decoder) for number, line in lines if line.strip()]


def _bounded_decoder() -> json.JSONDecoder:
    """One for large bodies, since the scanner in C holds the GIL to its end, and counts no values."""
    values = 0

    def parse_array(state: tuple[str, int], scan: Callable[[str, int], Any]) -> Any:
        def counting(text: str, place: int) -> Any:
            nonlocal values
            if (values := values + 1) > _MOST_VALUES:
                raise TooLarge(f"the body has over {_MOST_VALUES:,} items; send a job as {NDJSON}")
            return scan(text, place)

        return json.decoder.JSONArray(state, counting)  # type: ignore[attr-defined]

    decoder: Any = json.JSONDecoder()
    decoder.parse_array = parse_array
    decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    return cast(json.JSONDecoder, decoder)


async def chunks(
    request: Request, limit: Limit | None, kind: LargeWork | None = None
) -> AsyncGenerator[bytes]:
    """The body as it comes. A declared length that is too great is refused before any is read.

    One that stays in memory has a `kind`, and waits for that turn once it has proved not to be small.
    """
    if request.headers.get("content-encoding", "identity").lower() != "identity":
        raise WrongMediaType("the body must not be compressed")
    state, admission, began = state_of(request), ADMISSION.get(), time.monotonic()
    idle, size, held = state.settings.limits.idle, 0, 0
    if limit:
        limit.check(int(request.headers.get("content-length", 0)))
    more = True
    while more:
        patience = idle if admission.has_key else min(idle, keyless_deadline(began, size) - time.monotonic())
        try:
            async with asyncio.timeout(patience):
                message = await request.receive()
        except TimeoutError:
            if patience < idle:
                raise InputError("the body came too slowly for a request that has shown no key") from None
            raise InputError(f"no more of the body came for {idle:g} s (limits.idle)") from None
        if message["type"] == "http.disconnect":
            raise HungUp("the caller hung up")
        more, size = message.get("more_body", False), size + len(message["body"])
        if limit:
            limit.check(size)
        if size > SMALL:
            before = time.monotonic()
            await admission.pace(kind if size > _FREE.get(kind, SMALL) else None)
            began += (waited := time.monotonic() - before)
            if waited > 1 and not more and await request.is_disconnected():
                raise HungUp("the caller hung up")
        if kind:
            held = hold_for_stranger(request, size, held)
        yield message["body"]


def hold_for_stranger(request: Request, size: int, held: int) -> int:
    """Count `size` bytes in memory against the address of a request with no key. Returns the bytes `held`."""
    admission, shares = ADMISSION.get(), state_of(request).strangers_bodies
    if admission.has_key or size <= max(held, SMALL):
        return held
    if not shares.allows(TENANT.get(), amount := size - held + 4 * SMALL):
        raise LimitError("callers with no key are sending too much at once; put the key in the header")
    admission.enter_context(shares.holding(TENANT.get(), amount))
    return held + amount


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


def is_on(option: str | None) -> bool:
    """Whether a switch in a query is on."""
    return option not in (None, "", "0", "false")
