"""The wheel, installed outside the checkout, with only the dependencies that it declares."""

import ast
import os
import re
import subprocess
import sys
import sysconfig
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import httpx2
import pytest
from packaging.requirements import Requirement

from tests.server.running import eventually
from tests.support.speech import HELLO

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src/dragoman"


def pip(*arguments):
    command = [sys.executable, "-m", "pip", *arguments, "--no-deps", "--no-index", "--no-cache-dir"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr


def needed(distribution, extras=(), seen=None):
    """All that pip would install with it, as the tests' own environment has them."""
    seen = set() if seen is None else seen
    for each in map(Requirement, distribution.requires or ()):
        wanted = not each.marker or any(each.marker.evaluate({"extra": extra}) for extra in ("", *extras))
        if wanted and (key := (each.name, frozenset(each.extras))) not in seen:
            seen.add(key)
            yield (found := metadata.distribution(each.name))
            yield from needed(found, each.extras, seen)


def top_level(distributions):
    return {
        file.parts[0]: each.locate_file(file.parts[0])
        for each in distributions
        for file in each.files
        if file.parts[0] not in ("..", "__pycache__")
    }


def described(wheel):
    [folder] = (each for each in zipfile.Path(wheel).iterdir() if each.name.endswith(".dist-info"))
    return metadata.PathDistribution(folder)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip("wheel", "--no-build-isolation", "--wheel-dir", folder, ROOT)
    [built] = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """Its dependencies are links to those of the tests, since a download would take minutes."""
    venv.create(folder := tmp_path_factory.mktemp("environment"), symlinks=True)
    pip("--python", folder / "bin/python", "install", "--compile", wheel)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    for name, path in top_level(needed(described(wheel))).items():
        (site / name).symlink_to(path)
    return folder / "bin"


@pytest.fixture(autouse=True)
def _elsewhere(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)


def test_it_holds_every_file_of_the_package(wheel):
    files = {path for path in SOURCE.rglob("*") if path.is_file() and "__pycache__" not in path.parts}
    with zipfile.ZipFile(wheel) as archive:
        assert {SOURCE.parent / name for name in archive.namelist() if ".dist-info/" not in name} == files


def test_all_that_it_imports_is_declared(wheel):
    """Late imports too, which no one run reaches."""
    imported = set()
    for file in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {each.name for each in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module)
    declared = top_level(needed(described(wheel), ("mic", "ocr", "postgres", "ray", "train")))
    # eldc is declared only for the systems that it has a wheel for.
    known = {"dragoman", "eldc", *sys.stdlib_module_names, *(name.partition(".")[0] for name in declared)}
    assert {name.partition(".")[0] for name in imported} - known == set()


def test_its_environment_has_neither_the_checkout_nor_the_tests_tools(installed):
    asked = "from importlib.util import find_spec as f; print(f('dragoman').origin, f('pytest'), sep='\\n')"
    origin, tools = subprocess.check_output([installed / "python", "-c", asked], text=True).splitlines()
    assert (Path(origin).resolve().is_relative_to(installed.parent.resolve()), tools) == (True, "None")


def test_it_translates_the_sample(installed, tmp_path):
    command = [installed / "dragoman", "translate", HELLO, "--to", "de", "-o", "hallo.wav"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert (done.returncode, bool(re.search(r"\[de\] .*Stimme", done.stdout))) == (0, True), done.stderr
    assert (tmp_path / "hallo.wav").stat().st_size > 100_000


def test_it_serves_the_page_and_its_assets(installed, tmp_path):
    command, log = [installed / "dragoman", "serve", "--port", "0"], tmp_path / "log"
    env = {**os.environ, "DRAGOMAN_HOME": str(tmp_path)}
    with log.open("w") as file, subprocess.Popen(command, env=env, stderr=file) as server:
        try:
            eventually(lambda: "Listening" in log.read_text() or server.poll() is not None, 300)
            url = re.search(r"Listening on (\S+),", log.read_text())
            assert url, log.read_text()
            web = SOURCE / "server/web"
            files = [each for each in web.rglob("*.*") if each.suffix != ".html"]
            assets = {f"/web/{each.relative_to(web)}": each for each in files}
            with httpx2.Client(base_url=url[1], timeout=60, trust_env=False) as http:
                for path, source in {"/": web / "index.html", "/docs": web / "docs.html", **assets}.items():
                    assert http.get(path).content == source.read_bytes(), path
        finally:
            server.terminate()
    assert server.returncode == 0
