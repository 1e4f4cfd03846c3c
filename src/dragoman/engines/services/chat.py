"""Translation by a language model behind an OpenAI-compatible chat endpoint."""

import asyncio
import logging
import math
import random
import ssl
import time
from contextlib import suppress
from functools import cached_property
from typing import Any

import httpx2

from dragoman.engines.services import chat_answers, chat_requests
from dragoman.engines.services.chat_answers import REFUSED, Reply
from dragoman.errors import ComponentError, DragomanError, ModelError
from dragoman.flow import Emit, Inbox, Message, Turnstile, Urgency, urgency_of
from dragoman.settings import ServiceSettings

log = logging.getLogger(__name__)

# In seconds.
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 10
# A command has no queue to wait in and no client that times out, and to fail would lose its work so far.
_LONGEST_WAIT_OF_A_COMMAND = 600
_MOST_BYTES = 1 << 20
# The tokens that a model gets for its thoughts, at first and if those were too few.
_ROOM, _MOST_ROOM = 8192, 32768
# Statuses that are no fault of the text: those that waiting may cure, and those that the operator must.
_BUSY, _MISCONFIGURED = (408, 429, 502, 503, 504, 529), (401, 402, 403, 404, 405)


class _Transient(Exception):
    """A failure that is worth another try."""

    def __init__(self, error: DragomanError) -> None:
        self.error = error


class _Objection(Exception):
    """The endpoint complains of these `parts` of a request."""

    def __init__(self, parts: set[str]) -> None:
        self.parts = parts


