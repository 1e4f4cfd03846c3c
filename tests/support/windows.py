"""Windows, as far as Linux can play it. `python -m tests.support.windows ARGUMENTS` is the command there.

POSIX's modules are gone for everybody. Its functions are gone for Dragoman's own code only, since Python and
the libraries have other ways on Windows, which cannot run here. So are these habits: renaming or deleting a
file that is open, renaming onto a name that is taken, and text files with no encoding given.
"""

import asyncio
import inspect
import os
import re
import select
import signal
import socket
import subprocess
import sys
import time
import warnings
from contextlib import suppress
from pathlib import Path
from types import ModuleType

MODULES = "fcntl grp pty pwd readline resource syslog termios tty"
ATTRIBUTES = {
    os: r"""(get|set)(priority|pgid|pgrp|sid|groups|(e|re|res)?[ug]id|_blocking)|sched_.*|SCHED_.*|PRIO_.*
        |p(read|write)v?|readv|writev|fork.*|register_at_fork|killpg|nice|wait(3|4|id)|W[A-Z]+|uname|sysconf
        |getloadavg|f?statvfs|[fl]?chown|fchmod|fchdir|fdatasync|mkfifo|pipe2|lockf|sendfile|posix_.*|fwalk
        |memfd_create|pidfd_open|openpty|environb|.*xattr|O_(NONBLOCK|CLOEXEC|DIRECTORY|NOFOLLOW|TMPFILE|SYNC)""",
    signal: r"""SIG(?!INT$|TERM$|ABRT$|FPE$|ILL$|SEGV$|_DFL|_IGN).*
        |alarm|pause|.etitimer|pthread_.*|sig(?!nal$)[a-z]+""",
    select: r"select|e?poll|PIPE_BUF",
    socket: r"AF_UNIX|SO_(REUSEPORT|BINDTODEVICE)|TCP_USER_TIMEOUT|MSG_(DONTWAIT|NOSIGNAL)|(send|recv)_fds",
    time: r"clock_.*|CLOCK_.*|tzset|pthread_getcpuclockid",
}
LOOP_METHODS = "add_signal_handler add_reader add_writer create_unix_connection create_unix_server"
POPEN_OPTIONS = "preexec_fn pass_fds process_group start_new_session user group"


def _is_ours(frame):
    return frame.f_globals.get("__name__", "").partition(".")[0] == "dragoman"


def _hide(module, names):
    hidden = re.compile(names, re.VERBOSE)

    class Lacking(ModuleType):
        def __getattribute__(self, name):
            if hidden.fullmatch(name) and _is_ours(sys._getframe(1)):
                raise AttributeError(f"Windows has no {module.__name__}.{name}")
            return super().__getattribute__(name)

    module.__class__ = Lacking


def _refuse(owner, name, when=lambda *_, **__: True):
    original = getattr(owner, name)

    def guarded(*arguments, **options):
        if _is_ours(sys._getframe(1)) and when(*arguments, **options):
            raise NotImplementedError(f"Windows cannot do this {name}")
        return original(*arguments, **options)

    setattr(owner, name, guarded)


def _open_files():
    for link in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            if (file := link.readlink()).is_file():
                yield file
    yield from map(Path, re.findall(r"(?m) (/.*)$", Path("/proc/self/maps").read_text("utf-8")))


def _keep_open_files(event, arguments):
    # Without a name, a temporary file is deleted at once here, and on closing there.
    if event not in ("os.rename", "os.remove") or sys._getframe(1).f_globals["__name__"] == "tempfile":
        return
    if str(arguments[0]).endswith(".lock"):  # filelock has other ways there.
        return
    names, folder = arguments[: 2 if event == "os.rename" else 1], arguments[-1]
    base = Path(f"/proc/self/fd/{folder}" if folder >= 0 else ".")
    for path in ((base / os.fsdecode(name)).resolve() for name in names):
        if any(file.is_relative_to(path) for file in _open_files()):
            print(f"Windows would not touch {path}, which is open", file=sys.stderr)
            raise PermissionError(13, "It is being used by another process", str(path))


def pretend():
    import psutil  # noqa: F401 - Its half for Linux needs some of those modules.

    sys.modules.update(dict.fromkeys(MODULES.split()))
    for module, names in ATTRIBUTES.items():
        _hide(module, names)
    for name in LOOP_METHODS.split():
        _refuse(asyncio.SelectorEventLoop, name)
    bind = inspect.signature(subprocess.Popen.__init__).bind
    _refuse(
        subprocess.Popen, "__init__", lambda *a, **k: bind(*a, **k).arguments.keys() & POPEN_OPTIONS.split()
    )
    _refuse(Path, "rename", lambda _, target: Path(target).exists())
    sys.addaudithook(_keep_open_files)
    warnings.filterwarnings("ignore", category=EncodingWarning)
    warnings.filterwarnings("error", category=EncodingWarning, module="dragoman")
    # It misses fcntl, and on Windows has msvcrt in its place.
    warnings.filterwarnings("ignore", "only soft file lock")


if __name__ == "__main__":
    pretend()
    from dragoman.cli import main

    main()
