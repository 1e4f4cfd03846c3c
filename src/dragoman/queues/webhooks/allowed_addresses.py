"""Where notifications may go. A tenant must not be able to make the server call into its own network."""

import asyncio
import socket
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx2

from dragoman.errors import InputError

_NAT64, _UNICAST = ip_network("64:ff9b::/96"), ip_network("2000::/3")
# Older Pythons take the first for public. The second is a cloud's own services, at a public address.
_ALSO_PRIVATE = ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32")
# A name server that does not answer must not use up the threads that everything else needs.
_LOOKUPS = ThreadPoolExecutor(256, "dragoman-lookup")


class Private(InputError):
    code = "private_address"


def parse(url: str) -> httpx2.URL:
    with suppress(httpx2.InvalidURL, ValueError):
        parsed = httpx2.URL(url)
        has_valid_port = parsed.port is None or 0 < parsed.port < 65536
        if parsed.scheme in ("http", "https") and parsed.host and has_valid_port:
            return parsed
    raise InputError("it must be an http or https URL")


def check(host: str, addresses: Sequence[str], allow: Sequence[str]) -> None:
    """Raise unless every one of a host's addresses is public or allowed."""
    if host.lower().rstrip(".") in allow:
        return
    networks = []
    for name in allow:
        with suppress(ValueError):
            networks.append(ip_network(name, strict=False))
    for address in (innermost(ip_address(each)) for each in addresses):
        if not is_public(address) and not any(address in network for network in networks):
            raise Private(
                "its address is private; the server's webhooks.allow names those that may be notified"
            )


async def resolve(url: httpx2.URL, allow: Sequence[str]) -> list[str]:
    """Look up a URL's host and check its addresses. Connect only to these. A failed lookup is an OSError."""
    host = url.raw_host.decode()
    found = await asyncio.get_running_loop().run_in_executor(
        _LOOKUPS, lambda: socket.getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM)
    )
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    check(host, addresses, allow)
    return addresses


async def vet(url: str, allow: Sequence[str]) -> None:
    """Check a URL at submission. A name with no address passes, since it may have one by delivery."""
    with suppress(OSError):
        await asyncio.wait_for(resolve(parse(url), allow), 2)


def innermost(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """The IPv4 address that an IPv6 one stands for, if it does."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        return address.is_global and address in _UNICAST and not address.teredo
    also_private = any(address in network for network in _ALSO_PRIVATE)
    return address.is_global and not address.is_multicast and not also_private
