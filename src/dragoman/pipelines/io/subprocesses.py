"""Work on a whole file in a child process: it is bulk work, and a bad file can crash only that process."""

import asyncio
import os
import zipfile
from collections.abc import AsyncIterator, Awaitable, Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from typing import IO, Any

from dragoman.engines.runtime.child import Child, Crashed
from dragoman.errors import DragomanError, InputError, TooLarge

# The CPU seconds that one step may take.
_TIMEOUT = 300

# A document of up to this many bytes is small. An office file unpacks to mostly styles and markup, of which
# even an empty one may have 800 kB.
SMALL, _SMALL_UNPACKED = 1 << 19, 1 << 21

# A generator function that takes open files.
FileWork = Callable[..., Generator[Any, Any, Any]]
FileStep = Callable[[Any], Awaitable[Any]]
OnThread = Callable[[Callable[[], Any]], Awaitable[Any]]


def is_small(file: IO[bytes]) -> bool:
    """Whether a file is too small to be worth a process. An archive that lies is refused when it is read."""
    if small := file.seek(0, os.SEEK_END) <= SMALL:
        with suppress(Exception), zipfile.ZipFile(file) as archive:
            small = sum(member.file_size for member in archive.infolist()) <= _SMALL_UNPACKED
    file.seek(0)
    return small


class FileProcess:
    """A `Child` that is awaited, and whose crash is blamed on the file that it was given."""

    def __init__(self, child: Child[Any, Any], workers: int = 1) -> None:
        self._child, self._threads = child, ThreadPoolExecutor(workers, "dragoman-file")

    async def ask(self, argument: Any) -> Any:
        try:
            return (await asyncio.wrap_future(self._threads.submit(self._child, [argument])))[0]
        except Crashed as error:
            raise InputError(f"{error} on this file, which is damaged or too large for this server") from None

    def close(self) -> None:
        """Kill the process, without waiting for its end."""
        self._child.stop()
        self._threads.submit(self._child.close)
        self._threads.shutdown(wait=False)


@asynccontextmanager
async def in_subprocess(
    name: str, work: FileWork, *files: IO[bytes], here: OnThread | None = None
) -> AsyncIterator[FileStep]:
    """Run the generator `work(*files)` in a child process, which inherits the files, a step at a time.

    A step sends it a value, None at first, and gives what it yields next, or else what it returns.
    A process takes a second or two to start, so work that is known to be small is done `here` instead.
    """
    if here:
        steps = _Steps(work, files)
        yield lambda value: here(partial(steps.send, value))
        return
    descriptors = [file.fileno() for file in files]
    child: Child[Any, Any] = Child(name, partial(_Steps, work, descriptors), 1, _TIMEOUT, descriptors)
    with closing(FileProcess(child)) as process:
        yield process.ask


class _Steps:
    """The generator, in the shape of a `Child`'s model."""

    def __init__(self, work: FileWork, files: Sequence[int | IO[bytes]]) -> None:
        self._work = work(*(os.fdopen(each, "r+b") if isinstance(each, int) else each for each in files))

    def __call__(self, values: list[Any]) -> list[Any]:
        return [self.send(value) for value in values]

    def send(self, value: Any) -> Any:
        try:
            return self._work.send(value)
        except StopIteration as end:
            return end.value
        except OSError as error:
            raise DragomanError(f"cannot use a temporary file: {error.strerror}") from None
        except MemoryError:
            pass
        # Out here the traceback is gone, and with it all that was held.
        raise TooLarge("the file takes more memory than this server has; split it, or lower limits.document")
