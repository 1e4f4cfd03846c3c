"""How much memory models may take, when no setting says."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePath

import psutil

# For Python, the libraries, the language detector, the cache and the requests under way.
_RESERVE = 500 << 20


def memory_budget() -> int:
    """The bytes that models may take: of the machine's memory or the cgroup's limit, all but a reserve."""
    limit = min([psutil.virtual_memory().total, *_cgroup_limits()])
    return max(int(0.85 * limit) - _RESERVE, limit // 2)


def _cgroup_limits(
    own: Path = Path("/proc/self/cgroup"), root: Path = Path("/sys/fs/cgroup")
) -> Iterator[int]:
    """A limit on any group above this process's holds for it too."""
    with suppress(OSError):
        for _, controllers, path in (line.split(":", 2) for line in own.read_text().splitlines()):
            if controllers in ("", "memory"):
                group, name = (
                    PurePath(path.lstrip("/")),
                    "memory.limit_in_bytes" if controllers else "memory.max",
                )
                for each in (group, *group.parents):
                    with suppress(OSError, ValueError):
                        yield int((root / controllers / each / name).read_text())
