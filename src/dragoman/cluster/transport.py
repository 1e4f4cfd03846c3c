"""Links over gRPC's blocking API.

Its asyncio API allows a process only one event loop, and each `BlockingDragoman` has its own.
"""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from dragoman.cluster import addresses
from dragoman.cluster.credentials import MEMBER, Credentials
from dragoman.cluster.link import Link
from dragoman.errors import DragomanError

# gRPC reads these when it is imported. It would log each refused handshake, and stall a child's start.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")

import grpc

_MOST_LINKS = 1024
_OPTIONS = (
    ("grpc.max_receive_message_length", 1 << 20),
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.so_reuseport", 0),
    # Each dial gets a connection of its own, and no memory of the last one's failure.
    ("grpc.use_local_subchannel_pool", 1),
)


def dial(address: str, credentials: Credentials | None, link: Link) -> None:
    """Connect a link to the member at an address, on threads of its own."""
    if credentials:
        tls = grpc.ssl_channel_credentials(credentials.authority, credentials.key, credentials.certificate)
        channel = grpc.secure_channel(
            f"dns:///{address}", tls, (*_OPTIONS, ("grpc.ssl_target_name_override", MEMBER))
        )
    else:
        channel = grpc.insecure_channel(f"dns:///{address}", _OPTIONS)
    method: Any = channel.stream_stream("/dragoman.Cluster/Link")
    call = method(link.outgoing())
    link.hang_up = call.cancel

    def read() -> None:
        with channel:
            try:
                link.consume(call)
                link.close("it hung up")
            except grpc.RpcError:
                link.close(_explained(call.details() or "", secure=bool(credentials)))

    threading.Thread(target=read, name="dragoman-link", daemon=True).start()


class Listener:
    """A gRPC server. On its threads, it calls `accept` with each dialler's host to make a link."""

    def __init__(
        self, host: str, port: int, credentials: Credentials | None, accept: Callable[[str], Link]
    ) -> None:
        self.hosts = addresses.own(host)
        addresses.check_host(host, secure=bool(credentials))
        self._accept = accept
        methods: Any = {"Link": grpc.stream_stream_rpc_method_handler(self._serve)}
        self._server = grpc.server(
            ThreadPoolExecutor(_MOST_LINKS, "dragoman-link"),
            [grpc.method_handlers_generic_handler("dragoman.Cluster", methods)],
            options=_OPTIONS,
            maximum_concurrent_rpcs=_MOST_LINKS,
        )
        address = addresses.joined(host if host in addresses.EVERY_INTERFACE else self.hosts[0], port)
        try:
            if credentials:
                pair = credentials.key, credentials.certificate
                tls = grpc.ssl_server_credentials([pair], credentials.authority, require_client_auth=True)
                self.port = self._server.add_secure_port(address, tls)
            else:
                self.port = self._server.add_insecure_port(address)
        except RuntimeError:
            raise DragomanError(f"cannot listen on {address}; it is in use, or not this machine's") from None
        self._server.start()

    def close(self) -> None:
        self._server.stop(None).wait(2)

    def _serve(self, incoming: Iterator[bytes], context: Any) -> Iterator[bytes]:
        link = self._accept(addresses.split(unquote(context.peer()).partition(":")[2])[0])

        def read() -> None:
            with suppress(grpc.RpcError):
                link.consume(incoming)
            link.close("it hung up")

        def hang_up() -> None:
            # A peer that is at fault gets a moment to be told why.
            timer = threading.Timer(1 if link.fault else 0, context.cancel)
            timer.daemon = True
            timer.start()

        link.hang_up = hang_up
        context.add_callback(lambda: link.close("it hung up"))
        threading.Thread(target=read, name="dragoman-link", daemon=True).start()
        yield from link.outgoing()
        if link.fault:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, link.fault)


def _explained(details: str, *, secure: bool) -> str:
    """gRPC's reason for a failed call, in an operator's words."""
    lowered = details.lower()
    if "handshake" in lowered or "tls" in lowered or "ssl" in lowered:
        return "no handshake; it may not have the same credentials, or that may not be its --cluster-port"
    if "refused" in lowered:
        return "nothing listens there"
    if "failed to connect" in lowered and "closed" in lowered:
        return f"it hung up at once; check that it has {'the same' if secure else 'no'} credentials"
    if "stream removed" in lowered:
        return "the connection broke"
    return " ".join(details.split())[:200] or "the connection broke"
