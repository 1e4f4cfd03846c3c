"""A program's process: its lines, its timeout, and its end, which comes even if Dragoman is killed."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from dragoman import system
from dragoman.engines.runtime.priority import Stopwatch, lower_priority
from dragoman.engines.services.programs.pipes import pipes_of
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
# Windows cannot kill a group, so there the watchdog looks for each program's descendants.
_WATCH_TREES = """
import contextlib, sys, psutil
leaders = {}
for line in sys.stdin:
    if not leaders.pop(int(line), None):
        with contextlib.suppress(psutil.Error):
            leaders[int(line)] = psutil.Process(int(line))
for leader in leaders.values():
    with contextlib.suppress(psutil.Error):
        for member in (*leader.children(recursive=True), leader):
            with contextlib.suppress(psutil.Error):
                member.kill()
"""
# A group of its own also keeps a process from the terminal's Ctrl-C.
_OWN_GROUP: dict[str, Any] = (
    {"process_group": 0}
    if system.POSIX
    else {"creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)}
)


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
            watch = ["-I", "-S", "-c", _WATCH] if system.POSIX else ["-P", "-c", _WATCH_TREES]
            self._process = self._process or subprocess.Popen(
                [sys.executable, *watch],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                **_OWN_GROUP,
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
                words, 0, stdin=pipe, stdout=pipe, stderr=pipe, cwd=folder, env=env, **_OWN_GROUP
            )
        warden.toggle(self._popen.pid)
        if bulk:
            with suppress(OSError):
                lower_priority(self._popen.pid, group=True)
        self._pipes = pipes_of(self._popen)
        self._ended = self._reading = False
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
        is_open = self._pipes.takes_input and self._pipes.gives_output
        return is_open and not self.output and self._popen.poll() is None

    def begin(self, timeout: float, tenant: str) -> None:
        """Start the clock for a segment."""
        self._timeout, self._began, self._received, self._watch = timeout, time.monotonic(), 0, None
        self._tenants.add(tenant)

    def send(self, data: bytes, *, last: bool = False) -> None:
        self._pipes.send(data, last=last)

    async def ask(self, line: bytes) -> None:
        """Send a line. What the program prints before it first reads is a banner, and is dropped."""
        if not self._reading:
            self.send(line[:1])
            line, pause = line[1:], 0.001
            while self._pipes.takes_input and not self._pipes.has_read() and self._popen.poll() is None:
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
            if system.POSIX:
                os.killpg(self._popen.pid, signal.SIGKILL)
            else:
                self._popen.kill()
        for member in family:
            with suppress(psutil.Error):
                member.kill()
        self._warden.toggle(self._popen.pid)
        self._pipes.close()
        if wait:
            self._popen.wait()
        elif self._popen.poll() is None:
            threading.Thread(target=self._popen.wait, name="dragoman-reap").start()

    async def _more(self, hint: str = "") -> bool:
        """Wait for more output. False if none will come: something that it started may hold the pipe open."""
        while self._pipes.gives_output:
            if gone := self._popen.poll() is not None:
                await self._pipes.settle()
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
        await self._pipes.settle()
        self._transfer()
        if (status := self._popen.returncode) < 0:
            return f"was ended by signal {-status} ({signal.strsignal(-status)})"
        return f"exited with status {status}" if status else None

    async def _wait(self, seconds: float, hint: str = "") -> None:
        """Wait until a pipe is ready, or for `seconds`. Raises once the timeout has passed."""
        if self._spent() > self._timeout:
            raise self.failure(f"gave no answer in {self._timeout:g} s (its timeout){hint}")
        await self._pipes.wait(seconds)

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
        data, errors = self._pipes.transfer()
        self._stderr_tail = (self._stderr_tail + errors)[-_STDERR_KEPT:]
        self._received += len(data)
        if self._received > MOST_OUTPUT:
            raise self.failure(f"wrote over {MOST_OUTPUT >> 20} MB for one segment")
        self.output += data
        return bool(data)
