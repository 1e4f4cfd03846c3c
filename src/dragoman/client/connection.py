"""The client's HTTP transport. It raises a server's errors as the same mistakes would without a server."""

import asyncio
import json
import os
from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote, urlencode

import httpx2
from pydantic import TypeAdapter

from dragoman import settings
from dragoman.errors import AuthError, DragomanError, InputError, LanguageError, LimitError, ModelError
from dragoman.pipelines.results import Result

_CONNECT_TIMEOUT = 10.0
_RESULT = TypeAdapter(Result)
_BY_CODE: dict[str, type[DragomanError]] = {
    **{kind.code: kind for kind in (AuthError, InputError, LanguageError, LimitError, ModelError)},
    "font_missing": LanguageError,
    "overloaded": LimitError,
    "slow_reader": LimitError,
    "unknown_profile": InputError,
}


class Connection:
    """Sends requests to one server, and raises its error responses as exceptions."""

    def __init__(self, url: str | None, key: str | None, timeout: float | None) -> None:
        if url is None or key is None:
            configured = settings.load().client
            url = url or configured.url
            key = key_for(url, configured) if key is None else key
        self.url = _address(url)
        key = key.strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError("a key has only printable ASCII characters")
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}
        # The proxy that the environment names cannot reach this machine's own server.
        self.direct = self.url.host in ("localhost", "127.0.0.1", "::1")
        self.http = httpx2.AsyncClient(
            base_url=self.url,
            headers=self.headers,
            timeout=httpx2.Timeout(timeout, connect=timeout or _CONNECT_TIMEOUT),
            transport=httpx2.AsyncHTTPTransport() if self.direct else None,
        )

    async def call(
        self,
        method: str,
        path: str,
        query: Mapping[str, object] | None = None,
        body: object = None,
        **request: Any,
    ) -> Any:
        """Send a request, with `body` as JSON, and return the response's JSON, if any."""
        if body is not None:
            request["content"] = encoded(body)
            request["headers"] = {"Content-Type": "application/json", **request.get("headers", {})}
        async with self.stream(method, path, query, **request) as response:
            content = await response.aread()
        if response.status_code == 204:
            return None
        if "json" not in response.headers.get("content-type", ""):
            raise from_response(response.status_code, response.headers, content)
        return response.json()

    async def pages(self, name: str, path: str = "", /, **query: object) -> AsyncGenerator[dict[str, Any]]:
        """The entries of the list at `path`, by default `v1/NAME`, from all of its pages."""
        while True:
            page = await self.call("GET", path or f"v1/{name}", query)
            for entry in page[name]:
                yield entry
            if page.get("next") is None:
                return
            query["after"] = page["next"]

    async def listed(self, name: str, **query: object) -> list[dict[str, Any]]:
        return [entry async for entry in self.pages(name, **query)]

    async def lines(self, path: str, query: Mapping[str, object]) -> AsyncGenerator[Any]:
        """The values of an answer in NDJSON."""
        rest = b""
        async with self.stream("GET", path, query) as response:
            # Not by the library's lines, which also end at the separators that a text may hold.
            async for chunk in response.aiter_bytes():
                *lines, rest = (rest + chunk).split(b"\n")
                for line in lines:
                    yield json.loads(line)

    @asynccontextmanager
    async def stream(
        self, method: str, path: str, query: Mapping[str, object] | None = None, **request: Any
    ) -> AsyncIterator[httpx2.Response]:
        try:
            async with self.http.stream(method, with_query(path, query or {}), **request) as response:
                if not response.is_success:
                    raise from_response(response.status_code, response.headers, await response.aread())
                yield response
        except httpx2.HTTPError as error:
            if isinstance(error, httpx2.ConnectError) and "attempts failed" in str(error):
                raise Unreachable(
                    f"nothing listens at {self.url}; start `dragoman serve`, or check the address"
                ) from None
            raise unreachable(str(self.url), error) from None


class Unreachable(DragomanError):
    code = "unreachable"


