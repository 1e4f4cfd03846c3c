"""Keeping recordings and talks on a server, and finding them again."""

import json
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from dragoman import BlockingClient, BlockingDragoman, InputError
from dragoman.flow.meta import Passage
from dragoman.pipelines.jobs.recordings import attachment_of
from dragoman.store import Database
from dragoman.store.jobs import keeping
from dragoman.timestamps import read_time
from tests.pipelines.jobs.conftest import only_on
from tests.server.running import eventually, refusal
from tests.store.transcripts.keeping import keep, said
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
    talks = [client.create_talk(profile="shout", keep=asked)["id"] for asked in (True, False)]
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
    with pytest.raises(InputError, match="nothing is kept of a channel"):
        next(client.search("a", channel="absent"))


@only_on("sqlite")
def test_the_commands_find_a_sentence_of_a_job_that_makes_speech(server, client):
    job = client.wait(client.submit_file(HELLO, target="de", source="en", output="wav", keep=True)).id
    heading, english, german = server.run("search", "voices", "translation").stdout.splitlines()
    assert (f"recording {job}  hello.wav  0:00:0" in heading, "Stimme" in german) == (True, True)
    assert english == "  en  This computer [translates] my [voice]."
    [hit] = json.loads(server.run("search", "Stimmen", "--since", "1h", "--json").stdout)["hits"]
    assert hit["start"] == pytest.approx(1.8, abs=0.6)
    client.forget("recording", job)


def test_the_python_api_reads_the_database_as_the_default_tenant(tmp_path):
    url = f"sqlite:///{tmp_path}/kept.db"
    with closing(Database(url)) as database:
        keep(database, [said(n, "Votes", speaker=f"S{n % 2}") for n in range(120)], "default")
        keep(database, [said(1, "Votes", speaker="S1")], "ann")
    with BlockingDragoman(settings={"server": {"database": url}}) as dragoman:
        assert [hit.start for hit in dragoman.search("voting", speaker="S1")] == [*range(119, 0, -2)]


@pytest.mark.parametrize("time", ["2026-01-31T17:00:00.250 02:00", "2026-01-31 17:00:00.25 0200"])
def test_a_zone_whose_plus_became_a_space(time):
    assert read_time(time) == datetime(2026, 1, 31, 15, 0, 0, 250_000, UTC)


def kept(heard, *targets):
    """The lines of a stretch. A target is its language and its passages."""

    def stored(passages):
        return passages and attachment_of(Passage(*each[:3], speaker=each[3]) for each in passages)

    stretch = []
    for target, *passages in targets:
        fields = {"source": "en", "target": target, "transcript": "All", "text": "…", "start": 0, "end": 9}
        stretch.append(keeping.read_result(json.dumps(fields), stored(heard), stored(passages)))
    return [
        (line.time, line.speaker, line.text, line.translations) for line in keeping.lines_of(100, 0, stretch)
    ]


def test_a_line_is_a_passage_that_was_heard_with_what_was_written_at_its_time():
    heard = (0, 1, "I think we", "S1"), (1, 1, "No.", "S2"), (2, 3, "Never.", "S2")
    german = "de", (0, 1, "Ich denke, dass wir wohl", "S1"), (1, 1, "Nein.", "S2"), (2, 3, "Nie.", "S2")
    first = 100, "S1", "I think we", {"de": "Ich denke, dass wir wohl"}
    assert kept(heard, german) == [
        first,
        (101, "S2", "No.", {"de": "Nein."}),
        (102, "S2", "Never.", {"de": "Nie."}),
    ]
    assert kept(heard, german, ("fr", (1, 3, "Jamais.", "S2"))) == [
        first,
        (101, "S2", "No. Never.", {"de": "Nein. Nie.", "fr": "Jamais."}),
    ]
    assert kept(heard[2:], ("de", (2, 2.2, "Nie.", None), (2.2, 3, "Niemals.", None))) == [
        (102, "S2", "Never.", {"de": "Nie. Niemals."})
    ]


def test_a_stretch_that_the_first_release_translated_is_one_line():
    assert kept(None, ("de", (0, 1, "Ja.", None), (2, 3, "Nein.", None))) == [
        (100, None, "All", {"de": "Ja. Nein."})
    ]
    assert kept(None, ("de",)) == [(100, None, "All", {"de": "…"})]


def test_a_correction_of_a_target_that_failed_joins_the_others():
    fields = {"source": "en", "start": 0, "end": 9}
    mended = fields | {"target": "de", "text": "Ja."}
    done = fields | {"target": "fr", "text": "Oui.", "transcript": "Yes."}
    stretch = [keeping.read_result(json.dumps(each), None, None) for each in (mended, done)]
    assert texts(keeping.lines_of(0, 0, stretch)) == [("Yes.", {"de": "Ja.", "fr": "Oui."})]
