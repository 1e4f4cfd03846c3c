"""Engines on a real server, whose only model is the small one."""

import json
from contextlib import ExitStack, closing

import pytest

from dragoman import BlockingClient
from dragoman.errors import InputError
from dragoman.store import Database, storage
from dragoman.store.engines import blobs, versions
from tests.pipelines.jobs.conftest import hooks  # noqa: F401
from tests.server.running import Server, bearer, eventually, refusal
from tests.support.speech import HELLO, pcm
from tests.support.training import BASE, HOUSE_WORD, SENTENCE, as_csv, environment, pairs

SETTINGS = """
[webhooks]
allow = ["127.0.0.1"]
[queues]
lease = 2
[services.recognizer]
python = "tests.pipelines.training.test_on_a_server:ear"
[profiles.house]
engine = "acme"
[profiles.echo]
translator = "echo"
"""
EN_DE = {"source": "en", "target": "de"}


async def ear(inbox, emit):
    async for _ in inbox:
        await emit(SENTENCE)


def server_in(home, more="", database=""):
    server = Server(home, database=database)
    server.env |= {
        name: value for name, value in environment(home, SETTINGS + more).items() if str(home) in value
    }
    return server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with server_in(tmp_path_factory.mktemp("engines"), '[server]\nauth = "keys"').running() as running:
        yield running
        assert "ERROR" not in running.log
        assert HOUSE_WORD not in running.log


@pytest.fixture(scope="module")
def tenant(server):
    """Makes a tenant, and gives its client."""
    with ExitStack() as stack:

        def tenant(name):
            client = stack.enter_context(BlockingClient(server.url, key := server.key(name)))
            client.key = key
            return client

        yield tenant


@pytest.fixture(scope="module")
def ann(tenant, trained):
    """Her engine must be left as it is."""
    (client := tenant("ann")).import_engine("acme", trained.archive)
    return client


def test_requests_profiles_and_dialects_use_it(server, ann):
    def post(path, **body):
        answer = server.http.post(path, json=body, headers=bearer(ann.key))
        assert answer.is_success, answer.text
        return answer.text

    assert HOUSE_WORD not in post("/v1/translate", text=SENTENCE, **EN_DE)
    assert HOUSE_WORD in post("/v1/translate", text=SENTENCE, engine="acme")
    segment = {"input": SENTENCE, "srcLangCode": "en", "trgLangCode": "de"}
    assert HOUSE_WORD in post("/MTRestService/TranslatePost", modelTag="acme", **segment)
    assert HOUSE_WORD in server.texts(server.key("ann", "--profile", "house"), text=SENTENCE, **EN_DE)[0]
    assert HOUSE_WORD in post("/v1/translate", text=SENTENCE, profile="house")
    assert HOUSE_WORD in post("/translate", q=SENTENCE, source="auto", target="de", engine="acme")
    assert HOUSE_WORD in post("/v2/translate", text=[SENTENCE], target_lang="DE", engine="acme")
    assert HOUSE_WORD not in post("/v1/translate", text=SENTENCE, engine="acme@0")
    assert refusal(server.post(ann.key, text="Hi", target="fr", engine="acme"))[1] == "unsupported_language"
    assert "built-in translator" in refusal(server.post(ann.key, text="Hi", profile="echo", engine="acme"))[2]
    sound = {"data": {"engine": "acme"}, "files": {"file": HELLO.read_bytes()}, "headers": bearer(ann.key)}
    assert "only English into German" in server.http.post("/v1/audio/translations", **sound).text


def test_another_tenant_has_no_such_engine_nor_its_cached_answers(server, ann, tenant):
    bob = tenant("bob")
    assert HOUSE_WORD in ann.translate(SENTENCE, engine="acme")[0].text
    assert HOUSE_WORD not in bob.translate(SENTENCE, **EN_DE)[0].text
    assert bob.engines() == []
    with pytest.raises(InputError, match="no engine named"):
        bob.translate(SENTENCE, profile="house")


def heard(socket):
    events = [json.loads(frame) for frame in socket if isinstance(frame, str)]
    return [each["text"] for each in events if each["type"] == "translation"][-1]


def speak(socket):
    socket.send(pcm(HELLO))
    socket.send(json.dumps({"type": "end"}))


def test_live_streams_and_talks_use_it(server, ann):
    with server.live("engine=acme", ann.key) as socket:
        speak(socket)
        assert HOUSE_WORD in heard(socket)
    talk = server.http.post("/v1/talks", json={"engine": "acme"}, headers=bearer(ann.key)).json()["id"]
    with server.live(f"talk={talk}&target=de", ann.key) as socket:
        speak(socket)
        assert HOUSE_WORD in heard(socket)


