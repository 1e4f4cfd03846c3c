"""HOST:PORT, and who may be reached without credentials."""

import ipaddress
import socket
from functools import lru_cache

import psutil

from dragoman.errors import SettingsError

EVERY_INTERFACE = ("0.0.0.0", "::")
NEEDS_CREDENTIALS = (
    "beyond loopback, members need credentials; run `dragoman cluster init`, and give --credentials"
)


def split(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)


def joined(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


@lru_cache(256)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def own(host: str) -> list[str]:
    """The addresses that listening on `host` opens. Loopback is among them only if it is all there is."""
    if host not in EVERY_INTERFACE:
        try:
            found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise SettingsError(f"{host} is not an address, or a name that has one") from None
        return [str(min(found, key=lambda each: each[0] != socket.AF_INET)[4][0])]
    interfaces = psutil.net_if_addrs().values()
    every = [each.address for its in interfaces for each in its if each.family == socket.AF_INET]
    return [address for address in every if not is_loopback(address)] or every


def check_host(host: str, *, secure: bool) -> None:
    """Raise unless a member may listen there."""
    if not secure and not is_loopback(host if host in EVERY_INTERFACE else own(host)[0]):
        raise SettingsError(f"will not listen on {host}: {NEEDS_CREDENTIALS}")
