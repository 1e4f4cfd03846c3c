"""The talks that this server has in memory: those that have a speaker or listeners here, or lately had."""

import asyncio
import contextvars
import logging
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from dragoman import languages
from dragoman.errors import AuthError, LanguageError, LimitError, ModelError, StoreError
from dragoman.flow import first_of, together
from dragoman.flow.tasks import cancel_all
from dragoman.flow.tenancy import TENANT
from dragoman.models.failures import HubUnreachable
from dragoman.pipelines import serialize
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.talks.channel import Channel
from dragoman.pipelines.talks.offers import Offers, may_download
from dragoman.pipelines.talks.plans import TalkPlans
from dragoman.pipelines.talks.replica import TalkReplica, TalkStore
from dragoman.pipelines.talks.talk import Talk
from dragoman.server.admission import ADMISSION
from dragoman.server.auth import Gate, Identity
from dragoman.server.usage import UsageMeter
from dragoman.settings import Settings
from dragoman.store import Database, Usage, talks
from dragoman.store.talks import Audience, NoTalk, StoredTalk, TalkStatus

log = logging.getLogger(__name__)

# In seconds: how long a room that nobody uses stays in memory, and how often that is looked at.
_UNUSED, _CHECK_EVERY = 60.0, 1.0
# The seconds that a caller waits for the database, if the talk is in memory anyway.
_FRESH = 1.0


@dataclass(slots=True)
class Room:
    """A talk and its listeners here, who need only its id. It is `closed` when the talk is gone."""

    stored: StoredTalk
    replica: TalkReplica
    plan: Plan | None = None
    channels: dict[str, Channel] = field(default_factory=dict)
    closed: asyncio.Event = field(default_factory=asyncio.Event)
    listeners: int = 0
    used: float = field(default_factory=time.monotonic)
    encoded: Callable[[object], bytes] = field(default_factory=lambda: lru_cache(16)(serialize.encoded))
    """A caption is encoded once, however many listeners get it."""

    @property
    def talk(self) -> Talk:
        return self.replica.talk

    @property
    def status(self) -> TalkStatus:
        assert self.replica.status
        return self.replica.corrected(self.replica.status)

    @property
    def targets(self) -> tuple[str, ...]:
        """The languages that are being listened to here."""
        return tuple(code for code, channel in self.channels.items() if channel.listeners)

    @contextmanager
    def listening(self, most: int) -> Iterator[None]:
        if self.listeners + sum(each.listeners for each in self.replica.elsewhere) >= most:
            raise LimitError(f"this talk already has {most:,} listeners (limits.listeners)")
        self.listeners += 1
        self.count_audience()
        try:
            yield
        finally:
            self.listeners -= 1
            self.count_audience()

    def count_audience(self) -> None:
        self.replica.set_audience(Audience(self.listeners, self.targets))

    def close(self) -> None:
        self.talk.dismiss()
        self.closed.set()


