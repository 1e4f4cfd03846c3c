"""Receiving a broadcast: finding out what its URL is, and connecting again whenever that fails."""

import asyncio
import logging
import random
import re
from collections.abc import Callable
from contextlib import aclosing, suppress
from typing import TypeVar

import httpx2

from dragoman.pipelines.broadcasts import playlists
from dragoman.pipelines.broadcasts.addresses import given_url
from dragoman.pipelines.broadcasts.buffer import SoundBuffer
from dragoman.pipelines.broadcasts.failures import BroadcastError, Interrupted, Undecodable
from dragoman.pipelines.broadcasts.fetching import Fetcher, within
from dragoman.pipelines.broadcasts.hls import HlsSource
from dragoman.pipelines.broadcasts.playlists import MediaPlaylist
from dragoman.pipelines.broadcasts.progressive import EndlessSource, FileSource

log = logging.getLogger(__name__)

_Source = TypeVar("_Source", FileSource, EndlessSource, HlsSource)

_HEAD = 512
_DEEPEST = 3
# In seconds: the first wait before connecting again, and the sound after which it is the first again.
_FIRST_WAIT, _RECOVERED = 0.25, 5.0
_NO_STREAMS = {
    rb"<MPD\b": "the URL is of a DASH manifest, which cannot be followed; give an HLS one (.m3u8)",
    rb"(?i)<(asx|playlist)\b": "the URL is of an ASX or XSPF playlist; give the stream's own URL from it",
    rb"": "the URL is of a web page, not a stream; give the URL that the page's player plays",
}


class Receiver:
    """Fills a `buffer` from a URL. A stream that brings nothing for `stall` seconds has stalled.

    `error` says why no sound is coming, if that is known. The log calls the stream by `name`.
    """

    def __init__(
        self,
        url: str,
        buffer: SoundBuffer,
        stall: float,
        *,
        track: int | None = None,
        language: str | None = None,
        name: str = "Stream",
    ) -> None:
        self._url, self._buffer, self._stall = given_url(url), buffer, stall
        self._track, self._language, self._name = track, language, name
        self._source: FileSource | EndlessSource | HlsSource | None = None
        self._failed: tuple[BroadcastError, float] | None = None

    @property
    def error(self) -> BroadcastError | None:
        return self._failed[0] if self._failed and self._failed[1] == self._buffer.total else None

    async def receive(self, patience: float | None = None) -> None:
        """Until the broadcast ends. With a `patience`, it raises after so many seconds without sound.

        It then also raises at once if the first attempt fails, since the URL is probably wrong.
        """
        wait, is_first = _FIRST_WAIT, True
        while True:
            before = self._buffer.total
            try:
                async with aclosing(Fetcher(self._url, self._stall / 2)) as fetcher:
                    await self._follow(fetcher, self._url, self._track, _DEEPEST)
            except BroadcastError as error:
                if patience is not None:
                    await self._give_up_if_hopeless(error, patience, is_first=is_first)
                wait = _FIRST_WAIT if self._buffer.total - before > _RECOVERED else wait
                self._note(error)
                asked = min(error.retry_after or 0, 15 * self._stall)
                await asyncio.sleep(max(wait * random.uniform(0.75, 1), asked))
                wait, is_first = min(2 * wait, self._stall / 2), False
            else:
                self._failed = None
                return self._buffer.end()

    async def finish(self) -> None:
        """Put in the buffer what the decoder still holds."""
        if self._source:
            with suppress(Undecodable):
                await self._source.finish()

    async def close(self) -> None:
        if self._source:
            await self._source.close()

    async def _give_up_if_hopeless(self, error: BroadcastError, patience: float, *, is_first: bool) -> None:
        is_wrong = isinstance(error, Undecodable) or (is_first and not isinstance(error, Interrupted))
        if is_wrong and not self._buffer.total:
            raise error
        if self._buffer.starved > patience:
            await self.finish()
            raise BroadcastError(f"no sound has come for {patience:g} s (live.reconnect): {error}")

    def _note(self, error: BroadcastError) -> None:
        """An outage's cause is logged once, unless it changes."""
        if str(error) != str(self.error):
            log.warning("%s: %s. Connecting again", self._name, error)
        self._failed = error, self._buffer.total

    async def _follow(self, fetcher: Fetcher, url: httpx2.URL, track: int | None, depth: int) -> None:
        async with fetcher.open(url) as download:
            async with within(self._stall, "the stream's beginning"):
                head = await download.peek(_HEAD)
            if not playlists.is_playlist(head, download.headers.get("content-type", "")):
                _refuse_unless_sound(head)
                self._buffer.step = 0.0
                if download.length is None:
                    endless = await self._using(
                        EndlessSource, lambda: EndlessSource(self._buffer, self._stall)
                    )
                    return await endless.follow(download, track)
                file = await self._using(FileSource, lambda: FileSource(self._buffer))
                return await file.follow(download, track)
            async with within(self._stall, "the playlist"):
                data = await download.whole(playlists.LARGEST, "the playlist")
        fetcher = download.fetcher
        found = await asyncio.to_thread(playlists.parse, data, download.url, track, self._language)
        if isinstance(found, MediaPlaylist):
            hls = await self._using(HlsSource, lambda: HlsSource(self._buffer, self._stall))
            return await hls.follow(fetcher, download.url, found, track)
        if not depth:
            raise BroadcastError("the stream's playlists lead only to more playlists")
        *others, last = found.urls
        for each in others:
            before = self._buffer.total
            try:
                await self._follow(fetcher, each, found.track, depth - 1)
            except BroadcastError as error:
                if isinstance(error, Interrupted) or self._buffer.total > before:
                    raise
            else:
                if isinstance(self._source, FileSource) and self._buffer.total > before:
                    log.warning("%s: its playlist names several files, and only one is played", self._name)
                return None
        return await self._follow(fetcher, last, found.track, depth - 1)

    async def _using(self, kind: type[_Source], make: Callable[[], _Source]) -> _Source:
        """The source of earlier attempts, which knows what was heard, unless the URL is now another kind."""
        if not isinstance(self._source, kind):
            await self.finish()
            self._source = make()
        assert isinstance(self._source, kind)
        return self._source


def _refuse_unless_sound(head: bytes) -> None:
    if not head:
        raise BroadcastError("the stream's server sent an empty answer")
    if re.match(rb"(\xef\xbb\xbf)?\s*<[!?A-Za-z][\t-\r -~]{4}", head) and b"\0" not in head:
        raise BroadcastError(next(said for sign, said in _NO_STREAMS.items() if re.search(sign, head)))
