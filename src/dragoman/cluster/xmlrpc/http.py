"""XML-RPC over HTTP, both ways, under the cluster's rule: loopback, or else mutual TLS."""

import socket
import socketserver
import ssl
import threading
from collections.abc import Callable, Sequence
from functools import cache
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import unquote, urlsplit
from xml.parsers import expat
from xmlrpc import client

import httpx2

from dragoman.cluster import addresses
from dragoman.cluster.credentials import Credentials
from dragoman.cluster.xmlrpc.values import safe
from dragoman.errors import (
    ComponentError,
    DragomanError,
    InputError,
    ModelError,
    SettingsError,
    explained,
    os_errors_as,
)

LARGEST_CALL = 64 << 20
_IDLE = 120
_DEEPEST = 100
_HEADERS = {"Content-Type": "text/xml", "Accept-Encoding": "identity"}

# It is given the URL's path, the method and its arguments, on a thread of the server's.
Dispatch = Callable[[str, str, tuple[Any, ...]], Any]


def parse(data: bytes) -> tuple[tuple[Any, ...], str | None]:
    """A call's arguments and method, or an answer. A fault is raised. No entity is expanded."""

    def refuse(*_: object) -> None:
        raise InputError("XML-RPC has no DOCTYPE")

    parser, unmarshaller = client.getparser(use_builtin_types=True)
    parser._parser.StartDoctypeDeclHandler = refuse  # type: ignore[attr-defined]
    try:
        parser.feed(data)
        parser.close()
        values = unmarshaller.close()
    except (expat.ExpatError, client.ResponseError, ValueError, TypeError, LookupError, ArithmeticError):
        raise InputError("this is not well-formed XML-RPC") from None
    _check_depth(values)
    return values, unmarshaller.getmethodname()


def _check_depth(level: Sequence[Any]) -> None:
    """Refuse deep nesting. The parser needs no recursion, but all that is done with its values does."""
    for _ in range(_DEEPEST):
        holders = (each for each in level if isinstance(each, dict | list))
        level = [inner for each in holders for inner in (each.values() if isinstance(each, dict) else each)]
        if not level:
            return
    raise InputError(f"XML-RPC values may be at most {_DEEPEST} levels deep")


def check_url(url: object, credentials: Credentials | None) -> str:
    """Raise unless a URL is http to loopback, or https with credentials."""
    try:
        parts = urlsplit(url if isinstance(url, str) else "")
        host, _ = parts.hostname or "", parts.port
    except ValueError:
        raise InputError("a URL is malformed") from None
    if parts.scheme == "http" and addresses.is_loopback(host):
        return str(url)
    if parts.scheme == "https" and credentials and host:
        return str(url)
    raise InputError(
        f"XML-RPC goes by http to loopback, and elsewhere by https: {addresses.NEEDS_CREDENTIALS}"
    )


class RpcClient:
    """An XML-RPC client that keeps its connections. Its errors call the other end `name`."""

    def __init__(self, name: str, credentials: Credentials | None, timeout: float) -> None:
        self._name, self._credentials = name, credentials
        self._http = httpx2.AsyncClient(verify=_tls_context(credentials), trust_env=False, timeout=timeout)

    async def call(self, url: str, method: str, *arguments: Any) -> Any:
        body, answer = client.dumps(arguments, method).encode(), bytearray()
        try:
            url = check_url(url, self._credentials)
            async with self._http.stream("POST", url, content=body, headers=_HEADERS) as response:
                async for chunk in response.aiter_raw():
                    answer += chunk
                    if len(answer) > LARGEST_CALL:
                        raise ComponentError(f"{self._name} answered with over {LARGEST_CALL >> 20} MB")
        except httpx2.ConnectError:
            raise ModelError(
                f"cannot reach {self._name} by XML-RPC; check that it runs, and its URL"
            ) from None
        except (httpx2.HTTPError, httpx2.InvalidURL, ssl.SSLError) as error:
            raise ComponentError(f"{self._name} did not answer {method} ({type(error).__name__})") from None
        try:
            return next(iter(parse(bytes(answer))[0]), None)
        except client.Fault as fault:
            raise ComponentError(f"{self._name} refused {method}", str(fault.faultString)[:500]) from None
        except InputError:
            raise ComponentError(
                f"{self._name} answered {method} with HTTP {response.status_code}, and no XML-RPC"
            ) from None

    async def aclose(self) -> None:
        await self._http.aclose()


class RpcEndpoint(socketserver.ThreadingTCPServer):
    """An XML-RPC server: plain HTTP on loopback, and mutual TLS elsewhere.

    `SimpleXMLRPCServer` would not do: it reads a body of any size, and expands entities.
    """

    allow_reuse_address = daemon_threads = True
    request_queue_size = 1024

    def __init__(self, host: str, port: int, credentials: Credentials | None, dispatch: Dispatch) -> None:
        self.dispatch, tls = dispatch, None
        if not addresses.is_loopback(host):
            if credentials is None:
                raise SettingsError(f"will not listen on {host}: {addresses.NEEDS_CREDENTIALS}")
            tls = credentials.context(serving=True)
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with os_errors_as(DragomanError, f"cannot listen on {addresses.joined(host, port)}"):
            super().__init__((host, port), _Request)
        if tls:  # Each connection shakes hands on its own thread, so a silent one holds up no other.
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.url = f"http{'s' if tls else ''}://{addresses.joined(host, self.server_address[1])}"
        threading.Thread(target=self.serve_forever, args=[0.1], name="dragoman-xmlrpc", daemon=True).start()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Log nothing for a broken connection, or a stranger's failed handshake."""

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Request(BaseHTTPRequestHandler):
    server: RpcEndpoint
    protocol_version = "HTTP/1.1"
    timeout = _IDLE
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        try:
            arguments, method = parse(self._body())
            result = self.server.dispatch(unquote(self.path[1:]), method or "", arguments)
            answer = client.dumps((result,), methodresponse=True)
        except Exception as error:
            answer = client.dumps(client.Fault(1, safe(str(explained(error)))), methodresponse=True)
        self.send_response(200)
        self.send_header("Content-Type", "text/xml")
        self.send_header("Content-Length", str(len(body := answer.encode())))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass

    def _body(self) -> bytes:
        length = self.headers.get("Content-Length", "")
        # After a refusal the body is unread, so the connection cannot be used again.
        was_closing, self.close_connection = self.close_connection, True
        if "Origin" in self.headers:
            raise InputError("a web page may not call this")
        if not length.isdecimal() or len(length) > 20 or int(length) > LARGEST_CALL:
            raise InputError(f"a call needs a Content-Length, of at most {LARGEST_CALL >> 20} MB")
        self.close_connection = was_closing
        return self.rfile.read(int(length))


@cache
def _tls_context(credentials: Credentials | None) -> ssl.SSLContext:
    """The client's context. Without credentials it trusts nobody, and is never used."""
    return credentials.context(serving=False) if credentials else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
