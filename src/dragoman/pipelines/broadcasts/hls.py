"""Following an HLS media playlist: which segments are new, when they were broadcast, and their sound."""

import asyncio
import time
import zlib
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate

import httpx2
from cachetools import LRUCache
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from dragoman.pipelines.broadcasts import playlists
from dragoman.pipelines.broadcasts.buffer import Bookmark, SoundBuffer, TimedSound
from dragoman.pipelines.broadcasts.decoder import DecoderProcess
from dragoman.pipelines.broadcasts.failures import BroadcastError, Interrupted, Undecodable
from dragoman.pipelines.broadcasts.fetching import Fetcher, within
from dragoman.pipelines.broadcasts.playlists import MediaPlaylist, MediaSegment, Resource
from dragoman.pipelines.broadcasts.timing import SHORTEST_GAP, slewed

_LARGEST_SEGMENT, _LARGEST_HEADER = 64 << 20, 1 << 20
# A live playlist is joined so many segments before its end. So many bad ones in a row are the stream's fault.
_FROM_THE_EDGE, _MOST_BAD = 3, 3
# In seconds. A playlist's own times are believed if its end is at most so old, or so far in the future.
_OLDEST, _EARLIEST = 600.0, 30.0
_MISSING = (404, 410)


class HlsSource:
    """It remembers its place from one attempt to the next. At first that is the buffer's bookmark."""

    def __init__(self, buffer: SoundBuffer, stall: float) -> None:
        self._buffer, self._stall = buffer, stall
        self._place = buffer.received
        self._checksums: LRUCache[int, str] = LRUCache(256)  # Of the segments that were heard to their end.
        self._small: LRUCache[Resource, bytes] = LRUCache(4)
        self._decoder: DecoderProcess | None = None
        self._is_live = self._follows_on = False
        self._failures: list[BroadcastError] = []

    async def follow(
        self, fetcher: Fetcher, url: httpx2.URL, playlist: MediaPlaylist, track: int | None
    ) -> None:
        """It returns when the playlist has ended. `url` is where it is loaded again."""
        self._fetcher, self._track = fetcher, track
        last, grown = None, time.monotonic()
        self._small.clear()
        while True:
            loaded, self._playlist = time.monotonic(), playlist
            self._is_live |= not playlist.has_ended
            self._buffer.step = 1.5 * playlist.step if self._is_live else 0.0
            estimates = self._estimates()
            first, heard = await self._first_new(estimates, last)
            for segment, estimate in zip(playlist.segments[first:], estimates[first:], strict=True):
                await self._hear(segment, estimate, heard)
                last, heard, grown = segment, 0.0, time.monotonic()
            if playlist.has_ended:
                return await self._end()
            if time.monotonic() - grown > self._stall / 2 + self._buffer.step:
                raise Interrupted("the stream's playlist has stopped growing")
            await asyncio.sleep(loaded + min(max(playlist.step / 2, 0.1), 10) - time.monotonic())
            playlist = await self._load(url)

    async def finish(self) -> None:
        await self.close()

    async def close(self) -> None:
        decoder, self._decoder, self._follows_on = self._decoder, None, False
        if decoder:
            await decoder.close()

    async def _end(self) -> None:
        self._is_live = False
        await self.close()
        if not self._buffer.received:
            raise self._failures[-1] if self._failures else BroadcastError("the stream's playlist is empty")

    async def _load(self, url: httpx2.URL) -> MediaPlaylist:
        async with within(self._stall, "the playlist"), self._fetcher.open(url) as download:
            data = await download.whole(playlists.LARGEST, "the playlist")
        if not isinstance(
            found := await asyncio.to_thread(playlists.parse, data, download.url), MediaPlaylist
        ):
            raise Interrupted("the stream's playlist has become something else")
        return found

    def _estimates(self) -> list[float]:
        """When each segment began, if the last has only just ended."""
        segments, now = self._playlist.segments, self._buffer.now()
        left = list(accumulate(segment.seconds for segment in reversed(segments)))[::-1]
        return [now - seconds for seconds in left]

    def _stated(self, segment: MediaSegment, estimate: float) -> float | None:
        is_credible = segment.clock is not None and -_OLDEST < segment.clock - estimate < _EARLIEST
        return segment.clock if is_credible and self._is_live else None

    async def _first_new(self, estimates: list[float], last: MediaSegment | None) -> tuple[int, float]:
        """The index of the first segment that is not all heard, and the seconds that are heard of it."""
        segments, place = self._playlist.segments, self._place
        if not segments:
            return 0, 0.0
        if not place:
            return max(len(segments) - _FROM_THE_EDGE, 0) if self._is_live else 0, 0.0
        oldest = self._buffer.now() - self._buffer.most / 2 if self._is_live else -float("inf")
        in_reach = next((at for at, clock in enumerate(estimates) if clock >= oldest), len(segments) - 1)
        if place.sequence is not None:
            at = place.sequence - segments[0].sequence
            if at < 0:
                return in_reach, 0.0
            if at >= len(segments) and self._checksums:
                # Either a cache has given an old copy, or the encoder has begun to count again.
                if await self._is(segments[-1], self._checksums.get(segments[-1].sequence)):
                    return len(segments), 0.0
                self._start_over()
                return in_reach, 0.0
            if at < len(segments):
                is_as_before = last and (last.media, last.seconds) == (
                    segments[at].media,
                    segments[at].seconds,
                )
                if is_as_before or not place.checksum or await self._is(segments[at], place.checksum):
                    is_done = place.sequence in self._checksums
                    return (
                        (in_reach, 0.0) if at < in_reach else (at + 1, 0.0) if is_done else (at, place.offset)
                    )
        self._start_over()
        if not self._is_live:
            return 0, 0.0
        for at in range(in_reach, len(segments)):
            start = self._stated(segments[at], estimates[at]) or estimates[at]
            if start + segments[at].seconds > place.clock:
                return at, max(place.clock - start, 0.0)
        return len(segments), 0.0

    def _start_over(self) -> None:
        """The numbers of segments no longer mean what they did."""
        self._checksums.clear()
        self._place = Bookmark(self._place.clock) if self._place and self._is_live else None

    async def _is(self, segment: MediaSegment, checksum: str | None) -> bool:
        try:
            return checksum is not None and (not checksum or _checksum(await self._data(segment)) == checksum)
        except BroadcastError as error:
            if error.status not in _MISSING:
                raise
            return True

    def _start_of(self, segment: MediaSegment, estimate: float, heard: float) -> float:
        place, step = self._place, self._playlist.step
        if stated := self._stated(segment, estimate):
            return stated
        if not place:
            return estimate
        if heard or place.sequence == segment.sequence:
            return place.clock - heard
        if place.sequence is None:
            return max(estimate, place.clock)
        missed = segment.sequence - place.sequence - 1
        expected = place.clock + missed * segment.seconds
        if not self._is_live or (self._playlist.has_ended and not missed):
            return expected
        # An estimate is late by the time since the playlist last grew.
        slack = 1.5 * step + SHORTEST_GAP
        if estimate - expected > slack or (missed and expected - estimate > slack):
            return max(estimate, place.clock)
        return slewed(expected, estimate, segment.seconds)

    async def _hear(self, segment: MediaSegment, estimate: float, heard: float) -> None:
        """One that is missing or cannot be decoded is passed over, and leaves a gap."""
        start = Bookmark(self._start_of(segment, estimate, heard), segment.sequence)
        follows_on = self._follows_on and self._place and self._place.sequence == segment.sequence - 1
        self._follows_on = False
        try:
            data = await self._patiently_fetched(segment)
            start = replace(start, checksum=_checksum(data))
            fresh = segment.is_discontinuous or not follows_on
            self._place = await self._decode(data, start, heard, fresh=fresh)
        except BroadcastError as error:
            if not (isinstance(error, Undecodable) or error.status in _MISSING):
                raise
            self._place = start.later(segment.seconds)
            self._failures += [error] if segment.media else []
        else:
            self._follows_on, self._failures = True, []
        self._checksums[segment.sequence] = start.checksum
        if len(self._failures) >= _MOST_BAD:
            raise self._failures.pop()

    async def _decode(self, data: bytes, start: Bookmark, heard: float, *, fresh: bool) -> Bookmark:
        self._decoder = self._decoder or await DecoderProcess.start("segments", self._track)
        place = start
        try:
            async for audio in self._decoder.segment(data, fresh=fresh):
                sound = TimedSound(audio, place, is_recording=not self._is_live)
                await self._buffer.put(sound.without(heard - place.offset))
                place = sound.end
                if self._is_live and place.offset > self._playlist.step + self._buffer.most:
                    raise Undecodable("a segment is far longer than its playlist says")
        except Undecodable:
            await self.close()
            raise
        if place is start:
            raise Undecodable("the stream has no sound that can be decoded")
        return place

    async def _patiently_fetched(self, segment: MediaSegment) -> bytes:
        """A live playlist may reach a cache a moment before its newest segment does."""
        if self._is_live and segment.media and segment is self._playlist.segments[-1]:
            with suppress(BroadcastError):
                return await self._data(segment)
            await asyncio.sleep(min(segment.seconds / 2, 2))
        return await self._data(segment)

    async def _data(self, segment: MediaSegment) -> bytes:
        if not segment.media:
            raise BroadcastError("a segment is missing", _MISSING[0])
        async with within(self._stall + 3 * segment.seconds, "a segment"):
            header = await self._fetched(segment.header, segment, small=True) if segment.header else b""
            return header + await self._fetched(segment.media, segment, small=False)

    async def _fetched(self, resource: Resource, segment: MediaSegment, *, small: bool) -> bytes:
        if small and resource in self._small and not segment.is_discontinuous:
            return self._small[resource]
        url, most = self._playlist.url_of(resource.name), _LARGEST_HEADER if small else _LARGEST_SEGMENT
        data = await self._fetcher.get(url, most, "a segment", resource.span)
        if key := resource.key:
            secret = await self._fetched(Resource(key.name), segment, small=True)
            data = await asyncio.to_thread(_decrypted, data, secret, key.iv or segment.sequence.to_bytes(16))
        if small:
            self._small[resource] = data
        return data


def _checksum(data: bytes) -> str:
    return f"{len(data)}-{zlib.crc32(data[-(1 << 20) :]):x}"


def _decrypted(data: bytes, secret: bytes, iv: bytes) -> bytes:
    if len(secret) != 16 or not data or len(data) % 16:
        raise Undecodable("a segment cannot be decrypted with its playlist's key")
    padded = Cipher(algorithms.AES(secret), modes.CBC(iv)).decryptor().update(data)
    return padded[: -padded[-1]]
