"""Keeping a server's copy of a talk and the database in step.

The server that has the talk's turn writes its transcript behind its listeners, who never wait for that. The
others read it, at a notice and else by polling. What cannot be written stays in memory and is tried again.
"""

import asyncio
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self

from dragoman.errors import StorageFull, StoreError
from dragoman.flow import first_of
from dragoman.pipelines.talks.keeping import for_storing
from dragoman.pipelines.talks.lines import TalkLine, packed, unpacked
from dragoman.pipelines.talks.talk import Talk
from dragoman.queues.polling import Wakeup, surviving
from dragoman.settings import Settings
from dragoman.store import Database, talks
from dragoman.store.talks import LEASE, TOPIC, TRANSCRIPT, Audience, NoTalk, TalkState, TalkStatus

# In seconds: between two looks at the database or two tries to write, and between two renewals of a lease.
_POLL, _RENEW = 1.0, LEASE / 3
# The seconds for which a speaker's final is held back because it is not stored yet.
_PATIENCE = 2.0
# The lines that are read or written at a time.
_PAGE = 200


@dataclass(frozen=True, slots=True)
class TalkStore:
    """One server's way to its talks. Speech has threads of its own, and so waits for no other work's."""

    reading: Database
    starting: Database
    speech: Database
    writing: Database
    keep: float
    most: int
    server: str = field(default_factory=lambda: secrets.token_hex(8))

    @classmethod
    def of(cls, database: Database, settings: Settings) -> Self:
        # A write that was given up might still commit, after a later one.
        speech, writing = database.apart(8, 4, patient=True), database.apart(2, 1, patient=True)
        reading, starting = database.apart(4, 2), database.apart(4, 2)
        return cls(reading, starting, speech, writing, settings.live.talk, settings.limits.storage)

    def notify(self, number: int) -> None:
        """Tell the other servers to look at a talk. It blocks."""
        self.reading.notify(f"{TOPIC} {number} {self.server}")

    def news_in(self, topic: str) -> int | None:
        """The number of the talk that another server's notice is about."""
        match topic.split():
            case [kind, number, server] if kind == TOPIC and server != self.server and number.isdecimal():
                return int(number)
        return None


