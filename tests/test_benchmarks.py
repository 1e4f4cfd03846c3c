"""What the benchmarks stand on. Their figures are not tested."""

import ast
import importlib
import pkgutil
import subprocess
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


@pytest.fixture
def builds(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return importlib.import_module("builds")


def test_every_name_that_a_benchmark_imports_from_the_project_exists():
    missing = []
    for file in BENCHMARKS.glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] in ("dragoman", "tests"):
                for alias in node.names:
                    try:
                        pkgutil.resolve_name(f"{node.module}.{alias.name}")
                    except (ImportError, AttributeError):
                        missing.append(f"{file.name}: {node.module}.{alias.name}")
    assert not missing


def test_a_build_answers_from_its_own_process_and_survives_an_error(builds):
    echo = {"profiles": {"echo": {"source": "en", "target": "de", "translator": "echo"}}}
    with builds.TODAY.api(settings=echo) as dragoman:
        with pytest.raises(RuntimeError, match="absent"):
            dragoman("translate", "Hello", profile="absent")
        _, [result] = dragoman("translate", ["Hello"], profile="echo")
    assert (result.text, result.target) == ("Hello", "de")
    assert not type(result).__module__.startswith("dragoman")


def test_a_commit_is_exported_unless_the_clone_is_too_shallow(builds, tmp_path):
    def git(*arguments):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    git("init")
    for version in ("old", "new"):
        (tmp_path / "version").write_text(version)
        git("add", "version")
        git("commit", "-m", version)
    first = git("rev-parse", "HEAD~").strip()
    git("clone", "--depth=1", tmp_path.as_uri(), "shallow")

    builds.export(first, tmp_path / "exported", tmp_path)
    assert (tmp_path / "exported/version").read_text() == "old"
    with pytest.raises(SystemExit, match="git fetch --unshallow"):
        builds.export(first, tmp_path / "absent", tmp_path / "shallow")
