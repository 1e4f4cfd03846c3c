"""Keeps every test away from Mozilla's host, which is the default of `models.mirror`.

The suite sets the variable to "none". This fails a test that gets round it, before any connection is made.
"""

import os
import sys
from pathlib import PurePath
from urllib.parse import urlsplit

import pytest

from dragoman.settings import sections

VARIABLE = "DRAGOMAN_MODELS__MIRROR"


def require_mirror(env):
    if not env.get(VARIABLE):
        pytest.fail(f"this command could download from Mozilla; give it {VARIABLE}")


def _check_command(event, details):
    if event == "subprocess.Popen":
        _, words, _, env = details
        if isinstance(words, list) and any(PurePath(os.fsdecode(word)).name == "dragoman" for word in words):
            require_mirror(os.environ if env is None else env)


def pytest_configure():
    os.environ[VARIABLE] = "none"
    sys.addaudithook(_check_command)


@pytest.fixture(autouse=True, scope="session")
def _no_mozilla():
    """For settings that are made in code, which no variable reaches."""
    from dragoman.models.storage import mozilla  # Late, since each forked command imports this module.

    download = mozilla.download

    def guarded(pair, stage):
        if not stage.offline and urlsplit(stage.mirror).netloc == urlsplit(sections.MOZILLA).netloc:
            pytest.fail("this would download from Mozilla; set models.mirror")
        return download(pair, stage)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mozilla, "download", guarded)
        yield
