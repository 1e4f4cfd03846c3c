"""`/v1/live`: a live stream over a WebSocket."""

import asyncio
import itertools
import json
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from fastapi import APIRouter
from starlette.websockets import WebSocket, WebSocketState

from dragoman.errors import AuthError, InputError, LimitError, explained
from dragoman.flow import first_of
from dragoman.pipelines import serialize
from dragoman.pipelines.lexicons.loading import Given
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.results import Event
from dragoman.pipelines.speech.lag import Pace
from dragoman.pipelines.speech.live import Interpreter
from dragoman.pipelines.talks.speaking import SpeakersTurn
from dragoman.server.auth import Identity, bearer
from dragoman.server.errors import GONE, HungUp, ShuttingDown, fatal, status_of
from dragoman.server.http import bodies, heartbeats
from dragoman.server.http.dependencies import State
from dragoman.server.state import ServerState
from dragoman.store import Usage

router = APIRouter()

# In seconds.
_AUTH_TIMEOUT = 10.0
_FLUSH_TIMEOUT = 20.0
_RECHECK_EVERY = 0.5

_SINGLE = ("source", "profile", "rate", "talk", "engine")
_EXPECTED = 'a text frame must be JSON: {"type": "end"}, or first of all {"type": "auth", "key": ...}'


@router.websocket("/v1/live")
async def live(socket: WebSocket, state: State) -> None:
    await _Stream(socket, state).serve()


@router.get("/v1/live", include_in_schema=False)
async def not_upgraded() -> None:
    raise InputError("this route needs a WebSocket; a proxy must pass on the Upgrade and Connection headers")


class _Stream:
    """One connection: sound comes in, and events go out."""

    def __init__(self, socket: WebSocket, state: ServerState) -> None:
        self._socket = socket
        self._state = state
        self._buffer = _SendBuffer(socket, self._state.settings.limits.unread)
        self._frames: asyncio.Queue[bytes | None] = asyncio.Queue(1)
        self._ended = False
        self._rate = 16_000
        self._received = 0.0

    async def serve(self) -> None:
        """Run the stream. A refusal is an HTTP status, or for a browser, which sees none, an event."""
        delivering = asyncio.create_task(self._buffer.deliver())
        try:
            caller = await self._caller()
            with self._state.load.admit(caller.tenant) as pace, self._state.engines.pool.holding():
                await self._accept()
                work = self._interpret(caller, pace)
                beating = heartbeats.if_asked(self._socket, self._beat)
                await first_of(work, self._read(), self._watch(caller), beating, self._buffer.overflow())
        except Exception as raised:
            if self._is_handshaking and "origin" not in self._socket.headers:
                delivering.cancel()
                raise
            await self._accept()
            self._socket.scope["error"] = error = explained(raised)
            await self._close(delivering, fatal(error), 4000 + status_of(error))
        else:
            await self._close(delivering, Event(type="done"), 1000)

    async def _caller(self) -> Identity:
        """Check the key, which is in the header or else in the first frame."""
        secret = bearer(self._socket.headers)
        if not secret and await self._state.gate.mode() == "keys":
            await self._accept()
            with suppress(TimeoutError, InputError):
                async with asyncio.timeout(_AUTH_TIMEOUT):
                    first = await self._receive()
                if isinstance(first, dict) and first["type"] == "auth" and isinstance(first.get("key"), str):
                    secret = first["key"]
            if not secret:
                raise AuthError(
                    'this server needs a key, in the header or first as {"type": "auth", "key": ...}'
                )
        return await self._state.gate.admit(self._socket, secret)

    async def _interpret(self, caller: Identity, pace: Pace) -> None:
        state = self._state
        asked = bodies.from_query(self._socket)
        source, profile, rate, talk, engine = (bodies.single(asked, name) for name in _SINGLE)
        lexicons = asked.get("glossary"), asked.get("memory")
        if rate is not None:
            self._rate = int(rate) if rate.isdecimal() and len(rate) < 10 else 0
        target = asked.get("target")
        if talk:
            talks_plan = await state.rooms.plan(await state.rooms.find(talk, caller))
            plan = await _in_talk(state, talks_plan, source, profile, target, engine, *lexicons)
        else:
            plan = state.plan(caller, source, profile, target, engine, needs_target=False)
            plan = await state.equip(plan, *lexicons)
        turn = None
        if talk:  # It may have been deleted meanwhile.
            turn = SpeakersTurn((await state.rooms.find(talk)).replica, self._buffer.add)
        interpreter = Interpreter(
            plan.expecting(asked.get("vocabulary")),
            state.settings.live,
            turn.tell if turn else self._buffer.add,
            rate=self._rate,
            speak=asked.get("speak"),
            on_lag=state.metrics.lags.observe,
            on_transcript=turn.hear if turn else None,
        )
        state.meter.count(caller, Usage(requests=1))
        interpret = partial(interpreter.run, self._sound(caller), state.load, pace)
        await (turn.run(interpret, lambda: self._ended) if turn else interpret())
        if not self._ended:
            raise ShuttingDown("the server is shutting down; all that it had heard has been answered")

    async def _sound(self, caller: Identity) -> AsyncIterator[bytes]:
        while (frame := await self._frames.get()) is not None:
            self._received += (seconds := len(frame) / 2 / self._rate)
            self._state.meter.count(caller, Usage(audio_seconds=seconds))
            yield frame

    async def _beat(self) -> None:
        self._buffer.append({"type": "heartbeat", "received": round(self._received, 2)})

    async def _read(self) -> None:
        """Queue the client's sound. Reading goes on after its end, to notice a client that leaves."""

        async def frames() -> None:
            for count in itertools.count():
                try:
                    async with asyncio.timeout(idle := self._state.settings.limits.idle):
                        frame = await self._receive()
                except TimeoutError:
                    raise LimitError(f"no sound came for {idle:g} s (limits.idle)") from None
                if isinstance(frame, bytes):
                    await self._frames.put(frame)
                elif frame["type"] == "end":
                    self._ended = True
                    return
                elif count:
                    raise InputError(_EXPECTED)

        await first_of(frames(), self._state.draining.wait())
        await self._frames.put(None)
        while True:
            await self._receive()

    async def _watch(self, caller: Identity) -> None:
        """Raise when the caller's key is revoked, or the server's drain is over."""
        while not self._state.overdue.is_set():
            await asyncio.sleep(_RECHECK_EVERY)
            await self._state.gate.recheck(caller)
        raise ShuttingDown("the server shut down before this stream was finished (server.drain)")

    async def _receive(self) -> bytes | dict[str, Any]:
        message = await self._socket.receive()
        if message["type"] == "websocket.disconnect":
            raise HungUp("the client left")
        if message.get("bytes") is not None:
            return bytes(message["bytes"])
        try:
            said = json.loads(message["text"][:4096])
        except (ValueError, RecursionError):
            raise InputError(_EXPECTED) from None
        if not isinstance(said, dict) or said.get("type") not in ("auth", "end"):
            raise InputError(_EXPECTED)
        return said

    @property
    def _is_handshaking(self) -> bool:
        return self._socket.application_state is WebSocketState.CONNECTING

    async def _accept(self) -> None:
        if self._is_handshaking:
            await self._socket.accept()

    async def _close(self, delivering: asyncio.Task[None], last: object, code: int) -> None:
        self._buffer.end(last)
        sent = -1
        while sent < self._buffer.sent and not delivering.done():  # For as long as the client keeps reading.
            sent = self._buffer.sent
            await asyncio.wait([delivering], timeout=_FLUSH_TIMEOUT)
        with suppress(TimeoutError, *GONE):
            async with asyncio.timeout(1):
                await delivering
                await self._socket.close(code)


