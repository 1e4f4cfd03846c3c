"""A worker's services behind XML-RPC, each at the path of its name."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Any

from dragoman.cluster.credentials import Credentials
from dragoman.cluster.worker import Bind
from dragoman.cluster.xmlrpc import values
from dragoman.cluster.xmlrpc.http import RpcClient, RpcEndpoint, check_url
from dragoman.errors import DragomanError, InputError, LimitError
from dragoman.flow import Message, Service, Urgency
from dragoman.flow.pipe import Pipe
from dragoman.flow.step import CALLER, Step
from dragoman.flow.tasks import cancel_all, first_of

# In seconds: for a handler or the next service to answer, and for a client to write or to close.
_CALL_TIMEOUT, _IDLE = 60, 300
_MOST_STREAMS = 4096

# From a client's metadata to what a service may be given.
Clean = Callable[[Mapping[str, Any]], dict[str, Any]]


class Front:
    """The XML-RPC server of a worker, with its open streams."""

    def __init__(
        self, host: str, port: int, credentials: Credentials | None, bind: Bind, clean: Clean
    ) -> None:
        self.draining = False
        self._credentials, self._bind, self._clean = credentials, bind, clean
        self._streams: dict[tuple[str, str], tuple[_Stream, asyncio.Task[None]]] = {}
        loop = asyncio.get_running_loop()

        def dispatch(*call: Any) -> bool:
            return asyncio.run_coroutine_threadsafe(self._dispatch(*call), loop).result()

        self._endpoint = RpcEndpoint(host, port, credentials, dispatch)
        self.url = self._endpoint.url

    @property
    def busy(self) -> bool:
        return bool(self._streams)

    async def close(self) -> None:
        await asyncio.to_thread(self._endpoint.close)
        await cancel_all([task for _, task in self._streams.values()])

    async def _dispatch(self, service: str, method: str, arguments: tuple[Any, ...]) -> bool:
        match method, arguments:
            case "open", (str(name), str(handler), dict(options)):
                self._open((service, name), handler, options)
            case "write", (str(name), fields):
                if (service, name) not in self._streams:
                    raise InputError(
                        "no stream of that name is open; if it has failed, its handler was told why"
                    )
                await self._streams[service, name][0].write(self._message(fields))
            case "close" | "cancel", (str(name),):
                # One that is gone has failed, or has finished early, and its handler has been told.
                if (service, name) in self._streams:
                    stream, task = self._streams[service, name]
                    if method == "close":
                        stream.inbox.close()
                    else:
                        task.cancel()
            case _:
                raise InputError(
                    "a service has open(stream, handler, options), write(stream, message) and close(stream)"
                )
        return True

    def _open(self, key: tuple[str, str], handler: str, options: dict[str, Any]) -> None:
        if key in self._streams:
            raise InputError("a stream of that name is open; choose a random one")
        if self.draining or len(self._streams) >= _MOST_STREAMS:
            raise LimitError("this worker takes no more streams")
        given = self._clean({name: options.get(name) for name in ("source", "target")})
        urgency = Urgency.BULK if options.get("lane") == "bulk" else Urgency.REQUEST
        meta = {**given, "urgency": urgency, "tenant": str(options.get("tenant", ""))}
        stream = _Stream(*key, check_url(handler, self._credentials), options, meta)
        task = asyncio.create_task(stream.run(self._bind(key[0], given, None), self._credentials))
        task.add_done_callback(lambda _: self._streams.pop(key))
        self._streams[key] = stream, task

    def _message(self, fields: object) -> Message[Any]:
        message = values.message_from(fields)
        try:
            return replace(message, meta=self._clean(message.meta))
        except ValueError as error:
            raise InputError(str(error)) from None


class _Stream:
    """One call of a service, and the outlet of its results."""

    def __init__(
        self, service: str, name: str, handler: str, options: Mapping[str, Any], meta: Mapping[str, Any]
    ) -> None:
        self.inbox = Pipe()
        self._service, self._name, self._handler, self._meta = service, name, handler, meta
        self._content_wanted = bool(options.get("returnContent"))
        self._meta_wanted = bool(options.get("returnMetadata"))
        self._onward: dict[tuple[str, str], None] = {}
        self._error: Exception | None = None
        self._active = asyncio.Event()

    async def write(self, message: Message[Any]) -> None:
        self._active.set()
        await self.inbox.put(replace(message, meta={**message.meta, **self._meta}))

    async def run(self, service: Service[Any, Any], credentials: Credentials | None) -> None:
        step = Step(self._service, service, {CALLER: self.inbox}, {CALLER: self})
        self._client = RpcClient("a handler or the next service", credentials, _CALL_TIMEOUT)
        async with aclosing(self._client):
            try:
                await first_of(step.run(), self._expire())
            finally:
                for url, name in self._onward:  # A part of its input must not pass for the whole.
                    try:
                        await self._client.call(url, "cancel" if self._error else "close", name)
                    except DragomanError as error:
                        self._error = self._error or error
            with suppress(DragomanError):
                await self._client.call(self._handler, "closed", self._name, values.failure(self._error))

    async def put(self, message: Message[Any]) -> None:
        """Steps 4 to 6: return what was asked for, ask where the result goes, and write it there."""
        self._active.set()
        call, fields = self._client.call, values.struct(message)
        if self._content_wanted or self._meta_wanted:
            returned = values.struct(message, content=self._content_wanted, meta=self._meta_wanted)
            await call(self._handler, "result", self._name, returned)
        for place in await call(self._handler, "forward", self._name, fields["meta"]) or ():
            match place:
                case {"url": str(url), "stream": str(name), **rest}:
                    if (url, name) not in self._onward:
                        await call(url, "open", name, self._handler, rest.get("options", {}))
                        self._onward[url, name] = None
                    await call(url, "write", name, fields)
                case _:
                    raise InputError("forward must give a list of structs, each with a url and a stream")

    def close(self, error: Exception | None = None) -> None:
        self._error = self._error or error

    async def _expire(self) -> None:
        with suppress(TimeoutError):
            while True:
                self._active.clear()
                await asyncio.wait_for(self._active.wait(), _IDLE)
        self._error = InputError(f"nothing happened on this stream for {_IDLE} s")
