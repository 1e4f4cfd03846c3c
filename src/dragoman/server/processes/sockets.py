"""Accepting connections, and uvicorn's protocols with deadlines and small buffers for strangers."""

import asyncio
import logging
import resource
import socket
import time
from asyncio import sslproto
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from ssl import SSLContext
from typing import Any, cast

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from dragoman.flow import task_group
from dragoman.server.connections import GRACE, ClientSocket, Connections, keyless_deadline

log = logging.getLogger("dragoman.server")

# Bytes that are read at a time, and that are held for a stranger.
_BUFFER = 32 << 10
# The most bytes of a head, or of a refused body, that put off its deadline.
_CREDITED = 2 << 20
# The bytes a second that a listener's pings and pongs come to, at most.
_PINGS = 16
# Connections that are accepted in one turn of the event loop.
_AT_ONCE = 16
_OPEN_FILES = 65_536


def raise_open_file_limit() -> int:
    """Raise the soft limit, which is often 1,024, towards the hard one, and return it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            return wanted
    return soft if soft >= 0 else _OPEN_FILES


async def accept(
    listener: socket.socket,
    tls: SSLContext | None,
    connections: Connections,
    protocol: Callable[..., asyncio.Protocol],
) -> None:
    """Accept for ever. asyncio's own server would take thousands at once, and not count TLS handshakes."""
    loop = asyncio.get_running_loop()

    async def connect(client: socket.socket, connection: ClientSocket) -> None:
        shared = {"connection": connection, "connections": connections}
        try:
            await loop.connect_accepted_socket(
                lambda: protocol(app_state=shared),
                client,
                ssl=tls,
                ssl_handshake_timeout=GRACE if tls else None,
            )
        except OSError:
            connections.close(connection)
            client.close()

    listener.setblocking(False)
    cast(Any, sslproto.SSLProtocol).max_size = _BUFFER  # Each TLS connection has a buffer of this size.
    async with task_group() as tasks:
        for number in count(1):
            try:
                client, address = await loop.sock_accept(listener)
            except ConnectionError:
                continue
            except OSError as error:
                log.warning("Cannot accept a connection for now: %s", error.strerror)
                await asyncio.sleep(1)
                continue
            connections.add(connection := ClientSocket(address[0], _dropper(client)))
            tasks.create_task(connect(client, connection))
            if number % _AT_ONCE == 0:
                await asyncio.sleep(0)


def _dropper(client: socket.socket) -> Callable[[], None]:
    def drop() -> None:
        """Whoever reads it, a TLS handshake or a protocol, sees its end and closes it."""
        with suppress(OSError):
            client.shutdown(socket.SHUT_RDWR)

    return drop


class HttpProtocol(H11Protocol):
    """HTTP/1.1 with a deadline for each request's head, and for the rest of a body that was refused."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._connection: ClientSocket = self.app_state["connection"]
        self._connections: Connections = self.app_state["connections"]
        self._connection.drop = transport.abort
        if self.scheme == "http":
            cast(Any, transport).max_size = _BUFFER
        self._timer: asyncio.TimerHandle | None = None
        self._received = 0
        self._start_deadline()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_deadline()
        self._connections.close(self._connection)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._is_between_requests:
            self._start_deadline()
            self._received += len(data)
        was_in_body = self.conn.their_state is h11.SEND_BODY
        super().data_received(data)
        if (
            self._timer
            and was_in_body
            and self.conn.their_state is h11.IDLE
            and not self.conn.trailing_data[0]
        ):
            self._stop_deadline()  # A refused body has ended, and the connection is idle like any other.
            self.timeout_keep_alive_task = self.loop.call_later(self.timeout_keep_alive, self.transport.close)
        self._hold_large_head()

    def handle_events(self) -> None:
        before = self.scope
        super().handle_events()
        if self.scope is not before:
            self._stop_deadline()
            head = (self.scope["raw_path"], self.scope["query_string"], *(value for _, value in self.headers))
            self._connection.head = sum(map(len, head))

    def on_response_complete(self) -> None:
        self._connections.answered(self._connection)
        super().on_response_complete()

    @property
    def _is_between_requests(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    def _hold_large_head(self) -> None:
        """Stop reading a head that has outgrown the buffer, until there is room for it."""
        if not self._timer or self._received <= _BUFFER or self.transport.is_closing():
            return
        if self.conn.their_state is h11.SEND_BODY:
            return  # It is the rest of a refused body, which is not kept.
        if self._connections.allows_large_head(self._connection):
            self.flow.resume_reading()
        else:
            self.flow.pause_reading()
            self.loop.call_later(0.1, self._hold_large_head)

    def _start_deadline(self) -> None:
        if not self._timer:
            self._received = 0
            self._check_deadline(time.monotonic())

    def _check_deadline(self, began: float) -> None:
        if (left := keyless_deadline(began, min(self._received, _CREDITED)) - time.monotonic()) > 0:
            self._timer = self.loop.call_later(left, self._check_deadline, began)
        else:
            self.transport.abort()

    def _stop_deadline(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None


class WebSocketProtocol(WebSocketsSansIOProtocol):
    """A WebSocket that may send large frames only once it has shown a key."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._connection: ClientSocket = self.app_state["connection"]
        self._connection.on_claim = self._regulate
        self._received = 0

    def connection_lost(self, exc: Exception | None) -> None:
        self.app_state["connections"].close(self._connection)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        super().data_received(data)
        self._regulate()

    def _regulate(self) -> None:
        holder, age = self._connection.holder, time.monotonic() - self._connection.opened
        if self.transport.is_closing() or self._received <= _BUFFER + _PINGS * age:
            return
        if self.close_sent or (holder and not holder[1]):
            if not self.read_paused:
                self.transport.resume_reading()
        elif holder:
            self.transport.abort()  # A listener has nothing to say.
        else:
            self.transport.pause_reading()
