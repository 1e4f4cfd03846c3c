"""Reading a request's fields from its query or its body, within bounds and with no guessing at encodings."""

import asyncio
import codecs
import difflib
import json
import re
from collections.abc import AsyncGenerator, Callable, Collection, Iterable
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from starlette.requests import Request

from dragoman.errors import InputError, TooLarge
from dragoman.server.errors import HungUp, WrongMediaType
from dragoman.server.state import state_of

_FORM = "application/x-www-form-urlencoded"
_LARGE = 2 << 20
_ALIKE = 0.75


class Limit(NamedTuple):
    """The most bytes that `what` may have, with the `setting` that says so and what to do instead."""

    size: int
    what: str = "a request"
    setting: str = "request"
    remedy: str = "send it in parts"

    def check(self, size: int) -> None:
        if size > self.size:
            raise TooLarge(
                f"{self.what} may have at most {self.size:,} bytes (limits.{self.setting}); {self.remedy}"
            )


def from_query(query: bytes) -> dict[str, Any]:
    """A field that is repeated gives a list."""
    try:
        pairs = parse_qsl(query.decode(), keep_blank_values=True, errors="strict", max_num_fields=100_000)
    except UnicodeDecodeError:
        raise InputError("the query or form is not percent-encoded UTF-8") from None
    except ValueError:
        raise TooLarge("the query or form has over 100,000 fields") from None
    fields: dict[str, list[str]] = {}
    for name, value in pairs:
        fields.setdefault(name, []).append(value)
    if len(fields) > 100:
        raise TooLarge("the query or form has over 100 different fields")
    return {name: values if len(values) > 1 else values[0] for name, values in fields.items()}


def named_in_query(request: Request, names: Iterable[str]) -> dict[str, Any]:
    """Caches and proxies add parameters of their own, so only a near miss is kept, to be refused."""
    return {
        name: value for name, value in from_query(request.scope["query_string"]).items() if meant(name, names)
    }


async def from_body(
    request: Request, limit: Limit, read: Callable[[Limit], AsyncGenerator[bytes]] | None = None
) -> dict[str, Any]:
    """JSON, a form, or plain text, which is the field `text`."""
    media = media_type(request)
    if media not in (_FORM, "text/plain", "application/json") and not media.endswith("+json"):
        raise WrongMediaType(f"the body must be application/json, {_FORM} or text/plain")
    body = bytearray()
    async for chunk in read(limit) if read else chunks(request, limit):
        body += chunk
    if not body:
        return {}
    text = _decoded(body, encoding_of(request, body))
    if media == "text/plain":
        return {"text": text}
    # curl calls whatever it is given a form.
    if media == _FORM and not text.lstrip().startswith(("{", "[")):
        return from_query(text.encode(errors="surrogatepass"))
    if len(text) < _LARGE:
        return _json(text, json.JSONDecoder())
    # The fast parser keeps the interpreter until it has finished, and live work would wait.
    yielding: Any = json.JSONDecoder()
    yielding.scan_once = json.scanner.py_make_scanner(yielding)  # type: ignore[attr-defined]
    return await asyncio.to_thread(_json, text, yielding)


def meant(name: str, names: Iterable[str], likeness: float = _ALIKE) -> str | None:
    """The one of `names` that a name is, or is a slip for."""
    return next(iter(difflib.get_close_matches(name[:64], names, n=1, cutoff=likeness)), None)


def refuse_slips(given: Iterable[str], names: Collection[str], likeness: float = _ALIKE) -> None:
    for name in given:
        if name not in names and (close := meant(name, names, likeness)):
            raise InputError(f"unknown field {name[:64]!r}; did you mean {close}?")


def media_type(request: Request) -> str:
    return request.headers.get("content-type", _FORM).partition(";")[0].strip().lower()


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


def encoding_of(request: Request, head: bytes | bytearray) -> str:
    """What a byte order mark says, or else the content type, or else UTF-8."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return json.detect_encoding(head)
    charset = re.search(r'(?i);\s*charset="?([^";\s]+)', request.headers.get("content-type", ""))
    with suppress(LookupError, ValueError):
        encoding = charset[1] if charset else "utf-8"
        # Not every codec is for text. These two claim to be, and are slow on large input.
        "a".encode(encoding)
        if codecs.lookup(encoding).name not in ("idna", "punycode"):
            return encoding
    raise WrongMediaType("the body's charset is not known; send UTF-8")


def _decoded(body: bytearray, encoding: str) -> str:
    try:
        return body.decode(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        place = f", at byte {error.start}" if isinstance(error, UnicodeDecodeError) else ""
        raise InputError(f"the body is not valid {encoding.upper()}{place}") from None


def _json(text: str, decoder: json.JSONDecoder) -> dict[str, Any]:
    try:
        fields = decoder.decode(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        hint = "; a job's lines are sent as application/x-ndjson" if error.msg == "Extra data" else ""
        raise InputError(
            f"the body is not valid JSON: {error.msg.removesuffix(' at')} at {place}{hint}"
        ) from None
    except (RecursionError, ValueError):
        raise InputError("the body's JSON is nested too deeply, or has a number that is too long") from None
    if not isinstance(fields, dict):
        raise InputError('the body must be a JSON object, such as {"text": "Hello", "target": "de"}')
    return fields


def single(asked: dict[str, Any], name: str) -> str | None:
    value: str | list[str] | None = asked.get(name)
    if isinstance(value, list):
        raise InputError(f"{name} was given more than once")
    return value
