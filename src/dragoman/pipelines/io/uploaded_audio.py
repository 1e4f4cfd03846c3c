"""Decoding a recording that a caller waits for in another process, which is all that a bad file can crash."""

import asyncio
import io
import os
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, aclosing, asynccontextmanager
from functools import partial
from itertools import islice
from typing import Any, BinaryIO, NamedTuple

from dragoman.audio.decoding.recording import Recording
from dragoman.engines.runtime.child import Child
from dragoman.errors import Problem
from dragoman.flow import Audio
from dragoman.pipelines.io.inputs import InputFile
from dragoman.pipelines.io.subprocesses import FileProcess, in_subprocess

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


class AudioDecoder(FileProcess):
    """One process for all short recordings, since starting one takes longer than recognising them."""

    def __init__(self) -> None:
        super().__init__(Child("the decoder", _first_parts, _WORKERS, _TIMEOUT, urgent=True), _WORKERS)
        self._reading = asyncio.Semaphore(_WORKERS)  # A file that waits stays on the disk.

    async def whole(self, file: BinaryIO, name: str, track: int | None) -> _Part | None:
        """All of a recording's sound, or None if it is not short."""
        if (size := os.fstat(file.fileno()).st_size) > _SMALL:
            return None
        async with self._reading:
            data = await asyncio.to_thread(os.pread, file.fileno(), size, 0)
            part: _Part = await self.ask((name, track, data))
        return part._replace(seconds=sum(chunk.seconds for chunk in part.chunks)) if part.is_last else None


class Upload(InputFile):
    """A recording on the server's disk. A long one gets a process of its own, once it has had its `turn`."""

    def __init__(
        self,
        file: BinaryIO,
        name: str,
        decoder: AudioDecoder,
        turn: AbstractAsyncContextManager[Any],
        track: int | None,
    ) -> None:
        super().__init__(file, name, track=track)
        self._upload, self._decoder, self._turn = file, decoder, turn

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
            if (first := await self._decoder.whole(self._upload, self.name, self._track)) is None:
                await cleanup.enter_async_context(self._turn)
                os.lseek(self._upload.fileno(), 0, os.SEEK_SET)
                decoding = in_subprocess("the decoder", partial(_parts, self.name, self._track), self._upload)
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
