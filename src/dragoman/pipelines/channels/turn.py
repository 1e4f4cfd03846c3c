"""One server's turn at one channel: receiving, listening and writing, each at its own pace."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from dragoman.errors import Overloaded
from dragoman.flow import first_of
from dragoman.flow.tasks import cancel_all
from dragoman.flow.tenancy import TENANT
from dragoman.pipelines.broadcasts.buffer import Bookmark, SoundBuffer
from dragoman.pipelines.broadcasts.receiver import Receiver
from dragoman.pipelines.channels.hearing import Equip, Transcriber
from dragoman.pipelines.channels.journal import Journal
from dragoman.pipelines.channels.listener import ChannelListener
from dragoman.pipelines.channels.plans import ChannelPlan
from dragoman.queues.polling import surviving
from dragoman.settings import Settings
from dragoman.store import Database
from dragoman.store.channels import leases
from dragoman.store.channels.leases import ChannelRow
from dragoman.store.channels.writing import ChannelPolicy, ChannelState, ChannelStatus

log = logging.getLogger(__name__)

# In times of `live.stall`: the least between two notifications of trouble, or two looks at what has ended.
_QUIET = 3
# In seconds, when the server drains: for hearing what it has received, and then for storing that.
_TO_HEAR, _TO_STORE = 10.0, 5.0


class ChannelTurn:
    def __init__(
        self,
        channel: ChannelPlan,
        row: ChannelRow,
        database: Database,
        settings: Settings,
        equip: Equip,
        on_sound: Callable[[float], None],
    ) -> None:
        own, self._stall = channel.settings, settings.live.stall
        self._row, self._database = row, database
        after = Bookmark(**row.bookmark) if row.bookmark else None
        self._buffer = SoundBuffer(settings.live.backlog, database.now, after, had_ended=row.state == "ended")
        self._receiver = Receiver(
            own.url, self._buffer, self._stall, language=channel.plan.source, name=f"Channel {row.name}"
        )
        self._transcriber = Transcriber(row.name, channel.plan, equip, self._buffer)
        policy = ChannelPolicy(
            lease=settings.queues.lease,
            storage=settings.limits.storage,
            on_keyword=own.on_keyword,
            on_failure=own.on_failure or own.on_keyword,
            quiet=_QUIET * self._stall,
        )
        self._journal = Journal(database, row, policy, self._status)
        self._listener = ChannelListener(channel, row, self._transcriber, self._journal, on_sound)

    async def run(self, draining: asyncio.Event, overdue: asyncio.Event) -> None:
        """Until the server drains, or another has taken the channel."""
        TENANT.set(self._row.tenant)
        log.info("Following the channel %s", self._row.name)
        work = self._receive(), self._listener.listen(self._buffer), self._journal.keep_writing()
        receiving, listening, writing = tasks = [asyncio.create_task(each) for each in work]
        try:
            await first_of(draining.wait(), asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))
            await cancel_all([receiving])
            if not writing.done():
                with surviving("hear a channel"):
                    await first_of(self._hear_the_rest(listening), overdue.wait(), asyncio.sleep(_TO_HEAR))
            await cancel_all([listening])
            await self._hand_over(writing)
        finally:
            await cancel_all(tasks)
            await self._receiver.close()

    async def _receive(self) -> None:
        """What has ended is looked at now and then: a bulletin is replaced, or a broadcast begins again."""
        while True:
            with surviving("receive a channel"):
                await self._receiver.receive()
            await asyncio.sleep(_QUIET * self._stall)

    async def _hear_the_rest(self, listening: asyncio.Task[object]) -> None:
        """A successor can fetch segments and files again. The rest of an Icecast stream is only here."""
        is_elsewhere = bool(self._buffer.received and self._buffer.received.checksum)
        if not is_elsewhere:
            await self._receiver.finish()
        self._buffer.close(at_once=is_elsewhere)
        await listening

    async def _hand_over(self, writing: asyncio.Task[object]) -> None:
        self._journal.finish()
        with suppress(TimeoutError), surviving("release a channel"):
            async with asyncio.timeout(_TO_STORE):
                if await writing:
                    await self._database.call(leases.release, self._row)
                else:
                    log.warning("Another server has taken the channel %s", self._row.name)

    def _status(self) -> ChannelStatus:
        state: ChannelState = "live" if self._buffer.total else "connecting"
        error = self._receiver.error or self._transcriber.error
        if self._listener.has_ended:
            state = "ended"
        elif self._buffer.is_stuck:
            state, error = "stalled", error or Overloaded("the recogniser has no time for it (live.backlog)")
        elif self._buffer.starved > self._stall or self._transcriber.is_down:
            state = "stalled"
        behind = round(self._buffer.behind, 1)
        return ChannelStatus(state, error.public if error else None, behind, self._listener.began)
