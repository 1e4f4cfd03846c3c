"""This side of the process that decodes a broadcast. What it says is trusted no more than the stream."""

import asyncio
import logging
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import Literal, Self

from dragoman.audio.decoding.recording import RATE
from dragoman.errors import DragomanError, os_errors_as
from dragoman.flow import Audio
from dragoman.flow.tasks import cancel_all
from dragoman.pipelines.broadcasts import decoding
from dragoman.pipelines.broadcasts.failures import Undecodable
from dragoman.system import python_environment

log = logging.getLogger(__name__)

_LONGEST_FRAME = 1 << 20
# The seconds that the process may keep anyone waiting. It may have to start first, on a busy machine.
_TIMEOUT = 60.0


class DecoderProcess:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin
        assert process.stdout
        self._process, self.input, self._output = process, process.stdin, process.stdout

    @classmethod
    async def start(cls, mode: Literal["file", "stream", "segments"], track: int | None) -> Self:
        # It needs none of the secrets that variables may hold.
        own = {key: value for key, value in python_environment().items() if not key.startswith("DRAGOMAN_")}
        with os_errors_as(DragomanError, "cannot start a process for the stream"):
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", decoding.__name__, mode),
                *([] if track is None else [str(track)]),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.DEVNULL,
                env={**own, "OPENBLAS_NUM_THREADS": "1"},
            )
        return cls(process)

    async def segment(self, data: bytes, *, fresh: bool) -> AsyncIterator[Audio]:
        """One segment's sound. One that is `fresh` does not follow on from the last."""
        self.input.write(decoding.HEAD.pack(decoding.FRESH_SEGMENT if fresh else decoding.SEGMENT, len(data)))
        self.input.write(data)
        while audio := await self.next_sound(_TIMEOUT):
            yield audio

    async def next_sound(self, patience: float | None = None) -> Audio | None:
        """None at the end of a segment, or of the input."""
        try:
            async with asyncio.timeout(patience):
                while True:
                    kind, data = await self._frame()
                    if kind == decoding.END:
                        return None
                    if kind == decoding.SOUND and len(data) > 1:
                        return Audio(data[: len(data) // 2 * 2], RATE)
                    said = "".join(filter(str.isprintable, data[:500].decode(errors="replace")))
                    if kind == decoding.FAILURE:
                        raise Undecodable(said)
                    if kind == decoding.WARNING:
                        log.warning("Warning: %s", said)
        except TimeoutError:
            raise Undecodable("the decoder hung on the stream's data") from None

    async def close(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()
        self.input.close()
        await self._output.read()  # The process is not done with until its pipes are.
        await self._process.wait()

    async def _frame(self) -> tuple[bytes, bytes]:
        with suppress(asyncio.IncompleteReadError):
            kind, length = decoding.HEAD.unpack(await self._output.readexactly(decoding.HEAD.size))
            if length <= _LONGEST_FRAME:
                return kind, await self._output.readexactly(length)
        if self._output.at_eof() and await self._process.wait() == 0:
            return decoding.END, b""
        raise Undecodable("the decoder crashed on the stream's data")


class StreamDecoder:
    """Bytes are written to it, and `take` is given their sound meanwhile. Its methods raise what failed."""

    def __init__(self, process: DecoderProcess, take: Callable[[Audio], Awaitable[None]]) -> None:
        self.has_sound = False
        self._process, self._take = process, take
        self._heard: float | None = time.monotonic()
        self._taking = asyncio.create_task(self._keep_taking())

    @property
    def mute(self) -> float:
        """The seconds for which it has given no sound, though some would have been taken."""
        return 0.0 if self._heard is None else time.monotonic() - self._heard

    async def write(self, data: bytes) -> None:
        if not self._taking.done():
            self._process.input.write(data)
            with suppress(ConnectionError):
                await self._patiently(self._process.input.drain)
                return
        await self.finish()
        raise Undecodable("the stream's sound ends, but its data go on")

    async def finish(self) -> None:
        """Wait for all the sound of what was written."""
        self._process.input.close()
        await self._patiently(lambda: asyncio.shield(self._taking))

    async def close(self) -> None:
        await cancel_all([self._taking])
        await self._process.close()

    async def _keep_taking(self) -> None:
        while audio := await self._process.next_sound():
            self.has_sound, self._heard = True, None
            await self._take(audio)
            self._heard = time.monotonic()

    async def _patiently(self, wait: Callable[[], Awaitable[None]]) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_TIMEOUT):
                    return await wait()
            if self.mute >= _TIMEOUT:
                raise Undecodable("the decoder hung on the stream's data")
