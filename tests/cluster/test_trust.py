"""Who is found, and who is believed. All of it stays on loopback."""

import json
import secrets
import stat
from contextlib import closing

import pytest
from zeroconf import ServiceInfo, Zeroconf

from dragoman import BlockingClient, BlockingDragoman, Graph, InputError, Node
from dragoman.cluster import addresses, credentials, discovery
from dragoman.cluster.codec import VERSION
from dragoman.cluster.xmlrpc.http import check_url
from tests.cluster.running import DEFINED, HOSTED
from tests.conftest import SETTINGS
from tests.server.running import eventually


@pytest.fixture
def name():
    return secrets.token_hex(4)


def discovering(name):
    return SETTINGS.replace("discovery = false", f'name = "{name}"')


def test_a_worker_is_found_by_mdns_and_a_service_that_only_it_has_can_be_named(fleet, name):
    more = '[services.mt]\npython = "tests.cluster.services:who"\nrole = "translator"\nlanguages = ["en-de"]'
    fleet.worker("found", "mt,lazy", settings=discovering(name) + HOSTED, more=more)
    profile = '[profiles.p]\nsource = "en"\ntarget = "de"\ntranslator = "mt"\n'
    server = fleet.start("serve", "--port", 0, settings=discovering(name) + profile)
    with BlockingClient(server.address) as client:
        assert client.translate("x y", profile="p")[0].text == "found"
    table = fleet.run("services", "--server", server.address).stdout
    assert [row.split()[3:6] for row in table.splitlines()[1:]] == [
        ["mdns", "ready", "all"],
        ["mdns", "ready", "en-de"],
    ]
    looked = fleet.run(
        "services", "--json", settings=discovering(name), DRAGOMAN_CLIENT__URL="http://127.0.0.1:1"
    )
    assert [each["name"] for each in json.loads(looked.stdout)["services"]] == ["mt", "lazy"]
    slip = fleet.run("serve", "--port", 0, settings=discovering(name) + profile.replace('"mt"', '"tm"'))
    assert (slip.returncode, "no service named tm" in slip.stderr) == (2, True)

    # Anybody on this machine can announce, so without credentials that earns no work that can be done here.
    with BlockingDragoman(
        settings={"cluster": {"discovery": True, "name": name}, "services": DEFINED}
    ) as own:
        assert own.run(Graph(Node("mt", "mt")), ["x"], source="en", target="de")[0].content == "found"
        assert {each.content for each in own.run(Graph(Node("lazy", "lazy")), ["x"] * 50, source="en")} == {
            "here"
        }


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ({"version": "1"}, "another protocol version"),
        ({"tls": "1"}, "only one has credentials"),
        ({}, "nothing listens"),
    ],
)
def test_a_bad_announcement_is_named_and_harms_nobody(fleet, name, said, cause):
    server = fleet.start("serve", "--port", 0, settings=discovering(name))
    properties = {"version": str(VERSION), "cluster": name, "tls": "0", "s0": b"\xff", **said}
    bad = ServiceInfo(
        discovery.TYPE, f"{name}.{discovery.TYPE}", 1, properties=properties, parsed_addresses=["127.0.0.1"]
    )
    with closing(Zeroconf(["127.0.0.1"])) as zeroconf, BlockingClient(server.address) as client:
        zeroconf.register_service(bad, cooperating_responders=True)
        eventually(lambda: cause in server.log)
        worker = fleet.worker("good", "echo", settings=discovering(name))
        assert [each["address"] for each in eventually(client.workers)] == [worker.address]


def test_only_members_with_the_same_credentials_meet(fleet):
    ours, theirs = (
        fleet.run("cluster", "init", fleet.home / each).stdout.strip() for each in ("ours", "theirs")
    )
    assert stat.S_IMODE((fleet.home / "ours").stat().st_mode) == 0o600
    assert "exists" in fleet.run("cluster", "init", ours).stderr
    strangers = fleet.worker("b", "echo", "--credentials", theirs), fleet.worker("c", "echo")
    known = ",".join(each.address for each in strangers)
    server = fleet.start(
        "serve", "--port", 0, "--cluster-port", 0, "--credentials", ours, DRAGOMAN_CLUSTER__WORKERS=known
    )
    door = server.said(r"join at (\S+)")
    for options in (["--credentials", theirs], []):
        joiner = fleet.worker("d", "echo", "--join", door, *options)
        assert "credentials" in joiner.said(r"Cannot reach \S+ and will keep trying: (.*)")
    eventually(lambda: server.log.count("Cannot reach") >= 2)
    friend = fleet.worker("a", "echo", "--join", door, "--credentials", ours)
    with BlockingClient(server.address) as client:
        assert [each["address"] for each in eventually(client.workers)] == [friend.address]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["worker", "--host", "0.0.0.0"], "members need credentials"),
        (["worker", "--join", "nowhere"], "give HOST:PORT"),
        (["worker", "--advertise", "8701"], "give HOST:PORT"),
        (["worker", "--service", "ecko"], "did you mean echo?"),
        (["worker", "--credentials", "missing.pem"], "cannot read the credentials"),
        (["worker", "--credentials", __file__], "not as `dragoman cluster init` wrote it"),
        (["cluster", "up", "--service", "echo"], "--join"),
    ],
)
def test_bad_usage_is_one_line(fleet, arguments, cause):
    done = fleet.run(*arguments)
    assert (done.returncode, done.stderr.count("\n"), cause in done.stderr) == (2, 1, True), done.stderr


def test_without_credentials_nothing_beyond_loopback_is_called_or_listened_on():
    """As pure functions: no socket is opened."""
    for url in ("http://192.0.2.1/", "https://192.0.2.1/", "http://127.0.0.1@192.0.2.1/", "http://[::1", 7):
        with pytest.raises(InputError):
            check_url(url, None)
    for host in ("0.0.0.0", "::", "192.0.2.1"):
        with pytest.raises(InputError, match="need credentials"):
            addresses.check_host(host, secure=False)


def test_credentials_open_as_windows_saves_them(tmp_path):
    credentials.create(tmp_path / "a")
    (tmp_path / "b").write_bytes(b"\xef\xbb\xbf" + (tmp_path / "a").read_bytes().replace(b"\n", b"\r\n"))
    assert credentials.read(tmp_path / "b").key == credentials.read(tmp_path / "a").key
