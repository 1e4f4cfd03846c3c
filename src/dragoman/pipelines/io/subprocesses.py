"""Work on a whole file, in a process of its own: it is bulk work, and a bad file can crash only that."""

import asyncio
import os
import zipfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from typing import IO, Any

from dragoman.engines.runtime.child import Child, Crashed
from dragoman.errors import DragomanError, InputError, TooLarge

# The CPU seconds that one step may take.
_TIMEOUT = 300

# A document of up to this many bytes is small. An office file unpacks to mostly styles and markup, of which
# even an empty one may have 800 kB.
SMALL, _SMALL_UNPACKED = 1 << 19, 1 << 21

FileStep = Callable[[Any], Any]
Chore = Callable[[Callable[[], Any]], Awaitable[Any]]


def is_small(file: IO[bytes]) -> bool:
    """An archive that unpacks to more than it says is refused when it is read."""
    if small := file.seek(0, os.SEEK_END) <= SMALL:
        with suppress(Exception), zipfile.ZipFile(file) as archive:
            small = sum(member.file_size for member in archive.infolist()) <= _SMALL_UNPACKED
    file.seek(0)
    return small


@contextmanager
def blaming_the_file() -> Iterator[None]:
    try:
        yield
    except Crashed as error:
        raise InputError(f"{error} on this file, which is damaged or too large for this server") from None


@asynccontextmanager
async def aside(
    name: str, begin: Callable[..., FileStep], *files: IO[bytes], here: Chore | None = None
) -> AsyncIterator[Callable[[Any], Awaitable[Any]]]:
    """Call the function that `begin` makes over there, where it has the same open files.

    A process takes a second or two to start, so work that is known to be small is done `here` instead.
    """
    if here:
        steps = _Steps(begin, files)
        yield lambda argument: here(lambda: steps([argument])[0])
        return
    descriptors = [file.fileno() for file in files]
    child: Child[Any, Any] = Child(name, partial(_Steps, begin, descriptors), 1, _TIMEOUT, descriptors)
    thread = ThreadPoolExecutor(1, "dragoman-aside")

    async def step(argument: Any) -> Any:
        with blaming_the_file():
            return (await asyncio.wrap_future(thread.submit(child, [argument])))[0]

    try:
        yield step
    finally:
        child.stop()
        thread.submit(child.close)
        thread.shutdown(wait=False)


class _Steps:
    """It begins with its first step, so that a fault in the file is not taken for a failure to start."""

    def __init__(self, begin: Callable[..., FileStep], files: Sequence[int | IO[bytes]]) -> None:
        opened = [os.fdopen(each, "r+b") if isinstance(each, int) else each for each in files]
        self._begin = partial(begin, *opened)
        self._step: FileStep | None = None

    def __call__(self, arguments: list[Any]) -> list[Any]:
        try:
            self._step = self._step or self._begin()
            return [self._step(argument) for argument in arguments]
        except OSError as error:
            raise DragomanError(f"cannot use a temporary file: {error.strerror}") from None
        except MemoryError:
            self._step = None
        # Out here the traceback is gone, and with it all that was held.
        raise TooLarge("the file takes more memory than this server has; split it, or lower limits.document")
