"""A process's three pipes, used without ever blocking the event loop.

POSIX can wait for a pipe as for a socket. Windows cannot, so there each pipe has a thread.
"""

import asyncio
import os
import queue
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import IO, Protocol, cast

import psutil

from dragoman import system

_CHUNK = 1 << 18
# Seconds without output or work after which a process is taken to wait for its input.
_QUIET = 0.5
# Seconds that the threads get to hand over what a process wrote before its exit.
_LAST_WORDS = 2.0


class Pipes(Protocol):
    @property
    def takes_input(self) -> bool: ...

    @property
    def gives_output(self) -> bool:
        """False once the end of its output has been read."""

    def send(self, data: bytes, *, last: bool) -> None:
        """Begin to write. After the `last`, its input is closed."""

    def transfer(self) -> tuple[bytes, bytes]:
        """Move what can be moved at once, and give what has come of its output and its error output."""

    def has_read(self) -> bool:
        """Whether the process has taken what was sent."""

    async def wait(self, seconds: float) -> None:
        """Wait until there may be something to transfer, or for so long."""

    async def settle(self) -> None:
        """After the process's exit, wait until what it wrote can be transferred."""

    def close(self) -> None: ...


def pipes_of(process: subprocess.Popen[bytes]) -> Pipes:
    """For a process whose three pipes are unbuffered."""
    files = cast(list[IO[bytes]], [process.stdin, process.stdout, process.stderr])
    return _Selected(*files) if system.POSIX else _Threaded(process.pid, *files)


class _Selected:
    """Non-blocking pipes, which an event loop watches only during a wait."""

    def __init__(self, stdin: IO[bytes], stdout: IO[bytes], stderr: IO[bytes]) -> None:
        self._in, self._out, self._errors = self._files = stdin, stdout, stderr
        for each in self._files:
            os.set_blocking(each.fileno(), False)
        self._unsent = memoryview(b"")
        self._last = False

    @property
    def takes_input(self) -> bool:
        return not self._in.closed

    @property
    def gives_output(self) -> bool:
        return not self._out.closed

    def send(self, data: bytes, *, last: bool) -> None:
        self._unsent, self._last = memoryview(data), last
        self._write()

    def transfer(self) -> tuple[bytes, bytes]:
        self._write()
        errors = self._read(self._errors)
        return self._read(self._out), errors

    def has_read(self) -> bool:
        import fcntl
        import termios

        return not any(fcntl.ioctl(self._in, termios.FIONREAD, bytes(4)))

    async def wait(self, seconds: float) -> None:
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

    async def settle(self) -> None:
        pass  # It is in the pipes already.

    def close(self) -> None:
        for each in self._files:
            each.close()

    def _write(self) -> None:
        try:
            if self._unsent:
                self._unsent = self._unsent[self._in.write(self._unsent) or 0 :]
        except (OSError, ValueError):  # It has closed its input, now or earlier.
            self._unsent, self._last = memoryview(b""), True
        if self._last and not self._unsent:
            self._in.close()

    @staticmethod
    def _read(pipe: IO[bytes]) -> bytes:
        data = None if pipe.closed else pipe.read(_CHUNK)
        if data == b"":
            pipe.close()
        return data or b""


class _Threaded:
    """Blocking pipes. Each belongs to a thread, which closes it when the process lets go of the other end."""

    def __init__(self, pid: int, stdin: IO[bytes], stdout: IO[bytes], stderr: IO[bytes]) -> None:
        self.takes_input = self.gives_output = True
        self._pid = pid
        self._input: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        # An empty chunk is the end. The bound holds back a process whose output nobody takes.
        self._output: queue.Queue[bytes] = queue.Queue(4)
        self._errors: deque[bytes] = deque(maxlen=16)
        self._closed = False
        self._wake: Callable[[], object] | None = None
        self._chunks = 0
        self._activity: tuple[float, int] | None = None
        self._quiet_since = 0.0
        _start(self._write, stdin)
        self._readers = (
            _start(self._read, stdout, self._keep),
            _start(self._read, stderr, self._errors.append),
        )

    def send(self, data: bytes, *, last: bool) -> None:
        self._input.put(data)
        if last:
            self._input.put(None)

    def transfer(self) -> tuple[bytes, bytes]:
        errors = b"".join([self._errors.popleft() for _ in range(len(self._errors))])
        chunks = [self._output.get() for _ in range(self._output.qsize())]
        if b"" in chunks:
            self.gives_output = False
        return b"".join(chunks), errors

    def has_read(self) -> bool:
        """A guess, since a pipe's writer cannot ask: the process and its descendants have gone quiet."""
        used = 0.0
        with suppress(psutil.Error):
            process = psutil.Process(self._pid)
            used = sum(sum(each.cpu_times()[:2]) for each in (process, *process.children(recursive=True)))
        if self._activity != (used, self._chunks):
            self._activity, self._quiet_since = (used, self._chunks), time.monotonic()
        return time.monotonic() - self._quiet_since >= _QUIET

    async def wait(self, seconds: float) -> None:
        loop, woken = asyncio.get_running_loop(), asyncio.Event()
        self._wake = partial(loop.call_soon_threadsafe, woken.set)
        timer = loop.call_later(seconds if self._output.empty() else 0, woken.set)
        try:
            await woken.wait()
        finally:
            self._wake = None
            timer.cancel()

    async def settle(self) -> None:
        # Something that the process started may keep the pipes open for ever.
        deadline = time.monotonic() + _LAST_WORDS
        while any(each.is_alive() for each in self._readers) and time.monotonic() < deadline:
            if self._output.full():
                break
            await asyncio.sleep(0.001)

    def close(self) -> None:
        self._closed = True
        self._input.put(None)
        self.transfer()  # This frees a reader that waits for room.

    def _write(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            while (data := self._input.get()) is not None:
                unsent = memoryview(data)
                while unsent:
                    unsent = unsent[pipe.write(unsent) :]
        self.takes_input = False

    def _read(self, pipe: IO[bytes], keep: Callable[[bytes], None]) -> None:
        with suppress(OSError), pipe:
            while not self._closed and (data := pipe.read(_CHUNK)):
                keep(data)
        keep(b"")

    def _keep(self, data: bytes) -> None:
        if not self._closed:
            self._output.put(data)
        self._chunks += 1
        if wake := self._wake:
            with suppress(RuntimeError):  # Its loop has closed.
                wake()


def _start(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, name="dragoman-pipe", daemon=True)
    thread.start()
    return thread
