import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.server.running import COMMAND

EXAMPLES = Path(__file__).parents[2] / "examples"
PROGRAM = [sys.executable, "-I", "-S", str(Path(__file__).with_name("program.py"))]


@pytest.fixture
def run(tmp_path):
    """`dragoman run`, in the test's own folder."""

    def run(*arguments, stdin="", env=None):
        done = subprocess.run(
            [COMMAND, "run", *map(str, arguments)],
            input=stdin.encode(),
            capture_output=True,
            cwd=tmp_path,
            env={**os.environ, **(env or {})},
            timeout=600,
        )
        return done.returncode, done.stdout.decode(), done.stderr.decode()

    return run
