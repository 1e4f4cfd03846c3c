"""A PostgreSQL of the tests' own, from the system's package."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Postgres:
    def __init__(self, folder):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: float(path.parent.name))
        control = shutil.which("pg_ctl", path=os.pathsep.join([*map(str, debian[-1:]), os.environ["PATH"]]))
        assert control, "the tests need PostgreSQL's server; .ci/run lists the packages"
        self._control, self._folder, self._port, self._names = control, folder, free_port(), itertools.count()
        # It refuses to run as root.
        self._as = {"user": "postgres", "group": "postgres"} if os.geteuid() == 0 else {}
        if self._as:
            shutil.chown(folder, **self._as)
        if not Path(folder, "data").exists():
            self._do("initdb", "-o", "--auth=trust --username=dragoman --encoding=UTF8 --no-sync")

    def start(self):
        options = f"-h 127.0.0.1 -p {self._port} -k {self._folder}"
        self._do("start", "--wait", "-o", options, "-l", f"{self._folder}/log")

    @property
    def pid(self):
        return int(Path(self._folder, "data/postmaster.pid").read_text().split()[0])

    def stop(self):
        self._do("stop", "--mode=fast")

    def crash(self):
        self._do("stop", "--mode=immediate")

    @contextmanager
    def unable_to_write(self, beyond):
        """When it cannot write its log it panics, and stays down until someone starts it."""
        first = psutil.Process(self.pid)
        for process in (first, *first.children()):
            subprocess.run(
                ["prlimit", f"--pid={process.pid}", f"--fsize={beyond}"], capture_output=True, **self._as
            )
        try:
            yield
        finally:
            with suppress(AssertionError):
                self.crash()
            self.start()

    def new_database(self):
        name = f"test{next(self._names)}"
        with psycopg.connect(self.url_of("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url_of(name)

    def url_of(self, name):
        return f"postgresql://dragoman@127.0.0.1:{self._port}/{name}"

    def _do(self, *arguments):
        command = [self._control, "-D", f"{self._folder}/data", *arguments]
        done = subprocess.run(
            command, cwd=self._folder, capture_output=True, text=True, timeout=120, **self._as
        )
        assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def running():
    with tempfile.TemporaryDirectory() as folder:
        postgres = Postgres(folder)
        postgres.start()
        try:
            yield postgres
        finally:
            postgres.crash()
