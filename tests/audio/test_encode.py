import errno
import io
import json
import subprocess
import wave

import numpy as np
import pytest

from dragoman.audio.decoding.recording import RATE
from dragoman.audio.encode import SPEECH_FORMATS, SpeechWriter
from dragoman.errors import InputError
from dragoman.flow import Audio
from tests.audio.signals import assert_heard, ffmpeg, hear, sweep

every_format = pytest.mark.parametrize("kind", SPEECH_FORMATS)


def speak(file, kind, *chunks):
    with SpeechWriter(file, kind) as writer:
        for chunk in chunks:
            writer.write(chunk)
    return file


def tone(seconds, rate):
    return Audio.from_samples(sweep(seconds, rate), rate)


@every_format
def test_chunks_at_any_rate_come_back_as_one_sound(kind):
    pieces = [Audio.from_samples(part, 22_050) for part in np.split(sweep(2, 22_050), [1, 300, 20_000])]
    file = speak(io.BytesIO(), kind, Audio(b"", 8000), *pieces, tone(1, 48_000), tone(1, 22_050))
    heard = Audio(ffmpeg("-i", "-", "-ar", RATE, "-f", "s16le", "-", stdin=file.getvalue()), RATE).samples
    assert_heard(heard, np.concatenate([sweep(2), sweep(1), sweep(1)]))

    file.seek(0)
    heard, recording = hear(file)
    assert len(heard) == pytest.approx(4 * RATE, abs=1)
    assert recording.seconds == pytest.approx(4, abs=0.01)


def test_a_wav_holds_exactly_what_it_was_given():
    file = speak(io.BytesIO(), "wav", tone(1, 22_050), tone(2, 22_050))
    with wave.open(io.BytesIO(file.getvalue())) as wav:
        assert (wav.getnchannels(), wav.getframerate(), wav.getnframes()) == (1, 22_050, 66_150)
        assert wav.readframes(66_150) == tone(1, 22_050).pcm + tone(2, 22_050).pcm


@pytest.mark.parametrize("rate", [8000, 20_000, 96_000])
@pytest.mark.parametrize("kind", ["mp3", "ogg"])
def test_the_rate_is_fitted_to_the_codec(kind, rate):
    heard, _ = hear(io.BytesIO(speak(io.BytesIO(), kind, tone(1, rate)).getvalue()))
    assert len(heard) == RATE
    assert_heard(heard, sweep(1))


@every_format
def test_writing_nothing_gives_a_valid_file(tmp_path, kind):
    path = tmp_path / f"empty.{kind}"
    with path.open("wb") as file:
        speak(file, kind)
    probe = ["ffprobe", "-v", "error", "-show_format", "-of", "json", path]
    found = json.loads(subprocess.run(probe, capture_output=True, check=True).stdout)["format"]
    assert found["format_name"] == kind
    assert float(found["duration"]) < 0.3
    assert not hear(path)[0].any()
    if kind == "wav":
        with wave.open(str(path)) as wav:
            assert not any(wav.readframes(RATE))


@every_format
def test_sound_is_written_as_it_comes_even_to_a_pipe(kind):
    class Outlet(io.BytesIO):
        def seekable(self):
            return False

    file = Outlet()
    with SpeechWriter(file, kind) as writer:
        writer.write(tone(10, RATE))
        early = file.tell()
    assert early > file.tell() / 2
    assert_heard(hear(io.BytesIO(file.getvalue()))[0], sweep(10), within=0.1)


@every_format
def test_a_full_disk_is_an_error(capfd, kind):
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space left"):
        speak(Full(), kind, tone(1, RATE))
    assert capfd.readouterr().err == ""


def test_an_unknown_format_is_refused_with_the_choices():
    with pytest.raises(InputError, match="wav, mp3, ogg, flac"):
        SpeechWriter(io.BytesIO(), "midi")
