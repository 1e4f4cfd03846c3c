import socket

import pytest

from tests.conftest import DATABASES
from tests.server.hardening.world import Bare


@pytest.fixture(scope="package")
def hook():
    """A port that is ours for as long as the tests last, and takes no connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/"


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with Bare(tmp_path_factory.mktemp("bare")).running() as running:
        yield running
        running.check_log()


@pytest.fixture(scope="package")
def on_postgres(tmp_path_factory, postgres):
    with Bare(tmp_path_factory.mktemp("bare"), database=postgres.new_database()).running() as running:
        yield running
        running.check_log()


@pytest.fixture(scope="module", params=DATABASES)
def either(request):
    """A server on each kind of database."""
    return request.getfixturevalue("server" if request.param == "sqlite" else "on_postgres")
