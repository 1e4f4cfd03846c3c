"""Talks across restarts and servers, and what they leave behind."""

import json
import sqlite3
from contextlib import ExitStack, closing

import psycopg
import pysubs2

from dragoman import BlockingClient
from tests.server.routes.test_live import END, events, finals, interpret
from tests.server.routes.test_talks import SOUND, listen, talk, texts, until
from tests.server.running import Server, eventually
from tests.support.speech import silence

FINAL = {"type": "transcript", "final": True}
OWN = '[profiles.own]\nsource = "en"\nrecognizer = "ear"\ntranslator = "model"\n'


def on_disk(server):
    return b"".join(
        file.read_bytes() for file in server.home.glob("dragoman.db*") if file.suffix != ".reserve"
    )


def shown(server, name):
    return server.http.get(f"/v1/talks/{name}").json()


def test_a_talk_goes_on_after_a_kill_and_leaves_nothing_when_it_is_deleted(tmp_path):
    server = Server(tmp_path, f"{OWN}[live]\ndrafts = false")
    with server.running(), closing(sqlite3.connect(tmp_path / "dragoman.db")) as database:
        name = talk(
            server, profile="own", target="de", glossary={"seconds": "Sekündchen"}, vocabulary=["Zyx"]
        )
        expiring = talk(server, profile="own", vocabulary=["Ephemeral"])
        interpret(server, f"talk={name}", SOUND)
        with listen(server, name, "target=de&after=-1") as listener:
            seen = texts(events(listener), "de")
        count = "SELECT count(*) FROM talk_lines WHERE target = 'de'"
        eventually(lambda: database.execute(count).fetchone() == (len(seen),))
        with server.live(f"talk={name}") as speaker:
            speaker.send(SOUND + silence(3))
            last = until(speaker, FINAL)
            server.process.kill()
        with database:
            database.execute("UPDATE talks SET expires = 1 WHERE id = ?", [expiring])
    asked = sum(map(len, server.batches))
    with server.running():
        with listen(server, name, f"target=de&after={seen[-1][0]}") as listener:
            assert until(listener, FINAL) == last
            spoken = interpret(server, f"talk={name}", SOUND)
            resumed = texts(events(listener), "de")
        assert spoken[0]["start"] >= last["end"]
        assert (
            finals(spoken)[0]["segment"] > last["segment"],
            finals(spoken)[0]["start"] >= last["end"],
        ) == (True, True)
        with listen(server, name, "target=de&after=-1") as listener:
            assert texts(events(listener), "de") == [*seen, *resumed]
        assert sum(map(len, server.batches)) <= asked + len(resumed)
        assert all("Sekündchen" in text for _, text in [*seen, *resumed])

        saved, there = tmp_path / "talk.srt", ("--server", server.url)
        assert (
            server.run(
                "talks", "subtitles", f"{server.url}/#talk={name}", "--to", "de", "-o", str(saved), *there
            ).returncode
            == 0
        )
        assert [cue.text for cue in pysubs2.load(str(saved))] == [text for _, text in [*seen, *resumed]]
        assert [
            each["id"] for each in json.loads(server.run("talks", "list", "--json", *there).stdout)["talks"]
        ] == [name]
        assert (b" seconds" in on_disk(server), server.metric("tenant_storage_bytes") > 1000) == (True, True)
        assert server.run("talks", "delete", name, *there).returncode == 0
        assert shown(server, name)["error"]["code"] == "not_found"
        eventually(lambda: not any(word in on_disk(server) for word in (b" seconds", b"Zyx", b"Ephemeral")))
        assert name not in server.log


def test_any_server_serves_a_talk_and_one_carries_it_through_an_outage(tmp_path, postgres):
    url = postgres.new_database()
    with ExitStack() as stack:
        for folder in "ab":
            (tmp_path / folder).mkdir()
        one, other = (
            stack.enter_context(Server(tmp_path / each, "[limits]\nlisteners = 2", url).running())
            for each in "ab"
        )
        name = talk(one, profile="shout")
        far, near = (stack.enter_context(listen(each, name, "target=de")) for each in (other, one))
        eventually(lambda: [shown(each, name)["listeners"] for each in (one, other)] == [2, 2])
        with listen(other, name) as third:
            assert events(third)[-1]["code"] == "too_many"

        with one.live(f"talk={name}") as first:
            until(far, {"type": "speaker", "state": "live"})
            first.send(SOUND + silence(3))
            said = until(first, FINAL)
            assert until(far, FINAL) == said
            with other.live(f"talk={name}") as second:
                assert events(first)[-1]["code"] == "conflict"
                assert until(second, {"type": "ready"})["start"] >= said["end"]
                postgres.crash()
                try:
                    second.send(SOUND + silence(3))
                    unstored = until(second, FINAL)
                    until(far, {"type": "translation", "segment": unstored["segment"], "final": True})
                finally:
                    postgres.start()
                assert [each["code"] for each in unstored["warnings"]] == ["not_stored"]
                until(near, unstored | {"warnings": []})
                second.send(END)
                events(second)
        assert [events(each)[-1] for each in (far, near)] == [{"type": "done"}] * 2

        eventually(lambda: shown(one, name)["listeners"] == 0)
        with other.live(f"talk={name}"), BlockingClient(one.url) as client:
            eventually(lambda: client.talks()[0]["state"] == "live")
            with listen(one, name) as staying:
                until(staying, {"type": "speaker", "state": "live"})
                other.process.kill()
                until(staying, {"type": "speaker", "state": "interrupted"})
                last = [each for each in client.live([SOUND], talk=name) if each.final][-1]
                assert (last.segment > unstored["segment"], client.talks()[0]["segment"]) == (
                    True,
                    last.segment,
                )
            client.delete_talk(name)
        with psycopg.connect(url) as database:
            assert database.execute("SELECT count(*) FROM talk_lines").fetchone() == (0,)
        assert "Unexpected" not in one.log + other.log


def test_only_languages_that_can_be_had_are_offered(start):
    server = start('[models]\noffline = true\nrecognizer = "nobody/nothing"')

    def offered(**fields):
        return {each["code"] for each in shown(server, talk(server, **fields))["languages"]}

    def foreseen(**fields):
        return {
            each["code"] for each in server.http.get("/v1/talks/languages", params=fields).json()["languages"]
        }

    expected = [foreseen(), foreseen(source="sw"), foreseen(profile="shout")]
    assert server.http.get("/v1/talks").json() == {"talks": []}
    assert expected == [offered(), {"sw"}, {"de", "fr"}]
    assert {"en", "de", "fr"} <= offered() == offered(source="en")
    assert ("ja" in offered(), offered(source="sw")) == (False, {"sw"})
    assert offered(source="en", target="de,ja") == {"de"}
