import json

import pysubs2
import pytest
from websockets.sync.client import connect

from tests.server.routes.test_live import END, events, finals, interpret
from tests.server.running import bearer, eventually, refusal
from tests.support.speech import HELLO, pcm, silence

SOUND = pcm(HELLO)


def talk(server, key=None, **fields):
    answer = server.http.post("/v1/talks", json=fields, headers=bearer(key))
    assert answer.status_code == 201, answer.text
    return answer.json()["id"]


def listen(server, name, query=""):
    return connect(
        f"ws{server.url.removeprefix('http')}/v1/talks/{name}/listen?{query}", proxy=None, max_size=None
    )


def until(stream, wanted):
    return next(
        event for event in iter(lambda: json.loads(stream.recv(180)), None) if wanted.items() <= event.items()
    )


def texts(said, target=None):
    return [(each["segment"], each["text"]) for each in finals(said, target) if each["text"]]


def test_listeners_each_get_their_language_and_subtitles_fill_in_the_rest(server):
    name = talk(server, source="en")
    with listen(server, name, "target=de&speak=de") as aloud, listen(server, name, "target=de") as quiet:
        assert [json.loads(each.recv(180)) for each in (aloud, quiet)] == [
            {"type": "ready", "segment": -1}
        ] * 2
        spoken = interpret(server, f"talk={name}", SOUND)
        assert spoken[-1] == {"type": "done"}  # Or its listeners would wait for the speaker to come back.
        heard, read = events(aloud), events(quiet)
    assert texts(heard) == texts(spoken) != []
    assert texts(heard, "de") == texts(read, "de")
    assert "Stimme" in str(texts(read, "de"))
    assert [{each["segment"] for each in said if "pcm" in each} for said in (heard, read)] == [
        dict(texts(read)).keys(),
        set(),
    ]
    french = server.http.get(f"/v1/talks/{name}/subtitles?target=fr&format=vtt")
    cues = pysubs2.SSAFile.from_string(french.text)
    assert ("voix" in french.text, french.headers["content-disposition"]) == (
        True,
        'attachment; filename="talk.fr.vtt"',
    )
    assert cues[0].start == pytest.approx(1000 * finals(spoken)[0]["start"], abs=50)
    assert "voice" in server.http.get(f"/v1/talks/{name}/subtitles").text


def test_a_language_is_translated_once_and_only_while_someone_listens(start):
    server = start(
        '[profiles.noted]\nsource = "en"\nrecognizer = "ear"\ntranslator = "model"\n[live]\ndrafts = false'
    )
    name = talk(server, profile="noted")
    unheard = texts(interpret(server, f"talk={name}", SOUND))
    assert (len(unheard) > 0, server.batches) == (True, [])
    with server.live(f"talk={name}") as speaker:
        until(speaker, {"type": "ready"})
        with listen(server, name, "target=de") as one, listen(server, name, "target=German") as other:
            for each in (one, other):
                until(each, {"type": "ready"})
            speaker.send(SOUND)
            speaker.send(END)
            said = texts(events(one), "de")
            assert said == texts(events(other), "de")
    assert (sum(map(len, server.batches)), said[0][0] > unheard[-1][0]) == (len(said), True)
    with listen(server, name, f"target=de&after={unheard[0][0] - 1}") as late:
        assert texts(events(late), "de") == [*((segment, text[::-1]) for segment, text in unheard), *said]
    assert sum(map(len, server.batches)) == len(unheard) + len(said)
    used = server.http.get("/v1/usage").json()["usage"][0]["characters"]
    assert used == sum(len(text) for _, text in [*unheard, *said])


def test_a_talk_outlasts_both_connections_and_its_clock_goes_on(server):
    name = talk(server, profile="shout")
    with listen(server, name, "target=fr") as listener, server.live(f"talk={name}") as first:
        until(listener, {"type": "ready"})
        first.send(SOUND + silence(1))
        before = until(listener, {"type": "translation", "final": True})
        first.close()
        until(listener, {"type": "speaker", "state": "interrupted"})
    with server.live(f"talk={name}") as stale, server.live(f"talk={name}") as second:
        assert events(stale)[-1]["code"] == "conflict"
        assert until(second, {"type": "ready"})["start"] >= before["end"]
        second.send(SOUND)
        second.send(END)
        last = finals(events(second))[-1]
    with listen(server, name, f"target=fr&after={before['segment']}") as listener:
        resumed = finals(events(listener), "fr")
    numbers = [each["segment"] for each in resumed]
    assert numbers == sorted(set(numbers))
    assert (numbers[0] > before["segment"], numbers[-1], resumed[-1]["end"]) == (
        True,
        last["segment"],
        last["end"],
    )
    assert last["start"] >= before["end"]


def test_a_listener_who_does_not_read_holds_up_nobody(server):
    name = talk(server, profile="loud")
    with listen(server, name, "target=de&speak=de") as stalled, listen(server, name, "target=de") as other:
        until(stalled, {"type": "ready"})
        stalled.recv_messages.high, stalled.close_timeout = 1, 0
        until(other, {"type": "ready"})
        spoken = interpret(server, f"talk={name}", (SOUND + silence(1)) * 4)
        assert len(texts(events(other), "de")) == len(texts(spoken)) > 3


