"""The HTTP requests of one attempt to follow a broadcast. FFmpeg makes none: it is only handed bytes."""

import asyncio
import base64
import copy
import logging
import math
import re
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager
from functools import cache, partial
from typing import Any

import httpx2
from cachetools import LRUCache

from dragoman.pipelines.broadcasts import addresses
from dragoman.pipelines.broadcasts.failures import BroadcastError
from dragoman.timestamps import retry_after

_MOST_REDIRECTS, _MOST_COOKIES = 10, 100
_MADE_UP = 1_000_000_000
_ADVICE = {
    401: "; check the user and password in its URL",
    403: "; check its URL's password or token",
    404: "; check its URL, and that it is on the air",
}

_tls_context = cache(httpx2.create_ssl_context)


class _Unlogged(httpx2.URL):
    """The library logs each request's URL, which a program's own logging may well show."""


logging.getLogger("httpx2").addFilter(
    lambda record: not any(isinstance(each, _Unlogged) for each in record.args or ())
)


class FetchedBody:
    """An answer's body, without ICY metadata. `url` is where the redirects led.

    What it names must be fetched by its `fetcher`, which reaches nothing more private than it is itself.
    """

    def __init__(self, response: httpx2.Response, url: httpx2.URL, fetcher: "Fetcher") -> None:
        self.url, self.headers, self.fetcher = url, response.headers, fetcher
        self.has_ranges = self.headers.get("accept-ranges") == "bytes"
        self.is_partial = response.status_code == 206
        self.is_icecast = any(name.startswith(("icy-", "ice-")) for name in self.headers)
        self.chunks = self._chunks(response)
        self._unread = b""

    @property
    def length(self) -> int | None:
        """A file's. Servers of endless streams make a huge one up, for players that insist."""
        stated = self.headers.get("content-length", "")
        if self.is_icecast or "content-encoding" in self.headers or not re.fullmatch(r"\d{1,15}", stated):
            return None
        return int(stated) if self.has_ranges or int(stated) < _MADE_UP else None

    async def peek(self, size: int) -> bytes:
        """Its first bytes, which are still to be read. Fewer come only if there are no more."""
        while len(self._unread) < size and (chunk := await anext(self.chunks, b"")):
            self._unread += chunk
        return self._unread[:size]

    async def read(self) -> bytes:
        """The next bytes, or none at the end."""
        data, self._unread = self._unread, b""
        return data or await anext(self.chunks, b"")

    async def whole(self, most: int, what: str) -> bytes:
        data = bytearray()
        while chunk := await self.read():
            data += chunk
            if len(data) > most:
                raise BroadcastError(f"{what} is larger than {most >> 20} MiB")
        return bytes(data)

    async def _chunks(self, response: httpx2.Response) -> AsyncGenerator[bytes]:
        interval = self.headers.get("icy-metaint", "").strip()
        icy = IcyFilter(int(interval)) if re.fullmatch(r"[1-9]\d{0,8}", interval) else None
        with _explained():
            async for chunk in response.aiter_bytes():
                if sound := icy(chunk) if icy else chunk:
                    yield sound


class IcyFilter:
    """Takes out the titles that come after every `interval` bytes. Some servers send them unasked."""

    def __init__(self, interval: int) -> None:
        self._interval = self._sound_left = interval
        self._title_left = 0

    def __call__(self, data: bytes) -> bytes:
        sound, at = bytearray(), 0
        while at < len(data):
            if self._title_left:
                step = min(self._title_left, len(data) - at)
                self._title_left -= step
            elif self._sound_left:
                step = min(self._sound_left, len(data) - at)
                self._sound_left -= step
                sound += data[at : at + step]
            else:
                step, self._title_left, self._sound_left = 1, 16 * data[at], self._interval
            at += step
        return bytes(sound)


