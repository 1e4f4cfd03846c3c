import os
import sys
from pathlib import Path

import pytest

from tests import forking

EXAMPLES = Path(__file__).parents[2] / "examples"
PROGRAM = [sys.executable, "-I", "-S", str(Path(__file__).with_name("program.py"))]


@pytest.fixture
def run(tmp_path):
    """`dragoman run`, in the test's own folder."""

    def run(*arguments, stdin="", env=None):
        done = forking.run(["run", *arguments], {**os.environ, **(env or {})}, stdin, tmp_path)
        return done.returncode, done.stdout, done.stderr

    return run