def unreachable(url: str, error: Exception) -> Unreachable:
    """A transport's error, with a remedy for the usual mistakes about TLS."""
    cause = str(error) or type(error).__name__
    if "CERTIFICATE_VERIFY_FAILED" in cause:
        cause = cause.rpartition(": ")[2].partition(" (")[0].rstrip(".")
        cause += "; to trust its certificate's authority, name that file in SSL_CERT_FILE"
    elif ("without sending a response" in cause or cause == "ReadError") and url.startswith("http:"):
        cause = "it hung up; if it has a certificate, use https://"
    return Unreachable(f"cannot reach the server at {url}: {cause}")


def from_code(code: str, message: str, otherwise: type[DragomanError] = DragomanError) -> DragomanError:
    if code == AuthError.code:
        message = f"{message.partition(',')[0]}; give one as client.key, or in DRAGOMAN_CLIENT__KEY"
    error = _BY_CODE.get(code, otherwise)(message)
    error.code = code
    return error


def from_response(status: int, headers: Mapping[str, str], body: bytes) -> DragomanError:
    try:
        said = json.loads(body)["error"]
        error = from_code(said["code"], said["message"], InputError if 400 <= status < 500 else DragomanError)
    except (ValueError, LookupError, TypeError):
        error = DragomanError(
            f"the server, or a proxy before it, answered with HTTP {status}; check its address"
        )
        error.code = "bad_gateway" if status in (502, 503, 504) else error.code
    if isinstance(error, LimitError) and headers.get("retry-after", "").isdecimal():
        error.retry_after = int(headers["retry-after"])
    return error


def key_for(url: str, configured: settings.ClientSettings) -> str:
    """The configured key, unless it was configured for another address."""
    elsewhere = "url" in configured.model_fields_set and _address(url) != _address(configured.url)
    return "" if elsewhere else configured.key or ""


def with_query(path: str, query: Mapping[str, object]) -> str:
    return f"{path}?{urlencode(without_none(query), doseq=True, errors='replace')}".removesuffix("?")


def _as_dict(value: object) -> dict[object, object]:
    if not isinstance(value, Mapping):
        raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")
    return dict(value)


_ENCODER = json.JSONEncoder(ensure_ascii=False, default=_as_dict)


def encoded(value: object) -> bytes:
    """JSON in UTF-8. A lone surrogate is sent as its escape, so that the server can name it."""
    try:
        return _ENCODER.encode(value).encode(errors="backslashreplace")
    except TypeError as error:
        raise InputError(f"a text is a string, and an id a string or an integer: {error}") from None


def result_from(fields: dict[str, Any]) -> Result:
    return _RESULT.validate_python({"text": None} | fields)  # A failed one comes with no text.


def quoted(name: str) -> str:
    """A name as one path segment. Dots are escaped too, or `..` would go up a level."""
    return quote(name, safe="", errors="replace").replace(".", "%2E")


def opened(file: str | os.PathLike[str] | BinaryIO) -> AbstractContextManager[BinaryIO]:
    try:
        return Path(file).open("rb") if isinstance(file, str | os.PathLike) else nullcontext(file)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None


def upload(file: BinaryIO) -> tuple[str, tuple[str, BinaryIO]]:
    name = named if isinstance(named := getattr(file, "name", None), str) else "upload"
    return "file", (Path(name).name.encode(errors="replace").decode(), file)


async def chunks(file: BinaryIO) -> AsyncIterator[bytes]:
    while chunk := await asyncio.to_thread(file.read, 1 << 16):
        yield chunk


def commas(languages: str | Sequence[str] | None) -> str | None:
    return languages if languages is None or isinstance(languages, str) else ",".join(languages)


def without_none(fields: Mapping[str, object]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _address(url: str) -> httpx2.URL:
    try:
        parsed = httpx2.URL(url if "://" in url else f"http://{url}")
    except httpx2.InvalidURL:
        parsed = httpx2.URL()
    scheme = {"ws": "http", "wss": "https"}.get(parsed.scheme, parsed.scheme)
    if scheme not in ("http", "https") or not parsed.host or parsed.userinfo or (parsed.port or 0) > 65535:
        raise InputError("a server's address looks like http://127.0.0.1:8700, with no key in it")
    return parsed.copy_with(scheme=scheme, path=parsed.path.rstrip("/") + "/")
