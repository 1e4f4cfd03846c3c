"""The talks that this server holds. They are in its memory, and end with it."""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache

from dragoman import languages
from dragoman.errors import AuthError, LanguageError, LimitError, ModelError, NotFound
from dragoman.models.failures import HubUnreachable
from dragoman.pipelines import serialize
from dragoman.pipelines.plans.profiles import Plan, Profiles
from dragoman.pipelines.talks.channel import Channel
from dragoman.pipelines.talks.talk import Talk
from dragoman.server.admission import ADMISSION
from dragoman.server.auth import Gate, Identity
from dragoman.server.usage import UsageMeter
from dragoman.settings import Settings
from dragoman.store import Usage
from dragoman.text.lexicons.lexicon import Lexicon

log = logging.getLogger(__name__)


@dataclass(slots=True, kw_only=True)
class Room:
    """A talk and its listeners, who need only its `id`. The `plan`'s targets, if any, limit their choice."""

    caller: Identity
    plan: Plan
    id: str = field(default_factory=lambda: secrets.token_urlsafe(16).replace("-", "a").replace("_", "b"))
    talk: Talk = field(default_factory=Talk)
    channels: dict[str, Channel] = field(default_factory=dict)
    closed: asyncio.Event = field(default_factory=asyncio.Event)
    listeners: int = 0
    created: float = field(default_factory=time.time)
    encoded: Callable[[object], bytes] = field(default_factory=lambda: lru_cache(16)(serialize.encoded))
    """A caption is encoded once, however many listeners get it."""

    @property
    def downloads(self) -> bool:
        """Whether listeners may have models fetched: the owner or the operator has named their languages."""
        return bool(self.plan.targets or self.plan.engines.offered)

    def lexicon_for(self, targets: tuple[str, ...]) -> Lexicon | None:
        """The talk's glossary and memory, if they serve a speaker's `targets`, which may be others."""
        lexicon = self.plan.lexicon
        return None if lexicon and lexicon.serves_one_target and targets != self.plan.targets else lexicon


class TalkRooms:
    def __init__(self, settings: Settings, gate: Gate, profiles: Profiles, meter: UsageMeter) -> None:
        self.rooms: dict[str, Room] = {}
        self._settings, self._gate, self._profiles = settings, gate, profiles
        self._meter = meter

    def open(self, room: Room) -> Room:
        for old in list(filter(self._has_expired, self.rooms.values())):
            self.close(old)
        most = self._settings.limits.talks
        if sum(each.caller.tenant == room.caller.tenant for each in self.rooms.values()) >= most:
            raise LimitError(f"this tenant already has {most:,} talks (limits.talks); delete some")
        return self.rooms.setdefault(room.id, room)

    def of(self, tenant: str) -> list[Room]:
        own = (room for room in reversed(self.rooms.values()) if room.caller.tenant == tenant)
        return [room for room in own if not self._has_expired(room)]

    async def find(self, name: str, owner: Identity | None = None) -> Room:
        """The room with this id, and this `owner` if one is given. It is closed if its key was revoked."""
        if room := self.rooms.get(name):
            try:
                await self._gate.recheck(room.caller)
            except AuthError:
                self.close(room)
        if room and self._has_expired(room):
            self.close(room)
        if not room or room.closed.is_set() or (owner and owner.tenant != room.caller.tenant):
            raise NotFound("there is no such talk; it may have been deleted, or its server restarted")
        return room

    async def visit(self, name: str) -> Room:
        """As `find`, for a caller with no key. It becomes a guest of the talk's tenant."""
        room = await self.find(name)
        ADMISSION.get().claim(room.caller.tenant, guest=True)
        return room

    def close(self, room: Room) -> None:
        self.rooms.pop(room.id, None)
        room.talk.dismiss()
        room.closed.set()

    async def channel(self, room: Room, target: str) -> Channel:
        """The talk's translation into a language, which all of its listeners share."""
        plan = self._profiles.plan(target, room.plan.source, room.plan.profile, tenant=room.caller.tenant)
        if len(plan.targets) > 1:
            raise LanguageError("a listener has one target")
        # Listeners have no key, and so get no further translation for each region that they name.
        target = languages.nearest(plan.targets[0], room.plan.targets or plan.languages) or ""
        if not target:
            raise LanguageError(f"this talk is translated only into {', '.join(room.plan.targets)}")
        if not (channel := room.channels.get(target)):
            plan = replace(plan, targets=(target,), lexicon=room.plan.lexicon)
            plan = plan.using(room.plan.trained) if room.plan.trained else plan
            channel = Channel(
                room.talk,
                plan,
                lambda size: self._meter.count(room.caller, Usage(characters=size)),
                downloads=room.downloads,
            )
            try:
                await channel.load(aloud=False)
            except (LanguageError, ModelError) as error:  # Its message is for the operator.
                kind = type(error)
                if isinstance(error, HubUnreachable) and not room.downloads:
                    kind = LanguageError  # It is not installed, and nobody has allowed it.
                else:
                    log.warning("A talk's listener goes without: %s", error.summary)
                name = languages.name(target)
                raise kind(f"{name} cannot be had here; choose another language") from None
        heard = {code for code, each in room.channels.items() if each.listeners}
        if target not in heard and len(heard) >= (most := self._settings.limits.targets):
            raise LimitError(f"this talk is already heard in {most} languages (limits.targets)")
        return room.channels.setdefault(target, channel)

    def _has_expired(self, room: Room) -> bool:
        return not room.talk.speaker and time.time() > room.talk.spoken_at + self._settings.live.talk
