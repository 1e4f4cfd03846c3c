"""Commands in processes of their own, forked from one that has already done the imports.

Those are nine tenths of a server's start, and the tests start hundreds of commands. What an interpreter reads
only when it starts, such as the locale or PYTHONUTF8, cannot be varied here: run `COMMAND` for that.
"""

import ctypes
import gc
import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cache
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from pathlib import Path
from unittest import mock

from dragoman import cli
from tests.support.no_mozilla import require_mirror
from tests.support.paths import ROOT

COMMAND = Path(sys.executable).with_name("dragoman")

_CLONE_NEWNET = 0x40000000

_CONTEXT = multiprocessing.get_context("forkserver")


@cache
def _start_parent():
    """multiprocessing does not give it our `sys.path`, and says nothing of a module that it cannot find."""
    _CONTEXT.set_forkserver_preload(["tests.support.preloaded"])
    with mock.patch.dict(os.environ, PYTHONPATH=str(ROOT)):
        forkserver.ensure_running()


class Forked:
    """As much of `Popen` as the tests use.

    `streams` are the files for standard input, output and error. `namespace` names a network namespace.
    """

    def __init__(self, arguments, env, streams, cwd=None, namespace=None):
        require_mirror(env)
        _start_parent()
        self.args = [str(COMMAND), *map(str, arguments)]
        with ExitStack() as stack:
            # A connection is the one kind of file that multiprocessing can hand over.
            carried = [stack.enter_context(Connection(os.dup(each.fileno()))) for each in streams]
            given = self.args, dict(env), carried, cwd, namespace
            self._process = _CONTEXT.Process(target=_main, args=given)
            self._process.start()
        self.pid = self._process.pid

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.wait()


def start(arguments, env, log, namespace=None):
    """All that it says goes to the file `log`."""
    with Path(os.devnull).open("rb") as nothing, log.open("wb") as file:
        return Forked(arguments, env, (nothing, file, file), namespace=namespace)


def run(arguments, env, stdin="", cwd=None, timeout=600, namespace=None):
    """As `subprocess.run` on pipes. `stdin` may be bytes, and the outputs keep their line ends."""
    with ExitStack() as stack:
        (given, feed), (out, to_out), (errors, to_errors) = (_pipe(stack) for _ in range(3))
        with given, to_out, to_errors:
            process = Forked(arguments, env, (given, to_out, to_errors), cwd, namespace)
        threads = stack.enter_context(ThreadPoolExecutor(3))
        stack.callback(process.kill)
        threads.submit(_feed, feed, stdin.encode() if isinstance(stdin, str) else stdin)
        outputs = [threads.submit(each.readall) for each in (out, errors)]
        status = process.wait(timeout)
        return subprocess.CompletedProcess(
            process.args, status, *(each.result().decode() for each in outputs)
        )


def _pipe(stack):
    reading, writing = os.pipe()
    return stack.enter_context(os.fdopen(reading, "rb", 0)), stack.enter_context(os.fdopen(writing, "wb", 0))


def _feed(pipe, data):
    with pipe, suppress(BrokenPipeError):
        pipe.write(data)


def _enter(namespace):
    """The process has one thread so far, so all of it moves."""
    with Path("/run/netns", namespace).open("rb") as file:
        if ctypes.CDLL(None, use_errno=True).setns(file.fileno(), _CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), f"cannot enter the network namespace {namespace}")


def _main(arguments, env, streams, cwd, namespace):
    gc.freeze()  # Or the first collection would copy every page that is shared.
    for number, stream in enumerate(streams):
        with stream:
            os.dup2(stream.fileno(), number)
    sys.stdin = sys.__stdin__ = open(0, closefd=False)  # noqa: SIM115
    sys.stdout = sys.__stdout__ = open(1, "w", closefd=False)  # noqa: SIM115
    sys.stderr = sys.__stderr__ = open(2, "w", 1, errors="backslashreplace", closefd=False)  # noqa: SIM115
    if namespace:
        _enter(namespace)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd or ".")
    sys.argv = arguments
    sys.path[:0] = filter(None, env.get("PYTHONPATH", "").split(os.pathsep))
    sys.dont_write_bytecode = bool(env.get("PYTHONDONTWRITEBYTECODE"))
    cli.main()
