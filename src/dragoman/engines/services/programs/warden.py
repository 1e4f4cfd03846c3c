"""Ends the programs that Dragoman started, even if Dragoman itself is killed."""

import subprocess
import sys
import threading
from contextlib import suppress

from dragoman.errors import DragomanError

_WATCH = """
import os, signal, sys
groups = set()
for line in sys.stdin:
    groups ^= {int(line)}
for group in groups:
    try:
        os.killpg(group, signal.SIGKILL)
    except OSError:
        pass
"""


class Warden:
    """A watchdog process. When its pipe from Dragoman closes, it kills the process groups that are left."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._lock = threading.Lock()

    def prepare(self) -> None:
        """Start the watchdog, if need be. Call this before a program is started."""
        with self._lock:
            if self._closed:
                raise DragomanError("Dragoman was closed")
            self._process = self._process or subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _WATCH],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                process_group=0,
            )

    def toggle(self, group: int) -> None:
        """Start watching a process group, or stop if it is being watched."""
        with self._lock, suppress(OSError):
            if self._process and self._process.stdin and not self._closed:
                self._process.stdin.write(b"%d\n" % group)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._process and self._process.returncode is None:
                self._process.communicate()
