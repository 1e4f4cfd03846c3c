"""Decoding a recording that a caller waits for in another process, which is all that a bad file can crash."""

import asyncio
import io
import os
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, AsyncExitStack, aclosing, asynccontextmanager
from functools import partial
from itertools import islice
from typing import IO, Any, BinaryIO, NamedTuple, cast

from dragoman.audio.decoding.recording import Recording
from dragoman.engines.runtime.child import Child
from dragoman.errors import Problem
from dragoman.flow import Audio
from dragoman.pipelines.io.inputs import InputFile
from dragoman.pipelines.io.subprocesses import FileStep, aside, blaming_the_file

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
    """One process for all short recordings, since starting one takes longer than recognising them."""

    def __init__(self) -> None:
        self._child = Child("the decoder", _beginnings, _WORKERS, _TIMEOUT, urgent=True)
        self._threads = ThreadPoolExecutor(_WORKERS, "dragoman-decoder")

    async def whole(self, file: IO[bytes], name: str) -> _Part | None:
        """None for one that is not short."""

        def decode() -> _Part:
            return self._child([(os.pread(file.fileno(), size, 0), name)])[0]

        if (size := os.fstat(file.fileno()).st_size) > _SMALL:
            return None
        with blaming_the_file():
            part = await asyncio.wrap_future(self._threads.submit(decode))
        return part._replace(seconds=sum(chunk.seconds for chunk in part.chunks)) if part.is_last else None

    def close(self) -> None:
        self._child.stop()
        self._threads.shutdown(cancel_futures=True)
        self._child.close()


class Upload(InputFile):
    """`file` must be on a disk. A long recording gets a process of its own, once it has had its `turn`."""

    def __init__(
        self, file: BinaryIO, name: str, decoder: AudioDecoder, turn: AbstractAsyncContextManager[Any]
    ) -> None:
        super().__init__(file, name)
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
                part = await following(None)

        async with AsyncExitStack() as cleanup:
            if (first := await self._decoder.whole(self._upload, self.name)) is None:
                await cleanup.enter_async_context(self._turn)
                os.lseek(self._upload.fileno(), 0, os.SEEK_SET)
                following = await cleanup.enter_async_context(
                    aside("the decoder", partial(_parts, self.name), self._upload)
                )
                first = await following(None)
            self.seconds = first.seconds
            yield await cleanup.enter_async_context(aclosing(chunks(first)))


def _next_part(recording: Recording) -> _Part:
    return _Part(list(islice(recording, _CHUNKS)), recording.seconds, recording.warnings)


def _parts(name: str, file: IO[bytes]) -> FileStep:
    recording = Recording(cast(BinaryIO, file), name)
    return lambda _: _next_part(recording)


def _beginnings() -> Callable[[list[tuple[bytes, str]]], Sequence[_Part]]:
    def first_part(data: bytes, name: str) -> _Part:
        with Recording(io.BytesIO(data), name) as recording:
            return _next_part(recording)

    return lambda files: [first_part(*file) for file in files]
