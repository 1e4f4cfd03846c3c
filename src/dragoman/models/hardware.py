"""This machine's processors and memory, as far as the process may use them, and a model's share of them."""

import ctypes
import math
import os
import platform
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Self

import psutil

_OWN_CGROUPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For Python, the libraries, the language detector, the cache and the requests under way.
_RESERVE = 500 << 20


@dataclass(frozen=True, slots=True)
class Hardware:
    """A device on which `workers` batches run at once, each on `threads` threads, sharing the weights.

    It is `shared` when both lanes use it. One worker with every core finishes one item soonest, and a worker
    for each core finishes many soonest. On "cuda" there is a worker for each GPU, with its own weights.
    """

    device: str = "cpu"
    workers: int = 1
    threads: int = 1
    shared: bool = False
    team: int = 0
    """The threads for a worker while it is the only one at work, if its model can vary them."""

    def spread(self, most: int) -> Self:
        """The same threads as up to `most` workers."""
        if self.device == "cuda":
            return self
        threads = math.ceil(self.threads / most)
        return replace(self, workers=self.threads // threads, threads=threads)

    def narrowed(self, most: int) -> Self:
        """At most `most` threads: beyond a few, a small model's threads only wait for each other."""
        return replace(self, threads=min(self.threads, most))

    def batch(self, *, cpu: int, gpu: int) -> int:
        """The limit for this device. A GPU knows no priorities, so lanes take turns in short batches."""
        if self.device == "cpu":
            return cpu
        return gpu // 4 if self.shared else gpu


def release_memory() -> None:
    """Hand freed memory back. glibc keeps it, in pieces, and a process then grows with every large batch."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def cores() -> int:
    """The processors that this process may use. A container sees all of its host's, but has only a quota."""
    counts = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for quota, period in _cgroup_limits("cpu", ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        counts.append(math.ceil(quota / period))
    return min(counts)


def memory_budget() -> int:
    """The bytes that models may take: of the machine's memory or the cgroup's limit, all but a reserve."""
    limits = [limit for [limit] in _cgroup_limits("memory", ["memory.max"], ["memory.limit_in_bytes"])]
    limit = min([psutil.virtual_memory().total, *limits])
    return max(int(0.85 * limit) - _RESERVE, limit // 2)


def _cgroup_limits(controller: str, v2_files: list[str], v1_files: list[str]) -> Iterator[list[int]]:
    """The numbers in those files, for this process's group and each above it that sets a limit."""
    with suppress(OSError):
        for line in os.fsdecode(_OWN_CGROUPS.read_bytes()).splitlines():
            _, controllers, path = line.split(":", 2)
            if controllers and controller not in controllers.split(","):
                continue
            group, names = PurePath(path.lstrip("/")), v1_files if controllers else v2_files
            for each in (group, *group.parents):
                with suppress(OSError, ValueError):  # No limit is "max" in version 2, and -1 in version 1.
                    words = b" ".join((_CGROUPS / controllers / each / name).read_bytes() for name in names)
                    if min(numbers := list(map(int, words.split()))) > 0:
                        yield numbers
