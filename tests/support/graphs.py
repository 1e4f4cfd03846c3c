import os
import sys

import pytest

from tests.support import forking
from tests.support.paths import ROOT

PROGRAM = [sys.executable, "-I", "-S", str(ROOT / "tests/engines/services/program.py")]


@pytest.fixture
def run(tmp_path):
    """`dragoman run`, in the test's own folder."""

    def run(*arguments, stdin="", env=None):
        done = forking.run(["run", *arguments], {**os.environ, **(env or {})}, stdin, tmp_path)
        return done.returncode, done.stdout, done.stderr

    return run
