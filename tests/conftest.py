import asyncio
import os
import signal
from contextlib import closing

import hypothesis
import pytest

from dragoman import BlockingDragoman
from dragoman.startup import importing
from dragoman.store import Database
from tests.support import postgres as postgresql

pytest_plugins = [f"tests.support.{name}" for name in ("no_mozilla", "fakes", "graphs", "training")]

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

DATABASES = ["sqlite", "postgres"]
# For a process with a limit on its files' size. Python would cut its bytecode short, and keep it.
NO_BYTECODE = {"PYTHONDONTWRITEBYTECODE": "1"}

# The tests expect these models' words, whichever others the hub would serve.
SETTINGS = """
[models.translators]
en-de = "google-t5/t5-small"
en-fr = "google-t5/t5-small"
es-en = "google/flan-t5-base"

[models.voices]
de = "espeak"
es = "espeak"
fr = "espeak"

[cluster]
discovery = false
"""


def pytest_sessionstart():
    """Run in the background, the tests would pass on to their commands that Ctrl-C is to be ignored."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The tests and their libraries are a million objects, which each full collection would walk."""
    with importing():
        return (yield)


@pytest.fixture(autouse=True, scope="session")
def _settings(tmp_path_factory):
    """The developer's own settings must not reach a test. Their converted models may, to save downloads."""
    file = tmp_path_factory.mktemp("settings") / "config.toml"
    file.write_text(SETTINGS + '[models]\nrecognizer = "base"\n')  # Larger ones take long to download.
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("DRAGOMAN_") and "__" in name]:
            patch.delenv(name)
        patch.setenv("DRAGOMAN_MODELS__MIRROR", "none")
        patch.setenv("DRAGOMAN_CONFIG", str(file))
        yield


@pytest.fixture(scope="session")
def dragoman(_settings):
    with BlockingDragoman() as instance:
        yield instance


@pytest.fixture(scope="session")
def postgres():
    with postgresql.running() as running:
        yield running


def new_database(request, folder):
    if request.param == "sqlite":
        return f"sqlite:///{folder}/new folder/store.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture(params=DATABASES)
def url(request, tmp_path):
    """An empty database of each kind."""
    return new_database(request, tmp_path)


@pytest.fixture
def as_root():
    if os.geteuid() != 0:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("making namespaces and disks takes root")


@pytest.fixture
def database(url):
    with closing(Database(url)) as opened:
        yield opened


@pytest.fixture
async def no_leaked_tasks():
    before = asyncio.all_tasks()
    yield
    assert not asyncio.all_tasks() - before - {asyncio.current_task()}
