"""A program's process: its pipes, its timeout, and its end, which comes even if Dragoman is killed."""

import asyncio
import fcntl
import logging
import os
import signal
import subprocess
import sys
import termios
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, cast

import psutil

from dragoman.engines.runtime.priority import Stopwatch, lower_priority
from dragoman.errors import ComponentError, DragomanError, ModelError, os_errors_as

log = logging.getLogger(__name__)

# For one segment.
MOST_OUTPUT = 256 << 20
_STDERR_KEPT = 500
_POLL = 0.25
_WATCH = """
import os, signal, sys
groups = set()
for line in sys.stdin:
    groups ^= {int(line)}
for group in groups:
    try:
        os.killpg(group, signal.SIGKILL)
    except OSError:
        pass
"""


class Warden:
    """A watchdog process. When its pipe from Dragoman closes, it kills the process groups that are left."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._lock = threading.Lock()

    def prepare(self) -> None:
        """Start the watchdog, if need be. Call this before a program is started."""
        with self._lock:
            if self._closed:
                raise DragomanError("Dragoman was closed")
            self._process = self._process or subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _WATCH],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                process_group=0,
            )

    def toggle(self, group: int) -> None:
        """Start watching a process group, or stop if it is being watched."""
        with self._lock, suppress(OSError):
            if self._process and self._process.stdin and not self._closed:
                self._process.stdin.write(b"%d\n" % group)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._process and self._process.returncode is None:
                self._process.communicate()


class Process:
    """A child process with non-blocking pipes. It belongs to no event loop while it is idle.

    It leads a process group, so that whatever it starts is killed with it. It stays in Dragoman's session,
    since Linux compares priorities only within one.
    """

    def __init__(
        self,
        name: str,
        words: Sequence[str],
        folder: Path | None,
        env: Mapping[str, str],
        warden: Warden,
        *,
        bulk: bool,
    ) -> None:
        self.words = words
        self.output = bytearray()
        self._name, self._warden, self._bulk = name, warden, bulk
        warden.prepare()
        with os_errors_as(ModelError, f"cannot start {words[0]} for {name}"):
            pipe = subprocess.PIPE
            self._popen = subprocess.Popen(
                words, 0, stdin=pipe, stdout=pipe, stderr=pipe, cwd=folder, env=env, process_group=0
            )
        warden.toggle(self._popen.pid)
        if bulk:
            with suppress(OSError):
                lower_priority(self._popen.pid, group=True)
        self._pipes = cast(list[IO[bytes]], [self._popen.stdin, self._popen.stdout, self._popen.stderr])
        self._in, self._out, self._errors = self._pipes
        for each in self._pipes:
            os.set_blocking(each.fileno(), False)
        self._unsent = memoryview(b"")
        self._last_input = self._ended = self._reading = False
        self._stderr_tail = b""
        self._tenants: set[str] = set()
        self._timeout = self._began = 0.0
        self._received = 0
        self._watch: Stopwatch | None = None

    def is_ready(self) -> bool:
        """Whether it is alive, and has written no more than it was asked for. This clears its stderr."""
        for _ in range(16):
            self._transfer()
        self._stderr_tail = b""
        if self.output:
            log.warning("%s writes more lines than it reads, so its answers may be shifted", self._name)
        return not (self.output or self._out.closed or self._in.closed) and self._popen.poll() is None

    def begin(self, timeout: float, tenant: str) -> None:
        """Start the clock for a segment."""
        self._timeout, self._began, self._received, self._watch = timeout, time.monotonic(), 0, None
        self._tenants.add(tenant)

    def send(self, data: bytes, *, last: bool = False) -> None:
        self._unsent, self._last_input = memoryview(data), last
        self._write()

    async def ask(self, line: bytes) -> None:
        """Send a line. What the program prints before it first reads is a banner, and is dropped."""
        if not self._reading:
            self.send(line[:1])
            line, pause = line[1:], 0.001
            while not self._in.closed and _unread(self._in) and self._popen.poll() is None:
                await self._wait(pause := min(2 * pause, 0.05))
                self._transfer()
            self._transfer()
            del self.output[: self.output.rfind(b"\n") + 1]
            self._reading = True
        self.send(line + b"\n")

    async def line(self) -> bytes:
        searched = 0
        while (end := self.output.find(b"\n", searched)) < 0:
            searched = len(self.output)
            if not await self._more("; a program that is kept running must flush each line of its answer"):
                raise self.failure(f"{await self._exit_failure() or 'ended'} without answering")
        line = bytes(self.output[:end])
        del self.output[: end + 1]
        return line.removesuffix(b"\r")

    async def rest(self) -> bytes:
        """All that it writes before it ends."""
        while await self._more():
            pass
        if failed := await self._exit_failure():
            raise self.failure(failed)
        return bytes(self.output)

    def failure(self, what: str, kind: type[ComponentError] = ComponentError) -> ComponentError:
        """An error with the end of its stderr, which is withheld if another tenant's text may be in it."""
        said = self._stderr_tail.decode(errors="replace")
        withheld = "its error output is withheld, since it also served another tenant"
        return kind(f"{self._name} {what}", withheld if said and len(self._tenants) > 1 else said)

    def end(self, *, wait: bool = False) -> None:
        """Kill it and its descendants. A thread reaps it, since at the lowest priority that is slow."""
        if self._ended:
            return
        self._ended = True
        family: list[psutil.Process] = []
        if self._popen.poll() is None:
            with suppress(psutil.Error):  # One of them may have left the group.
                family = psutil.Process(self._popen.pid).children(recursive=True)
        with suppress(OSError):
            os.killpg(self._popen.pid, signal.SIGKILL)
        for member in family:
            with suppress(psutil.Error):
                member.kill()
        self._warden.toggle(self._popen.pid)
        for each in self._pipes:
            each.close()
        if wait:
            self._popen.wait()
        elif self._popen.poll() is None:
            threading.Thread(target=self._popen.wait, name="dragoman-reap").start()

    async def _more(self, hint: str = "") -> bool:
        """Wait for more output. False if none will come: something that it started may hold the pipe open."""
        while not self._out.closed:
            gone = self._popen.poll() is not None
            await self._wait(0 if gone else _POLL, hint)
            if self._transfer():
                return True
            if gone:
                break
        return False

    async def _exit_failure(self) -> str | None:
        """Wait for its exit, and describe that if it was a failure."""
        pause = 0.001
        while self._popen.poll() is None:
            await self._wait(pause := min(2 * pause, _POLL))
            self._transfer()
        self._transfer()
        if (status := self._popen.returncode) < 0:
            return f"was ended by signal {-status} ({signal.strsignal(-status)})"
        return f"exited with status {status}" if status else None

    async def _wait(self, seconds: float, hint: str = "") -> None:
        """Wait until a pipe is ready, or for `seconds`. Raises once the timeout has passed."""
        if self._spent() > self._timeout:
            raise self.failure(f"gave no answer in {self._timeout:g} s (its timeout){hint}")
        loop, woken = asyncio.get_running_loop(), asyncio.Event()
        with ExitStack() as cleanup:
            cleanup.callback(loop.call_later(seconds, woken.set).cancel)
            for descriptor in (each.fileno() for each in (self._out, self._errors) if not each.closed):
                loop.add_reader(descriptor, woken.set)
                cleanup.callback(loop.remove_reader, descriptor)
            if self._unsent:
                loop.add_writer(self._in.fileno(), woken.set)
                cleanup.callback(loop.remove_writer, self._in.fileno())
            await woken.wait()

    def _spent(self) -> float:
        """The seconds that count towards the timeout. Bulk work is not charged for waiting for a core."""
        passed = time.monotonic() - self._began
        if not self._bulk or passed < _POLL:
            return passed
        try:
            self._watch = self._watch or Stopwatch(self._popen.pid)
            return self._watch.spent(_POLL)
        except psutil.Error:
            return 0

    def _transfer(self) -> bool:
        """Move what can be moved without waiting, and say whether there is more output."""
        self._write()
        self._stderr_tail = (self._stderr_tail + _read(self._errors))[-_STDERR_KEPT:]
        data = _read(self._out)
        self._received += len(data)
        if self._received > MOST_OUTPUT:
            raise self.failure(f"wrote over {MOST_OUTPUT >> 20} MB for one segment")
        self.output += data
        return bool(data)

    def _write(self) -> None:
        try:
            if self._unsent:
                self._unsent = self._unsent[self._in.write(self._unsent) or 0 :]
        except (OSError, ValueError):  # It has closed its input, now or earlier.
            self._unsent, self._last_input = memoryview(b""), True
        if self._last_input and not self._unsent:
            self._in.close()


def _unread(pipe: IO[bytes]) -> bool:
    return any(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))


def _read(pipe: IO[bytes]) -> bytes:
    data = None if pipe.closed else pipe.read(1 << 18)
    if data == b"":
        pipe.close()
    return data or b""
