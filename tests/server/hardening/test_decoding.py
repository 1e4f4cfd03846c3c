"""A recording that a caller waits for is decoded outside the server."""

import io
import wave
from contextlib import suppress

import psutil
import pytest

from tests.server.running import bearer, eventually
from tests.support.speech import HELLO, pcm


@pytest.fixture(scope="module")
def transcribe(server):
    headers = bearer(server.key("decoded"))

    def transcribe(content):
        asked = {"data": {"response_format": "verbose_json"}, "files": {"file": ("talk.wav", content)}}
        return server.http.post("/v1/audio/transcriptions", headers=headers, **asked)

    return transcribe


def recording(seconds):
    """Its words come last."""
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 16_000, 0, "NONE", ""))
        sound.writeframes(pcm(HELLO)[:48_000].rjust(32_000 * seconds, b"\0"))
    return file.getvalue()


@pytest.mark.parametrize("seconds", [2, 30, 64])
def test_all_of_it_is_heard(transcribe, seconds):
    heard = transcribe(recording(seconds)).json()
    assert heard["duration"] == seconds
    assert heard["segments"][-1]["end"] > seconds - 1


def test_what_is_no_sound_is_refused_by_name(transcribe):
    answer = transcribe(bytes(range(256)) * 10)
    assert (answer.status_code, "talk.wav" in answer.text) == (400, True)


def test_the_server_outlives_its_decoder(server, transcribe):
    def decoders():
        with suppress(psutil.NoSuchProcess):
            children = psutil.Process(server.process.pid).children()
            children = [each for each in children if "dragoman.engines.runtime.child" in each.cmdline()]
            return [
                each for each in children if any("libavcodec" in part.path for part in each.memory_maps())
            ]
        return []

    assert transcribe(recording(2)).is_success
    [decoder] = eventually(lambda: len(found := decoders()) == 1 and found)
    decoder.kill()
    eventually(lambda: decoder.status() == psutil.STATUS_ZOMBIE and decoder.num_threads() == 1)
    assert transcribe(recording(2)).is_success
