"""The guard as a pure function. Nothing here opens a socket."""

import pytest

from dragoman import InputError
from dragoman.queues.webhooks.allowed_addresses import Private, check, parse

PRIVATE = """
127.0.0.1 127.8.8.8 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.8 198.18.0.1
224.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fc00::1 fec0::1 ff02::1 ::10.0.0.1 ::ffff:127.0.0.1
64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2001::1
"""


@pytest.mark.parametrize("address", PRIVATE.split())
def test_a_private_address_is_refused_even_beside_a_public_one(address):
    with pytest.raises(Private, match=r"webhooks\.allow"):
        check("example.org", ["93.184.215.14", address], [])


@pytest.mark.parametrize(
    ("address", "allow"),
    [
        ("93.184.215.14", []),
        ("2606:2800:21f::1", []),
        ("64:ff9b::93.184.215.14", []),
        ("127.0.0.1", ["127.0.0.1"]),
        ("::ffff:10.2.3.4", ["10.0.0.0/8"]),
        ("10.2.3.4", ["hooks.internal"]),
    ],
)
def test_a_public_or_allowed_address_passes(address, allow):
    assert check("Hooks.Internal.", [address], allow) is None


def test_allowing_one_address_or_name_allows_no_other():
    with pytest.raises(Private):
        check("hooks.internal.example.org", ["127.0.0.2"], ["127.0.0.1", "hooks.internal"])


@pytest.mark.parametrize(
    "url",
    [
        "",
        "hooks",
        "ftp://a/",
        "file:///etc/passwd",
        "http://",
        "http://a:0/",
        "http://a:99999/",
        "http://[x]/",
    ],
)
def test_only_http_urls_are_taken(url):
    with pytest.raises(InputError):
        parse(url)
