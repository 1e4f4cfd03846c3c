"""Finding workers by mDNS. It gives only their addresses: load, liveness and trust are the link's."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator, Callable, Collection, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import Any

from zeroconf import Error, IPVersion, ServiceStateChange, Zeroconf
from zeroconf.asyncio import AsyncServiceBrowser, AsyncServiceInfo, AsyncZeroconf

from dragoman.cluster import addresses
from dragoman.cluster.codec import VERSION
from dragoman.flow.tasks import cancel_all, first_of
from dragoman.settings import ClusterSettings

log = logging.getLogger(__name__)

TYPE = "_dragoman._tcp.local."

_LOOPBACK = "127.0.0.1"
_MOST_WORKERS, _MOST_NAMES = 1024, 40
_SEARCH_SECONDS = 2.0


async def announce(
    settings: ClusterSettings,
    member: str,
    listening: Sequence[str],
    services: Collection[str],
    *,
    secure: bool,
) -> None:
    """Announce a worker until cancelled, on the interfaces that it listens on."""
    hosts = [host for host, _ in map(addresses.split, listening) if ":" not in host]  # IPv4 only.
    names = {f"s{place}": name[:200] for place, name in enumerate(list(services)[:_MOST_NAMES])}
    info = AsyncServiceInfo(
        TYPE,
        f"{member}.{TYPE}",
        addresses.split(listening[0])[1],
        properties={"version": str(VERSION), "cluster": settings.name, "tls": str(int(secure)), **names},
        server=f"dragoman-{member}.local.",
        parsed_addresses=hosts,
    )
    if interfaces := [host for host in hosts if not settings.interfaces or host in settings.interfaces]:
        async with _opened(interfaces) as zeroconf:
            if zeroconf:
                # Its name is random, so there is no need to probe for a clash.
                await (await zeroconf.async_register_service(info, cooperating_responders=True))
                await asyncio.Event().wait()


def is_announced(settings: ClusterSettings, service: str, *, secure: bool) -> bool:
    """Whether a worker says that it has the service. This blocks, on any thread."""

    async def look() -> bool:
        found = asyncio.Event()

        async def note(_: Sequence[str], services: Collection[str]) -> None:
            if service in services:
                found.set()

        await first_of(found.wait(), asyncio.sleep(_SEARCH_SECONDS), browse(settings, note, secure=secure))
        return found.is_set()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, look()).result()


async def browse(
    settings: ClusterSettings,
    use: Callable[[Sequence[str], Collection[str]], Coroutine[Any, Any, None]],
    *,
    secure: bool,
) -> None:
    """Run `use` on each worker's addresses and services, for as long as that worker is announced."""
    followed: dict[str, asyncio.Task[None]] = {}

    async def follow(zeroconf: Zeroconf, name: str) -> None:
        try:
            info = AsyncServiceInfo(TYPE, name)
            if await info.async_request(zeroconf, 3000) and (places := _places(info, settings, secure)):
                said = info.decoded_properties
                await use(places, [str(value) for key, value in said.items() if key[1:].isdecimal()])
        except (Error, ValueError) as error:
            reason = error if type(error) is ValueError else "it is malformed"
            log.warning("Ignoring an announcement: %s", reason)

    def changed(zeroconf: Zeroconf, service_type: str, name: str, state_change: ServiceStateChange) -> None:
        # A worker that says goodbye may still be draining, so its link is left to end by itself.
        removed = state_change is ServiceStateChange.Removed
        if name in followed and (removed or followed[name].done()):
            followed.pop(name).cancel()
        if not removed and name not in followed and len(followed) < _MOST_WORKERS:
            followed[name] = asyncio.create_task(follow(zeroconf, name))

    everywhere = [*addresses.own("0.0.0.0"), _LOOPBACK]
    async with _opened((settings.interfaces or everywhere) if secure else [_LOOPBACK]) as zeroconf:
        if zeroconf:
            try:
                async with AsyncServiceBrowser(zeroconf.zeroconf, TYPE, [changed]):
                    await asyncio.Event().wait()
            finally:
                await cancel_all(followed.values())


def _places(info: AsyncServiceInfo, settings: ClusterSettings, secure: bool) -> list[str]:
    """A worker's addresses, or none if it is another cluster's. Raises `ValueError` if it cannot be used."""
    said, hosts = info.decoded_properties, info.parsed_addresses(IPVersion.V4Only)
    if said.get("cluster") != settings.name:
        return []
    if not hosts or not info.port:
        raise ValueError("it has no address or no port")
    if said.get("version") != str(VERSION):
        raise ValueError(f"the worker at {hosts[0]} has another protocol version than {VERSION}")
    if said.get("tls") != str(int(secure)):
        raise ValueError(f"of this member and the worker at {hosts[0]}, only one has credentials")
    if not secure and not all(map(addresses.is_loopback, hosts)):
        raise ValueError(addresses.NEEDS_CREDENTIALS)
    return [addresses.joined(host, info.port) for host in hosts]


@asynccontextmanager
async def _opened(interfaces: Sequence[str]) -> AsyncIterator[AsyncZeroconf | None]:
    try:
        zeroconf = AsyncZeroconf(list(dict.fromkeys(interfaces)))
    except (OSError, RuntimeError) as error:
        log.warning("Workers cannot be found by mDNS here: %s", error)
        yield None
        return
    async with zeroconf:
        # Receiving multicast takes a socket on every address. Linux can still tie that to loopback.
        listener = getattr(zeroconf.zeroconf.engine, "_listen_socket", None)
        if listener and all(map(addresses.is_loopback, interfaces)):
            with suppress(AttributeError, OSError):
                listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
        yield zeroconf