class TalkRooms:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        gate: Gate,
        plans: TalkPlans,
        offers: Offers,
        meter: UsageMeter,
    ) -> None:
        self.plans, self.offers = plans, offers
        self._settings, self._database, self._gate, self._meter = settings, database, gate, meter
        self._store = TalkStore.of(database, settings)
        # Anyone may ask for any link, which must hold up no talk that is under way.
        self._lookups = database.apart(2, 1)
        self._rooms: dict[int, Room] = {}
        self._numbers: dict[str, int] = {}
        self._keepers: set[asyncio.Task[None]] = set()
        self._is_listening = False

    async def open(self, caller: Identity, task: dict[str, Any]) -> Room:
        name = secrets.token_urlsafe(16).replace("-", "a").replace("_", "b")
        owner = caller.tenant, caller.key.id if caller.key else None
        stored = await self._store.starting.call(
            talks.create, name, *owner, task, self._store.keep, self._settings.limits
        )
        self._enter(stored, turn=0)
        return await self.find(name)

    async def find(self, name: str, owner: Identity | None = None) -> Room:
        """The room with this id, and this `owner` if one is given. It is fresh if the database answers."""
        room = self._rooms.get(self._numbers.get(name, 0))
        stored = room.stored if room else await self._stored(name)
        if owner and owner.tenant != stored.tenant:
            raise NoTalk
        room = self._enter(stored)
        room.used = time.monotonic()
        try:
            await self._check_owner(stored)
            async with asyncio.timeout(_FRESH if room.replica.status else None):
                await room.replica.refresh()
        except NoTalk:
            room.close()
        except (StoreError, TimeoutError):
            if not room.replica.status:
                raise
        if room.closed.is_set():
            raise NoTalk
        return room

    async def visit(self, name: str) -> Room:
        """As `find`, for a caller with no key. It becomes a guest of the talk's tenant."""
        room = await self.find(name)
        ADMISSION.get().claim(room.stored.tenant, guest=True)
        return room

    async def of(self, caller: Identity) -> list[tuple[StoredTalk, TalkStatus]]:
        """The tenant's talks, newest first."""
        return [
            (talk, room.replica.corrected(status) if (room := self._rooms.get(talk.number)) else status)
            for talk, status in await self._database.call(talks.every, caller.tenant)
            if talk.key or not caller.key
        ]

    async def delete(self, name: str, owner: Identity) -> None:
        if (stored := await self._stored(name)).tenant != owner.tenant:
            raise NoTalk
        await self._end(stored)

    async def plan(self, room: Room) -> Plan:
        """The talk's own. Its targets, if any, limit the listeners' choice."""
        room.plan = room.plan or await self.plans.whole(room.stored)
        return room.plan

    async def channel(self, room: Room, target: str) -> Channel:
        """The talk's translation into a language, which all of its listeners here share."""
        own, tenant = await self.plan(room), room.stored.tenant
        plan = self.plans.profiles.plan(target, own.source, own.profile, tenant=tenant)
        if len(plan.targets) > 1:
            raise LanguageError("a listener has one target")
        # Listeners have no key, and so get no further translation for each region that they name.
        target = languages.nearest(plan.targets[0], own.targets or plan.languages) or ""
        if not target:
            raise LanguageError(f"this talk is translated only into {', '.join(own.targets)}")
        if not (channel := room.channels.get(target)):
            plan = replace(plan, targets=(target,), lexicon=own.lexicon)
            channel = Channel(
                room.replica,
                plan.using(own.trained) if own.trained else plan,
                lambda size: self._meter.charge(tenant, Usage(characters=size)),
                room.count_audience,
                downloads=may_download(own),
            )
            try:
                await channel.load(aloud=False)
            except (LanguageError, ModelError) as error:  # Its message is for the operator.
                kind = type(error)
                if isinstance(error, HubUnreachable) and not may_download(own):
                    kind = LanguageError  # It is not installed, and nobody has allowed it.
                else:
                    log.warning("A talk's listener goes without: %s", error.summary)
                if may_download(own):
                    self.offers.note_failure(own, target)
                name = languages.name(target)
                raise kind(f"{name} cannot be had here; choose another language") from None
        heard = {*room.targets, *(code for each in room.replica.elsewhere for code in each.targets)}
        if target not in heard and len(heard) >= (most := self._settings.limits.targets):
            raise LimitError(f"this talk is already heard in {most} languages (limits.targets)")
        return room.channels.setdefault(target, channel)

    async def close(self) -> None:
        """Store what is left."""
        self.offers.close()
        replicas = [room.replica for room in self._rooms.values() if not room.closed.is_set()]
        await together(each.flush(translations=True) for each in replicas)
        if lost := sum(each.unstored for each in replicas):
            log.error("Stopping with %d segments of talks that could not be stored", lost)
        await cancel_all(list(self._keepers))

    async def _stored(self, name: str) -> StoredTalk:
        return await self._lookups.call(talks.find, name)

    async def _check_owner(self, stored: StoredTalk) -> None:
        """A talk that was made with no key ends when the server needs one. Any other ends with its key."""
        if not stored.key:
            try:
                await self._gate.recheck(Identity())
            except AuthError:
                with suppress(StoreError):
                    await self._end(stored)
                raise NoTalk from None

    async def _end(self, stored: StoredTalk) -> None:
        database, number = self._database, stored.number
        await database.call(talks.end, number)
        if room := self._rooms.get(number):
            room.close()
        await database.run(lambda: self._store.notify(number))
        steps = (True for _ in talks.purge(database, number))
        while await database.run(lambda: next(steps, False)):
            pass
        await database.call(Database.scrub)

    def _enter(self, stored: StoredTalk, turn: int | None = None) -> Room:
        if stored.number not in self._rooms:
            self._listen()
            room = self._rooms[stored.number] = Room(stored, TalkReplica(self._store, stored.number, turn))
            self._numbers[stored.id] = stored.number
            # It outlasts the request that it was made for.
            self._keepers.add(keeper := asyncio.create_task(self._keep(room), context=contextvars.Context()))
            keeper.add_done_callback(self._keepers.discard)
        return self._rooms[stored.number]

    async def _keep(self, room: Room) -> None:
        async def until_unused() -> None:
            while time.monotonic() < room.used + _UNUSED:
                await asyncio.sleep(_CHECK_EVERY)
                if room.listeners or room.talk.speaker or room.replica.is_behind:
                    room.used = time.monotonic()
                    with suppress(NoTalk):
                        await self._check_owner(room.stored)
            self._forget(room)

        TENANT.set(room.stored.tenant)
        try:
            await first_of(room.replica.keep_in_step(), until_unused(), room.closed.wait())
        finally:
            self._forget(room)
            room.close()

    def _forget(self, room: Room) -> None:
        if self._rooms.get(room.stored.number) is room:
            del self._rooms[room.stored.number], self._numbers[room.stored.id]

    def _listen(self) -> None:
        """Hear of other servers' changes, from the first talk on."""
        loop = asyncio.get_running_loop()

        def wake(number: int) -> None:
            if room := self._rooms.get(number):
                room.replica.stale.set()

        def hear(topic: str) -> None:
            if number := self._store.news_in(topic):
                with suppress(RuntimeError):  # The loop has closed.
                    loop.call_soon_threadsafe(wake, number)

        if not self._is_listening:
            self._is_listening = True
            self._database.backend.listen(hear)
