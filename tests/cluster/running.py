"""Real workers in processes of their own."""

import os
import re
import signal
import socket
import threading
from contextlib import ExitStack, contextmanager, suppress

from dragoman import BlockingDragoman
from tests.cluster.services import NAMES
from tests.conftest import SETTINGS
from tests.server.running import eventually
from tests.support import forking
from tests.support.paths import ROOT

DEFINED = {name: {"python": f"tests.cluster.services:{name}"} for name in NAMES}
ON_WORKERS = {name: {**its, "where": "workers"} for name, its in DEFINED.items()}
HOSTED = "".join(f'[services.{name}]\npython = "{its["python"]}"\n' for name, its in DEFINED.items())


class Process:
    def __init__(self, popen, log):
        self.popen, self._log = popen, log

    @property
    def log(self):
        return self._log.read_text()

    def said(self, pattern):
        return eventually(lambda: re.search(pattern, self.log))[1]

    @property
    def address(self):
        return self.said(r"Listening on (\S+),")

    def signal(self, number):
        self.popen.send_signal(number)


class Fleet(ExitStack):
    """All that it starts is ended with it. A command runs here, or `on` a `Network`'s host."""

    def __init__(self, home):
        super().__init__()
        self.home, self._count = home, 0

    def env(self, settings=SETTINGS, **variables):
        self._count += 1
        (file := self.home / f"config {self._count}.toml").write_text(settings)
        own = {"DRAGOMAN_HOME": str(self.home), "DRAGOMAN_CONFIG": str(file)}
        return {**os.environ, **own, "PYTHONPATH": str(ROOT), **variables}

    def start(self, *arguments, settings=SETTINGS, on=None, ready="Listening on", **variables):
        env = self.env(settings, **variables)
        log = self.home / f"log {self._count}"
        process = Process(forking.start(arguments, env, log, on and on.namespace), log)
        self.callback(self._end, process)
        eventually(lambda: ready in process.log or process.popen.poll() is not None, 300)
        assert ready in process.log, process.log
        return process

    def worker(self, name, services, *options, more="", settings=SETTINGS + HOSTED, **others):
        chosen = ["--service", services] if services else []
        return self.start("worker", *chosen, *options, settings=settings + more, WORKER=name, **others)

    def run(self, *arguments, settings=SETTINGS, on=None, stdin="", **variables):
        return forking.run(arguments, self.env(settings, **variables), stdin, namespace=on and on.namespace)

    def caller(self, *workers, services=ON_WORKERS, profiles=None, **cluster):
        """It has met all its workers."""
        addresses = [getattr(each, "address", each) for each in workers]
        settings = {
            "cluster": {"workers": addresses, **cluster},
            "services": services,
            "profiles": profiles or {},
        }
        dragoman = self.enter_context(BlockingDragoman(settings=settings))
        its = dragoman._inner._runtime.cluster

        async def met():
            its.start()
            return len(its.report())

        eventually(lambda: dragoman._wait(met) == len(workers))
        return dragoman

    def lines(self, name):
        return (self.home / name).read_text().splitlines() if (self.home / name).exists() else []

    def _end(self, process):
        for number in (signal.SIGCONT, signal.SIGKILL):
            process.signal(number)
        process.popen.wait()
        assert "Traceback" not in process.log, process.log
        assert "ERROR" not in process.log, process.log


class Tap:
    """A TCP proxy that counts the bytes that pass it, both ways."""

    def __init__(self, listener, address):
        self.address, self.bytes = f"127.0.0.1:{listener.getsockname()[1]}", 0
        self.sockets, self._listener, self._to = [], listener, ("127.0.0.1", int(address.rpartition(":")[2]))

    def serve(self):
        with suppress(OSError):
            while True:
                pair = self._listener.accept()[0], socket.create_connection(self._to)
                self.sockets += pair
                for ends in (pair, pair[::-1]):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def cut(self):
        for each in (self._listener, *self.sockets):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _pump(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                self.bytes += len(data)
                sink.sendall(data)


@contextmanager
def tapping(address):
    tap = Tap(socket.create_server(("127.0.0.1", 0)), address)
    threading.Thread(target=tap.serve, daemon=True).start()
    try:
        yield tap
    finally:
        tap.cut()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
