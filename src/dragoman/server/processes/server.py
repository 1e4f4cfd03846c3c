"""A server's port: opening it, answering on it, and draining it."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Generator
from contextlib import closing, contextmanager
from functools import partial

import uvicorn

from dragoman.cluster import addresses
from dragoman.errors import DragomanError, SettingsError, os_errors_as
from dragoman.flow import first_of, together
from dragoman.pipelines.channels import plans
from dragoman.pipelines.channels.monitor import Monitor
from dragoman.server.app import make_app
from dragoman.server.processes import sockets
from dragoman.server.processes.lifecycle import prepare, running
from dragoman.server.state import ServerState
from dragoman.settings import ServerSettings, Settings
from dragoman.store import Usage

log = logging.getLogger("dragoman.server")

# The seconds that a peer gets to take what was sent to it.
_ACKNOWLEDGE_TIMEOUT = 120


async def serve(settings: Settings) -> None:
    tls = _tls(settings.server)
    async with running(settings) as state:
        mode, monitor = await state.gate.mode(), await _monitor(state)
        with closing(_bind(settings.server, open_to_all=mode != "auto")) as listener:
            await prepare(state)
            listener.listen(2048)
            host, port = listener.getsockname()[:2]
            access = "with keys" if mode == "keys" else "with no key needed"
            scheme = "https" if settings.server.certificate else "http"
            log.info("Listening on %s://%s, %s", scheme, addresses.joined(host, port), access)
            if mode == "auto" and settings.server.public_url:
                log.warning(
                    "Callers at server.public_url are refused until there is a key, or server.auth is set"
                )
            consuming = state.work_in_background()
            following = monitor.work(state.draining, state.overdue)
            await together([_Server(state, listener, tls).serve([]), consuming, following])


async def _monitor(state: ServerState) -> Monitor:
    """It is no part of the state, so that no route can reach what fetches URLs."""

    def charge(tenant: str, seconds: float) -> None:
        state.meter.charge(tenant, Usage(audio_seconds=seconds))

    channels = await plans.checked(state.settings, state.profiles)
    return Monitor(channels, state.database, state.settings, state.equip, charge)


class _Server(uvicorn.Server):
    """uvicorn, with our own accepting, handling of signals and drain."""

    def __init__(self, state: ServerState, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
        settings = state.settings
        config = uvicorn.Config(
            make_app(state),
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            http="h11",
            # A GET may be as large as a POST, and one that is larger should hear which limit it met.
            h11_max_incomplete_event_size=2 * settings.limits.request + 65_536,
            # Longer than clients and proxies keep an idle connection, so that it is they who close it.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=1,
            ws=sockets.WebSocketProtocol,
            ws_max_size=settings.limits.frame,
            ws_per_message_deflate=False,
            # The answer to a ping waits behind the sound of a client that sends faster than it is heard.
            ws_ping_timeout=60,
            proxy_headers=bool(settings.server.trusted_proxies),
            forwarded_allow_ips=settings.server.trusted_proxies,
        )
        super().__init__(config)
        self._state, self._listener, self._tls = state, listener, tls

    @contextmanager
    def capture_signals(self) -> Generator[None]:
        yield

    async def main_loop(self) -> None:
        protocol = partial(sockets.HttpProtocol, self.config, self.server_state)
        accepting = sockets.accept(self._listener, self._tls, self._state.connections, protocol)
        await first_of(super().main_loop(), self._drain(), accepting)
        self._listener.close()

    async def _drain(self) -> None:
        """Wait for a signal, and then for the requests under way. uvicorn would cut WebSockets at once."""
        state = self._state
        await state.draining.wait()
        await first_of(self._idle(), state.overdue.wait())
        await first_of(self._idle(), asyncio.sleep(2))

    async def _idle(self) -> None:
        while self._state.under_way:  # noqa: ASYNC110
            await asyncio.sleep(0.05)


def _tls(server: ServerSettings) -> ssl.SSLContext | None:
    if server.private_key and not server.certificate:
        raise SettingsError("server.private_key needs server.certificate")
    if not server.certificate:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with os_errors_as(SettingsError, "cannot read server.certificate or server.private_key"):
        try:
            # With no password, OpenSSL would ask the terminal for one.
            context.load_cert_chain(server.certificate, server.private_key, password="")
        except ssl.SSLError:
            raise SettingsError(
                f"server.certificate: {server.certificate} and its private key must be PEM, "
                "match, and have no password"
            ) from None
    return context


def _bind(server: ServerSettings, *, open_to_all: bool) -> socket.socket:
    try:
        found = socket.getaddrinfo(server.host, server.port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
    except (OSError, UnicodeError):
        raise SettingsError(f"server.host: {server.host} is not an address, or a name that has one") from None
    family, kind, protocol, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    if not open_to_all and not addresses.is_loopback(str(address[0])):
        raise SettingsError(
            f"will not listen on {server.host} with no keys; make one with `dragoman keys create TENANT`, "
            'or set server.auth to "none"'
        )
    listener = socket.socket(family, kind, protocol)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if hasattr(socket, "TCP_USER_TIMEOUT"):
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 1000 * _ACKNOWLEDGE_TIMEOUT)
        listener.bind(address)
    except OSError as error:
        listener.close()
        raise DragomanError(
            f"cannot listen on {server.host}:{server.port}: {error.strerror}; choose another --port or --host"
        ) from None
    return listener
