"""What a channel's holder has heard, on its way to the database. Hearing never waits for that."""

import asyncio
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import count, islice
from typing import Any

from dragoman.errors import StorageFull
from dragoman.pipelines.broadcasts.buffer import Bookmark
from dragoman.queues.polling import Wakeup, surviving
from dragoman.store import Database
from dragoman.store.channels import writing
from dragoman.store.channels.gaps import ChannelGap
from dragoman.store.channels.leases import ChannelRow
from dragoman.store.channels.writing import ChannelEntry, ChannelPolicy, ChannelStatus, Fenced
from dragoman.store.transcripts.lines import SpokenLine

# In entries. Most have a stretch of speech, of some seconds.
_MOST_WAITING, _AT_ONCE = 5000, 50
# A lease is renewed so many times in its length.
_BEATS = 8


class Journal:
    """What cannot be stored becomes a gap: beyond a limit in memory, or the tenant's share of storage."""

    def __init__(
        self,
        database: Database,
        channel: ChannelRow,
        policy: ChannelPolicy,
        status: Callable[[], ChannelStatus],
    ) -> None:
        self._database, self._channel, self._policy, self._status = database, channel, policy, status
        self._waiting: deque[ChannelEntry] = deque()
        self._numbers = count(1)
        self._offered = 0  # The number of the last entry that the database may have.
        self._wakeup = Wakeup()
        self._is_finishing = False
        self._full: StorageFull | None = None
        self._last_refused: float | None = None

    def add(
        self,
        bookmark: Bookmark,
        lines: Sequence[SpokenLine] = (),
        matches: Sequence[Mapping[str, Any]] = (),
        gap: ChannelGap | None = None,
    ) -> None:
        entry = ChannelEntry(next(self._numbers), asdict(bookmark), lines, matches, gap)
        last = self._waiting[-1] if self._waiting and self._waiting[-1].number > self._offered else None
        if last and not (lines or gap):
            self._waiting[-1] = replace(last, bookmark=entry.bookmark)
        elif last and len(self._waiting) >= _MOST_WAITING:
            start = last.gap.start if last.gap else last.bookmark["clock"]
            lost = ChannelGap(start, max(bookmark.clock, start), "not_stored")
            self._waiting[-1] = replace(last, bookmark=entry.bookmark, gap=lost)
        else:
            self._waiting.append(entry)
        if lines or gap:
            self._wakeup.set()

    def finish(self) -> None:
        """No more will be added, so `keep_writing` returns once all is written."""
        self._is_finishing = True
        self._wakeup.set()

    async def keep_writing(self) -> bool:
        """It says whether the channel is still this server's."""
        beat = self._policy.lease / _BEATS
        while True:
            is_last, is_written = self._is_finishing, False
            with surviving("store what channels have heard"):
                try:
                    await self._write(list(islice(self._waiting, _AT_ONCE)))
                except Fenced:
                    return False
                is_written = True
            if is_written and is_last and not self._waiting:
                return True
            if not is_written:
                await asyncio.sleep(min(beat, 1))
            elif len(self._waiting) <= 1 and not self._is_finishing:
                await self._wakeup.sleep(beat)

    async def _write(self, entries: list[ChannelEntry]) -> None:
        self._offered = max(self._offered, entries[-1].number) if entries else self._offered
        try:
            await self._store(entries, None if any(entry.lines for entry in entries) else self._full)
        except StorageFull as full:
            await self._store([self._as_gap(entry) for entry in entries], full)
        for _ in entries:
            self._waiting.popleft()

    async def _store(self, entries: list[ChannelEntry], full: StorageFull | None) -> None:
        status = self._status()
        status = replace(status, error=status.error or (full.public if full else None))
        await self._database.call(writing.write, self._channel, self._policy, status, entries)
        self._full, self._last_refused = full, self._last_refused if full else None

    def _as_gap(self, entry: ChannelEntry) -> ChannelEntry:
        """Its keywords are still told of. Lines that are refused one after another make one gap."""
        if not entry.lines:
            return entry
        start = self._last_refused = self._last_refused or entry.lines[0].time
        return replace(entry, lines=(), gap=ChannelGap(start, entry.bookmark["clock"], "not_stored"))
