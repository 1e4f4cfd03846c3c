"""Giving up work for a caller who has hung up."""

from collections.abc import Coroutine
from typing import Any, NoReturn, TypeVar

from starlette.requests import Request

from dragoman.flow import first_of
from dragoman.server.errors import HungUp

T = TypeVar("T")


async def unless_hung_up(request: Request, work: Coroutine[Any, Any, T]) -> T:
    """For after the body has been read."""

    async def hang_up() -> NoReturn:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        raise HungUp("the caller hung up")

    return await first_of(work, hang_up())
