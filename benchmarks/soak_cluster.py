"""The soak's processes: two servers and three workers on PostgreSQL, and their deaths."""

import asyncio
import os
import random
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from queueing import postgres
from soak_ledger import Ledger

from dragoman.cluster import credentials
from dragoman.store import Database, Keys

TENANTS = ("ann", "bob", "cyd")
NEIGHBOUR = "dee"
SETTINGS = """
[server]
cache = "1MB"  # It is soon full, so its filling is not taken for a leak.
[limits]
storage = "1GiB"
[models]
threads = 1  # Three workers share these cores, and a model's threads spin while they wait for each other.
[cluster]
discovery = false
credentials = "cluster.pem"
[queues]
lease = {timeout}
[webhooks]
allow = ["127.0.0.1"]
timeout = {timeout}
schedule = {schedule}
[services]
cipher = {{ python = "soak_engines:Cipher", where = "workers" }}
ear = {{ python = "soak_engines:ear", where = "workers" }}
mouth = {{ python = "soak_engines:mouth", where = "workers" }}
recognizer.where = "workers"
translator.where = "workers"
voice.where = "workers"
[profiles]
exact = {{ source = "en", recognizer = "ear", translator = "cipher", voice = "mouth" }}
"""


class Member:
    """A process, through all its lives. `url` is a server's."""

    def __init__(self, name: str, home: Path, arguments: list[str], url: str = "", preload: str = "") -> None:
        self.name, self.url, self.log = name, url, home / f"{name}.log"
        self.lives = 0
        self._home, self._arguments, self._preload = home, arguments, preload
        self.start()

    def start(self) -> None:
        variables = {
            **os.environ,
            "DRAGOMAN_HOME": str(self._home),
            "DRAGOMAN_CONFIG": str(self._home / "config.toml"),
            "DRAGOMAN_MODELS__PRELOAD": self._preload or "false",
            "PYTHONPATH": os.pathsep.join(sys.path),
        }
        with self.log.open("ab") as log:
            self._from, self._listening = log.tell(), False
            command = [sys.executable, "-m", "dragoman", *self._arguments]
            # A session of its own is the nearest to a machine of its own: Linux shares the cores by session.
            self.process = psutil.Popen(
                command, env=variables, stdout=log, stderr=log, start_new_session=True
            )
        self.lives += 1

    @property
    def listening(self) -> bool:
        if not self._listening:
            with self.log.open("rb") as log:
                log.seek(self._from)
                self._listening = b"Listening on" in log.read()
        return self._listening

    def kill(self) -> None:
        with suppress(psutil.NoSuchProcess):
            self.process.kill()
        self.process.wait()


@dataclass(frozen=True)
class Kill:
    time: float
    kind: str


class Cluster:
    """The first server and the first worker are spared, so that a leak has the whole run to show in."""

    def __init__(self, stack: ExitStack, home: Path, timeout: float, real: bool) -> None:
        self.database = stack.enter_context(postgres.running()).new_database()
        with closing(Database(self.database)) as database:
            self.keys = {tenant: Keys(database).create(tenant)[1] for tenant in (*TENANTS, NEIGHBOUR)}
        credentials.create(home / "cluster.pem")
        (home / "config.toml").write_text(SETTINGS.format(timeout=timeout, schedule=[0.5] * 100))
        self.servers: list[Member] = []
        self.workers: list[Member] = []
        self.kills: list[Kill] = []
        self._orphans: list[psutil.Process] = []
        stack.callback(self._kill_all)
        ports, joins = _free_ports(), []
        for number in (1, 2):
            port, inner = next(ports), next(ports)
            database = f"{self.database}?application_name=server{number}"
            serve = f"serve --port {port} --cluster-port {inner} --database {database}".split()
            self.servers.append(Member(f"server {number}", home, serve, f"http://127.0.0.1:{port}"))
            joins += ["--join", f"127.0.0.1:{inner}"]
        # A worker that joined before it had its models would keep a live segment waiting for them.
        preload = "recognizer,en-de,voice:de" if real else ""
        self.workers += (Member(f"worker {n}", home, ["worker", *joins], preload=preload) for n in (1, 2, 3))

    @property
    def members(self) -> list[Member]:
        return [*self.servers, *self.workers]

    async def havoc(self, seconds: float, every: float, chance: random.Random) -> None:
        """Each round of four kills the server, both workers, and one of their bulk processes."""
        began, waiting = time.monotonic(), []
        for count in range(1, round(seconds / every)):
            await asyncio.sleep(began + count * every - time.monotonic())
            waiting = waiting or chance.sample([self.servers[1], *self.workers[1:], None], 4)
            victim, children = (
                waiting.pop(),
                [c for each in self.workers[1:] for c in each.process.children()],
            )
            if not victim and children:
                with suppress(psutil.NoSuchProcess):
                    chance.choice(children).kill()
                self.kills.append(Kill(time.monotonic(), "bulk process"))
                continue
            victim = victim or self.servers[1]
            if victim.process.poll() is not None:
                sys.exit(f"{victim.name} ended by itself:\n{victim.log.read_text()[-3000:]}")
            self._orphans += victim.process.children(recursive=True)
            victim.kill()
            self.kills.append(Kill(time.monotonic(), victim.name.split()[0]))
            victim.start()

    async def stop(self, ledger: Ledger) -> None:
        """Every member must have lasted, and must now stop when asked, with no error in its log."""
        for _ in range(1200):
            if not all(each.listening or each.process.poll() is not None for each in self.members):
                await asyncio.sleep(0.1)
        for each in self.members:
            if each.process.poll() is None:
                each.process.terminate()
            else:
                ledger.note("processes", f"{each.name} ended by itself")
        for each in self.members:
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                await asyncio.to_thread(each.process.wait, 120)
            status, errors = (
                each.process.poll(),
                re.findall(r".*(?: ERROR |Traceback).*", each.log.read_text()),
            )
            ledger.note(
                "processes",
                status != 0 and f"{each.name} answered SIGTERM with the status {status}",
                errors and f"{each.name} logged: {errors[0]}",
            )
        for orphan in filter(_is_alive, self._orphans):
            ledger.note("processes", f"{orphan.cmdline()[:4]} has outlived its killed parent")

    def _kill_all(self) -> None:
        for each in self.members:
            each.kill()
        for orphan in filter(_is_alive, self._orphans):
            orphan.kill()


@contextmanager
def running(home: Path, timeout: float, *, real: bool) -> Iterator[Cluster]:
    """After `timeout` seconds, what a dead server had in hand goes to the other."""
    with ExitStack() as stack:
        yield Cluster(stack, home, timeout, real)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _free_ports() -> Iterator[int]:
    """Below those that the system hands out, or one could be taken while its server is down."""
    for port in random.sample(range(20_000, 30_000), 100):
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            continue
        yield port
