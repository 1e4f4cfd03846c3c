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
    step: Step, meter: ServiceTimer, decline: Callable[[Exception], None] | None, host: str | None = None
) -> Step:
    """A service that is down, or lacks the language, may `decline` its segment, for another member to try.

    The step then waits to be cancelled. On a worker, being down is logged, and names that `host`.
    """
    service = step.service

    async def call(inbox: Inbox[Any], emit: Emit[Any]) -> None:
        working = False

        async def read() -> Message[Any]:
            """Waiting for input is not work. A settled draft is: its final then costs little."""
            nonlocal working
            timed.close()
            message = await anext(inbox)
            if not message.rough:
                timed.enter_context(meter.timing(counts=message.final and not working))
            working |= message.final
            return message

        try:
            with ExitStack() as timed:
                await service.call(Reader(read), emit)
        except Exception as error:
            inherited = any(error is pipe.error for pipe in step.inputs.values())
            if (
                inherited
                or not working
                or not isinstance(ours := explained(error), ModelError | LanguageError)
            ):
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
    logging.getLogger(__name__).warning("An engine is down: %s", reason)


def failing(error: Exception) -> Service[Any, Any]:
    """It stands in for a service that cannot be had, and fails whichever segments reach it."""

    async def call(inbox: Inbox[Any], emit: Emit[Any]) -> NoReturn:
        async for message in inbox:
            if message.final:
                break
        raise error

    return Service(call)
