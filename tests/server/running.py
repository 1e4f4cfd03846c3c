"""A real server in a process of its own."""

import os
import re
import time
from contextlib import contextmanager

import httpx2
from websockets.sync.client import connect

from tests.conftest import SETTINGS
from tests.support import forking
from tests.support.paths import ROOT

COMMAND = forking.COMMAND

SERVICES = """
[services]
shout.python = "tests.server.services:shout"
model.python = "tests.server.services:model"
model.cache = false
ear.python = "tests.server.services:ear"
slow_ear.python = "tests.server.services:slow_ear"
bellow.python = "tests.server.services:bellow"

[profiles]
MT-en-bg = { source = "en", target = "bg", translator = "echo" }
shout = { source = "en", target = "de,fr", translator = "shout", recognizer = "ear" }
model = { source = "en", target = "de", translator = "model" }
stuck = { source = "en", target = "de", translator = "echo", recognizer = "slow_ear" }
loud = { source = "en", target = "de", translator = "echo", recognizer = "ear", voice = "bellow" }
"""


def eventually(condition, seconds=60):
    """It asks ever more rarely, since asking takes a core from the bulk work that it waits for."""
    for turn in range(seconds * 15):
        if result := condition():
            return result
        time.sleep(min(0.02 + 0.002 * turn, 0.1))
    raise AssertionError("it never happened")


class Server:
    def __init__(self, home, settings="", database=""):
        self.home = home
        (home / "config.toml").write_text(SETTINGS + SERVICES + settings)
        self.env = {
            **os.environ,
            "DRAGOMAN_HOME": str(home),
            "DRAGOMAN_CONFIG": str(home / "config.toml"),
            "DRAGOMAN_SERVER__DATABASE": database,
            "PYTHONPATH": str(ROOT),
        }

    @contextmanager
    def running(self, *options):
        with self._started("log", "Listening", "serve", "--port", "0", *options) as self.process:
            self.url = re.search(r"Listening on (\S+),", self.log)[1]
            with httpx2.Client(base_url=self.url, timeout=600, trust_env=False) as self.http:
                yield self

    def consumer(self, name="consumer", wait=True):
        """`name` is that of its log."""
        return self._started(name, "Consuming" if wait else "", "consumer")

    @contextmanager
    def _started(self, name, ready, *arguments):
        log = self.home / name
        with forking.start(arguments, self.env, log) as process:
            try:
                eventually(lambda: ready in log.read_text() or process.poll() is not None, 600)
                assert process.poll() is None, log.read_text()
                yield process
            finally:
                process.terminate()
                try:
                    process.wait(60)
                finally:
                    process.kill()

    @property
    def log(self):
        return (self.home / "log").read_text()

    @property
    def batches(self):
        file = self.home / "batches"
        return [line.split("|") for line in file.read_text().splitlines()] if file.exists() else []

    def run(self, *arguments, stdin=""):
        return forking.run(arguments, self.env, stdin)

    def key(self, tenant, *options):
        return self.run("keys", "create", tenant, *options).stdout.strip()

    def post(self, key=None, **body):
        return self.http.post("/v1/translate", json=body, headers=bearer(key))

    def texts(self, key=None, **body):
        answer = self.post(key, **body)
        assert answer.status_code == 200, answer.text
        return [result.get("text", result.get("error")) for result in answer.json()["translations"]]

    def live(self, query, key=None, **options):
        url = f"ws{self.url.removeprefix('http')}/v1/live?{query}"
        return connect(url, additional_headers=bearer(key), proxy=None, max_size=None, **options)

    def metric(self, name, key=None):
        lines = self.http.get("/metrics", headers=bearer(key)).text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(f"dragoman_{name}"))


def bearer(key):
    return {"Authorization": f"Bearer {key}"} if key else {}


def refusal(answer):
    error = answer.json()["error"]
    return answer.status_code, error["code"], error["message"]
