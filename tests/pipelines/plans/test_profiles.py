"""A profile's graph, behind each of a server's doors."""

import json

import pytest

from dragoman import BlockingClient, BlockingDragoman, InputError
from tests.server.routes.test_live import finals, interpret, pcm
from tests.server.running import Server, eventually
from tests.support.graphs import PROGRAM
from tests.support.paths import EXAMPLES
from tests.support.speech import HELLO

GRAPHS = {
    "three": """
        source = "en"
        [nodes.a]
        service = "old"
        [nodes.b]
        command = ["sed", "-u", "s/.*/\\\\U&/"]
        [nodes.broken]
        command = ["false"]
        [nodes.best]
        service = "consensus"
        after = ["a", "b", "broken"]
        deadline = 30
    """,
    "routed": """
        [nodes.ear]
        role = "recognizer"
        router = { by = "language", to = { en = "shout", es = "echo" } }
        [nodes.shout]
        after = "ear"
        [nodes.echo]
        after = "ear"
        [nodes.diary]
        command = ["tee", "-a", "diary"]
        after = "ear"
        returns = false
    """,
}
SETTINGS = f"""
[services.old]
command = {json.dumps([*PROGRAM, "lines"])}
timeout = 5
[profiles.old]
source = "en"
target = "de"
translator = "old"
[profiles.three]
graph = "three.toml"
recognizer = "ear"
[profiles.routed]
graph = "routed.toml"
[profiles.figure]
graph = "{EXAMPLES}/figure8.xml"
source = "en"
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("graphs")
    for name, text in GRAPHS.items():
        (home / f"{name}.toml").write_text(text)
    with Server(home, SETTINGS).running() as server, BlockingClient(server.url) as server.client:
        yield server
        assert "Unexpected" not in server.log


def test_a_combination_serves_requests_jobs_and_streams(server):
    client = server.client
    results = client.translate("One thing. Another.", "de,fr", profile="three")
    assert [(each.target, each.text) for each in results] == [
        (to, "ONE THING. ANOTHER.") for to in ("de", "fr")
    ]
    assert [each.message.split(":")[0] for each in results[0].warnings] == ["broken was left out"]
    job = client.wait(client.submit(["first one", "second"], "de", profile="three"))
    assert [each.text for each in client.results(job)] == ["FIRST ONE", "SECOND"]
    [heard] = finals(interpret(server, "profile=three&target=de", pcm(HELLO)), "de")
    assert (heard["text"], heard["source"]) == ("HEARD 6 SECONDS", "en")


def test_a_graph_that_hears_takes_text_after_its_transcript_and_obeys_its_router(server, tmp_path):
    texts = ["This is the house.", "Esta es la casa.", "Das ist das Haus."]
    english, spanish, german = server.texts(text=texts, target="fr", profile="routed")
    assert (english, spanish, german["code"]) == ("THIS IS THE HOUSE. fr", texts[1], "no_result")
    assert sorted((server.home / "diary").read_text().splitlines()) == sorted(texts)
    job = server.client.submit_file(HELLO, "de", source="en", profile="routed", output="srt")
    server.client.download(server.client.wait(job), tmp_path / "out.srt")
    assert "HEARD 6 SECONDS de" in (tmp_path / "out.srt").read_text()


def test_the_papers_descriptor_is_a_profile_too(server):
    assert server.texts(text="The book is new.", target="de", profile="figure") == ["Das Buch ist neu."]
    events = list(server.client.live([pcm(HELLO)], "de", profile="figure", speak="de"))
    assert "Computer" in " ".join(each.text for each in events if each.final and each.target)
    assert {each.target for each in events if each.audio} == {"de"}


def test_bulk_work_has_its_own_processes_and_holds_no_request_up(server, tmp_path):
    client = server.client
    [bulk] = client.results(client.wait(client.submit("who", profile="old")))
    job = client.submit(f"hang {tmp_path}/pids", profile="old")
    eventually((tmp_path / "pids").exists)
    [live] = server.texts(text="who else", profile="old")
    assert (bulk.text.split()[1], live.split()[1], client.job(job).state) == ("19", "0", "running")
    client.cancel(job)


def test_what_a_program_said_reaches_the_caller_but_not_the_log(server):
    assert "out of cheese" in server.post(text="crash", profile="old").text
    assert "cheese" not in server.log


@pytest.mark.parametrize("name", [str(EXAMPLES / "figure8.xml"), "three.toml"])
def test_a_request_cannot_name_a_graph(server, name):
    assert server.post(text="x", target="de", profile=name).json()["error"]["code"] == "unknown_profile"
    assert server.post(text="x", profile="MT-en-bg", graph=name).status_code == 400


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        ('[nodes.a]\ncommand = ["cat"]\ninput = "bytes"', "not bytes"),
        ('[nodes.a]\nuse = "recognizer"\n[nodes.b]\nuse = "recognizer"', "join the recognizers with vote"),
        ("[nodes.translator]", "remove translator from the profile"),
        ("[nodes.translater]", r"profiles\.p: .*g\.toml, line 1: .*did you mean translator"),
    ],
)
def test_a_graph_that_cannot_serve_a_profile_stops_the_start(tmp_path, graph, cause):
    (tmp_path / "g.toml").write_text(graph)
    with pytest.raises(InputError, match=cause):
        BlockingDragoman(settings={"profiles": {"p": {"graph": tmp_path / "g.toml", "translator": "echo"}}})
