import subprocess
import sys
import xmlrpc.client

import httpx2
import pytest

from dragoman import ModelError, try_out
from tests.cluster.running import Fleet, free_port
from tests.support.paths import EXAMPLES

# With no site-packages, only the standard library is there to import.
BARE = [sys.executable, "-I", "-S"]


@pytest.fixture(scope="module")
def front(tmp_path_factory):
    with Fleet(tmp_path_factory.mktemp("front")) as fleet:
        yield fleet.worker("a", "translator,voice,copy", "--xmlrpc", 0).said(r"XML-RPC is at (\S+)/SERVICE")


def test_a_client_with_only_the_standard_library_has_results_forwarded(front, dragoman, tmp_path):
    command = [
        *BARE,
        EXAMPLES / "xmlrpc_client.py",
        front,
        "This computer translates my voice.",
        tmp_path / "de.wav",
    ]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.stdout, done.stderr) == ("Dieser Computer übersetzt meine Stimme.\n", "")
    assert "Computer" in dragoman.transcribe(tmp_path / "de.wav", source="de").transcript


def test_a_service_with_only_the_standard_library_stands_in_a_graph(fleet):
    with subprocess.Popen(
        [*BARE, EXAMPLES / "xmlrpc_service.py", "0"], stdout=subprocess.PIPE, text=True
    ) as service:
        try:
            graph = (
                (EXAMPLES / "xmlrpc_service.toml")
                .read_text()
                .replace("8703", service.stdout.readline().split()[-1])
            )
            (fleet.home / "g.toml").write_text(graph)
            done = fleet.run("run", fleet.home / "g.toml", "--text", "The book is new. " * 30)
        finally:
            service.kill()
    assert (done.stdout.strip(), done.returncode) == (" ".join(["DAS BUCH IST NEU."] * 30), 0), done.stderr


def test_a_service_that_is_not_there_is_down():
    with pytest.raises(ModelError, match="cannot reach old by XML-RPC"):
        try_out("old", ["x"], xmlrpc=f"http://127.0.0.1:{free_port()}/")


@pytest.mark.parametrize(
    ("service", "method", "arguments", "cause"),
    [
        ("cpoy", "open", ("s", "http://127.0.0.1:1/", {}), "did you mean copy?"),
        ("translator", "open", ("s", "http://127.0.0.1:1/", {}), "needs a target"),
        ("translator", "open", ("s", "http://127.0.0.1:1/", {"target": "xx"}), "unknown language"),
        ("copy", "open", ("s", "file:///etc/passwd", {}), "by http to loopback"),
        ("copy", "write", ("unknown", {"content": "x"}), "no stream of that name"),
        ("copy", "open", (1,), "a service has open"),
    ],
)
def test_a_bad_call_is_a_fault_that_says_why(front, service, method, arguments, cause):
    with (
        xmlrpc.client.ServerProxy(f"{front}/{service}") as proxy,
        pytest.raises(xmlrpc.client.Fault) as fault,
    ):
        getattr(proxy, method)(*arguments)
    assert cause in fault.value.faultString


@pytest.mark.parametrize(
    ("body", "headers", "cause"),
    [
        ("<methodCall>", {}, "not well-formed"),
        ('<!DOCTYPE a [<!ENTITY x "y">]><methodCall/>', {}, "no DOCTYPE"),
        (xmlrpc.client.dumps(("s",), "close"), {"Origin": "null"}, "a web page may not"),
    ],
)
def test_a_bad_request_is_refused(front, body, headers, cause):
    assert cause in httpx2.post(f"{front}/copy", content=body, headers=headers, trust_env=False).text
