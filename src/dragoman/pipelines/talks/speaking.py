"""A speaker's turn in a talk. They are told of a final only once it is stored, or else that it is not."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import replace
from typing import Any

from dragoman.errors import Conflict, Problem
from dragoman.flow import first_of
from dragoman.pipelines.results import Event
from dragoman.pipelines.talks.lines import TalkLine
from dragoman.pipelines.talks.replica import TalkReplica
from dragoman.pipelines.talks.talk import Speaker

NOT_STORED = Problem(
    "not_stored",
    "the talk cannot be stored for now, since the database is away or full; "
    "the server keeps trying, but if it stops first, these words are lost",
)


class SpeakersTurn:
    """Stands between an `Interpreter` and the speaker's own `tell`, which gets every event in its order."""

    def __init__(self, replica: TalkReplica, tell: Callable[[Event], None]) -> None:
        self._replica, self._tell = replica, tell
        self._speaker: Speaker
        self._held: asyncio.Queue[Event | TalkLine | None] = asyncio.Queue()

    def tell(self, event: Event) -> None:
        if event.type != "transcript":  # That comes to `hear` as well.
            self._held.put_nowait(self._speaker.shifted(event))

    def hear(self, event: Event, meta: Mapping[str, Any]) -> None:
        self._held.put_nowait(self._speaker.hear(event, meta))

    async def run(
        self, interpret: Callable[[], Coroutine[Any, Any, None]], has_ended: Callable[[], bool]
    ) -> None:
        await self._replica.take_turn()
        passing = asyncio.create_task(self._pass_on())
        try:
            with self._replica.talk.speaking() as self._speaker:
                await first_of(interpret(), self._dismissal())
                self._speaker.finished = has_ended()
        finally:
            self._held.put_nowait(None)
            await passing
            await self._replica.flush()

    async def _pass_on(self) -> None:
        while held := await self._held.get():
            if isinstance(held, Event):
                self._tell(held)
            elif held.event.final and not await self._replica.has_stored(held):
                self._tell(replace(held.event, warnings=(*held.event.warnings, NOT_STORED)))
            else:
                self._tell(held.event)

    async def _dismissal(self) -> None:
        await self._speaker.dismissed.wait()
        raise Conflict("another connection has taken over this talk, or it was deleted")
