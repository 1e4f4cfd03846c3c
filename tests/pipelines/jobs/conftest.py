import json
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest

from dragoman import BlockingClient
from tests.conftest import DATABASES, new_database
from tests.server.running import Server

SETTINGS = """
[services.slow]
use = "echo"
seconds = 0.01
[services.fragile]
python = "tests.server.services:fragile"
[services.backwards]
python = "tests.server.services:backwards"
[services.fatal]
python = "tests.server.services:fatal"
[services.gated]
python = "tests.server.services:gated_ear"

[profiles.gated]
source = "en"
recognizer = "gated"
[profiles.echo]
source = "en"
target = "de"
translator = "echo"
[profiles.slow]
source = "en"
target = "de"
translator = "slow"
[profiles.fragile]
source = "en"
target = "de"
translator = "fragile"
[profiles.backwards]
source = "en"
target = "de"
translator = "backwards"
[profiles.fatal]
source = "en"
target = "de"
translator = "fatal"

[queues]
backoff = 0.05
lease = 2

[webhooks]
allow = ["127.0.0.1"]
timeout = 2
schedule = [0.1, 0.2, 0.4]
"""


def only_on(database):
    """For a test whose subject is not the database."""
    return pytest.mark.parametrize("server", [database], indirect=True)


@pytest.fixture(scope="package", params=DATABASES)
def server(request, tmp_path_factory):
    home = tmp_path_factory.mktemp("jobs")
    limits = '[limits]\njob = "3MB"\nupload = "5MB"\ncharacters = 5000'
    server = Server(home, SETTINGS + limits, new_database(request, home))
    server.ann, server.bob, server.boss = server.key("ann"), server.key("bob"), server.key("boss", "--admin")
    with server.running():
        server.env |= {"DRAGOMAN_CLIENT__URL": server.url, "DRAGOMAN_CLIENT__KEY": server.ann}
        server.http.headers["Authorization"] = f"Bearer {server.ann}"
        yield server
        assert "Unexpected" not in server.log


@pytest.fixture
def client(server):
    with BlockingClient(server.url, server.ann) as client:
        yield client


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


class Received(NamedTuple):
    path: str
    headers: dict
    body: bytes
    status: int

    @property
    def event(self):
        return json.loads(self.body)


class Hooks(ThreadingHTTPServer):
    """Answers each path as `answers` says: with a status and headers, or not until `release` is set."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.received, self.answers, self.release = [], {}, threading.Event()

    def at(self, path, status=None):
        return [each for each in self.received if each.path == path and status in (None, each.status)]

    def handle_error(self, request, address):
        """A sender may be killed, or give up."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(length := int(self.headers["content-length"]))
        status, headers = self.server.answers.get(self.path, (200, {}))
        if len(body) == length:
            self.server.received.append(Received(self.path, dict(self.headers), body, status))
        if status is None:
            self.server.release.wait(120)
        self.send_response(status or 200)
        for name, value in {"content-length": 0, **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hooks():
    with Hooks() as hooks:
        threading.Thread(target=hooks.serve_forever, args=(0.02,)).start()
        yield hooks
        hooks.release.set()
        hooks.shutdown()
