"""A node's call in a cluster, on a worker or in the caller: it is timed, and it may be declined."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NoReturn

from dragoman.cluster.load import Meter
from dragoman.errors import LanguageError, ModelError, explained
from dragoman.flow import Emit, Inbox, Message, Service
from dragoman.flow.service import Reader
from dragoman.flow.step import Step


def supervised(step: Step, meter: Meter, decline: Callable[[Exception], None] | None) -> Step:
    """A service that is down, or lacks the language, may `decline` its segment, for another member to try.

    The step then waits to be cancelled.
    """
    service = step.service

    async def call(inbox: Inbox[Any], emit: Emit[Any]) -> None:
        working = False

        async def read() -> Message[Any]:
            nonlocal working
            message = await anext(inbox)
            if message.final and not working:
                working = True
                timed.enter_context(meter.timing())
            return message

        try:
            with ExitStack() as timed:
                await service.call(Reader(read), emit)
        except Exception as error:
            inherited = any(error is pipe.error for pipe in step.inputs.values())
            if (
                inherited
                or not decline
                or not working
                or not isinstance(explained(error), ModelError | LanguageError)
            ):
                raise
            decline(error)
            await asyncio.Event().wait()

    step.service = Service(call, service.takes, service.gives, service.engine, service.plumbing)
    return step


def failing(error: Exception) -> Service[Any, Any]:
    """It stands in for a service that cannot be had, and fails whichever segments reach it."""

    async def call(inbox: Inbox[Any], emit: Emit[Any]) -> NoReturn:
        async for message in inbox:
            if message.final:
                break
        raise error

    return Service(call)
