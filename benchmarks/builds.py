"""Today's code and the last release as contestants, each through its Python API, its command or a server.

    for build in builds.both():
        with build.api() as dragoman:
            seconds, results = dragoman("translate", lines, "de", source="en")
        seconds, printed = build.command("translate", "--text", "Hello", "--to", "de")
        with serving.server(build=build) as server, build.client(server.url) as client:
            seconds, job = client("submit", lines, "de", source="en")

Both have the same settings and the same folder of models. Use only what the manual documents: the release
has no other name in common with today's code.
"""

import os
import pickle
import shutil
import subprocess
import sys
import time
import venv
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs
from filelock import FileLock

RELEASE = "33a9a70"
BENCHMARKS = Path(__file__).resolve().parent


class Proxy:
    """An object in a process of its own. `hosting.py` is the other end."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process

    def __call__(self, method: str, /, *arguments: Any, **options: Any) -> tuple[float, Any]:
        """The seconds that a method took, and its answer.

        An iterator comes back as a list. An object of Dragoman's comes back as a copy of its attributes, so
        name a job by its `id`.
        """
        pickle.dump((method, arguments, options), self._process.stdin)
        self._process.stdin.flush()
        try:
            failure, seconds, answer = pickle.load(self._process.stdout)
        except EOFError:
            raise RuntimeError(f"the process ended with {self._process.wait()} during {method}") from None
        if failure:
            raise RuntimeError(f"{method} failed:\n{failure}")
        time.sleep(0.15)  # Its threads spin for a moment afterwards, which must not slow the next system.
        return seconds, answer


@dataclass(frozen=True)
class Build:
    """One version of Dragoman, and the Python that it is installed in."""

    name: str
    python: str

    def variables(self) -> dict[str, str]:
        """The environment for its processes. They can import the benchmarks' modules, and no other build."""
        return {**os.environ, "PYTHONPATH": str(BENCHMARKS)}

    def command_line(self, *arguments: object) -> list[str]:
        return [self.python, "-m", "dragoman", *map(str, arguments)]

    def command(self, *arguments: object, variables: dict[str, str] | None = None) -> tuple[float, str]:
        """The seconds that `dragoman ARGUMENTS` took, with its start, and what it printed."""
        start = time.perf_counter()
        done = subprocess.run(
            self.command_line(*arguments), env=variables or self.variables(), capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"{self.name}: {done.stderr}")
        return time.perf_counter() - start, done.stdout

    def api(self, **options: Any) -> AbstractContextManager[Proxy]:
        return self.host("dragoman:BlockingDragoman", **options)

    def client(self, url: str, key: str | None = None) -> AbstractContextManager[Proxy]:
        return self.host("dragoman:BlockingClient", url, key)

    @contextmanager
    def host(self, factory: str, /, *arguments: Any, **options: Any) -> Iterator[Proxy]:
        """Make an object in a new process. `factory` is `MODULE:NAME`, and may be a benchmark's own class."""
        with subprocess.Popen(
            [self.python, "-m", "hosting"],
            env=self.variables(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as process:
            proxy = Proxy(process)
            proxy(factory, *arguments, **options)
            yield proxy


TODAY = Build("Today", sys.executable)


def release(commit: str = RELEASE) -> Build:
    """A past commit. It is installed on first use, in the user's cache, with the versions that it pins."""
    folder = platformdirs.user_cache_path("dragoman-benchmarks", ensure_exists=True) / commit
    python, stamp = folder / "venv/bin/python", folder / "installed"
    with FileLock(f"{folder}.lock"):
        if not (stamp.exists() and python.exists()):
            shutil.rmtree(folder, ignore_errors=True)
            export(commit, folder / "source")
            print(f"Installing {commit} into {folder}. This takes a few minutes, once.", file=sys.stderr)
            venv.create(folder / "venv", symlinks=True, with_pip=True)
            install = [python, "-I", "-m", "pip", "install", "-q", "-c", "constraints.txt", ".[postgres]"]
            if subprocess.run(install, cwd=folder / "source", stdout=sys.stderr).returncode:
                sys.exit(f"Installing {commit} failed. Check the network, then run this again")
            stamp.touch()
    return Build(f"Release {commit}", str(python))


def both() -> tuple[Build, Build]:
    return TODAY, release()


def export(commit: str, folder: Path, repository: Path = BENCHMARKS.parent) -> None:
    """Write a commit's files into a folder."""
    archive = subprocess.run(["git", "archive", commit], cwd=repository, capture_output=True)
    if archive.returncode:
        sys.exit(
            f"Commit {commit} cannot be read from {repository} ({archive.stderr.decode().strip()}). "
            "If this is a shallow clone, run `git fetch --unshallow`"
        )
    folder.mkdir(parents=True)
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
