"""Work on a whole file, in a process of its own: it is bulk work, and a bad file can crash only that."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from typing import IO, Any

from dragoman.engines.child import Child
from dragoman.errors import DragomanError

# The CPU seconds that one step may take.
_PATIENCE = 300

Step = Callable[[Any], Any]


@asynccontextmanager
async def aside(
    name: str, begin: Callable[..., Step], *files: IO[bytes]
) -> AsyncIterator[Callable[[Any], Awaitable[Any]]]:
    """Call the function that `begin` makes over there, where it has the same open files."""
    descriptors = [file.fileno() for file in files]
    child: Child[Any, Any] = Child(name, partial(_Steps, begin, descriptors), 1, _PATIENCE, descriptors)
    thread = ThreadPoolExecutor(1, "dragoman-aside")

    async def step(argument: Any) -> Any:
        return (await asyncio.wrap_future(thread.submit(child, [argument])))[0]

    try:
        yield step
    finally:
        child.stop()
        thread.submit(child.close)
        thread.shutdown(wait=False)


class _Steps:
    """It begins with its first step, so that a fault in the file is not taken for a failure to start."""

    def __init__(self, begin: Callable[..., Step], descriptors: list[int]) -> None:
        self._begin = partial(begin, *(open(each, "r+b") for each in descriptors))  # noqa: SIM115, PTH123
        self._step: Step | None = None

    def __call__(self, arguments: list[Any]) -> list[Any]:
        try:
            self._step = self._step or self._begin()
            return [self._step(argument) for argument in arguments]
        except OSError as error:
            raise DragomanError(f"cannot use a temporary file: {error.strerror}") from None
