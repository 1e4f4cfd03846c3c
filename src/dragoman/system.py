"""Where operating systems differ. Servers need POSIX, and the other commands and the Python API do not."""

import io
import os
import stat
import sys
from typing import IO

from dragoman.errors import DragomanError


def _is_posix() -> bool:
    try:
        import fcntl  # noqa: F401
    except ImportError:
        return False
    return hasattr(os, "killpg")


POSIX = _is_posix()


def require_posix(command: str) -> None:
    if not POSIX:
        raise DragomanError(
            f"`{command}` needs a POSIX system such as Linux; "
            "on Windows, run it in WSL or in a container (deploy/Containerfile)"
        )


def python_environment() -> dict[str, str]:
    """For a child that runs Python, and must find the modules that this process finds."""
    return {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}


def can_seek(file: IO[bytes]) -> bool:
    """As `seekable`, which on Windows is true of a pipe. Seeking there does nothing, and would lose input."""
    if not file.seekable():
        return False
    raw = getattr(file, "raw", file)
    if not isinstance(raw, io.FileIO):
        return True
    mode = os.fstat(raw.fileno()).st_mode
    return not (stat.S_ISFIFO(mode) or stat.S_ISCHR(mode))
