"""Several glossaries or memories, of which the earlier wins, by each way of giving them."""

import json
from types import MappingProxyType

import pytest

from dragoman import BlockingClient, BlockingDragoman, InputError
from dragoman.errors import SettingsError
from dragoman.settings import load
from tests.server.running import Server, refusal

SETTINGS = """
[profiles.plain]
source = "en"
target = "de"
translator = "echo"

[profiles.mixed]
source = "en"
target = "de"
translator = "echo"
memory = ["first.csv", "second", "third.csv"]
"""
TEXTS = ["one", "two", "three"]
# Each has the texts of those before it, and one more.
TABLES = {
    name: "en,de\n" + "".join(f"{text},{name}\n" for text in TEXTS[:count])
    for count, name in enumerate(("first", "second", "third"), 1)
}
WINNERS = list(TABLES)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("several")
    for name, table in TABLES.items():
        (home / f"{name}.csv").write_text(table)
    with Server(home, SETTINGS).running() as running:
        running.files = [home / f"{name}.csv" for name in TABLES]
        running.env["DRAGOMAN_CLIENT__URL"] = running.url
        for name, table in TABLES.items():
            for plural in ("memories", "glossaries"):
                running.http.put(f"/v1/{plural}/{name}", content=table)
        yield running


@pytest.fixture
def client(server):
    with BlockingClient(server.url) as client:
        yield client


def texts(results):
    return [each.text for each in results]


@pytest.mark.parametrize("kind", ["glossary", "memory"])
def test_in_a_request_and_a_job(server, client, kind):
    asked = {"profile": "plain", kind: WINNERS}
    assert texts(client.translate(TEXTS, **asked)) == WINNERS
    assert texts(client.translate(TEXTS, **asked | {kind: WINNERS[::-1]})) == ["third"] * 3
    assert texts(client.results(client.wait(client.submit(TEXTS, **asked)))) == WINNERS
    answer = server.http.get("/v1/translate", params={"text": TEXTS, **asked})
    assert [each["text"] for each in answer.json()["translations"]] == WINNERS


def test_terms_may_be_among_the_names(server, client):
    glossary = ["first", MappingProxyType({"one": "own", "two": "own"}), "third"]
    assert texts(client.translate(TEXTS, profile="plain", glossary=glossary)) == ["first", "own", "third"]
    fields = {"text": TEXTS, "target_lang": "DE", "source_lang": "EN", "profile": "plain"}
    answer = server.http.post("/v2/translate", json=fields | {"glossary_ids": WINNERS})
    assert [each["text"] for each in answer.json()["translations"]] == WINNERS


def test_a_profiles_files_and_names_keep_their_order_after_the_callers(client):
    for memory, expected in ((None, WINNERS), ("second", ["second", "second", "third"])):
        asked = {"profile": "mixed", "memory": memory}
        assert texts(client.translate(TEXTS, **asked)) == expected
        assert texts(client.results(client.wait(client.submit(TEXTS, **asked)))) == expected


def test_in_commands(server, client, tmp_path):
    (original := tmp_path / "en.md").write_text("\n\n".join(TEXTS))
    first, second, third = server.files
    for command, middle in ((["translate"], second), (["jobs", "submit"], "second")):
        output = tmp_path / f"{command[0]}.md"
        memories = ["--memory", first, "--memory", middle, "--memory", third]
        done = server.run(*command, original, "--profile", "plain", *memories, "-o", output)
        assert (done.returncode, output.read_text().split()) == (0, WINNERS), done.stderr
    assert [each["name"] for each in client.memories()] == WINNERS


def test_an_evaluation_has_them_all(server, client, tmp_path):
    (test := tmp_path / "test.csv").write_text(TABLES["third"])
    asked = {"source": "en", "profiles": ["plain"]}
    with BlockingDragoman(config=server.home / "config.toml") as here:
        local = here.evaluate(test, "de", memory=server.files[:2], **asked)
    assert (
        local.coverage.memory == client.evaluate(test, "de", memory=WINNERS[:2], **asked).coverage.memory == 3
    )


def test_each_of_a_streams_is_loaded(server):
    with server.live("profile=shout&memory=first&memory=missing") as stream:
        assert "no memory named 'missing'" in json.loads(stream.recv())["message"]


def test_none_of_them_is_overwritten(server, dragoman):
    first, second, third = server.files
    with pytest.raises(InputError, match="is the input"):
        dragoman.translate_file(third, "de", source="en", memory=[first, second], output=second)


def test_their_number_is_bounded(server, dragoman, tmp_path):
    assert "list of up to 16" in refusal(server.post(text="One", profile="plain", memory=["first"] * 17))[2]
    with pytest.raises(InputError, match="at most 16"):
        dragoman.translate("One", "de", source="en", glossary=[{"a": "b"}] * 17)
    (config := tmp_path / "config.toml").write_text(f"[profiles.many]\nmemory = {['first'] * 17}")
    with pytest.raises(SettingsError, match="16"):
        load(config)