class Fetcher:
    """Requests that begin at `url`, whose user and password go to its own origin alone.

    A server that is silent for `timeout` seconds has hung.
    """

    def __init__(self, url: httpx2.URL, timeout: float) -> None:
        self._given = url
        self._most_private = math.inf
        self._privacies: LRUCache[bytes, int] = LRUCache(1000)  # By host and port.
        # The proxy that the environment names cannot reach this machine.
        is_local = url.host in ("localhost", "127.0.0.1", "::1")
        self._http = httpx2.AsyncClient(
            verify=_tls_context(),
            timeout=timeout,
            trust_env=not is_local,
            headers={"user-agent": "Dragoman", "accept-encoding": "identity"},
        )

    @asynccontextmanager
    async def open(self, url: httpx2.URL, part: str | None = None) -> AsyncIterator[FetchedBody]:
        """`part` is a range of bytes, such as `100-`, which a server is free to ignore."""
        fetcher = copy.copy(self)
        for _ in range(_MOST_REDIRECTS + 1):
            response = await fetcher._send(url, part)
            url, fetcher._most_private = url.copy_with(userinfo=b""), self._privacies.get(url.netloc, 0)
            try:
                if response.has_redirect_location:
                    url = addresses.named_url(url, response.headers["location"], "a redirect")
                    continue
                _check(response)
                download = FetchedBody(response, url, fetcher)
                async with aclosing(download.chunks):
                    yield download
                return
            finally:
                await response.aclose()
        raise BroadcastError("the stream's server redirects in a circle")

    async def get(self, url: httpx2.URL, most: int, what: str, span: range | None = None) -> bytes:
        """All of something small, or a `span` of its bytes."""
        async with self.open(url, f"{span.start}-{span.stop - 1}" if span else None) as download:
            data = await download.whole(most, what)
        return data[span.start : span.stop] if span and not download.is_partial else data

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _send(self, url: httpx2.URL, part: str | None) -> httpx2.Response:
        headers = {"range": f"bytes={part}"} if part else {}
        owner = self._given if _is_same_origin(self._given, url) and not url.userinfo else url
        if owner.userinfo:
            secret = base64.b64encode(f"{owner.username}:{owner.password}".encode()).decode()
            headers["authorization"] = f"Basic {secret}"
        if len(self._http.cookies) > _MOST_COOKIES:
            self._http.cookies.clear()
        self._check_privacy(url)  # A connection may be open already.
        request = self._http.build_request(
            "GET",
            url.copy_with(userinfo=b""),
            headers=headers,
            extensions={"trace": partial(self._trace, url)},
        )
        request.url = _Unlogged(request.url)
        with _explained():
            return await self._http.send(request, stream=True)

    async def _trace(self, url: httpx2.URL, event: str, about: dict[str, Any]) -> None:
        """Judge the address that was really reached, before a byte is sent. A name could resolve anew."""
        if event.endswith(".connect_tcp.complete"):
            socket = about["return_value"]
            self._privacies[url.netloc] = addresses.privacy(socket.get_extra_info("server_addr")[0])
            if self._privacies[url.netloc] > self._most_private:
                await socket.aclose()
            self._check_privacy(url)
            _understand_shoutcast(socket)

    def _check_privacy(self, url: httpx2.URL) -> None:
        if self._privacies.get(url.netloc, 0) > self._most_private:
            raise BroadcastError("the stream leads to an address that is more private than its own")


@asynccontextmanager
async def within(seconds: float, what: str) -> AsyncIterator[None]:
    """A server that sends a byte now and then never trips the timeout of a read."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise BroadcastError(f"{what} took over {seconds:.0f} s to arrive") from None


def _is_same_origin(given: httpx2.URL, url: httpx2.URL) -> bool:
    is_no_less_safe = url.scheme in (given.scheme, "https")
    return (given.host, given.port) == (url.host, url.port) and is_no_less_safe


def _check(response: httpx2.Response) -> None:
    if not response.is_success:
        status = response.status_code
        error = BroadcastError(f"the stream's server answered HTTP {status}{_ADVICE.get(status, '')}", status)
        error.retry_after = retry_after(response.headers)
        raise error
    # Others can unpack a few bytes into gigabytes.
    if response.headers.get("content-encoding", "identity").lower() not in ("identity", "gzip"):
        raise BroadcastError("the stream's server compresses it in a way that was not asked for")


def _understand_shoutcast(socket: Any) -> None:
    """SHOUTcast 1 begins its answer with `ICY 200 OK`, and goes on as HTTP does."""
    read = socket.read

    async def first_read(*args: Any, **options: Any) -> bytes:
        del socket.read
        return re.sub(rb"\AICY ", b"HTTP/1.0 ", await read(*args, **options))

    socket.read = first_read


@contextmanager
def _explained() -> Iterator[None]:
    """The library's own messages may quote a URL."""
    try:
        yield
    except httpx2.TimeoutException:
        raise BroadcastError("the stream's server hangs: it sends nothing") from None
    except httpx2.ConnectError as error:
        cause = "check its host and port"
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            cause = "its certificate is not trusted; SSL_CERT_FILE can name its authority"
        raise BroadcastError(f"cannot connect to the stream's server: {cause}") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, UnicodeError):
        raise BroadcastError("the connection to the stream's server broke, or it is not HTTP") from None
