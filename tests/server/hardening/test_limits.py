"""Every limit, at it and just above it, on a server whose processes may each have a gigabyte.

`FULL_LIMITS=1 pytest -s` tries the defaults in place of these small ones, and prints each one's memory.
"""

import itertools
import json
import os
import resource
import select
import threading
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256

import psutil
import pytest
from websockets.exceptions import ConnectionClosed

from dragoman.settings import LimitSettings
from tests.server.hardening.probes import COUNTS, SIZES, Caller, answer_on
from tests.server.hardening.world import Bare, closed
from tests.server.running import eventually
from tests.support.speech import HELLO, pcm

FULL = bool(os.environ.get("FULL_LIMITS"))
SMALL = {"request": 20_000, "job": 100_000, "document": 200_000, "upload": 300_000, "unpacked": 400_000}
SMALL |= {
    "members": 30,
    "pages": 3,
    "depth": 12,
    "texts": 5,
    "characters": 1000,
    "speech": 50,
    "frame": 70_000,
}
SMALL |= {"terms": 20, "entries": 50_000, "idle": 5, **dict.fromkeys(("targets", *COUNTS), 3)}
END = '{"type": "end"}'
_TENANTS = itertools.count()


@pytest.fixture(scope="function" if FULL else "module")
def capped(tmp_path_factory):
    limits = {} if FULL else SMALL
    lines = "".join(f"{name} = {value}\n" for name, value in limits.items())
    server = Bare(tmp_path_factory.mktemp("capped"), f"[limits]\n{lines}")
    server.limits = LimitSettings(**limits)
    with server.running(), peak_shown(server.process.pid) if FULL else ExitStack():
        # The heap, other private memory and the threads' stacks. The children inherit it.
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        yield server
        server.check_log()


@contextmanager
def peak_shown(pid):
    server, ended, peaks = psutil.Process(pid), threading.Event(), [0, 0]

    def watch():
        while not ended.wait(0.05):
            with suppress(psutil.Error):
                sizes = [each.memory_info().rss for each in (server, *server.children(recursive=True))]
                peaks[:] = max(peaks[0], sizes[0]), max(peaks[1], sum(sizes))

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
        print(f" {peaks[0] >> 20} MiB in the server, {peaks[1] >> 20} MiB with its children")


@pytest.fixture
def caller(capped):
    with ExitStack() as stack:
        yield Caller(capped, f"tenant {next(_TENANTS)}", stack)
    eventually(lambda: not streams(capped))


def streams(server):
    server.watcher = getattr(server, "watcher", None) or server.key("watcher")
    return server.metric("live_streams", server.watcher)


def check(answer, status, limit):
    assert (answer[0], f"(limits.{limit})" in answer[1]) == (status, True), answer[1][:300]


def test_every_limit_is_tried():
    """`storage` is tried among the neighbours, `reader` and `scans` with files, the last with engines."""
    assert {
        *SIZES,
        *COUNTS,
        "frame",
        "unread",
        "idle",
        "storage",
        "reader",
        "scans",
        *("engines", "minutes", "training"),
    } == LimitSettings.model_fields.keys()


@pytest.mark.parametrize(("limit", "probe"), [(limit, each) for limit in SIZES for each in SIZES[limit]])
def test_a_size_is_served_up_to_its_limit(caller, limit, probe):
    most = int(getattr(caller.limits, limit))
    status, text = probe(caller, most)
    assert status in (200, 201, 202), text
    check(probe(caller, most + 1), 413, limit)


@pytest.mark.parametrize("limit", COUNTS)
def test_a_count_is_served_up_to_its_limit(caller, limit):
    most = getattr(caller.limits, limit)
    for number in range(most):
        status, text = COUNTS[limit](caller, number)
        assert status in (200, 201), text
    check(COUNTS[limit](caller, most), 429, limit)


@pytest.mark.parametrize(("path", "limit"), [("/v1/translate", "request"), ("/v1/jobs", "job")])
def test_a_body_larger_than_the_memory_is_not_asked_for(caller, path, limit):
    held, admitted = caller.begin(path, 1 << 40)
    assert not admitted
    check(answer_on(held), 413, limit)


