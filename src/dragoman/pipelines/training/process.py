"""The process in which a training runs, or an import is tried. It is capped, crashes alone, and ends with us.

It reads a pickled function and then its shares of the machine, and writes what it has to say as JSON lines.
"""

import asyncio
import json
import logging
import os
import pickle
import shutil
import signal
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import IO, Any

import psutil

from dragoman.engines.runtime.priority import lower_priority
from dragoman.errors import (
    DragomanError,
    InputError,
    LanguageError,
    ModelError,
    StorageFull,
    TooLarge,
    explained,
)
from dragoman.flow import finishing
from dragoman.models.hardware import cores
from dragoman.startup import importing
from dragoman.system import python_environment

_LOOK_EVERY = 0.25
# In seconds: between two looks for live work, the longest that it stands for that, and its turn then.
_LOOK_FOR_LIVE, _LONGEST_STAND, _TURN = 0.004, 4.0, 1.0
# With more cores than this, its low priority is enough.
_FEW_CORES = 4
_LONGEST_LINE = 1 << 24
_ENVIRONMENT = {
    # glibc would map and unmap each large tensor, and pay for its pages every time.
    "MALLOC_MMAP_THRESHOLD_": str(1 << 28),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 28),
    # A thread that spins while its partner has no core makes a step twenty times as long.
    "GOMP_SPINCOUNT": "1000",
    "KMP_BLOCKTIME": "0",
}
# A child's error keeps its kind, which decides a route's status and a command's exit code.
_KINDS = {kind.code: kind for kind in (InputError, LanguageError, ModelError, StorageFull, TooLarge)}


class Died(DragomanError):
    code = "training_crashed"


class Parent:
    """The child's view: its `folder`, and the `share` of the machine that it may use just now."""

    def __init__(self, folder: Path, output: IO[str]) -> None:
        self.folder, self.share = folder, 1.0
        self._output, self._writing = output, threading.Lock()

    def tell(self, **fields: object) -> None:
        with self._writing:
            print(json.dumps(fields), file=self._output, flush=True)


class Trainee:
    """The parent's view of the process."""

    def __init__(self, process: asyncio.subprocess.Process, memory: int) -> None:
        assert process.stdin
        assert process.stdout
        self._input, self._output = process.stdin, process.stdout
        self._process, self._memory = process, memory
        self._is_too_large = False

    def send(self, value: object) -> None:
        if not self._input.is_closing():
            self._input.write(pickle.dumps(value))

    async def hear(self) -> dict[str, Any]:
        """What it says next. Its error is raised, and so is its end."""
        line = await self._output.readline()
        if self._is_too_large:
            raise too_large(self._memory)
        if not line.endswith(b"\n"):
            raise Died("the training's process crashed, or was killed")
        said: dict[str, Any] = json.loads(line)
        if "error" in said:
            error = _KINDS.get(said["code"], DragomanError)(said["error"])
            error.code = said["code"]
            raise error
        return said

    async def limit_memory(self) -> None:
        """A limit on its address space would count what its threads and a GPU only reserve."""
        with suppress(psutil.Error, ProcessLookupError):
            process = psutil.Process(self._process.pid)
            while process.memory_info().rss <= self._memory:  # noqa: ASYNC110
                await asyncio.sleep(_LOOK_EVERY)
            self._is_too_large = True
            self._process.kill()

    async def stand_for(self, is_live_busy: Callable[[], bool]) -> None:
        """Stop it while live work runs. A low priority yields the cores, but not their caches."""
        with suppress(ProcessLookupError):
            is_crowded = cores() <= _FEW_CORES
            while is_crowded:
                while not is_live_busy():  # noqa: ASYNC110
                    await asyncio.sleep(_LOOK_FOR_LIVE)
                self._process.send_signal(signal.SIGSTOP)
                until = time.monotonic() + _LONGEST_STAND
                while is_live_busy() and time.monotonic() < until:  # noqa: ASYNC110
                    await asyncio.sleep(_LOOK_FOR_LIVE)
                self._process.send_signal(signal.SIGCONT)
                await asyncio.sleep(_TURN if is_live_busy() else 0)


def too_large(memory: int) -> TooLarge:
    return TooLarge(
        f"this takes more than {memory / 1e6:,.0f} MB of memory (limits.training); "
        "raise that setting, or choose a smaller base"
    )


@asynccontextmanager
async def started(
    work: Callable[[Parent], None], folder: Path, memory: int, is_live_busy: Callable[[], bool] | None
) -> AsyncIterator[Trainee]:
    """Run `work`, which must be picklable. A server says when it `is_live_busy`, and it yields."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-c", f"import {__name__} as it; it.main()", folder),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        limit=_LONGEST_LINE,
        # If we die while it stands, the kernel wakes it only if it has a group of its own.
        process_group=0 if is_live_busy else None,
        env={
            **_ENVIRONMENT,
            **python_environment(),
            "OPENBLAS_NUM_THREADS": "1",
        },
    )
    child = Trainee(process, memory)
    watching = [asyncio.create_task(child.limit_memory())]
    try:
        if is_live_busy:
            lower_priority(process.pid)
            watching.append(asyncio.create_task(child.stand_for(is_live_busy)))
        child.send(work)
        yield child
    finally:
        for task in watching:
            task.cancel()
        with suppress(ProcessLookupError):
            process.kill()
        await finishing(process.communicate())


def _remove(folder: Path) -> None:
    """The work is still writing. It cannot find a renamed folder, but may be making one last file."""
    with suppress(OSError):
        folder = folder.rename(f"{folder}-removed")
    for _ in range(2):
        shutil.rmtree(folder, ignore_errors=True)


def main() -> None:
    # These may reach it along with its parent, which is to say what becomes of the work.
    for ending in filter(None, (signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", None))):
        signal.signal(ending, signal.SIG_IGN)
    parent = Parent(Path(sys.argv[1]), os.fdopen(os.dup(1), "w"))
    os.dup2(2, 1)  # A library may print.
    logging.disable()

    def listen() -> None:
        try:
            while True:
                parent.share = pickle.load(sys.stdin.buffer)
        finally:
            _remove(parent.folder)  # The parent has died, and left it the pairs.
            os._exit(1)

    with importing():
        work = pickle.load(sys.stdin.buffer)
    listener = threading.Thread(target=listen)
    listener.start()
    try:
        work(parent)
    except OSError as error:
        parent.tell(error=f"cannot write the engine's files: {error.strerror}", code="storage_full")
    except Exception as error:
        logging.disable(logging.NOTSET)
        parent.tell(error=explained(error).public, code=explained(error).code)
    listener.join()
