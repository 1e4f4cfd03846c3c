import json
import socket
from urllib.parse import urlsplit

import pytest
import soxr
from websockets.exceptions import InvalidStatus

from dragoman import Audio, BlockingClient, LimitError
from tests.server.running import eventually
from tests.support.speech import HELLO, HELLO_SENTENCES, STORY, STORY_SENTENCES, mistakes, pcm, silence, words

END = '{"type": "end"}'


def events(stream):
    """Up to the last one. An audio event gets the frame that follows it."""
    said = []
    while not said or not (said[-1]["type"] == "done" or said[-1].get("fatal")):
        said.append(json.loads(stream.recv(180)))
        if said[-1]["type"] == "audio":
            said[-1]["pcm"] = stream.recv()
    return said


def finals(said, target=None):
    return [each for each in said if each.get("final") and each.get("target") == target]


def interpret(server, query, sound, step=3200):
    with server.live(query) as stream:
        for start in range(0, len(sound), step):
            stream.send(sound[start : start + step])
        stream.send(END)
        return events(stream)


def test_speech_sent_161_bytes_at_a_time_comes_out_in_every_target(server):
    said = interpret(server, "target=de,fr&speak=de", pcm(HELLO), step=161)
    assert (said[0], said[-1]) == ({"type": "ready"}, {"type": "done"})
    assert mistakes(" ".join(HELLO_SENTENCES), " ".join(each["text"] for each in finals(said))) <= 1
    assert "Stimme" in " ".join(each["text"] for each in finals(said, "de"))
    assert "voix" in " ".join(each["text"] for each in finals(said, "fr"))
    assert finals(said, "de")[0].keys() == {
        "type",
        "segment",
        "text",
        "final",
        "start",
        "end",
        "source",
        "target",
        "warnings",
    }
    audio = [each for each in said if each["type"] == "audio"]
    assert {each["target"] for each in audio} == {"de"}
    assert sum(Audio(each["pcm"], each["rate"]).seconds for each in audio) > 3


def test_words_come_while_the_speaker_is_still_talking(server):
    sound = pcm(STORY)
    with server.live("target=de&source=en") as stream:
        assert json.loads(stream.recv(180))["type"] == "ready"
        for start in range(0, 3 * 32_000, 640):
            stream.send(sound[start : start + 640])
            stream.ping().wait()
        said = (json.loads(stream.recv(60)) for _ in range(20))
        heard = next(each for each in said if each["type"] == "transcript" and len(words(each["text"])) > 1)
        translated = next(each for each in said if each["type"] == "translation")
    assert (heard["final"], translated["final"], heard["text"].startswith(heard["stable"])) == (
        False,
        False,
        True,
    )
    assert words(heard["text"])[:2] == words(STORY_SENTENCES[0])[:2]


def test_a_speaker_who_never_pauses_loses_no_word(server):
    said = interpret(server, "target=en&source=en", pcm(STORY))
    heard, text = finals(said), " ".join(STORY_SENTENCES)
    assert [each["segment"] for each in heard] == list(range(len(heard)))
    assert max(each["end"] - each["start"] for each in heard) <= 12
    transcript = " ".join(each["text"] for each in heard)
    assert mistakes(text, transcript) <= 14
    assert abs(len(words(transcript)) - len(words(text))) <= 3


def test_a_long_pause_keeps_the_clock_and_another_rate_the_words(server):
    sound = Audio(pcm(HELLO) + silence(300) + pcm(HELLO), 16_000)
    narrow = Audio.from_samples(soxr.resample(sound.samples, 16_000, 8000), 8000)
    heard = finals(interpret(server, "target=en&rate=8000", narrow.pcm))
    assert mistakes(" ".join(HELLO_SENTENCES * 2), " ".join(each["text"] for each in heard)) <= 2
    first, second = heard[0], next(each for each in heard if each["start"] > 100)
    assert second["start"] - first["start"] == pytest.approx(300 + len(pcm(HELLO)) / 32_000, abs=0.2)


def test_silence_gives_nothing(server):
    assert interpret(server, "profile=shout", silence(5) + b"\0") == [{"type": "ready"}, {"type": "done"}]


@pytest.mark.parametrize(
    ("query", "frame", "cause"),
    [
        ("target=Klingonese", None, "unknown language"),
        ("profile=nope", None, "unknown profile"),
        ("target=zu", None, "no model"),
        ("profile=shout&rate=fast", None, "rate must be"),
        ("profile=shout&speak=es", None, "not a target"),
        ("target=%FF", None, "UTF-8"),
        ("profile=shout", "{", "must be JSON"),
        ("profile=shout", '{"type": ["end"]}', "must be JSON"),
    ],
)
def test_bad_input_is_a_fatal_event_that_names_it(server, query, frame, cause):
    with server.live(query) as stream:
        if frame:
            stream.send(frame)
        error = events(stream)[-1]
    assert (error["type"], error["fatal"], cause in error["message"]) == ("error", True, True)


def test_a_client_that_stops_reading_or_vanishes_costs_only_its_own_stream(server):
    port = urlsplit(server.url).port
    with (
        socket.create_connection(("127.0.0.1", port)) as wire,
        server.live("profile=stuck", sock=wire) as vanishing,
        server.live("profile=loud&speak=de", max_queue=1, close_timeout=0.1) as deaf,
    ):
        vanishing.send(pcm(HELLO) + silence(1))
        for _ in range(12):
            deaf.send(pcm(HELLO) + silence(1))
        eventually(lambda: server.metric("live_streams") == 1)
        wire.shutdown(socket.SHUT_RDWR)
        eventually(lambda: server.metric("live_streams") == 0)
        assert finals(interpret(server, "profile=shout", pcm(HELLO)), "de")[0]["text"] == "HEARD 6 SECONDS de"
        assert events(deaf)[-1]["code"] == "slow_reader"


def test_streams_are_limited_and_one_that_falls_behind_is_told(start):
    server = start("[limits]\nstreams = 1\n[live]\nlag = 1")
    with server.live("profile=stuck") as stream:
        stream.recv()
        with pytest.raises(InvalidStatus, match="429"):
            server.live("profile=shout")
        with BlockingClient(server.url) as client, pytest.raises(LimitError, match=r"limits\.streams"):
            list(client.live([], profile="shout"))
        with server.live("profile=shout", origin=server.url) as browser:
            assert events(browser)[0]["code"] == "too_many"
        stream.send(pcm(HELLO)[:40_000] + silence(1))
        assert events(stream)[-1]["code"] == "overloaded"
    assert interpret(server, "profile=shout", b"")[-1] == {"type": "done"}