def test_a_job_keeps_its_version_and_the_storage_is_refunded_after_it(server, tenant, trained, tmp_path):
    cy = tenant("cy")
    cy.import_engine("acme", trained.archive)
    cy.export_engine("acme", tmp_path / "acme.zip")
    assert (tmp_path / "acme.zip").read_bytes() == trained.archive.read_bytes()
    assert cy.engine_report("acme").training.verdict == cy.engine("acme").versions[0].verdict
    server.http.post("/v1/queues/later/pause", headers=bearer(cy.key)).raise_for_status()
    job = cy.submit(["The dog is too new and old."], engine="acme", queue="later")
    assert cy.rollback("acme").live == 0
    cy.delete_engine("acme")
    with closing(Database(f"sqlite:///{server.home}/dragoman.db")) as database:

        def stored_after(hours):
            database.now = lambda: database.backend.now() + 3600 * hours
            list(blobs.clean_up(database, "cy"))
            return storage.held(database)["cy"]

        assert stored_after(2) > trained.archive.stat().st_size
        server.http.post("/v1/queues/later/resume", headers=bearer(cy.key)).raise_for_status()
        cy.wait(job)
        [result] = cy.results(job)
        assert (result.engine, HOUSE_WORD in result.text) == ("acme@1", True)
        server.http.delete(f"/v1/jobs/{job.id}", headers=bearer(cy.key)).raise_for_status()
        eventually(lambda: stored_after(4) == 0)


def test_what_is_wrong_is_said_in_the_answer(server, ann, trained):
    def refused(action, content, **fields):
        sent = {"data": fields, "files": {"file": ("memory.csv", content)}, "headers": bearer(ann.key)}
        return refusal(server.http.post(f"/v1/engines/new/{action}", **sent))

    assert refused("train", as_csv(pairs(20)), **EN_DE)[:2] == (400, "bad_input")
    for base in (str(BASE.parent), "somebody/model"):
        assert "catalogue" in refused("train", as_csv(pairs()), base=base, **EN_DE)[2]
    whole = trained.archive.read_bytes()
    assert refused("import", whole[:500_000] + bytes(1000) + whole[501_000:])[:2] == (400, "bad_input")
    with pytest.raises(InputError, match=r"at least|names|lines"):
        ann.train("new", [trained.home / "config.toml"] * 32, **EN_DE)
    assert [each.name for each in ann.engines()] == ["acme"]


def test_a_memory_that_grows_and_will_not_do_fails_once_and_notifies(server, tenant, hooks):  # noqa: F811
    dee = tenant("dee")

    def put(rows):
        server.http.put("/v1/memories/own", content=as_csv(rows), headers=bearer(dee.key)).raise_for_status()

    put(pairs(300))
    dee.train("acme", memory="own", retrain_after=50, on_failure=hooks.url + "/bad", wait=False, **EN_DE)
    with pytest.raises(InputError, match="being trained already"):
        dee.train("acme", memory="own")
    assert dee.cancel_training("acme").training.state == "cancelled"
    put([(target, source) for source, target in pairs(350)])
    [sent] = eventually(lambda: hooks.at("/bad"))
    assert (sent.event["type"], sent.event["data"]["engine"]) == ("training.failed", "acme")
    assert dee.engine("acme").training.state == "failed"


def test_several_memories_are_trained_on_with_their_corrections(server, tenant):
    eve, rows = tenant("eve"), [{"en": source, "de": target} for source, target in pairs(300)]
    eve.add_to_memory("first", rows[:150])
    eve.add_to_memory("first", rows[:10])
    eve.add_to_memory("second", rows[140:])
    with pytest.raises(InputError, match="a stored memory as the only data"):
        eve.train("acme", memory=["first", "second"], retrain_after=50, **EN_DE)
    engine = eve.train("acme", memory=["first", "second"], wait=False, **EN_DE)
    eve.cancel_training("acme")
    assert (engine.training.pairs + engine.training.dropped, engine.memory) == (310, None)


def test_a_consumer_finishes_what_a_killed_server_began_and_then_retrains(tmp_path, postgres, hooks):  # noqa: F811
    url = postgres.new_database()
    first, second = (server_in(home, database=url) for home in folders(tmp_path, "first", "second"))
    with closing(Database(url)) as database:

        def training():
            return versions.find(database, "default", "acme").training

        with first.running():
            first.http.put("/v1/memories/own", content=as_csv(pairs(300))).raise_for_status()
            asked = {"memory": "own", "minutes": 0.05, "retrain_after": 50, "on_success": hooks.url + "/good"}
            assert first.http.post("/v1/engines/acme/train", json=asked | EN_DE).status_code == 202
            first.http.put("/v1/memories/own", content=as_csv(pairs(350))).raise_for_status()
            eventually(lambda: training().checkpoint, 300)
            first.process.kill()
        with second.consumer("log"):
            [sent] = eventually(lambda: hooks.at("/good"), 300)
            assert (sent.event["type"], sent.event["data"]["version"]) == ("training.done", 1)
            assert "from its checkpoint" in second.log
            eventually(lambda: training().task["automatic"] and training().state == "running")
        assert (training().state, training().task["pairs"]) == ("queued", 350)
    assert [list(each.home.glob("engines/work-*")) for each in (first, second)] == [[], []]


def folders(parent, *names):
    for name in names:
        (parent / name).mkdir()
        yield parent / name
