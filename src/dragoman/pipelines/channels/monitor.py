"""A server's part in following the channels of its settings: it takes those that nobody holds."""

import asyncio
import os
import socket
from collections.abc import Callable, Sequence
from functools import partial

from dragoman.flow import first_of, task_group
from dragoman.pipelines.channels.hearing import Equip
from dragoman.pipelines.channels.plans import ChannelPlan
from dragoman.pipelines.channels.turn import ChannelTurn
from dragoman.queues.polling import surviving
from dragoman.settings import Settings
from dragoman.store import Database
from dragoman.store.channels import leases
from dragoman.store.channels.leases import ChannelRow

# In seconds. A server waits so long for each channel that it has before it takes another, so servers share.
_FOR_EACH, _LOOK_EVERY = 0.05, 0.5


class Monitor:
    """`charge` is told of each tenant's seconds of sound."""

    def __init__(
        self,
        channels: Sequence[ChannelPlan],
        database: Database,
        settings: Settings,
        equip: Equip,
        charge: Callable[[str, float], None],
    ) -> None:
        self._channels, self._settings, self._equip, self._charge = channels, settings, equip, charge
        # A write that was given up might still commit. And a lease must not wait behind callers' queries.
        self._database = database.apart(4, 2, patient=True)
        self._server = f"{socket.gethostname()}:{os.getpid()}"
        self._held: set[tuple[str, str]] = set()

    async def work(self, draining: asyncio.Event, overdue: asyncio.Event) -> None:
        """Until the server drains, and its channels have been handed over."""

        async def keep_taking() -> None:
            while True:
                with surviving("look for channels to follow"):
                    for channel in await self._free():
                        await asyncio.sleep(min(_FOR_EACH * len(self._held), _LOOK_EVERY))
                        if row := await self._take(channel):
                            self._held.add(channel.key)
                            turns.create_task(self._follow(channel, row, draining, overdue))
                await asyncio.sleep(_LOOK_EVERY)

        if self._channels:
            async with task_group() as turns:
                await first_of(keep_taking(), draining.wait())

    async def _free(self) -> list[ChannelPlan]:
        if not (wanted := [channel for channel in self._channels if channel.key not in self._held]):
            return []
        rows = await self._database.call(leases.listed)
        taken = {(row.tenant, row.name) for row in rows if row.is_held(self._database.now())}
        return [channel for channel in wanted if channel.key not in taken]

    async def _take(self, channel: ChannelPlan) -> ChannelRow | None:
        own, lease = channel.settings, self._settings.queues.lease
        return await self._database.call(
            leases.take, own.tenant, channel.name, self._server, channel.task, own.retention, lease
        )

    async def _follow(
        self, channel: ChannelPlan, row: ChannelRow, draining: asyncio.Event, overdue: asyncio.Event
    ) -> None:
        with surviving("follow a channel"):
            on_sound = partial(self._charge, row.tenant)
            turn = ChannelTurn(channel, row, self._database, self._settings, self._equip, on_sound)
            await turn.run(draining, overdue)
        self._held.discard(channel.key)
