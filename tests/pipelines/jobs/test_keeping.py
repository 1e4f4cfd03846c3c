"""Keeping recordings and talks on a server, and finding them again."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from dragoman import BlockingClient, BlockingDragoman, InputError
from dragoman.store.jobs import keeping
from tests.pipelines.jobs.conftest import only_on
from tests.server.running import Server, eventually, refusal
from tests.support.speech import HELLO, pcm, silence


def texts(hits):
    return [(hit.text, hit.translations) for hit in hits]


def test_a_recording_is_kept_if_asked_takes_corrections_and_outlives_its_job(server, client):
    unasked = client.wait(client.submit_file(HELLO, profile="shout"))
    job = client.wait(client.submit_file(HELLO, profile="shout", keep=True))
    [result, *_] = client.results(job)
    *_, hit = client.search("second")
    assert (hit.kind, hit.name, hit.title, hit.start) == ("recording", job.id, "hello.wav", result.start)
    assert (hit.text, hit.translations["de"], hit.marks["en"]) == (result.transcript, result.text, [(8, 15)])
    assert datetime.fromisoformat(hit.time) - datetime.fromisoformat(job.created) < timedelta(seconds=3)
    assert [each.name for each in client.transcripts()] == [job.id]

    client.correct(job, 0, "Drei Häuser", target="de")
    client.delete(job)
    [corrected] = client.search("haus")
    assert (corrected.time, corrected.translations) == (hit.time, hit.translations | {"de": "Drei Häuser"})
    assert hit.time not in [each.time for each in client.search("seconds", language="de")]

    with BlockingClient(server.url, server.bob) as bob:
        assert ([*bob.search("haus")], [*bob.transcripts()]) == ([], [])
    kept = client.keep("recording", unasked.id, title="Monday")
    assert (kept.title, client.keep("recording", unasked.id)) == ("Monday", kept)
    lines = [*client.transcript_lines("recording", unasked.id)]
    assert texts(lines)[::-1] == texts(client.search("heard", recording=unasked.id))
    assert len(lines) == kept.lines > 0
    for name in (job.id, unasked.id):
        client.forget("recording", name)
    client.correct(unasked, 0, "Drei Häuser", target="de")
    assert ([*client.search("heard")], [*client.transcripts()]) == ([], [])


def test_a_talk_is_kept_from_its_start_or_later_and_outlives_its_link(client):
    talks = [client.create_talk(profile="shout", keep=keep)["id"] for keep in (True, False)]
    for talk in talks:
        events = [*client.live([pcm(HELLO) + silence(1)], talk=talk)]
        client.talk_subtitles(talk, "de")
    heard = [each.text for each in events if each.type == "transcript" and each.final and each.text]
    expected = [(text, {"de": f"{text.upper()} de"}) for text in reversed(heard)]
    eventually(lambda: texts(client.search("heard", kind="talk")) == expected)
    client.keep("talk", talks[1])
    eventually(lambda: texts(client.search("heard", talk=talks[1])) == expected)
    for talk in talks:
        client.delete_talk(talk)
        hits = [*client.search("heard", talk=talk, since=timedelta(minutes=10))]
        assert (texts(hits), [*client.search("heard", until=datetime(2020, 1, 1, tzinfo=UTC))]) == (
            expected,
            [],
        )
        client.forget("talk", talk)


@only_on("sqlite")
def test_bad_requests_name_their_cause(server, client):
    for fields, cause in (
        ({"q": "?"}, "give a word"),
        ({"q": "a", "since": "yesterday"}, "since must be a time"),
        ({"q": "a", "channel": "x", "talk": "y"}, "only one of"),
        ({"q": "a", "speaker": "\0"}, "printable"),
    ):
        status, _, message = refusal(server.http.get("/v1/search", params=fields))
        assert (status, cause in message) == (400, True), message
    with pytest.raises(InputError, match="only a recording takes the field keep"):
        client.submit("Hello", profile="echo", keep=True)
    with pytest.raises(InputError, match="only a recording's job"):
        client.keep("recording", client.submit("Hello", profile="echo").id)
    with pytest.raises(InputError, match="nothing is kept"):
        client.forget("channel", "absent")


def test_the_commands_and_the_python_api_with_real_models(tmp_path):
    server = Server(tmp_path, database=f"sqlite:///{tmp_path}/kept.db")
    with server.running():
        server.env["DRAGOMAN_CLIENT__URL"] = server.url
        job = server.run(
            "jobs", "submit", HELLO, "--to", "de", "--keep", "--wait", "--speakers"
        ).stdout.strip()
        heading, english, german = server.run("search", "voices", "translation").stdout.splitlines()
        assert (f"recording {job}  hello.wav  0:00:0" in heading, "Stimme" in german) == (True, True)
        assert heading.endswith("  S1")
        assert english == "  en  This computer [translates] my [voice]."
        [hit] = json.loads(
            server.run("search", "Stimmen", "--since", "1h", "--speaker", "S1", "--json").stdout
        )["hits"]
    with BlockingDragoman(settings={"server": {"database": f"sqlite:///{tmp_path}/kept.db"}}) as dragoman:
        [found] = dragoman.search("Stimmen")
    assert (found.time, found.start) == (hit["time"], pytest.approx(1.8, abs=0.6))


def test_a_stretch_has_a_line_for_each_passage_if_it_has_any():
    def lines(transcript, *passages):
        segments = [dict(zip(("start", "end", "text", "speaker"), each, strict=True)) for each in passages]
        result = {"source": "en", "target": "de", "transcript": transcript, "text": "…", "start": 0, "end": 4}
        made = keeping.lines_of(100, 0, [keeping._target(json.dumps(result | {"segments": segments}), None)])
        return [(line.time, line.speaker, line.text, line.translations["de"]) for line in made]

    two = (0, 1, "Ich denke, wir sollten", "S1"), (2, 3, "nein, das sollten wir nicht.", "S2")
    assert lines("I think we should, no we should not.", *two) == [
        (100, "S1", "I think we should,", "Ich denke, wir sollten"),
        (102, "S2", "no we should not.", "nein, das sollten wir nicht."),
    ]
    assert lines("Yes. No.", (1, 3, "Ja und nein.", "S1")) == [(101, "S1", "Yes. No.", "Ja und nein.")]
    assert lines("Yes", *two) == [(100, None, "Yes", "…")]
    assert lines("Yes. No.") == [(100, None, "Yes. No.", "…")]
