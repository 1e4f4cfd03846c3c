import io

import numpy as np
import pytest

from dragoman.audio.decoding.microphones import open_recording, turns_within
from dragoman.audio.decoding.recording import RATE
from dragoman.errors import InputError
from tests.audio.signals import ffmpeg, wav_bytes


def speaking(*seconds, level=0.2, seed=0):
    """Five seconds of a quiet room, with loud noise in those that are named."""
    gains = np.repeat([level if second in seconds else 0.0005 for second in range(5)], RATE)
    return np.random.default_rng(seed).normal(0, 1, 5 * RATE) * gains


def turns(data, parts="channels", track=None):
    with open_recording(io.BytesIO(data), "a.wav", track, parts) as recording:
        assert sum(chunk.seconds for chunk in recording) == pytest.approx(5, abs=0.01)
        return recording.turns


def test_the_loudest_microphone_has_the_turn_and_an_unused_one_has_none():
    ann, bob = speaking(0, 3), speaking(1, level=0.05, seed=1)
    hiss = np.random.default_rng(2).normal(0, 0.06, 5 * RATE)
    found = turns(wav_bytes(ann + 0.3 * bob, hiss, bob + 0.3 * ann))
    assert found == [(0, 1, "S1"), (1, 2, "S3"), (3, 4, "S1")]
    assert (turns_within(found, 1.5, 3.5), turns_within(found, 2, 3)) == (found[1:], [])


def test_tracks_of_different_lengths_and_rates_are_heard_in_step(tmp_path):
    (tmp_path / "1.wav").write_bytes(wav_bytes(speaking(1)[: 3 * RATE]))
    (tmp_path / "2.wav").write_bytes(wav_bytes(speaking(0, 4)))
    inputs = "-i", tmp_path / "1.wav", "-i", tmp_path / "2.wav", "-map", 0, "-map", 1
    ffmpeg(*inputs, "-ar:a:1", 48000, "-c:a", "flac", tmp_path / "a.mka")
    found = turns((tmp_path / "a.mka").read_bytes(), "tracks")
    loud = [(round(start), round(end), name) for start, end, name in found if end - start > 0.5]
    assert [each for each in loud if each[0] != 2] == [(0, 1, "S2"), (1, 2, "S1"), (4, 5, "S2")]


@pytest.mark.parametrize(
    ("bobs", "warned"), [((1, 3), []), ((1, 2), ["about 2 s of a.wav, first at 0:00:02"])]
)
def test_talking_at_once_is_warned_of_and_crosstalk_is_not(bobs, warned):
    ann, bob = speaking(0, 2), speaking(*bobs, level=0.15, seed=1)
    crosstalk = 0.15 if warned else 0.5
    data = wav_bytes(ann + crosstalk * bob, bob + crosstalk * ann)
    with open_recording(io.BytesIO(data), "a.wav", None, "channels") as recording:
        assert len(recording.warnings) == len(warned)
        assert all(part in each.message for part, each in zip(warned, recording.warnings, strict=True))


def test_silence_has_no_turns():
    assert turns(wav_bytes(np.zeros(5 * RATE), np.zeros(5 * RATE))) == []


@pytest.mark.parametrize(
    ("channels", "parts", "track", "cause"),
    [
        (1, "channels", None, "has only one channel; use --speakers"),
        (2, "tracks", None, "has only one sound track"),
        (2, "tracks", 1, "name no track"),
        (2, "channels", None, "the channels of a.wav carry the same sound"),
        (17, "channels", None, "at most 16"),
    ],
)
def test_parts_that_cannot_be_speakers_are_refused(channels, parts, track, cause):
    with pytest.raises(InputError, match=cause):
        turns(wav_bytes(*[speaking(1)] * channels), parts, track)