async def _in_talk(
    state: ServerState,
    talk: Plan,
    source: str | None,
    profile: str | None,
    target: list[str] | None,
    engine: str | None,
    glossary: Given,
    memory: Given,
) -> Plan:
    """A speaker's plan, which has the `talk`'s for all that they leave out. So their key adds no profile."""
    source, profile = source or talk.source, profile or talk.profile
    if target:
        plan = state.profiles.plan(target, source, profile, tenant=talk.tenant, engine=engine)
    else:
        plan = replace(state.profiles.open(source, profile, engine), tenant=talk.tenant, targets=())
    if talk.trained and not engine:
        plan = replace(plan.using(talk.trained), engine=None)
    plan = await state.equip(plan, glossary, memory, any_target=True)
    # A glossary that names no language is for the talk's one target, and the speaker's may be others.
    if talk.lexicon and not (
        glossary or memory or (talk.lexicon.serves_one_target and plan.targets != talk.targets)
    ):
        plan = replace(plan, lexicon=talk.lexicon)
    return replace(plan, vocabulary=talk.vocabulary or plan.vocabulary)


class _SlowReader(LimitError):
    code = "slow_reader"


class _SendBuffer:
    """Events that wait to be sent. Adding never blocks, so a slow client holds up no model.

    Above a sixteenth of the `limit`, in bytes, drafts are dropped. Above the limit, `overflow` raises.
    """

    def __init__(self, socket: WebSocket, limit: int) -> None:
        self._socket = socket
        self._limit = limit
        self._entries: asyncio.Queue[tuple[str, bytes | None] | None] = asyncio.Queue()
        self.sent = 0
        self._bytes = 0
        self._overflowed = asyncio.Event()

    def add(self, event: Event) -> None:
        if event.final is False and self._bytes > self._limit / 16:
            return
        if self._bytes > self._limit:
            self._overflowed.set()
        else:
            self.append(event, event.audio.pcm if event.audio else None)

    def end(self, last: object) -> None:
        self.append(last)
        self._entries.put_nowait(None)

    async def overflow(self) -> None:
        await self._overflowed.wait()
        raise _SlowReader(f"over {self._limit:,} bytes of results were left unread (limits.unread)")

    async def deliver(self) -> None:
        """Send everything, until `end` has been called."""
        while entry := await self._entries.get():
            text, pcm = entry
            await self._socket.send_text(text)
            if pcm is not None:
                await self._socket.send_bytes(pcm)
            self._bytes -= len(text) + len(pcm or b"")
            self.sent += 1

    def append(self, event: object, pcm: bytes | None = None) -> None:
        text = serialize.encoded(event).decode()
        self._entries.put_nowait((text, pcm))
        self._bytes += len(text) + len(pcm or b"")
