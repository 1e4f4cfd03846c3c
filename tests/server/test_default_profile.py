"""A key's default profile. Its translator shouts, and the server's own gives a text back as it is."""

import json

import pytest

from dragoman import BlockingClient
from tests.server.hardening.calls import SOUND
from tests.server.hardening.world import Bare, closed
from tests.server.running import bearer, refusal
from tests.support.speech import HELLO, pcm

SETTINGS = """
[profiles.house]
source = "en"
target = ["de", "fr"]
translator = "shout"
voice = "bellow"
memory = "house"

[profiles.anywhere]
translator = "shout"
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Bare(tmp_path_factory.mktemp("defaults"), SETTINGS).running() as running:
        yield running
        running.check_log()


@pytest.fixture(scope="module")
def key(server):
    key = server.run("keys", "create", "ann", "--profile", "house").stdout.strip()
    server.ask(key, "PUT", "/v1/memories/house", content="en,de\nThe car is red.,Der Wagen ist rot.\n")
    return key


def test_the_command_and_the_route_show_it(server, key):
    own = server.ask(key, "GET", "/v1/key").json()
    listed = {each["id"]: each for each in json.loads(server.run("keys", "list", "--json").stdout)["keys"]}
    assert (own["profile"], listed[own["id"]]["profile"]) == ("house", "house")
    assert server.ask(server.key("ann"), "GET", "/v1/key").json()["profile"] is None


def test_no_key_is_made_for_an_unknown_profile(server):
    done = server.run("keys", "create", "ann", "--profile", "hose")
    assert (done.returncode, done.stdout, "house" in done.stderr) == (2, "", True)


@pytest.mark.parametrize(
    ("asked", "texts"),
    [
        ({}, ["HI de", "HI fr"]),
        ({"target": "fr"}, ["HI fr"]),
        ({"source": "auto", "target": "de-CH"}, ["HI de"]),
        ({"source": "en", "target": "es"}, ["hi"]),
        ({"source": "es", "target": "de"}, ["hi"]),
        ({"target": "en"}, ["hi"]),
        ({"profile": "en-de"}, ["hi"]),
    ],
    ids=str,
)
def test_it_serves_its_languages_and_stands_aside_for_others(server, key, asked, texts):
    assert server.texts(key, text="hi", **asked) == texts


def test_targets_on_both_sides_of_it_are_refused(server, key):
    status, code, message = refusal(server.post(key, text="hi", target=["de", "es"]))
    assert (status, code, "into de but not es" in message) == (400, "unsupported_language", True)


def test_it_may_be_a_pair_or_have_no_languages(server):
    [result] = server.post(server.key("bob", profile="de-fr"), text="hi").json()["translations"]
    assert (result["source"], result["target"]) == ("de", "fr")
    assert server.texts(server.key("bob", profile="anywhere"), text="hi", target="es") == ["HI es"]


def test_one_that_has_left_the_settings_is_an_error_unless_another_is_named(server):
    key = server.key("cy", profile="gone")
    status, code, message = refusal(server.post(key, text="hi", target="de"))
    assert (status, code, "profile gone" in message) == (503, "bad_settings", True)
    assert server.texts(key, text="hi", profile="en-de") == ["hi"]


def test_the_dialects_get_its_memory(server, key):
    text, wanted = "The car is red.", "Der Wagen ist rot."
    libre = server.ask(key, "POST", "/translate", json={"q": text, "source": "auto", "target": "de"}).json()
    assert (libre["translatedText"], libre["detectedLanguage"]["language"]) == (wanted, "en")
    deepl = server.ask(key, "POST", "/v2/translate", json={"text": [text], "target_lang": "DE"}).json()
    assert deepl["translations"][0]["text"] == wanted
    asked = {"input": text, "srcLangCode": "en", "trgLangCode": "de"}
    assert server.ask(key, "GET", "/MTRestService/Translate", params=asked).json() == wanted


def test_a_job_keeps_the_profile_that_served_it(server, key):
    def outcome(**request):
        job = server.finished(key, server.ask(key, "POST", "/v1/jobs", **request).json()["id"])
        assert job["state"] == "done"
        return job["profile"], job["target"]

    assert outcome(json={"text": "hi", "target": "de"}) == ("house", ["de"])
    assert outcome(json={"text": "hi", "source": "en", "target": "es"}) == (None, ["es"])
    assert outcome(files={"file": ("a.txt", b"hi\n")}) == ("house", ["de", "fr"])
    assert outcome(files={"file": SOUND}) == ("house", [])


def test_a_stream_and_a_talk_take_its_languages(server, key):
    with server.socket("/v1/live?target=de", key) as stream:
        stream.send(pcm(HELLO)[:48_000])
        stream.send('{"type": "end"}')
        events = [json.loads(frame) for frame in closed(stream)]
    translated = [each["text"] for each in events if each["type"] == "translation"]
    assert translated[-1].startswith("HEARD")
    talk = server.ask(key, "POST", "/v1/talks").json()
    assert talk["source"] == "en"
    assert {"de", "fr"} <= {each["code"] for each in talk["languages"]} <= {"de", "en", "fr"}


def test_a_transcription_stays_one(server, key):
    assert server.ask(key, "POST", "/v1/audio/transcriptions", files={"file": SOUND}).json()["text"].islower()


@pytest.mark.parametrize(("language", "is_its_own"), [("de", True), ("es", False)])
def test_its_voice_speaks_only_its_languages(server, key, language, is_its_own):
    native = server.ask(key, "POST", "/v1/speech", json={"text": "Hallo", "language": language})
    asked = {"input": "Hallo", "voice": language, "response_format": "wav"}
    dialect = server.http.post("/v1/audio/speech", json=asked, headers=bearer(key))
    assert [len(each.content) > 1_000_000 for each in (native, dialect)] == [is_its_own] * 2


def test_an_evaluation_has_the_usual_models_as_its_baseline(server, key, tmp_path):
    (test := tmp_path / "test.csv").write_text("en,de\nThe bus is blue.,The bus is blue.\n")
    with BlockingClient(server.url, key) as client:
        report = client.evaluate(test, "de", source="en", profiles=["anywhere"])
    assert [each.chrf == 100 for each in report.systems] == [True, False]
