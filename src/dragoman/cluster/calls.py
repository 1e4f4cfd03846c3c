"""A node's call in a cluster, on a worker or in the caller: it is timed, and it may be declined."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import lru_cache
from typing import Any, NoReturn

from dragoman.cluster.load import ServiceTimer
from dragoman.errors import LanguageError, ModelError, explained
from dragoman.flow import Emit, Inbox, Message, Service
from dragoman.flow.service import Reader
from dragoman.flow.step import Step


def supervised(
    step: Step, timer: ServiceTimer, decline: Callable[[Exception], None] | None, host: str | None = None
) -> Step:
    """Time a step's service, and let it `decline` its segment if it is down or lacks the language.

    Another member then tries, and the step waits to be cancelled. On a worker, an outage is logged, and its
    error names that `host`.
    """
    service = step.service

    async def call(inbox: Inbox[Any], emit: Emit[Any]) -> None:
        working = False

        async def read() -> Message[Any]:
            # Waiting for input is not timed. A settled draft is, since its final then costs little.
            nonlocal working
            timed.close()
            message = await anext(inbox)
            if not message.rough:
                timed.enter_context(timer.timing(counts=message.final and not working))
            working |= message.final
            return message

        try:
            with ExitStack() as timed:
                await service.call(Reader(read), emit)
        except Exception as error:
            inherited = any(error is pipe.error for pipe in step.inputs.values())
            ours = explained(error)
            if inherited or not working or not isinstance(ours, ModelError | LanguageError):
                raise
            if host and isinstance(ours, ModelError):
                _say_down(str(ours), int(time.monotonic() // 60))
                ours = type(ours)(f"on the worker {host}: {ours}")
            if not decline:
                raise ours from ours.__cause__
            decline(ours)
            await asyncio.Event().wait()

    step.service = Service(call, service.takes, service.gives, service.engine, service.plumbing)
    return step


@lru_cache(64)
def _say_down(reason: str, minute: int) -> None:
    """The cache lets each reason into the log once a minute."""
    logging.getLogger(__name__).warning("An engine is down: %s", reason)


def failing(error: Exception) -> Service[Any, Any]:
    """A stand-in for a service that cannot be had. It fails whichever segments reach it."""

    async def call(inbox: Inbox[Any], emit: Emit[Any]) -> NoReturn:
        async for message in inbox:
            if message.final:
                break
        raise error

    return Service(call)
