"""Sound that comes as the body of one answer: a file, or an endless stream such as Icecast's."""

import asyncio
import time
import zlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Literal

from dragoman.flow import Audio
from dragoman.pipelines.broadcasts.buffer import Bookmark, SoundBuffer, TimedSound
from dragoman.pipelines.broadcasts.decoder import DecoderProcess, StreamDecoder
from dragoman.pipelines.broadcasts.failures import BroadcastError, Interrupted, Undecodable
from dragoman.pipelines.broadcasts.fetching import FetchedBody
from dragoman.pipelines.broadcasts.splicing import Spliced, Splicer
from dragoman.pipelines.broadcasts.timing import LONGEST_BURST, ArrivalClock

# A file is known again by its length and so many of its first bytes.
_BEGINNING, _IDENTIFYING = 512, 1 << 17
# All in seconds: the search for a join, the wait for a burst's end, and the least wait for a first sound.
_JOINING, _SETTLING, _STARTING = 3.0, 1.5, 15.0


class _Decoded:
    """A decoder that outlasts a connection, since the next may go on from the same byte."""

    def __init__(self, mode: Literal["file", "stream"], take: Callable[[Audio], Awaitable[None]]) -> None:
        self.decoder: StreamDecoder | None = None
        self._mode, self._take = mode, take

    async def write(self, data: bytes, track: int | None) -> None:
        if not self.decoder:
            self.decoder = StreamDecoder(await DecoderProcess.start(self._mode, track), self._take)
        await self.decoder.write(data)

    async def finish(self) -> None:
        try:
            if self.decoder:
                await self.decoder.finish()
                if not self.decoder.has_sound:
                    raise Undecodable("the stream has no sound that can be decoded")
        finally:
            await self.close()

    async def close(self) -> None:
        decoder, self.decoder = self.decoder, None
        if decoder:
            await decoder.close()


class FileSource:
    """A file of known length. It goes on where a connection broke, and is not played again unchanged."""

    def __init__(self, buffer: SoundBuffer) -> None:
        self._buffer = buffer
        self._decoded = _Decoded("file", self._take)
        self._next = Bookmark(0.0)
        self._position, self._heard, self._is_done = 0, 0.0, False

    async def follow(self, download: FetchedBody, track: int | None) -> None:
        checksum = await _identity(download)
        if not _is_same(self._next.checksum, checksum):
            await self.close()
            before = self._buffer.received
            self._heard = before.offset if before and _is_same(before.checksum, checksum) else 0.0
            self._next, self._position, self._is_done = Bookmark(0.0, checksum=checksum), 0, False
        if self._is_done:
            return
        try:
            if self._position and download.has_ranges:
                async with download.fetcher.open(download.url, f"{self._position}-") as rest:
                    await self._pour(rest, 0 if rest.is_partial else self._position, track)
            else:
                await self._pour(download, self._position, track)
            if self._position < (download.length or 0):
                raise Interrupted("the file breaks off before its end")
            await self._decoded.finish()
        except Undecodable:
            self._next = Bookmark(0.0)
            raise
        self._is_done = True

    async def finish(self) -> None:
        await self._decoded.finish()

    async def close(self) -> None:
        await self._decoded.close()

    async def _pour(self, download: FetchedBody, skip: int, track: int | None) -> None:
        while data := await _read(download):
            data, skip = data[skip:], max(skip - len(data), 0)
            self._position += len(data)
            await self._decoded.write(data, track)

    async def _take(self, audio: Audio) -> None:
        sound = TimedSound(audio, self._next, is_recording=True)
        self._next = sound.end
        await self._buffer.put(sound.without(self._heard - sound.start.offset))


class EndlessSource:
    """A body of no stated length. It is a file after all if a second connection brings just the same."""

    def __init__(self, buffer: SoundBuffer, stall: float) -> None:
        self._buffer, self._stall = buffer, stall
        self._decoded = _Decoded("stream", self._take)
        self._splicer = Splicer(min(_JOINING, stall / 4))
        self._clock = ArrivalClock(min(_SETTLING, stall / 4))
        self._timer: asyncio.TimerHandle | None = None
        self._arrived = 0.0
        # Another server's bytes are not known, so only the clock tells what it heard of the first burst.
        self._heard = buffer.received.clock if buffer.received and not buffer.total else 0.0

    async def follow(self, download: FetchedBody, track: int | None) -> None:
        """It returns only at the end of a file."""
        self._splicer.begin(time.monotonic())
        flowing = None
        try:
            try:
                while data := await _read(download):
                    if (spliced := self._splicer.feed(data, time.monotonic())).data:
                        flowing = flowing or time.monotonic()
                        await self._write(spliced, track)
                        self._check_for_sound(time.monotonic() - flowing)
            except Interrupted:
                await self._write(self._splicer.end(), track)
                raise
            is_file = self._splicer.was_repeat and not download.is_icecast
            await self._write(self._splicer.end(), track)
            if not is_file:
                raise Interrupted("the stream's server has closed the connection")
            await self.finish()
        except Undecodable:
            # A new decoder may need the headers that a join would leave out.
            if not (self._decoded.decoder and self._decoded.decoder.has_sound):
                self._splicer = Splicer(min(_JOINING, self._stall / 4))
            await self.close()
            raise

    async def finish(self) -> None:
        try:
            await self._decoded.finish()
        finally:
            self._release()

    async def close(self) -> None:
        await self._decoded.close()
        self._release()

    async def _write(self, spliced: Spliced, track: int | None) -> None:
        if not spliced.follow:
            await self.finish()
        if spliced.data:
            if not self._decoded.decoder:
                self._clock.doubt()
            self._arrived = self._buffer.now()
            await self._decoded.write(spliced.data, track)

    def _check_for_sound(self, flowed: float) -> None:
        decoder = self._decoded.decoder
        patience = self._stall / 2 if decoder and decoder.has_sound else max(self._stall, _STARTING)
        if decoder and min(decoder.mute, flowed) > patience:
            raise Undecodable("the stream sends data, but no sound that can be decoded")

    async def _take(self, audio: Audio) -> None:
        self._put(self._clock.add(audio, self._arrived))
        if self._timer:
            self._timer.cancel()
        if self._clock.release_at:  # That may have passed, while more of a burst is still being decoded.
            wait = max(self._clock.release_at - self._buffer.now(), self._stall / 40)
            self._timer = asyncio.get_running_loop().call_later(wait, self._release)
        # What comes this much faster than it can be spoken is a file.
        await asyncio.sleep(max(self._clock.next - self._buffer.now() - LONGEST_BURST, 0))

    def _release(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._put(self._clock.release())

    def _put(self, timed: list[tuple[Audio, float]]) -> None:
        for audio, clock in timed:
            self._buffer.put_live(TimedSound(audio, Bookmark(clock)).without(self._heard - clock))


async def _identity(download: FetchedBody) -> str:
    """If the connection breaks too soon, this is only the beginning of what it would have been."""
    identity = f"{download.length}-{zlib.crc32(await download.peek(_BEGINNING)):08x}"
    with suppress(BroadcastError):
        identity += f"{zlib.crc32(await download.peek(_IDENTIFYING)):08x}"
    return identity


def _is_same(known: str, identity: str) -> bool:
    return bool(known) and (identity.startswith(known) or known.startswith(identity))


async def _read(download: FetchedBody) -> bytes:
    try:
        return await download.read()
    except BroadcastError as error:
        raise Interrupted(str(error)) from None
