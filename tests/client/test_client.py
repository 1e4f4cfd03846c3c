"""The client against a server, beside the same calls with no server."""

import json
import os
import pty
import signal
import socket
import subprocess
import wave
from contextlib import suppress

import pysubs2
import pyte
import pytest

from dragoman import AuthError, BlockingClient, Client, DragomanError, InputError, LanguageError
from tests.server.running import COMMAND, Server
from tests.support.speech import HELLO, STORY, pcm, silence, sound_card


@pytest.fixture(params=["here", "served"])
def either(request, dragoman, server):
    with BlockingClient(server.url) as client:
        yield dragoman if request.param == "here" else client


def test_translate(either):
    first, second = either.translate([{"text": "The book is new.", "id": 7}, "42"], profile="en-de")
    assert (first.id, first.text, first.engine) == (7, "Das Buch ist neu.", "google-t5/t5-small")
    assert (second.index, second.id, second.text) == (1, None, "42")
    with pytest.raises(LanguageError, match="Klingonese"):
        either.translate("Hello", "Klingonese")
    with pytest.raises(InputError, match="unknown profile"):
        either.translate("Hello", profile="nope")


def test_live(either):
    said = list(either.live([pcm(HELLO)], "de", speak="de"))
    assert (said[0].type, said[-1].type) == ("ready", "done")
    assert "Stimme" in "".join(event.text for event in said if event.final and event.target == "de")
    assert sum(event.audio.seconds for event in said if event.audio) > 3


def test_an_error_in_the_callers_sound_is_raised(either):
    def sound():
        yield pcm(HELLO)
        raise KeyError("unplugged")

    with pytest.raises(KeyError, match="unplugged"):
        list(either.live(sound(), "de", source="en"))


async def test_leaving_a_stream_early_ends_it(server, no_leaked_tasks):
    async with Client(server.url) as client:
        stream = client.live([pcm(STORY)], profile="stuck")
        assert (await anext(stream)).type == "ready"
        await stream.aclose()


def test_a_server_that_is_not_there_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with BlockingClient(address) as client:
            for call in (client.languages, lambda: list(client.live([], "de"))):
                with pytest.raises(DragomanError, match=address):
                    call()


def test_the_live_command_without_a_server(server, tmp_path):
    done = server.run("live", "--to", "de", "--input", HELLO, "-o", tmp_path / "out.wav")
    assert (done.returncode, "[de] Hallo und willkommen." in done.stdout) == (0, True), done.stderr
    with wave.open(str(tmp_path / "out.wav")) as speech:
        assert speech.getnframes() / speech.getframerate() > 3


def test_ctrl_c_finishes_the_live_command_and_keeps_its_output(server, tmp_path):
    output = tmp_path / "{target}.srt"
    command = [
        COMMAND,
        "live",
        "--profile",
        "shout",
        "--input",
        STORY,
        "--server",
        server.url,
        "--json",
        "-o",
        output,
    ]
    with subprocess.Popen(command, env=server.env, stdout=subprocess.PIPE, text=True) as live:
        assert [json.loads(live.stdout.readline())["type"] for _ in range(2)] == ["ready", "transcript"]
        live.send_signal(signal.SIGINT)
        assert json.loads(live.stdout.readlines()[-1]) == {"type": "done"}
    assert live.returncode == 0
    assert pysubs2.load(str(tmp_path / "fr.srt"))[0].text.endswith("SECONDS fr")


def test_the_microphone_is_heard_and_the_translation_played(server, tmp_path):
    command = [COMMAND, "live", "--to", "de", "--speak", "de", "--server", server.url]
    env = {**server.env, **sound_card(tmp_path, pcm(HELLO) + silence(2))}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as live:
        # This microphone runs ahead, so more may be heard before the first sentence is translated, and after.
        german = next(line for line in live.stdout if line.startswith("[de]"))
        live.send_signal(signal.SIGINT)
        live.communicate()
    assert (live.returncode, german) == (0, "[de] Hallo und willkommen.\n")


def test_a_configured_key_goes_only_to_its_own_server(locked, monkeypatch):
    monkeypatch.setenv("DRAGOMAN_CLIENT__KEY", locked.ann)
    monkeypatch.setenv("DRAGOMAN_CLIENT__URL", locked.url + "/")
    with BlockingClient() as own, BlockingClient(locked.url.replace("127.0.0.1", "localhost")) as other:
        assert own.usage()[0]["tenant"] == "ann"
        with pytest.raises(AuthError):
            other.usage()


def test_a_stream_without_a_key_is_told_where_to_put_one(locked):
    with BlockingClient(locked.url) as client, pytest.raises(AuthError, match="DRAGOMAN_CLIENT__KEY"):
        list(client.live([], profile="shout"))


def test_in_a_terminal_drafts_are_replaced_and_nothing_else_is(server):
    screen = pyte.Screen(40, 20)
    ours, theirs = pty.openpty()
    command = [COMMAND, "live", "--profile", "shout", "--input", HELLO, "--server", server.url]
    env, shown = {**server.env, "TERM": "xterm", "COLUMNS": "40"}, b"earlier\r\n"
    with (
        subprocess.Popen(command, env=env, stdout=theirs, stderr=theirs),
        os.fdopen(ours, "rb", 0) as terminal,
    ):
        os.close(theirs)
        with suppress(OSError):
            while chunk := terminal.read(4096):
                shown += chunk
    pyte.ByteStream(screen).feed(shown)
    assert b"HEARD 2 SECONDS" in shown
    assert sorted(filter(None, map(str.rstrip, screen.display))) == [
        "Listening. Ctrl-C finishes",
        "[de] HEARD 6 SECONDS de",
        "[en] heard 6 seconds",
        "[fr] HEARD 6 SECONDS fr",
        "earlier",
    ]


def test_a_private_certificate_is_trusted_once_it_is_named(tmp_path, monkeypatch):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key.pem -out chain.pem"
    command = [*make.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    secure = Server(tmp_path)
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:1")
    with secure.running("--certificate", tmp_path / "chain.pem", "--private-key", tmp_path / "key.pem"):
        for url, remedy in (
            (secure.url, "SSL_CERT_FILE"),
            (secure.url.replace("https", "http"), "use https"),
        ):
            with BlockingClient(url) as client, pytest.raises(DragomanError, match=remedy):
                client.translate("hi", profile="shout")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "chain.pem"))
        with BlockingClient(secure.url) as client:
            assert client.translate("hi", profile="shout")[0].text == "HI de"
