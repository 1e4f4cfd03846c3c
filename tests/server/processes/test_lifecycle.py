import json
import logging
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from dragoman.server.logs import Formatter
from tests.server.processes.test_lanes import PADDING
from tests.server.running import Server, eventually, refusal
from tests.support.speech import HELLO, pcm


def test_sigterm_finishes_what_was_accepted_and_takes_no_more(start):
    server = start()
    with ThreadPoolExecutor(1) as callers, server.live("profile=shout&target=de") as stream:
        request = callers.submit(server.texts, text=["await go", PADDING], profile="model")
        stream.recv()
        stream.send(pcm(HELLO)[:96_000])
        eventually(lambda: server.batches and server.metric("tenant_audio_seconds") == 3)
        # A service manager signals every process of the service.
        for process in (server.process, *psutil.Process(server.process.pid).children()):
            process.send_signal(signal.SIGTERM)
        *_, translation, last = map(json.loads, iter_until_closed(stream))
        assert (translation["text"], translation["final"]) == ("HEARD 3 SECONDS de", True)
        assert (last["code"], last["fatal"]) == ("shutting_down", True)
        assert refusal(server.http.get("/health"))[:2] == (503, "shutting_down")
        (server.home / "go").touch()
        assert request.result()[0] == "og tiawa"
    assert server.process.wait(60) == 0
    assert json.loads(server.run("keys", "usage", "--json").stdout)["usage"][0]["requests"] == 2
    assert "ERROR" not in server.log


def iter_until_closed(stream):
    while '"fatal"' not in (frame := stream.recv(60)):
        yield frame
    yield frame


def test_work_that_outlasts_the_drain_is_told_so(start):
    server = start("[server]\ndrain = 0.1")
    with ThreadPoolExecutor(1) as callers:
        request = callers.submit(server.post, text=["await never", PADDING], profile="model")
        eventually(lambda: server.batches)
        server.process.terminate()
        assert refusal(request.result())[:2] == (503, "shutting_down")
    assert server.process.wait(30) == 0


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("[profiles.x]\ntranslator = 'nope'", "profiles.x: there is no service named nope"),
        ("[profiles.x]\ntarget = 'Klingonese'", "profiles.x: unknown language"),
        ("[profiles.x]\nvoice = 'echo'", "echo cannot be its voice"),
        ("[services.x]\npython = 'no.such:thing'", "services.x: cannot import"),
        ("[services.x]\npython = 'os:getpid'", "must be an async function"),
        ("[models]\npreload = ['nope']", "models.preload: unknown profile"),
        ("[server]\ndatabase = 'mysql://x'", "must look like sqlite"),
    ],
)
def test_a_mistake_in_the_settings_stops_the_start(tmp_path, settings, cause):
    done = Server(tmp_path, settings).run("serve", "--port", "0")
    assert (done.returncode, done.stderr.count("\n"), cause in done.stderr) == (2, 1, True), done.stderr


def test_a_port_in_use_is_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = Server(tmp_path).run("serve", "--port", str(taken.getsockname()[1]))
    assert (done.returncode, done.stderr.count("\n"), "already in use" in done.stderr) == (1, 1, True)


def test_a_traceback_is_logged_without_its_messages():
    try:
        try:
            raise KeyError("ze" + "bra")
        except KeyError as error:
            raise ValueError(error) from error
    except ValueError as error:
        line = Formatter().format(logging.makeLogRecord({"msg": "Oh", "exc_info": (None, error, None)}))
    assert ("KeyError" in line, __file__ in line, "zebra" in line) == (True, True, False)
