"""A model in a process of its own, at the lowest priority.

The kernel then takes its cores away the moment that live work wants them, and a model that crashes or hangs
takes nothing else with it. The process stays in its parent's session, since Linux compares priorities only
within one. A process for each model costs about 90 MB more than one for all, and makes unloading a kill.
"""

import logging
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from typing import Any, Generic, TypeVar

import psutil

from dragoman.engines.runtime.priority import Stopwatch, lower_priority
from dragoman.errors import DragomanError, ModelError, explained
from dragoman.startup import importing
from dragoman.system import python_environment

log = logging.getLogger(__name__)

In = TypeVar("In")
Out = TypeVar("Out")

Build = Callable[[], Callable[[list[In]], Sequence[Out]]]

_LOOK_EVERY = 0.5
# Seconds that the imports and the model's loading may take, beyond the timeout of a batch.
_TO_START = 60


class Crashed(DragomanError):
    """A model's process ended, or had to be ended."""

    code = "engine_crashed"


@dataclass(eq=False)
class Child(Generic[In, Out]):
    """The model that `build` makes, for up to `workers` threads at once. `build` must be picklable.

    The process starts with the first call, and again after a crash. It is ended if a batch takes more than
    `timeout` seconds of its time. One that is `urgent` keeps its parent's priority.
    """

    name: str
    build: Build[In, Out]
    workers: int
    timeout: float
    urgent: bool = False

    def __post_init__(self) -> None:
        self._process: _Process | None = None
        self._closed = False
        self._starting = threading.Lock()
        self._entering = threading.Lock()
        self._places = threading.Semaphore(self.workers)

    def __call__(self, items: list[In]) -> Sequence[Out]:
        try:
            return self._call(items, places=1)
        except Crashed:
            if len(items) > 1 or self.workers == 1:
                raise
        # Another worker's item may have been the cause. Only an item that crashes it alone is to blame.
        return self._call(items, places=self.workers)

    def stop(self) -> None:
        """Calls that are under way fail. This does not wait, since even dying needs a free core."""
        self._closed = True
        if process := self._process:
            process.popen.kill()

    def close(self) -> None:
        with self._starting:
            self._closed = True
            if self._process:
                self._process.kill()

    def _call(self, items: list[In], places: int) -> Sequence[Out]:
        with self._entering:
            for _ in range(places):
                self._places.acquire()
        try:
            process = self._running()
            answer = process.ask(items, self.timeout * self.workers)
        except (EOFError, OSError) as error:
            fate = "hung" if isinstance(error, TimeoutError) else "crashed"
            if not self._closed:
                log.warning("The process of %s %s, and will be started again", self.name, fate)
            raise Crashed(f"{self.name} {fate}") from None
        finally:
            self._places.release(places)
        if isinstance(answer, DragomanError):
            raise answer
        return list(answer)

    def _running(self) -> "_Process":
        with self._starting:
            if self._closed:
                raise DragomanError(f"{self.name} was unloaded")
            if self._process is None or not self._process.alive():
                self._process = _Process(self.workers)
                if not self.urgent:
                    lower_priority(self._process.popen.pid)
                self._start(self._process)
            return self._process

    def _start(self, process: "_Process") -> None:
        """A model that cannot even be loaded is down, which is no item's fault."""
        try:
            failure = process.ask(self.build, self.timeout + _TO_START)
        except (EOFError, OSError):
            failure = "its process ended or hung"
        if failure:
            process.kill()
            if isinstance(failure, ModelError):
                raise failure
            raise ModelError(f"cannot load {self.name}: {failure}")


class _Process:
    """One life of the child, with a connection for each worker."""

    def __init__(self, workers: int) -> None:
        ours, theirs = zip(*(Pipe() for _ in range(workers)), strict=True)
        handles = [connection.fileno() for connection in theirs]
        self.popen = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *map(str, handles)],
            stdin=subprocess.PIPE,
            pass_fds=handles,
            bufsize=0,
            env=python_environment(),
        )
        for connection in theirs:
            connection.close()
        self._idle: queue.SimpleQueue[Connection] = queue.SimpleQueue()
        for connection in ours:
            self._idle.put(connection)

    def alive(self) -> bool:
        if self.popen.poll() is not None:
            self.kill()
        return self.popen.returncode is None

    def ask(self, question: Build[Any, Any] | list[Any], timeout: float) -> Any:
        """The first question is the function that builds the model, and the others are batches."""
        connection = self._idle.get()
        try:
            connection.send(question)
            watch = None
            while not connection.poll(_LOOK_EVERY):
                watch = watch or Stopwatch(self.popen.pid)
                if watch.spent() > timeout:
                    raise TimeoutError
            return connection.recv()
        except (EOFError, OSError, psutil.Error) as error:
            self.kill()
            raise (EOFError() if isinstance(error, psutil.Error) else error) from None
        finally:
            self._idle.put(connection)

    def kill(self) -> None:
        self.popen.kill()
        self.popen.wait()
        assert self.popen.stdin
        self.popen.stdin.close()


def build_apart(build: Build[In, Out]) -> Callable[[list[In]], Sequence[Out]]:
    """Load a model on a thread that then ends.

    Loading leaves a team of OpenMP threads tied to the loading thread. While there are more such threads than
    cores, they all sleep at every step instead of spinning, which makes a small model twice as slow.
    """
    with ThreadPoolExecutor(1) as passing:
        return passing.submit(build).result()


def _main(handles: list[int]) -> None:
    # These reach the whole process group, and a server that is draining still needs its models.
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, signal.SIG_IGN)
    built: list[Callable[[list[Any]], Sequence[Any]]] = []

    def answer(question: bytes) -> bytes:
        try:
            if built:
                return pickle.dumps(list(built[0](pickle.loads(question))))
            with importing():
                build = pickle.loads(question)
            built.append(build_apart(build))
            return pickle.dumps(None)
        except Exception as error:
            return pickle.dumps(explained(error))

    def serve(connection: Connection) -> None:
        try:
            while True:
                connection.send_bytes(answer(connection.recv_bytes()))
        finally:
            os._exit(1)

    for handle in handles:
        threading.Thread(target=serve, args=(Connection(handle),), daemon=True).start()
    sys.stdin.buffer.read()  # It ends with the parent, however that ends.
    os._exit(0)


if __name__ == "__main__":
    _main([int(handle) for handle in sys.argv[1:]])
