import subprocess
import sys
import time
from contextlib import ExitStack
from types import SimpleNamespace

import psutil
import pytest

from dragoman.engines.runtime.priority import Stopwatch
from tests.server.running import eventually

# Each ends when its input is closed.
ASLEEP = "import sys; print(flush=True); sys.stdin.read()"
WORKING = (
    "import hashlib, threading\n"
    "work = lambda: hashlib.pbkdf2_hmac('sha256', b'', b'', 10**9)\n"
    f"threading.Thread(target=work, daemon=True).start()\n{ASLEEP}"
)
WAITING_FOR_WORK = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {WORKING!r}])"


@pytest.fixture
def watched(monkeypatch):
    """Starts a program on a machine that seems to have no free core, and to give it no time."""
    monkeypatch.setattr(psutil, "cpu_times", lambda: SimpleNamespace(idle=0))
    monkeypatch.setattr(psutil.Process, "cpu_times", lambda _: (0, 0, 0, 0))

    def watched(program):
        popen = subprocess.Popen(
            [sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        stack.enter_context(popen).stdout.readline()
        return Stopwatch(popen.pid)

    with ExitStack() as stack:
        yield watched


def test_a_process_that_is_blocked_spends_its_time_though_no_core_is_free(watched):
    watch = watched(ASLEEP)
    assert eventually(lambda: watch.spent() > 0.1)


@pytest.mark.parametrize("program", [WORKING, WAITING_FOR_WORK], ids=["a thread", "a descendant"])
def test_one_that_wants_a_core_spends_none(watched, program):
    watch = watched(program)

    def stands_still():
        before = watch.spent()
        time.sleep(0.05)
        return watch.spent() == before

    assert eventually(stands_still)
