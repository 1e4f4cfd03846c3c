import numpy as np
import pytest

from dragoman.audio import pitch
from dragoman.flow import Audio
from tests.support.speech import HELLO, pcm


@pytest.mark.parametrize("hertz", [70, 110, 225, 380])
def test_a_buzz_is_measured_even_without_its_fundamental(hertz):
    time = np.arange(22_050) / 22_050
    buzz = sum(np.sin(2 * np.pi * hertz * harmonic * time) for harmonic in range(2, 7)) / 10
    assert pitch.typical(pitch.contour(Audio.from_samples(buzz, 22_050))) == pytest.approx(hertz, rel=0.02)


@pytest.mark.parametrize(
    "samples", [np.zeros(0), np.zeros(9000), np.random.default_rng(0).normal(0, 0.1, 9000)]
)
def test_silence_and_noise_have_no_pitch_and_can_be_shifted(samples):
    audio = Audio.from_samples(samples, 16_000)
    assert pitch.typical(pitch.contour(audio)) is None
    assert len(pitch.shifted(audio, 0.7).pcm) == len(audio.pcm)


@pytest.mark.parametrize("ratio", [0.5, 0.8, 1.25])
def test_speech_is_shifted_at_the_same_tempo(ratio):
    audio = Audio(pcm(HELLO), 16_000)
    shifted = pitch.shifted(audio, ratio)
    before, after = pitch.contour(audio), pitch.contour(shifted)
    both = (before > 0) & (after > 0)
    assert shifted.seconds == audio.seconds
    assert both.sum() > 0.6 * (before > 0).sum()
    assert np.median(after[both] / before[both]) == pytest.approx(ratio, rel=0.03)
