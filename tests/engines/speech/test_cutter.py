import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.engines.speech import vad
from dragoman.engines.speech.cutter import FRAME, Cutter
from dragoman.engines.speech.vad import Silero
from dragoman.flow import Audio
from tests.support import speech


def cut(voiced, step=1000, pause=0.5, longest=3.0):
    """Each sample holds the number of its frame, so that a stretch shows what it was made of."""
    cutter, stretches = Cutter(pause, longest), []
    for first in range(0, len(voiced), step):
        flags = voiced[first : first + step]
        pcm = np.repeat(np.arange(first, first + len(flags), dtype="<i2"), FRAME).tobytes()
        stretches += cutter.feed(pcm, [float(flag) for flag in flags])
    return stretches + cutter.finish()


def frames(stretch):
    return np.frombuffer(stretch.audio.pcm, "<i2")[::FRAME].tolist()


def test_a_pause_ends_a_stretch_and_silence_is_left_out():
    first, second = cut([0] * 100 + [1] * 20 + [0] * 100 + [1] * 20)
    assert frames(first) == list(range(90, 130))
    assert frames(second) == list(range(210, 240))
    assert first.start == pytest.approx(90 * FRAME / 16000)
    assert first.spoken() == pytest.approx(20 * FRAME / 16000)


def test_a_click_is_not_speech():
    assert cut([0] * 50 + [1] * 2 + [0] * 50) == []


def test_a_stretch_that_grows_too_long_is_cut_in_its_longest_late_pause():
    first, second = cut([1] * 60 + [0] * 4 + [1] * 6 + [0] * 8 + [1] * 40)
    assert (frames(first)[-1], frames(second)[0]) == (73, 74)


def test_the_last_samples_are_kept_though_they_fill_no_frame():
    cutter = Cutter(0.5, 3.0)
    assert cutter.feed(bytes(2 * (20 * FRAME + 7)), [1.0] * 20) == []
    assert [len(stretch.audio.pcm) for stretch in cutter.finish()] == [2 * (20 * FRAME + 7)]


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(8, 150)), max_size=6), st.integers(1, 70))
def test_speech_is_neither_lost_nor_doubled_however_it_arrives(runs, step):
    voiced = [flag for quiet, loud in runs for flag in [0] * quiet + [1] * loud]
    stretches = cut(voiced, step)
    assert stretches == cut(voiced)
    kept = [frame for stretch in stretches for frame in frames(stretch)]
    assert kept == sorted(set(kept))
    assert set(kept) >= {frame for frame, flag in enumerate(voiced) if flag}
    assert all(stretch.audio.seconds <= 3.0 for stretch in stretches)


def test_the_detector_gives_the_same_answers_however_the_sound_is_cut():
    samples = Audio(speech.silence(1) + speech.pcm(speech.HELLO), 16000).samples
    whole, detector = Silero()(samples), Silero()
    pieces = [p for start in range(0, len(samples), 161) for p in detector(samples[start : start + 161])]
    assert pieces == pytest.approx(whole, abs=1e-4)
    assert max(whole[:25]) < 0.1
    assert np.mean(whole[40:]) > 0.7


def test_a_recording_of_unknown_language_is_cut_at_shorter_pauses():
    hello, pause = Audio(speech.pcm(speech.HELLO), 16_000), Audio(bytes(2 * 32_000), 16_000)
    counts = [len(list(vad.stretches([hello, pause, hello], one_language=known))) for known in (True, False)]
    assert counts == [1, 2]
