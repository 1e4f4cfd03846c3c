"""Work on a caller's file in a child process: it is bulk work, its memory is capped, and it crashes alone."""

import asyncio
import os
import pickle
import socket
import subprocess
import sys
import zipfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from typing import IO, Any, Literal

import psutil

from dragoman.documents import sniffing
from dragoman.engines.runtime.threads import Threads
from dragoman.errors import DragomanError, InputError, os_errors_as
from dragoman.flow.tenancy import TENANT, Shares
from dragoman.pipelines.io import forkserver
from dragoman.pipelines.io.forkserver import LENGTH, FileOrder, FileWork, packed
from dragoman.system import python_environment

FileStep = Callable[[Any], Awaitable[Any]]
# What is done with a file. A recording is streamed, and a document is read or written whole. A training's
# corpus is any number of files and a stored memory, which are given all of the cap. A dub is mixed.
FileUse = Literal["stream", "read", "write", "corpus", "mix"]

# Any child is allowed this part of the cap, and a document so many more bytes for each of its own.
_LEAST, _PER_BYTE = 1 / 8, 100
# A tenant's children are allowed one cap together. Those that are allowed at most the first part of it have
# the second beside that, so small files and a large one do not wait for each other.
_SMALL, _FOR_SMALL = 1 / 3, 1 / 2
_FOR_WRITING, _FOR_PDF = 1.25, 2
# A mix needs little memory, but a core for minutes. Mixes share these places, one for a tenant, so that no
# other file waits for them.
_MIXES = 8
_PRELOADED = ("dragoman.pipelines.jobs.documents", "dragoman.pipelines.training.data")


def environment() -> dict[str, str]:
    return {**python_environment(), "OPENBLAS_NUM_THREADS": "1"}


def for_isolated(cap: int) -> int:
    """The memory for a PDF, whose size says nothing of what its pages take to draw or to recognise."""
    return int(_FOR_PDF * cap)


class FileProcesses:
    """Starts the children. Each is allowed memory by its file's size, up to the `cap`, and waits for that."""

    def __init__(self, cap: int, threads: Threads) -> None:
        self._cap, self._threads = cap, threads
        self._large, self._small = (Shares(3 * most, most) for most in (cap, _FOR_SMALL * cap))
        self._mixes = Shares(_MIXES, 1)
        self._parent: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    @asynccontextmanager
    async def running(self, use: FileUse, work: FileWork, *files: IO[bytes]) -> AsyncIterator[FileStep]:
        """Run the generator `work(*files)` a step at a time. The last of the files is the caller's.

        A step sends it a value, None at first, and gives what it yields next, or else what it returns.
        """
        size = self._cap if use == "corpus" else 0
        if use in ("read", "write"):
            size = await self._threads.bulk(partial(self._unpacked, files[-1]))
        allowed = min(int(_LEAST * self._cap) + _PER_BYTE * size, self._cap)
        # A codec's threads count as memory, though they use little. Writing takes more than reading, and a
        # job that was accepted should get its file.
        for_writing = max(int(_FOR_WRITING * self._cap), _PER_BYTE // 2 * size)
        cap = {"read": allowed, "write": for_writing}.get(use, self._cap)
        if use in ("read", "write") and sniffing.is_pdf(os.pread(files[-1].fileno(), sniffing.PDF_HEAD, 0)):
            allowed, cap = self._cap, max(cap, for_isolated(self._cap))
        memory = self._small if allowed <= _SMALL * self._cap else self._large
        shares, amount = (self._mixes, 1) if use == "mix" else (memory, allowed)
        async with (
            shares.waiting(TENANT.get(), amount),
            AsyncExitStack() as cleanup,
        ):
            ours, theirs = socket.socketpair()
            cleanup.callback(ours.close)
            with theirs, os_errors_as(DragomanError, "cannot start a process for the file"):
                socket.send_fds(
                    self._requests(), [b"f"], [theirs.fileno(), *(file.fileno() for file in files)]
                )
            reader, writer = await asyncio.open_connection(sock=ours)
            cleanup.callback(writer.transport.abort)
            child = _Child(reader, writer, self._threads)
            await child.start(FileOrder(work, cap))
            cleanup.callback(child.kill)
            yield child.ask

    def close(self) -> None:
        if self._parent:
            process, requests = self._parent
            self._parent = None
            requests.close()
            process.kill()
            process.wait()

    def _unpacked(self, file: IO[bytes]) -> int:
        """A file's size, or an archive's unpacked. One that lies is refused when it is read."""
        size = file.seek(0, os.SEEK_END)
        if _PER_BYTE * size < self._cap:
            with suppress(Exception), zipfile.ZipFile(file) as archive:
                size = max(size, sum(member.file_size for member in archive.infolist()))
        file.seek(0)
        os.lseek(file.fileno(), 0, os.SEEK_SET)  # The child has only the descriptor.
        return size

    def _requests(self) -> socket.socket:
        """The fork server's socket. It is started when it is first needed, and again if it has ended."""
        if self._parent is None or self._parent[0].poll() is not None:
            self.close()
            ours, theirs = socket.socketpair()
            with theirs:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", forkserver.__name__, str(theirs.fileno()), *_PRELOADED],
                    stdin=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    env=environment(),
                )
            ours.setblocking(False)
            self._parent = process, ours
        return self._parent[1]


class _Child:
    """One child's socket. Its crash is blamed on the file that it was given."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, threads: Threads) -> None:
        self._reader, self._writer, self._threads = reader, writer, threads

    async def start(self, order: FileOrder) -> None:
        try:
            self._process = psutil.Process(await self._receive())
        except (EOFError, OSError, psutil.Error):
            raise DragomanError("cannot start a process for the file") from None
        self._writer.write(packed(order))

    async def ask(self, value: Any) -> Any:
        self._writer.write(await self._threads.bulk(partial(packed, value)) if value else packed(value))
        try:
            answer = await self._receive()
        except (EOFError, OSError):
            raise InputError(
                "the reader crashed on this file, which is damaged or too large for this server"
            ) from None
        if isinstance(answer, DragomanError):
            raise answer
        return answer

    def kill(self) -> None:
        with suppress(psutil.Error):
            self._process.kill()

    async def _receive(self) -> Any:
        [length] = LENGTH.unpack(await self._reader.readexactly(LENGTH.size))
        data = await self._reader.readexactly(length)
        return (
            pickle.loads(data) if length < 1 << 12 else await self._threads.bulk(partial(pickle.loads, data))
        )
