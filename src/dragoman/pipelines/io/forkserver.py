"""A process that has imported the readers, and forks a child for each file.

Starting Python takes over a second, and a fork milliseconds. The server itself has threads, and cannot fork.
A child's socket carries pickles, each after its length: first its id, and then answers to questions.
"""

import importlib
import os
import pickle
import re
import resource
import signal
import socket
import struct
import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import psutil

from dragoman import startup
from dragoman.documents.formats import FORMATS
from dragoman.engines.runtime.priority import lower_priority
from dragoman.errors import DragomanError, InputError, TooLarge, explained
from dragoman.text import encoding
from dragoman.text.detect import detect

LENGTH = struct.Struct("<Q")

# The CPU seconds that one step may take.
_TIMEOUT = 300
_MOST_FILES = 32

# A generator function that takes open files.
FileWork = Callable[..., Generator[Any, Any, Any]]


@dataclass(frozen=True, slots=True)
class FileOrder:
    """A child's first question: its `work`, and the bytes of `memory` that it may add to its parent's."""

    work: FileWork
    memory: int


def packed(value: object) -> bytes:
    data = pickle.dumps(value)
    return LENGTH.pack(len(data)) + data


def _serve(requests: socket.socket, modules: Sequence[str]) -> None:
    """Fork for each message, which brings the child's socket and its files, until the server has gone."""
    # The first two reach the whole process group, and a server that is draining still needs its readers.
    for ignored in (signal.SIGINT, signal.SIGTERM, signal.SIGCHLD):
        signal.signal(ignored, signal.SIG_IGN)
    readers = (f"dragoman.documents.{each.module}" for each in FORMATS.values() if not each.has("isolated"))
    with startup.importing():  # This also keeps a child's collector from copying every page.
        for module in (*modules, *readers):
            importlib.import_module(module)
        detect(sample := "This loads the detectors' models.", [])
        encoding.is_text(sample.encode())
    while descriptors := socket.recv_fds(requests, 1, 1 + _MOST_FILES)[1]:
        with suppress(OSError):  # If there can be no child, the server sees its socket close.
            if not os.fork():
                try:
                    requests.close()
                    work(socket.socket(fileno=descriptors[0]), descriptors[1:])
                finally:
                    os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)
    # A child would notice only at the end of its step, which may be minutes away.
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            child.kill()


def work(channel: socket.socket, descriptors: Sequence[int]) -> None:
    """A child's life."""
    lower_priority(os.getpid())
    channel.setblocking(True)
    questions = channel.makefile("rb")
    channel.sendall(packed(os.getpid()))
    order: FileOrder = _read(questions)
    before = psutil.Process().memory_info()
    most = getattr(before, "data", before.vms) + order.memory
    with suppress(ValueError, OSError):  # The operator has set a lower limit.
        resource.setrlimit(resource.RLIMIT_DATA, (most, most))
    steps = order.work(*(os.fdopen(each, "r+b") for each in descriptors))
    while True:
        value = _read(questions)
        signal.setitimer(signal.ITIMER_PROF, _TIMEOUT)
        answer = _step(steps, value)
        # Libraries in C call a file damaged when they are refused memory for it.
        if answer is None or (isinstance(answer, InputError) and _peak() - before.rss > 0.8 * order.memory):
            answer = TooLarge("the file takes more memory than is allowed (limits.reader); split it")
        channel.sendall(answer if isinstance(answer, bytes) else packed(answer))


def _peak() -> int:
    """The most bytes that have been resident, if Linux tells. `getrusage` counts those before an exec."""
    status = Path("/proc/self/status").read_text(encoding="latin-1") if sys.platform == "linux" else ""
    return 1024 * int(found[1]) if (found := re.search(r"VmHWM:\s*(\d+)", status)) else 0


def _step(steps: Generator[Any, Any, Any], value: Any) -> bytes | DragomanError | None:
    """What the generator yields or returns, packed; its error; or None if memory has run out."""
    try:
        try:
            return packed(steps.send(value))
        except StopIteration as end:
            return packed(end.value)
    except MemoryError:
        return None  # Out there the traceback is gone, and with it all that was held.
    except OSError as error:
        return DragomanError(f"cannot use a temporary file: {error.strerror}")
    except Exception as error:
        return explained(error)


def _read(file: IO[bytes]) -> Any:
    [length] = LENGTH.unpack(file.read(LENGTH.size))
    return pickle.loads(file.read(length))


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2:])
