"""Running systems side by side. Each has a process of its own, so that none inherits another's threads."""

import multiprocessing
import re
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from dragoman.engines.engines import Engines
from dragoman.models import Model, Need
from dragoman.settings import load

System = Callable[..., Any]

_system: System


class Contestant:
    def __init__(self, process: ProcessPoolExecutor) -> None:
        self._process = process

    def __call__(self, *arguments: Any) -> tuple[float, Any]:
        """The seconds that the system took, and its answer."""
        result = self._process.submit(_timed, arguments).result()
        time.sleep(0.15)  # Its threads spin for a moment afterwards, which must not slow the next system.
        return result

    def peak_megabytes(self) -> float:
        return self._process.submit(_peak).result()


@contextmanager
def contest(makers: Mapping[str, Callable[[], System]]) -> Iterator[dict[str, Contestant]]:
    spawn = multiprocessing.get_context("spawn")
    with ExitStack() as processes:
        yield {
            name: Contestant(processes.enter_context(ProcessPoolExecutor(1, spawn, _make, (maker,))))
            for name, maker in makers.items()
        }


def model(need: Need) -> Model:
    """The converted model that Dragoman uses, so that every system runs the same weights."""
    return Engines(load().models).library.get(need)


def loaded(make: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """On a thread that ends, as in Dragoman. A stray team of threads would slow a baseline and flatter us."""
    with ThreadPoolExecutor(1) as passing:
        return passing.submit(make, *arguments, **options).result()


def _make(maker: Callable[[], System]) -> None:
    global _system
    _system = maker()


def _timed(arguments: tuple[Any, ...]) -> tuple[float, Any]:
    start = time.perf_counter()
    answer = _system(*arguments)
    return time.perf_counter() - start, answer


def _peak() -> float:
    """Not `getrusage`, which counts the parent's peak too."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
