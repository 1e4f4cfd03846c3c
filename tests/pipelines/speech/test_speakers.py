"""Speakers in recordings, with the real models that default settings give."""

import io
import os
import threading

import numpy as np
import pytest

from dragoman import BlockingDragoman, InputError
from dragoman.errors import TooLarge
from tests.audio.signals import wav_bytes
from tests.support.speech import HELLO, mistakes, save
from tests.support.speech.conversation import LINES, conversation, line


def test_a_translation_has_its_speakers_in_segments_and_in_files(dragoman, tmp_path):
    path, heard = save(tmp_path / "a.wav", conversation(0, 1, 2, 4)), []
    done = dragoman.translate_file(
        path, "de", source="en", speakers=True, output=tmp_path / "a.txt", on_segment=heard.append
    )
    [result] = done.translations
    assert [each.speaker for each in heard if not each.target] == ["S1", "S2", "S3", "S2"]
    assert [each.speaker for each in result.segments] == ["S1", "S2", "S3", "S2"]
    assert (tmp_path / "a.txt").read_text().splitlines() == [
        f"{each.speaker}: {each.text}" for each in result.segments
    ]
    assert result.engine.startswith("onnx-community/pyannote-segmentation-3.0 + ")


def test_one_speaker_has_one_label_and_music_has_none(dragoman):
    assert {each.speaker for each in dragoman.transcribe(HELLO, source="en", speakers=True).segments} == {
        "S1"
    }
    time = np.arange(8000) / 16_000
    notes = [
        sum(np.sin(2 * np.pi * hertz * k * time) / k for k in (1, 2, 3)) * np.exp(-4 * time)
        for hertz in (262, 330, 392)
    ]
    tune = io.BytesIO(wav_bytes(0.3 * np.concatenate(notes * 3)))
    assert dragoman.transcribe(tune, speaker_count=2).segments == ()


def test_channels_from_a_pipe_are_speakers_and_crosstalk_is_written_once(dragoman):
    ann, bob = (np.frombuffer(line(number), "<i2") / 32768 for number in (0, 1))
    left, right = np.concatenate([0.3 * np.roll(ann, 90), bob]), np.concatenate([ann, 0.3 * np.roll(bob, 90)])
    reading, writing = os.pipe()

    def send():
        with os.fdopen(writing, "wb") as pipe:
            pipe.write(wav_bytes(left, right))

    threading.Thread(target=send).start()
    with os.fdopen(reading, "rb") as pipe:
        heard = dragoman.transcribe(pipe, source="en", speakers_from="channels")
    assert [each.speaker for each in heard.segments] == ["S2", "S1"]
    assert mistakes(f"{LINES[0][1]} {LINES[1][1]}", heard.transcript) <= 2


def test_the_speech_that_waits_on_the_disk_is_limited():
    with (
        BlockingDragoman(settings={"limits": {"upload": 20_000}}) as small,
        pytest.raises(TooLarge, match=r"limits\.upload"),
    ):
        small.transcribe(HELLO, speakers=True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"speaker_count": 0}, "from 1 to 100"),
        ({"speakers": 2}, "give their number as speaker_count"),
        ({"speakers_from": "rooms"}, "tracks or channels"),
        ({"speakers_from": "tracks", "speaker_count": 2}, "give no number"),
    ],
)
def test_bad_options_are_refused(dragoman, options, cause):
    with pytest.raises(InputError, match=cause):
        dragoman.transcribe(HELLO, **options)