def test_a_large_memory_comes_back_whole(caller):
    """It is stored deflated, and read in pieces that end anywhere."""
    pairs = {sha256(bytes(number)).hexdigest(): f"Satz\u2028{number}" for number in range(900)}
    assert caller.send("PUT", "/v1/memories/large", json.dumps(pairs))[0] == 200
    lines = caller.send("GET", "/v1/memories/large/entries")[1].split("\n")[:-1]
    assert list(map(json.loads, lines)) == [{"source": [a], "target": [b]} for a, b in pairs.items()]


def test_frame(caller):
    with caller.server.socket("/v1/live?profile=en-de", caller.key) as stream:
        stream.send(bytes(caller.limits.frame))
        stream.send(END)
        assert json.loads(closed(stream)[-1]) == {"type": "done"}
    with caller.server.socket("/v1/live?profile=en-de", caller.key) as stream:
        stream.recv(600)
        with suppress(ConnectionClosed):
            stream.send(bytes(caller.limits.frame + 1))
        closed(stream)
        # The server closes with the frame unread, and the reset may overtake its last words.
        assert stream.close_code in (1009, 1006)


def test_unread(caller):
    """Each sentence is answered with 4 MB. The sockets between hold a few more than the limit does."""

    def last_event(sentences):
        with caller.server.socket("/v1/live?profile=loud&speak=de", caller.key, max_queue=1) as stream:
            for frame in [pcm(HELLO)[:48_000], bytes(32_000)] * sentences:
                stream.send(frame)
            stream.send(END)
            stream.recv(600)
            eventually(lambda: not streams(caller.server))
            return json.loads(closed(stream)[-1])

    most = caller.limits.unread // 4_000_000
    assert last_event(most) == {"type": "done"}
    assert "(limits.unread)" in last_event(most + 8)["message"]


@pytest.mark.skipif(FULL, reason="it would take a quarter of an hour")
def test_idle(caller):
    """Those that began first and go on sending outlast those that send nothing."""
    body = b'{"text": "Hello", "profile": "en-de"}'.rjust(10_000)
    slow_body, _ = caller.begin("/v1/translate", len(body))
    slow, silent = (
        caller.stack.enter_context(caller.server.socket("/v1/live?profile=en-de", caller.key))
        for _ in range(2)
    )
    silent_body, _ = caller.begin("/v1/translate", 100)
    silent_body.recv(4096)
    for sent in range(5000):
        if select.select([silent_body], [], [], 0.5)[0]:
            break
        slow_body.sendall(body[sent : sent + 1])
        slow.send(bytes(2))
    slow_body.sendall(body[sent:])
    slow.send(END)
    assert answer_on(slow_body)[0] == 200
    assert json.loads(closed(slow)[-1]) == {"type": "done"}
    check(answer_on(silent_body), 400, "idle")
    assert "(limits.idle)" in closed(silent)[-1]
    assert silent.close_code == 4429


def test_glossaries_that_nothing_needs_count_too(caller):
    """One that is replaced, or came with a job that was refused, is kept for an hour."""
    most = caller.limits.glossaries

    def replace(number):
        return caller.send("PUT", "/v1/glossaries/cars", json.dumps({"car": f"Wagen {number}"}))

    assert {replace(number)[0] for number in range(most + 1)} == {200}
    check(replace(most + 1), 429, "glossaries")
    check(caller.post("/v1/jobs", text="A car", profile="en-de", glossary={"car": "Auto"}), 429, "glossaries")
    assert f"Wagen {most}" in caller.send("GET", "/v1/glossaries/cars/entries")[1]


def test_every_job_may_bring_its_own_terms(caller):
    for number in range(caller.limits.glossaries + 3):
        assert (
            caller.post("/v1/jobs", text="A car", profile="en-de", glossary={"car": f"Wagen {number}"})[0]
            == 202
        )