class Chat:
    """A chat endpoint as a service. Each lane has its own `connections`, so neither waits for the other.

    It learns from the answers what the model refuses, whether it thinks, and when it may be asked again.
    """

    def __init__(self, name: str, settings: ServiceSettings) -> None:
        self._name = name
        self._settings = settings
        self._url = str(settings.url).rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self._lanes = {bulk: Turnstile(settings.connections) for bulk in (False, True)}
        self._refused: set[str] = set()
        self._room_to_think = 0
        self._may_think = True
        self._paused_until = 0.0
        self._answers = 0

    async def __call__(self, inbox: Inbox[str], emit: Emit[str]) -> None:
        async for message in inbox:
            async with self._lanes[urgency_of(message) is Urgency.BULK].turn(message):
                reply = await self._translation(message)
            if reply.ending != "finished" and message.known.get("answer_required"):
                raise ComponentError(f"{self._name} gave no translation: its answer was {reply.ending}")
            await emit(reply.text, finished=reply.ending == "finished")

    async def _translation(self, message: Message[str]) -> Reply:
        """The reply, unless it is a refusal in the model's own words."""
        reply = await self._with_room(message)
        if not chat_answers.declines(reply.text):
            return reply
        if message.known["target"] != "en":
            return REFUSED
        # The original may say just that. If so, its translation into another language is not English.
        other = await self._translation(
            message.with_meta(target="fr" if message.known.get("source") == "de" else "de")
        )
        return REFUSED if other == REFUSED else reply

    async def _with_room(self, message: Message[str]) -> Reply:
        """Ask, and ask again with more tokens for as long as thoughts use them up."""
        room = self._room_to_think
        reply = await self._adapting(message, room)
        last_try = message.known["thorough"] or message.known.get("answer_required")
        if reply.ending == "cut off" and not (room or reply.thought) and last_try and self._may_think:
            # Hidden thoughts, and those that a template has opened, look like rambling. One long try tells.
            with suppress(ComponentError):
                reply = await self._adapting(message, _ROOM)
            self._may_think = reply.thought or reply.ending != "cut off"
            room = _ROOM if self._may_think else 0
        while reply.ending == "cut off" and (room or reply.thought) and room < _MOST_ROOM:
            room = _MOST_ROOM if room else _ROOM
            reply = await self._adapting(message, room)
        if reply.ending == "finished" and (room or reply.thought):
            self._room_to_think = max(self._room_to_think, room, _ROOM)
        return reply

    async def _adapting(self, message: Message[str], room: int) -> Reply:
        """Leave out what the endpoint objects to. That is remembered only once it has helped."""
        refused = set(self._refused)
        while True:
            try:
                reply = await self._with_retries(message, refused, room)
            except _Objection as objection:
                refused |= objection.parts
            else:
                self._refused |= refused
                return reply

    async def _with_retries(self, message: Message[str], refused: set[str], room: int) -> Reply:
        request = chat_requests.request_for(message, self._settings, refused, room)
        is_a_command = not message.known.get("tenant") and urgency_of(message) in (
            Urgency.REQUEST,
            Urgency.BULK,
        )
        patience: float = _LONGEST_WAIT_OF_A_COMMAND if is_a_command else _LONGEST_WAIT
        failures, answers = 0, self._answers
        while True:
            patience -= await self._wait_out_pause(patience)
            try:
                return self._read(*await self._post(request), message, refused)
            except _Transient as failure:
                if failure.error.retry_after and self._answers > answers:
                    # Others get through a rate limit, so this one's turn will come.
                    failures, answers = 0, self._answers
                if failures == self._settings.retries:
                    raise failure.error from None
                if not failure.error.retry_after:
                    await asyncio.sleep(
                        min(_FIRST_WAIT * 2**failures * random.uniform(0.5, 1), _LONGEST_WAIT)
                    )
                failures += 1

    async def _wait_out_pause(self, patience: float) -> float:
        """Wait until the endpoint may be asked, and return the seconds. Raise if they would be too many."""
        waited = 0.0
        while (pause := self._paused_until - time.monotonic()) > 0:
            if (waited := waited + pause) > patience:
                raise self._paused(pause)
            await asyncio.sleep(pause)
        return waited

    async def _post(self, request: dict[str, Any]) -> tuple[httpx2.Response, bytes]:
        name, key = self._name, self._settings.key
        try:
            # A connection for each: closing it is how a cancelled caller stops the model. No proxy is used.
            async with (
                asyncio.timeout(self._settings.timeout),
                httpx2.AsyncClient(verify=self._trust, trust_env=False, timeout=None) as client,
                client.stream(
                    "POST", self._url, json=request, headers={"Authorization": f"Bearer {key}"} if key else {}
                ) as response,
            ):
                body = bytearray()
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > _MOST_BYTES:
                        raise ComponentError(f"{name} answered one sentence with over a megabyte")
        except TimeoutError:
            late = f"{name} gave no answer in {self._settings.timeout:g} s (its timeout)"
            raise _Transient(ComponentError(late)) from None
        except httpx2.ConnectError as error:
            raise _Transient(ModelError(f"cannot reach {name} ({error}); check its url")) from None
        except httpx2.HTTPError as error:
            broken = f"{name} broke off its answer ({type(error).__name__})"
            raise _Transient(ComponentError(broken)) from None
        return response, bytes(body)

    def _read(
        self, response: httpx2.Response, body: bytes, message: Message[str], refused: set[str]
    ) -> Reply:
        status, name = chat_answers.status_of(response.status_code, body), self._name
        if status == 200:
            if reply := chat_answers.reply_in(body, message.content):
                self._answers += 1
                return reply
            raise ModelError(f"{name} did not answer as a chat endpoint does; check its url")
        if (status in _BUSY or status >= 500) and (pause := chat_answers.pause_in(response.headers)):
            if pause > _LONGEST_WAIT and self._paused_until < time.monotonic():
                log.warning("%s asks for no requests for %d s", name, math.ceil(pause))
            self._paused_until = max(self._paused_until, time.monotonic() + pause)
            raise _Transient(self._paused(pause))
        if status in _BUSY:
            raise _Transient(ModelError(f"{name} is busy or down (HTTP {status})"))
        complaint = body.decode(errors="replace")
        if status in (400, 403, 422, 451) and chat_answers.is_filtered(complaint):
            return REFUSED
        if status in _MISCONFIGURED or response.is_redirect:
            remedy = "check its credit" if status == 402 else "check its url, key and model"
            raise ModelError(f"{name} answered HTTP {status}; {remedy}")
        if parts := chat_requests.objections(complaint, refused):
            raise _Objection(parts)
        error = ComponentError(f"{name} answered HTTP {status}", complaint[:300])
        raise _Transient(error) if status >= 500 else error

    def _paused(self, seconds: float) -> ModelError:
        error = ModelError(f"{self._name} is busy, and asks to be tried again in {math.ceil(seconds):,} s")
        error.retry_after = seconds
        return error

    @cached_property
    def _trust(self) -> ssl.SSLContext | bool:
        return ssl.create_default_context() if self._url.startswith("https") else False
