import signal
import threading

import pytest

from dragoman import BlockingClient, Closed, Graph, Message, ModelError, Node
from tests.cluster.running import free_port
from tests.conftest import SETTINGS
from tests.server.running import eventually
from tests.support.speech import HELLO, pcm, silence

ENDINGS = pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
SPEECH = {"p": {"source": "en", "target": "de", "recognizer": "ear", "translator": "tag", "voice": "say"}}


@ENDINGS
def test_no_closed_segment_is_lost_doubled_or_out_of_order(fleet, ending):
    workers = [fleet.worker(name, "words,tag", HOLD="0.02") for name in "abc"]
    graph = Graph(Node("words", "words"), Node("tag", "tag", after="words"))
    open_now, closed = [], []

    def handle(event):
        if isinstance(event, Message):
            open_now.append(event.content)
            return
        closed.extend([list(open_now)] if event.outcome == "done" else [])
        open_now.clear()
        if event.outcome == "done" and len(closed) in (20, 60):
            workers[len(closed) == 60].signal(ending)

    fleet.caller(*workers).run(graph, [f"{n}a {n}b {n}c" for n in range(120)], handle, source="en")
    assert [[each.split()[0] for each in parts] for parts in closed] == [
        [f"{n}{x}" for x in "abc"] for n in range(120)
    ]
    assert {each.split()[1] for parts in closed[:20] for each in parts} == set("abc")
    assert {each.split()[1] for parts in closed[80:] for each in parts} == {"c"}


@ENDINGS
def test_a_listener_is_told_to_start_over_from_the_text_that_was_delivered(fleet, ending):
    low, high = sorted(free_port() for _ in "ab")
    voices = fleet.worker("a", "say", "--port", low), fleet.worker("b", "say", "--port", high)
    rest = fleet.worker("c", "ear,tag")
    dragoman = fleet.caller(*voices, rest, profiles=SPEECH, policy="tests.cluster.services:alphabetical")
    said = []
    for event in dragoman.live([pcm(HELLO), silence(1)], profile="p", speak="de"):
        if event.final is not False:
            said.append(event.audio.pcm if event.audio else event.text or event.type)
        if b"aa" in said and "Heard from 0. c" in said and "restart" not in said:
            voices[0].signal(ending)
    assert [each for each in said if "Heard" not in str(each)] == [
        "ready",
        b"aa",
        "restart",
        b"bb",
        b"bb",
        "done",
    ]
    assert [each for each in said if "Heard" in str(each)] == ["Heard from 0.", "Heard from 0. c"]
    assert len(fleet.lines("heard")) == 1


def test_a_segment_that_kills_its_workers_fails_alone(fleet):
    dragoman, said = fleet.caller(*(fleet.worker(name, "fatal") for name in "abcde")), []
    dragoman.run(Graph(Node("fatal", "fatal"), window=1), ["poison", "bread"], said.append, source="en")
    assert [each.error.code if each.error else each.outcome for each in said if isinstance(each, Closed)] == [
        *("worker_lost", "done")
    ]


def test_sigterm_finishes_what_is_under_way_and_takes_no_more(fleet):
    worker = fleet.worker("a", "words")
    dragoman, graph, said = fleet.caller(worker), Graph(Node("words", "words")), []
    under_way = threading.Thread(target=dragoman.run, args=(graph, ["before @gate after"], said.append))
    under_way.start()
    eventually(lambda: said)
    worker.signal(signal.SIGTERM)
    eventually(lambda: dragoman._inner._runtime.cluster.report()[0]["draining"])
    with pytest.raises(ModelError, match="no worker offers words"):
        dragoman.run(graph, ["late"])
    (fleet.home / "gate").touch()
    under_way.join()
    assert [getattr(each, "content", None) or each.outcome for each in said] == ["before", "after", "done"]
    assert worker.popen.wait(30) == 0


def test_with_no_worker_live_callers_get_an_error_and_jobs_wait(fleet):
    profile = '[profiles.p]\nsource = "en"\ntarget = "de"\ntranslator = "tag"\n[queues]\nattempts = 1'
    server = fleet.start("serve", "--port", 0, "--cluster-port", 0, settings=SETTINGS + profile)
    client, door = fleet.enter_context(BlockingClient(server.address)), server.said(r"join at (\S+)")
    first = fleet.worker("a", "tag", "--join", door, HOLD="600")
    eventually(client.workers)
    job = client.submit([f"text {n}" for n in range(20)], profile="p")
    eventually(lambda: fleet.lines("tagged"))
    [worker] = client.workers()
    assert (worker["found"], worker["address"], worker["services"][0]["bulk"] > 0) == (
        "join",
        first.address,
        True,
    )
    first.signal(signal.SIGKILL)
    eventually(lambda: "no worker offers tag" in str(client.job(job).waiting))
    assert client.translate(["x"], profile="p")[0].error.code == "model_unavailable"
    with pytest.raises(ModelError, match="no worker offers tag; start one"):
        list(client.live([], profile="p"))
    fleet.worker("b", "tag", "--join", door)
    assert [each.text for each in client.results(client.wait(job))] == [f"text {n} b" for n in range(20)]


def test_a_router_holds_for_what_is_replayed(fleet):
    low, high = sorted(free_port() for _ in "ab")
    workers = [fleet.worker(name, "words", "--port", port) for name, port in (("a", low), ("b", high))]
    dragoman = fleet.caller(
        *workers, fleet.worker("c", "copy,total"), policy="tests.cluster.services:alphabetical"
    )
    graph = Graph(
        Node("copy", "copy", returns=True, router=lambda _: "yes"),
        *(Node(name, "words", after="copy", returns=name == "yes") for name in ("yes", "no")),
        Node("total", "total", after=["yes", "no"]),
    )
    said = {}

    def handle(event):
        said[event.node, getattr(event, "outcome", "text")] = getattr(event, "content", None)
        if ("yes", "text") in said and ("copy", "done") in said:
            workers[0].signal(signal.SIGKILL)
            workers[0].popen.wait()
            (fleet.home / "gate").touch()

    dragoman.run(graph, ["x @gate"], handle, source="en")
    assert (("yes", "restart") in said, said["total", "text"]) == (True, "yes:x")


def test_the_only_worker_for_a_service_that_is_down_restarts_nobody(fleet):
    dragoman, said = fleet.caller(fleet.worker("a", "tag,who", DOWN="x")), []
    dragoman.run(
        Graph(Node("tag", "tag"), Node("who", "who", optional=True)), ["x"], said.append, source="en"
    )
    assert {each.node: each.outcome for each in said if isinstance(each, Closed)} == {
        "tag": "done",
        "who": "failed",
    }
    assert fleet.lines("tagged") == ["x"]