class TalkReplica:
    """A `talk` in memory, for as long as `keep_in_step` runs. With a `turn`, it is ahead of the database."""

    def __init__(self, store: TalkStore, number: int, turn: int | None = None) -> None:
        self.talk = Talk()
        self.status: TalkStatus | None = None
        """As it was last read."""
        self.audience = Audience()
        """This server's own."""
        self._store, self._number, self._turn = store, number, turn
        # How many of the lines the database has, and the state and the draft that it was last given.
        self._stored = 0
        self._written: tuple[TalkState, TalkLine | None] = "waiting", None
        self._expires = self._read_at = 0.0
        self._is_late = False
        self._translations: list[tuple[TalkLine, TalkLine]] = []
        self._reading = asyncio.Lock()
        self._progress = asyncio.Condition()
        self.stale, self._unwritten = Wakeup(), Wakeup()

    @property
    def unstored(self) -> int:
        return len(self.talk.lines) - self._stored

    @property
    def is_behind(self) -> bool:
        """Whether the database lacks something of the speaker's."""
        return self._turn is not None and (self.unstored > 0 or self._written[0] != self.talk.state)

    @property
    def elsewhere(self) -> list[Audience]:
        """The talk's listeners on other servers."""
        audiences = self.status.audiences if self.status else {}
        return [each for server, each in audiences.items() if server != self._store.server]

    def corrected(self, status: TalkStatus) -> TalkStatus:
        """What the database said, with what this server knows better."""
        status = replace(status, audiences={**status.audiences, self._store.server: self.audience})
        if status.turn != self._turn or self.talk.state == "waiting":
            return status
        expires = self._store.reading.now() + self._store.keep if self.is_behind else self._expires
        return replace(status, state=self.talk.state, segment=self.talk.last_segment, expires=expires)

    def set_audience(self, audience: Audience) -> None:
        self.audience = audience
        self._unwritten.set()

    async def keep_in_step(self) -> None:
        """It returns when the talk is gone from the database."""
        try:
            await first_of(self._keep_reading(), self._keep_writing_speech(), self._keep_writing_the_rest())
        finally:
            self._turn, self._is_late = None, True
            await self._report()

    async def refresh(self) -> None:
        """Catch up with the database as it is now. Callers who come together share one reading."""
        asked = time.monotonic()
        async with self._reading:
            if self._read_at <= asked:
                await self._read()

    async def take_turn(self) -> None:
        """Let a speaker speak at this server. If the last one spoke here too, that needs no database."""
        store = self._store
        try:
            async with asyncio.timeout(None if self._turn is None else _PATIENCE), self._reading:
                turn = await store.starting.call(talks.take_turn, self._number, self._turn, store.keep)
                if turn != self._turn:
                    await self._read()
                    self._turn, self.talk.draft = turn, None
                self._written = "live", None
        except (StoreError, TimeoutError) as error:
            if self._turn is None:
                raise (
                    error if isinstance(error, StoreError) else StoreError("the database does not answer")
                ) from None

    async def has_stored(self, line: TalkLine) -> bool:
        """Wait for a line to be stored, but not for long, and not at all while earlier ones are overdue."""

        def is_stored() -> bool:
            return self.talk.has(line) and line.segment <= self._last_stored

        try:
            async with asyncio.timeout(_PATIENCE), self._progress:
                await self._progress.wait_for(lambda: is_stored() or self._is_late or not self.talk.has(line))
        except TimeoutError:
            self._is_late = self.unstored > 0
        return is_stored()

    async def flush(self, *, translations: bool = False) -> None:
        """Wait, but not for long, until the speech is stored, and perhaps the `translations`."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE), self._progress:
                await self._progress.wait_for(
                    lambda: not (self.is_behind or (translations and self._translations))
                )

    def keep_translation(self, line: TalkLine, translation: TalkLine) -> None:
        self._translations.append((line, translation))
        self._unwritten.set()

    async def translations(self, target: str, lines: Sequence[TalkLine]) -> dict[TalkLine, TalkLine]:
        """Those that are stored for these lines, which are in order. With the database away, none."""
        first, last = lines[0].segment, min(lines[-1].segment, self._last_stored)
        try:
            found = await self._store.reading.call(
                _lines, self._number, target, first, last, last - first + 1
            )
        except StoreError:
            return {}
        by_segment = {each.segment: each for each in found}
        return {line: by_segment[line.segment] for line in lines if line.segment in by_segment}

    @property
    def _last_stored(self) -> int:
        return self.talk.lines[self._stored - 1].segment if self._stored else -1

    async def _keep_reading(self) -> None:
        while True:
            await self.stale.sleep(_POLL)
            with surviving("read a talk"):
                try:
                    await self.refresh()
                except NoTalk:
                    return
            if self._turn is None and self.talk.state == "live" and time.monotonic() > self._read_at + LEASE:
                self._show("interrupted", None)  # Nothing of the speaker's can come here for now.

    async def _read(self) -> None:
        began, talk, database = time.monotonic(), self.talk, self._store.reading
        status, draft = await database.call(_status, self._number)
        if status.turn != self._turn:
            if self._turn is not None:  # Another server's speaker has taken over.
                self._turn = talk.draft = None
                talk.dismiss()
                talk.notify()
            while (first := self._last_stored + 1) <= status.segment:
                if not (
                    page := await database.call(
                        _lines, self._number, TRANSCRIPT, first, status.segment, _PAGE
                    )
                ):
                    raise NoTalk
                self._adopt(page)
            talk.rewind(self._stored)
            self._show(status.state, draft)
            self._is_late = False
            await self._report()
        had_audience = bool(self.elsewhere)
        self.status, self._read_at = status, began
        if self.elsewhere and not had_audience:
            talk.notify()  # They are owed the draft.

    def _show(self, state: TalkState, draft: TalkLine | None) -> None:
        talk = self.talk
        if (state, draft and draft.event) != (talk.state, talk.draft and talk.draft.event):
            talk.state, talk.draft = state, draft
            talk.notify()

    def _adopt(self, stored: Sequence[TalkLine]) -> None:
        """Take lines from the database, in the place of any of this server's own that did not get there."""
        lines = self.talk.lines
        for line in stored:
            if not self.unstored or lines[self._stored].event != line.event:
                self.talk.rewind(self._stored)
                lines.append(line)
            self._stored += 1
        self.talk.draft = None
        self.talk.notify()

    async def _keep_writing_speech(self) -> None:
        talk, renewed = self.talk, 0.0
        while True:
            changed = talk.changed()
            draft = talk.draft if self.elsewhere else None
            is_due = talk.speaker and (draft is not self._written[1] or time.monotonic() > renewed + _RENEW)
            if self._turn is None or not (is_due or self.is_behind):
                with suppress(TimeoutError):
                    async with asyncio.timeout(_RENEW / 2):
                        await changed.wait()
                continue
            renewed, is_written = time.monotonic(), False
            with surviving("store a talk"), suppress(NoTalk):
                is_written = await self._write_speech(self._turn, draft)
            if not is_written:
                self._is_late = self.unstored > 0
                self.stale.set()
                await self._report()
                await asyncio.sleep(_POLL)

    async def _write_speech(self, turn: int, draft: TalkLine | None) -> bool:
        store, state, stored = self._store, self.talk.state, self._stored

        def write(lines: Sequence[TalkLine], state: TalkState) -> bool:
            heard = [for_storing(TRANSCRIPT, line) for line in lines]
            drafted = packed(draft) if draft else None
            return talks.add_speech(
                store.speech, self._number, turn, heard, drafted, state, store.keep, store.most
            )

        # Other servers' listeners must not take the talk for complete while it is not.
        unfinished: TalkState = "interrupted" if state == "ended" else state
        state = unfinished if self.unstored > _PAGE else state
        lines = self.talk.lines[stored : stored + _PAGE]
        try:
            is_ours = await store.speech.run(lambda: write(lines, state))
        except StorageFull:
            # The speaker's state is still written, but not so often that the talk would never expire.
            if self.talk.speaker or self._written[0] != unfinished:
                await store.speech.run(lambda: write((), unfinished))
                self._written = unfinished, draft
            raise
        if is_ours and self._turn == turn:
            self._stored, self._written = stored + len(lines), (state, draft)
            self._expires = store.speech.now() + store.keep
            self._is_late = self._is_late and self.unstored > 0
            await self._report()
            await store.speech.run(lambda: store.notify(self._number))
        return is_ours

    async def _keep_writing_the_rest(self) -> None:
        store, reported, renewed = self._store, Audience(), 0.0
        while True:
            await self._unwritten.sleep(_POLL)
            is_written = False
            with surviving("store a talk's listeners and translations"), suppress(NoTalk):
                audience = self.audience
                if audience != reported or (audience.listeners and time.monotonic() > renewed + _RENEW):
                    await store.writing.call(talks.set_audience, self._number, store.server, audience)
                    if not reported.listeners:
                        await store.writing.run(lambda: store.notify(self._number))
                    reported, renewed = audience, time.monotonic()
                await self._write_translations()
                is_written = True
            # A crowd that joins shares a few writes.
            await asyncio.sleep(_POLL / 20 if is_written else _POLL)

    async def _write_translations(self) -> None:
        """Only those of lines that are stored, since any other may yet be replaced."""
        store, last = self._store, self._last_stored
        self._translations[:_PAGE] = page = [
            pair for pair in self._translations[:_PAGE] if self.talk.has(pair[0])
        ]
        if ready := {each for line, each in page if line.segment <= last}:

            def write() -> None:
                rows = [for_storing(each.event.target or "", each) for each in ready]
                talks.add_translations(store.writing, self._number, rows, store.most)

            await store.writing.run(write)
            self._translations[: len(page)] = [pair for pair in page if pair[1] not in ready]
            await self._report()

    async def _report(self) -> None:
        """Wake whoever waits for something to be stored."""
        if self._translations:
            self._unwritten.set()
        async with self._progress:
            self._progress.notify_all()


def _status(database: Database, number: int) -> tuple[TalkStatus, TalkLine | None]:
    status = talks.status(database, number)
    return status, unpacked(status.draft) if status.draft else None


def _lines(database: Database, number: int, target: str, first: int, last: int, limit: int) -> list[TalkLine]:
    return list(map(unpacked, talks.lines(database, number, target, first, last, max(limit, 0))))
