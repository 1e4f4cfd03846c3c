"""Decoding a recording that a caller waits for in another process, which is all that a bad file can crash."""

import io
import os
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from functools import partial
from itertools import islice
from typing import BinaryIO, NamedTuple

from dragoman.audio.decoding.recording import Recording
from dragoman.engines.runtime.child import Child, Crashed
from dragoman.errors import InputError, Problem
from dragoman.flow import Audio
from dragoman.flow.tenancy import FairPool
from dragoman.pipelines.io.inputs import InputFile
from dragoman.pipelines.io.subprocesses import FileProcesses

# Chunks in a part. They have two seconds each, so a recording of half a minute ends in its first.
_CHUNKS = 16
# Bytes of a file that is sent to the shared process, and the CPU seconds that its first part may take there.
_SMALL, _TIMEOUT = 8 << 20, 3
_WORKERS = 2


class _Part(NamedTuple):
    chunks: list[Audio]
    seconds: float | None
    warnings: list[Problem]

    @property
    def is_last(self) -> bool:
        return len(self.chunks) < _CHUNKS


class AudioDecoder:
    """One process for all short recordings, which keeps the server's priority since their callers wait."""

    def __init__(self) -> None:
        self._child = Child("the decoder", _first_parts, _WORKERS, _TIMEOUT, urgent=True)
        self._threads = FairPool("decoder", _WORKERS, 1)  # A file that waits stays on the disk.

    async def whole(self, file: BinaryIO, name: str, track: int | None) -> _Part | None:
        """All of a recording's sound, or None if it is not short."""
        if (size := os.fstat(file.fileno()).st_size) > _SMALL:
            return None
        try:
            [part] = await self._threads.run(
                lambda: self._child([(name, track, os.pread(file.fileno(), size, 0))])
            )
        except Crashed as error:
            raise InputError(f"{error} on this file, which is damaged or too large for this server") from None
        return part._replace(seconds=sum(chunk.seconds for chunk in part.chunks)) if part.is_last else None

    def close(self) -> None:
        self._child.stop()
        self._child.close()
        self._threads.close()


class Upload(InputFile):
    """A recording on the server's disk. A long one gets a process of its own."""

    def __init__(
        self,
        file: BinaryIO,
        name: str,
        decoder: AudioDecoder,
        readers: FileProcesses,
        track: int | None,
    ) -> None:
        super().__init__(file, name, track=track)
        self._upload, self._decoder, self._readers = file, decoder, readers

    @asynccontextmanager
    async def sound(self) -> AsyncIterator[AsyncIterator[Audio]]:
        async def chunks(part: _Part) -> AsyncGenerator[Audio]:
            while True:
                for chunk in part.chunks:
                    self.heard += chunk.seconds
                    yield chunk
                if part.is_last:
                    self.warnings = part.warnings
                    return
                part = await step(None)

        async with AsyncExitStack() as cleanup:
            if (first := await self._decoder.whole(self._upload, self.name, self.track)) is None:
                os.lseek(self._upload.fileno(), 0, os.SEEK_SET)
                decoding = self._readers.running(
                    "stream", partial(_parts, self.name, self.track), self._upload
                )
                step = await cleanup.enter_async_context(decoding)
                first = await step(None)
            self.seconds = first.seconds
            yield await cleanup.enter_async_context(aclosing(chunks(first)))


def _parts(name: str, track: int | None, file: BinaryIO) -> Generator[_Part]:
    with Recording(file, name, track) as recording:
        while True:
            yield _Part(list(islice(recording, _CHUNKS)), recording.seconds, recording.warnings)


def _first_parts() -> Callable[[list[tuple[str, int | None, bytes]]], list[_Part]]:
    return lambda files: [next(_parts(name, track, io.BytesIO(data))) for name, track, data in files]