def test_the_link_grants_listening_and_nothing_else(locked):
    name = talk(locked, locked.ann, profile="shout")
    shown = locked.http.get(f"/v1/talks/{name}").json()
    assert (shown["link"], [each["code"] for each in shown["languages"]]) == (
        f"{locked.url}/#talk={name}",
        ["de", "fr"],
    )
    assert locked.http.get(f"/v1/talks/{name}/qr").headers["content-type"] == "image/svg+xml"
    assert locked.post(name, text="x", profile="shout").status_code == 401
    for key, status in ((None, 401), (locked.bob, 404)):
        assert locked.http.delete(f"/v1/talks/{name}", headers=bearer(key)).status_code == status
    with locked.live(f"talk={name}", locked.bob) as stranger:
        assert events(stranger)[-1]["code"] == "not_found"
    with listen(locked, name, "target=de") as listener:
        listener.send(SOUND[:3200])
        until(listener, {"type": "speaker", "state": "waiting"})
        assert locked.http.delete(f"/v1/talks/{name}", headers=bearer(locked.ann)).status_code == 204
        assert [each.get("code") for each in events(listener)] == ["not_found"]
    assert name not in locked.log


def test_a_talk_ends_with_its_key(locked):
    name = talk(locked, key := locked.key("cy"), profile="shout")
    with listen(locked, name) as listener:
        locked.run("keys", "revoke", key)
        assert events(listener)[-1]["code"] == "not_found"


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("target=es", "only into de, fr"),
        ("target=de,fr", "one target"),
        ("after=x", "after must"),
        ("speak=de", "only a target"),
    ],
)
def test_a_bad_listener_is_told_why(server, query, cause):
    with listen(server, talk(server, profile="shout"), query) as listener:
        assert cause in events(listener)[-1]["message"]


def test_talks_and_listeners_are_limited_and_an_idle_talk_expires(start):
    server = start("[limits]\ntalks = 1\nlisteners = 1\n[live]\ntalk = 3")
    name = talk(server, profile="shout")
    with server.live(f"talk={name}") as speaker, listen(server, name) as first:
        until(speaker, {"type": "ready"})
        until(first, {"type": "ready"})
        assert "limits.talks" in refusal(server.http.post("/v1/talks"))[2]
        with listen(server, name) as second:
            assert "limits.listeners" in events(second)[-1]["message"]
    eventually(lambda: server.http.get(f"/v1/talks/{name}").status_code == 404)
    assert talk(server) != name


def test_a_glossary_that_names_no_language_reaches_only_the_talks_one_target(server):
    fields = {"source": "en", "glossary": {"voice": "Klangfarbe"}}
    refused = server.http.post("/v1/talks", json=fields)
    assert (refused.status_code, "give the talk one target" in refused.text) == (400, True)
    name = talk(server, target="de", **fields)
    said = {to: str(texts(interpret(server, f"talk={name}&target={to}", SOUND), to)) for to in ("de", "fr")}
    assert ("Klangfarbe" in said["de"], "Klangfarbe" in said["fr"], "voix" in said["fr"]) == (
        True,
        False,
        True,
    )


def test_a_speaker_keeps_a_profiles_glossary_and_a_language_that_was_left_counts_again(start, tmp_path):
    (terms := tmp_path / "terms.csv").write_text("en,de\nvoice,Klangfarbe\n")
    server = start(
        f'[profiles.own]\nsource = "en"\ntranslator = "echo"\nglossary = "{terms}"\n[limits]\ntargets = 2'
    )
    said = interpret(server, f"talk={talk(server)}&profile=own&target=de", SOUND)
    assert "Klangfarbe" in str(texts(said, "de"))
    name = talk(server, profile="own")
    assert server.http.get(f"/v1/talks/{name}/subtitles?target=de").status_code == 200
    with listen(server, name, "target=fr") as french, listen(server, name, "target=es") as spanish:
        for each in (french, spanish):
            until(each, {"type": "ready"})
        with listen(server, name, "target=de") as german:
            assert "limits.targets" in json.loads(german.recv(180)).get("message", "")


def test_a_tenant_lists_its_own_talks(locked):
    older, newer = (talk(locked, locked.ann, profile="shout") for _ in range(2))
    with locked.live(f"talk={older}", locked.ann) as speaker:
        until(speaker, {"type": "ready"})
        own, others = (
            locked.http.get("/v1/talks", headers=bearer(key)).json()["talks"]
            for key in (locked.ann, locked.bob)
        )
    assert [(each["id"], each["state"]) for each in own[:2]] == [(newer, "waiting"), (older, "live")]
    assert (own[0]["expires"] > own[0]["created"], own[1]["expires"], others) == (True, None, [])


def test_heartbeats_come_only_to_those_who_ask(server):
    name = talk(server, profile="shout")
    with (
        listen(server, name, "heartbeat=true") as asking,
        listen(server, name) as other,
        server.live(f"talk={name}&heartbeat=true") as speaker,
    ):
        speaker.send(silence(1.5))
        until(speaker, {"type": "heartbeat", "received": 1.5})
        assert until(asking, {"type": "heartbeat"}) == {"type": "heartbeat"}
        speaker.send(END)
        assert {each["type"] for each in events(other)} == {"ready", "speaker", "done"}


def test_a_transcript_is_read_backwards_a_page_at_a_time(server):
    name = talk(server, profile="shout")
    spoken = finals(interpret(server, f"talk={name}", (SOUND + silence(1)) * 3))
    read, query = [], {"target": "de", "limit": 2}
    page = {"more": True}
    while page["more"]:
        page = server.http.get(f"/v1/talks/{name}/transcript", params=query).json()
        read, query["before"] = page["events"] + read, page["events"][0]["segment"]
    with listen(server, name, "target=de&after=-1") as listener:
        assert read[1::2] == finals(events(listener), "de")
    assert (read[::2], len(spoken) > 2) == (spoken, True)
