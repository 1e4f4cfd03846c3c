import pytest

from tests.server.running import Server


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    server = Server(
        tmp_path_factory.mktemp("dialects"),
        "[limits]\ntexts = 5\nspeech = 200\n[models]\nrecognizer = 'base'",
    )
    server.ann, server.bob, server.slow = (
        server.key("ann"),
        server.key("bob"),
        server.key("cy", "--rate", "1"),
    )
    with server.running(), pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        yield server
        assert "Unexpected" not in server.log
