"""Opening what the caller has: telling documents from sound, and reading either off the event loop."""

import asyncio
import io
import logging
import os
import shutil
import threading
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator, Sequence
from concurrent.futures import Future
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any, BinaryIO, TypeVar, cast

from dragoman.audio.decoding.microphones import Microphones, open_recording
from dragoman.documents import sniffing
from dragoman.errors import InputError, Problem
from dragoman.flow import Audio
from dragoman.flow.meta import Turn
from dragoman.pipelines.arguments import SpeakersFrom
from dragoman.system import can_seek
from dragoman.text import encoding

log = logging.getLogger("dragoman.pipelines")

T = TypeVar("T")

File = str | os.PathLike[str] | BinaryIO

HEAD = 4096
_MAY_BE_EMPTY = (".txt", ".md", ".rst", ".tex", ".properties")


def empty(name: str) -> InputError:
    return InputError(f"{name} is empty; check what made it")


class InputFile:
    """A caller's input, as a path or a binary file, to be read once. It closes only what it opened."""

    def __init__(self, file: File, name: str | None = None, *, track: int | None = None) -> None:
        self._given, self.track = file, track
        self._file: BinaryIO | None = None
        self._copy: IO[bytes] | None = None
        self._whole: IO[bytes] | None = None
        self.path = Path(file) if isinstance(file, str | os.PathLike) else None
        named = name or self.path or getattr(file, "name", None)
        self.name = "standard input" if named in (0, "<stdin>") else str(named or "the input")
        # Known once the sound has begun, and once it has ended.
        self.seconds: float | None = None
        self.heard = 0.0
        self.warnings: list[Problem] = []
        # The parts that stand for speakers, if they are set before the sound begins, and then their turns.
        self.speakers_from: SpeakersFrom | None = None
        self.turns: Sequence[Turn] = ()
        self._in_use = threading.Lock()

    async def text(self) -> str | None:
        """The whole text, or None if this is not text and may be sound."""
        return await self._in_thread(self._text)

    async def document(self) -> IO[bytes] | None:
        """All of it as a file that can be read again and again, or None if this may be sound."""
        return await self._in_thread(self._document)

    async def seekable(self) -> IO[bytes]:
        """All of it, from its start, as a file that can be read again and again. So can its `sound` then."""
        return await self._in_thread(self._seekable)

    async def data(self) -> bytes:
        return await self._in_thread(lambda: self._open().read())

    @asynccontextmanager
    async def sound(self) -> AsyncIterator[AsyncIterator[Audio]]:
        """Its audio in chunks. The first is decoded on entry, so that a bad file costs no download."""
        chunks = self._chunks()

        async def read() -> Audio | None:
            return await self._in_thread(lambda: next(chunks, None))

        async def starting_with(chunk: Audio | None) -> AsyncGenerator[Audio]:
            while chunk:
                yield chunk
                chunk = await read()

        try:
            async with aclosing(starting_with(await read())) as sound:
                yield sound
        finally:
            with suppress(ValueError):  # It is blocked in a read, and closes when its thread lets go of it.
                chunks.close()

    def close(self) -> None:
        if self._copy:
            self._copy.close()
        if self.path and self._file and not self._in_use.locked():
            self._file.close()

    def _open(self) -> BinaryIO:
        if self._file is None:
            self._file = self.path.open("rb") if self.path else cast(BinaryIO, self._given)
        return self._file

    def _head(self) -> bytes:
        file = self._open()
        head = file.read(HEAD)
        if can_seek(file):
            file.seek(-len(head), os.SEEK_CUR)
        else:
            self._file = cast(BinaryIO, io.BufferedReader(_Replayed(head, file, owned=bool(self.path))))
        # Of other formats, an empty file is a sign that something went wrong.
        if not head and not (self.path and self.path.suffix.lower() in _MAY_BE_EMPTY):
            raise empty(self.name)
        return head

    def _text(self) -> str | None:
        head = self._head()
        for magic, kind in sniffing.BINARY_KINDS.items():
            if head.startswith(magic):
                raise InputError(f"{self.name} is {kind}, which a graph cannot read; save it as plain text")
        if not sniffing.is_document(head):
            return None
        text = encoding.decode(self._open().read(), self.name, self.warnings)
        for warning in self.warnings:  # A graph's results have no place for its input's warnings.
            log.warning("Warning: %s", warning.message)
        return text

    def _document(self) -> IO[bytes] | None:
        return self._seekable() if sniffing.is_document(self._head()) else None

    def _seekable(self) -> IO[bytes]:
        if not self._whole:
            self._whole = file = self._open()
            if not can_seek(file) or file.tell():
                self._whole = self._copy = SpooledTemporaryFile(1 << 22)  # noqa: SIM115
                shutil.copyfileobj(file, self._copy)
        self._whole.seek(0)
        return self._whole

    def _chunks(self) -> Generator[Audio]:
        file = cast(BinaryIO, self._seekable()) if self._whole else self._open()
        with open_recording(file, self.name, self.track, self.speakers_from) as recording:
            self.turns = recording.turns if isinstance(recording, Microphones) else ()
            self.seconds, self.warnings = recording.seconds, recording.warnings
            for chunk in recording:
                self.heard += chunk.seconds
                yield chunk
            self.warnings = recording.warnings

    async def _in_thread(self, work: Callable[[], T]) -> T:
        """Run `work` on a daemon thread. A pipe may block for ever, which would hang a pool at exit."""
        outcome: Future[T] = Future()
        outcome.set_running_or_notify_cancel()

        def run() -> None:
            try:
                with self._in_use:
                    result = work()
            except OSError as error:
                is_folder = self.path and os.path.isdir(self.path)  # noqa: PTH112 - it never raises
                hint = "name a file in it" if is_folder else "check its name and rights"
                outcome.set_exception(InputError(f"cannot read {self.name}: {error.strerror}; {hint}"))
            except Exception as error:
                outcome.set_exception(error)
            else:
                outcome.set_result(result)

        threading.Thread(target=run, name="dragoman-read", daemon=True).start()
        return await asyncio.wrap_future(outcome)


class _Replayed(io.RawIOBase):
    """A pipe with the bytes that were already read from it put back in front."""

    def __init__(self, head: bytes, rest: BinaryIO, *, owned: bool) -> None:
        self._head = io.BytesIO(head)
        self._rest = rest
        self._owned = owned

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer)
        data = self._head.read(len(view)) or getattr(self._rest, "read1", self._rest.read)(len(view))
        view[: len(data)] = data
        return len(data)

    def close(self) -> None:
        if self._owned:
            self._rest.close()
        super().close()
