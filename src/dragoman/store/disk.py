"""The part of a disk that tenants may not fill, and a file that keeps some of it from other programs too."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from dragoman.errors import StorageFull

_RESERVE = 256 << 20
# The size of the ballast, and how much of it is given up at a time.
_BALLAST, _SLICE = 16 << 20, 4 << 20


def room(folder: str | Path) -> int:
    """The bytes that are free beyond the reserve."""
    total, _, free = shutil.disk_usage(folder)
    return max(free - min(_RESERVE, total // 4), 0)


class Ballast:
    """A file that gives up its space when the disk is full, so that there is room to delete and to revoke."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def restore(self) -> None:
        with suppress(OSError):
            if self._free() > 2 * _BALLAST:
                with self._path.open("ab") as file:
                    # Random bytes, which no file system can compress away.
                    file.write(os.urandom(max(_BALLAST - file.tell(), 0)))

    def give_way(self) -> None:
        with suppress(OSError):
            if self._free() < _SLICE:
                os.truncate(self._path, max(self._path.stat().st_size - _SLICE, 0))

    def require_room(self) -> None:
        """Keep inputs and results out of the space that the ballast gives up."""
        if self._free() < 2 * _SLICE:
            raise StorageFull("the server's disk is full")

    def _free(self) -> int:
        return shutil.disk_usage(self._path.parent).free
