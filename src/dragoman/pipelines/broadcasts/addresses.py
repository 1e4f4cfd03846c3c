"""Where a broadcast may lead: to HTTP alone, and to no address that is more private than its own."""

import re
from contextlib import suppress
from ipaddress import ip_address

import httpx2

from dragoman.errors import InputError
from dragoman.pipelines.broadcasts.failures import BroadcastError
from dragoman.queues.webhooks import allowed_addresses

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]{1,15}):")


def is_url(given: str) -> bool:
    """Whether it is meant as one, rather than as a file's name."""
    return bool(re.match(f"{_SCHEME.pattern}//", given))


def given_url(text: str) -> httpx2.URL:
    try:
        return allowed_addresses.parse(text.strip())
    except InputError:
        raise InputError(
            "a stream needs a valid http:// or https:// URL; relay another protocol, such as RTMP, as HLS"
        ) from None


def named_url(base: httpx2.URL, name: str, by: str) -> httpx2.URL:
    """The URL that a playlist or a redirect names. A bare path is one on the same host."""
    scheme = _SCHEME.match(name)
    if scheme and scheme[1].lower() not in ("http", "https"):
        raise BroadcastError(f"{by} names a local file or another protocol; only http and https are followed")
    with suppress(httpx2.InvalidURL, InputError, ValueError):
        return allowed_addresses.parse(str(base.join(name)))
    raise BroadcastError(f"{by} names a URL that is not valid")


def privacy(address: str) -> int:
    """0 for the internet, 1 for a private network, 2 for this machine, and 3 for a link's own services."""
    innermost = allowed_addresses.innermost(ip_address(address))
    if innermost.is_link_local:
        return 3
    if innermost.is_loopback or innermost.is_unspecified:
        return 2
    return 0 if allowed_addresses.is_public(innermost) else 1
