import os
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.server.running import Server, eventually, refusal

# Enough to make a request large, with nothing in it for a model.
PADDING = "0" * 2001


def test_a_large_request_runs_in_a_child_at_the_lowest_priority(server):
    [live], [bulk, _] = (server.texts(text=text, profile="model") for text in (["who"], ["who", PADDING]))
    live, bulk = ([int(number) for number in who.split()] for who in (live, bulk))
    assert live[:2] == [server.process.pid, os.nice(0)]
    assert bulk[0] in [child.pid for child in psutil.Process(server.process.pid).children()]
    assert bulk[1:] == [19, live[2]]


def test_both_lanes_of_a_real_model_say_the_same(server):
    sentences = ["The book is new.", "Where is the station?"]
    assert server.texts(text=[*sentences, PADDING], profile="en-de")[:2] == [
        "Das Buch ist neu.",
        "Wo ist der Bahnhof?",
    ]
    models = server.http.get("/v1/services").json()["models"]
    assert ("google-t5/t5-small", "bulk") in [(model["name"], model["lane"]) for model in models]


def test_an_item_that_crashes_its_model_fails_alone(server):
    one, crashed, two, _ = server.texts(text=["one", "crash", "two", PADDING], profile="model")
    assert (one, crashed["code"], two) == ("eno", "engine_crashed", "owt")


def test_live_work_passes_bulk_work_and_tenants_take_turns(locked):
    def pending(count):
        eventually(lambda: locked.metric('model_pending{lane="bulk",model="model"}', locked.ann) == count)

    with ThreadPoolExecutor(2) as callers:
        callers.submit(
            locked.texts, locked.ann, text=["await turn", *["ann"] * 199, PADDING], profile="model"
        )
        pending(200)
        callers.submit(locked.texts, locked.bob, text=[*["bob"] * 32, PADDING], profile="model")
        pending(232)
        assert locked.texts(locked.ann, text="quick", profile="model") == ["kciuq"]
        (locked.home / "turn").touch()
    turns = [batch[-1] for batch in locked.batches if batch[-1] in ("ann", "bob")]
    assert turns[1:5] in (["ann", "bob", "ann", "bob"], ["bob", "ann", "bob", "ann"])


def test_idle_models_make_room_for_others(start):
    server = start("[models]\nmemory = '1100MB'\npreload = ['recognizer', 'en-de']")

    def loaded():
        return {model["name"] for model in server.http.get("/v1/services").json()["models"]}

    assert loaded() == {"openai/whisper-base", "google-t5/t5-small"}
    assert server.texts(text="La casa es pequeña.", profile="es-en") == ["The house is small."]
    assert "openai/whisper-base" not in loaded()
    assert server.texts(text="The house is small.", profile="en-de") == ["Das Haus ist klein."]
    with server.live("source=es&target=de") as stream:
        assert "models.memory" in stream.recv()
    assert server.metric("model_bytes") <= server.metric("memory_budget_bytes") == 1.1e9


def test_a_tenants_requests_under_way_are_bounded(start):
    server = start("[limits]\nrequests = 1")
    with ThreadPoolExecutor(1) as callers:
        callers.submit(server.texts, text="await go", profile="model")
        eventually(lambda: server.batches)
        status, _, message = refusal(server.post(text="hi", profile="shout"))
        (server.home / "go").touch()
    assert (status, "limits.requests" in message) == (429, True)


def test_a_bulk_process_does_not_outlive_a_killed_server(tmp_path):
    with Server(tmp_path).running() as server, ThreadPoolExecutor(1) as callers:
        callers.submit(server.post, text=["await never", PADDING], profile="model")
        eventually(lambda: server.batches)
        [child] = psutil.Process(server.process.pid).children()
        server.process.send_signal(signal.SIGKILL)
        eventually(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE, 30)
