"""A URL as the sound of the command, the Python API and the client."""

import json

import pytest

from dragoman import BlockingClient, DragomanError
from tests.server.hardening.world import Bare
from tests.support.speech import HELLO, HELLO_SENTENCES, STORY, mistakes, pcm, silence
from tests.support.station import encoded, icecast, notes, playlist

UTTERANCE = encoded(pcm(STORY)[: 2 * 32_000])


def test_whisper_hears_hls_with_true_times_across_a_gap_and_nothing_in_music(dragoman, station):
    station.routes |= {
        "/a.ts": encoded(pcm(HELLO), "mpegts", "aac"),
        "/b.ts": encoded(notes(0, 20), "mpegts", "aac"),
    }
    seconds = len(pcm(HELLO)) / 32_000
    names = ["b.ts", "#EXT-X-GAP", "#EXTINF:100,\nlost.ts", "a.ts"]
    lists = [playlist(names[:1], 0, 0.2), playlist(names, 0, 0.2, ended=True)]
    events = list(dragoman.live(station.serving(lists), source="en"))

    gap, *finals = [event for event in events if event.type == "gap" or (event.final and event.text)]
    assert mistakes(" ".join(HELLO_SENTENCES), " ".join(event.text for event in finals)) <= 1
    assert (gap.type, gap.start, gap.end) == ("gap", pytest.approx(5, abs=0.2), pytest.approx(105, abs=0.2))
    assert (finals[0].start, finals[-1].end) == pytest.approx((105, 105 + seconds), abs=1)
    assert events[-1].type == "done"


def test_the_command_and_the_client_fetch_for_a_server_and_say_why_a_stream_is_lost(tmp_path, station):
    with Bare(tmp_path, "[live]\nreconnect = 0.3").running() as server:
        key = server.env["DRAGOMAN_CLIENT__KEY"] = server.key("ann")
        url = station.serving([icecast(UTTERANCE), None]).replace("//", "//ann:hush@")
        options = "--from", "en", "--to", "de", "--server", server.url, "-o", str(tmp_path / "out.txt")
        done = server.run("live", "--input", url, *options, "--json")
        events = [json.loads(line) for line in done.stdout.splitlines()]
        assert [event["text"] for event in events if event.get("final")] == ["heard 2 seconds"] * 2
        assert (done.returncode, (tmp_path / "out.txt").read_text()) == (1, "heard 2 seconds\n")
        assert "(live.reconnect): the stream's server answered HTTP 404" in done.stderr
        assert "hush" not in done.stderr + done.stdout

        with BlockingClient(server.url, key) as client:
            file = station.serving(encoded(silence(0.3)), "/file.mp3")
            assert [event.type for event in client.live(file, source="en")] == ["ready", "done"]
            with pytest.raises(DragomanError, match="a web page"):
                list(client.live(station.serving(b"<html><body>", "/page"), "de"))
        assert station.paths.count("/file.mp3") == 1
