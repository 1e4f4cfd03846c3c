"""A service in our graph that runs behind XML-RPC. Each segment is one of its streams."""

import asyncio
import secrets
import socket
import threading
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from typing import Any
from urllib.parse import urlsplit

from dragoman.cluster import addresses
from dragoman.cluster.credentials import Credentials
from dragoman.cluster.xmlrpc import values
from dragoman.cluster.xmlrpc.http import RpcClient, RpcEndpoint, check_url
from dragoman.errors import ComponentError, DragomanError, InputError, ModelError, os_errors_as
from dragoman.flow import Inbox, Message, Urgency, task_group, turn_of, urgency_of

_MOST_UNREAD = 10_000
_CANCEL_TIMEOUT = 1

# A result, or else what `closed` was told.
_Event = Message[Any] | tuple[object]


class Handlers:
    """The result handler of all our streams. A stream's name is random, which is all that guards it."""

    def __init__(self, credentials: Credentials | None) -> None:
        self.credentials = credentials
        self.streams: dict[str, tuple[asyncio.AbstractEventLoop, asyncio.Queue[_Event]]] = {}
        self._endpoints: dict[str, RpcEndpoint] = {}
        self._opening = threading.Lock()

    def url_for(self, service: str) -> str:
        """The handler's URL for a service. It listens only on the address that faces that service."""
        parts = urlsplit(service)
        host = "127.0.0.1"
        if not addresses.is_loopback(parts.hostname or ""):
            with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
                probe.connect((parts.hostname, parts.port or 443))  # Nothing is sent.
                host = probe.getsockname()[0]
        with self._opening:
            if host not in self._endpoints:
                self._endpoints[host] = RpcEndpoint(host, 0, self.credentials, self._dispatch)
        return f"{self._endpoints[host].url}/"

    def close(self) -> None:
        while self._endpoints:
            self._endpoints.popitem()[1].close()

    def _dispatch(self, path: str, method: str, arguments: tuple[Any, ...]) -> Any:
        if len(arguments) != 2 or method not in ("result", "forward", "closed"):
            raise InputError(
                "a handler has result(stream, message), forward(stream, meta) and closed(stream, error)"
            )
        if not (stream := self.streams.get(str(arguments[0]))):
            raise InputError("nobody waits for this stream any more")
        if method == "forward":
            return []  # Its results have come here, and the graph takes them on.
        loop, events = stream
        if events.qsize() > _MOST_UNREAD:
            raise InputError(f"a stream may be at most {_MOST_UNREAD:,} results ahead")
        event = values.message_from(arguments[1]) if method == "result" else (arguments[1],)
        loop.call_soon_threadsafe(events.put_nowait, event)
        return True


class Adapter:
    """Calls an XML-RPC service, which may be silent for `timeout` seconds. `say` gets each result."""

    def __init__(self, name: str, url: str, timeout: float, handlers: Handlers) -> None:
        self._name, self._timeout, self._handlers = name, timeout, handlers
        self._url = check_url(url, handlers.credentials)
        self._handler: str | None = None

    async def __call__(self, inbox: Inbox[Any], say: Callable[[Message[Any]], Awaitable[None]]) -> None:
        if (first := await anext(inbox, None)) is None:
            return
        stream, written = secrets.token_hex(16), asyncio.Event()
        events: asyncio.Queue[_Event] = asyncio.Queue()
        self._handlers.streams[stream] = asyncio.get_running_loop(), events
        async with aclosing(RpcClient(self._name, self._handlers.credentials, self._timeout)) as service:

            async def write() -> None:
                await service.call(self._url, "open", stream, await self._handler_url(), _options(first))
                await service.call(self._url, "write", stream, values.struct(first))
                async for message in inbox:
                    await service.call(self._url, "write", stream, values.struct(message))
                await service.call(self._url, "close", stream)
                written.set()

            try:
                async with task_group() as tasks:
                    writing = tasks.create_task(write())
                    while isinstance(event := await self._next(events, written), Message):
                        await say(event)
                    writing.cancel()
            except BaseException:
                with suppress(DragomanError, TimeoutError):
                    async with asyncio.timeout(_CANCEL_TIMEOUT):
                        await service.call(self._url, "cancel", stream)
                raise
            finally:
                del self._handlers.streams[stream]
        if event[0]:
            raise values.failure_from(self._name, event[0])

    async def _next(self, events: asyncio.Queue[_Event], written: asyncio.Event) -> _Event:
        """The next event. The timeout starts only once all the input has been written."""
        while True:
            was_written = written.is_set()
            with suppress(TimeoutError):
                async with asyncio.timeout(self._timeout if was_written else min(self._timeout, 1)):
                    return await events.get()
            if was_written:
                raise ComponentError(
                    f"{self._name} did not close its stream in {self._timeout:g} s (its timeout)"
                )

    async def _handler_url(self) -> str:
        with os_errors_as(ModelError, f"cannot reach {self._name}"):
            self._handler = self._handler or await asyncio.to_thread(self._handlers.url_for, self._url)
        return self._handler


def _options(first: Message[Any]) -> Any:
    own = {key: first.meta.get(key) for key in ("source", "target")}
    lane = "bulk" if urgency_of(first) is Urgency.BULK else "live"
    return values.safe(
        {**own, "lane": lane, "tenant": turn_of(first.meta), "returnContent": True, "returnMetadata": True}
    )
