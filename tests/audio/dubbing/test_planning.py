"""When lines are said, and in whose voices."""

import math
from itertools import combinations, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.audio.dubbing.casting import cast
from dragoman.audio.dubbing.timing import BREATH, EARLIEST, FASTEST, placed

VOICES = [("heart", 211.0), ("michael", 116.0), ("bella", 195.0), ("fenrir", 146.0)]


def delivered(lines):
    """Of lines that are (due, seconds)."""
    before, made = None, []
    for (due, seconds), (until, _) in pairwise([*lines, (math.inf, 0)]):
        made.append(before := placed(seconds, due, until, before))
    return made


@given(st.lists(st.tuples(st.floats(0, 60), st.floats(0.1, 10)), min_size=1).map(sorted))
def test_no_line_overlaps_is_cut_short_stretched_or_rushed(lines):
    made = delivered(lines)
    for (due, seconds), each in zip(lines, made, strict=True):
        assert 1 <= each.speed <= FASTEST
        assert each.start >= max(due - EARLIEST, 0)
        assert (each.end - each.start) * each.speed == pytest.approx(seconds)
    assert all(after.start >= before.end + BREATH for before, after in pairwise(made))


def test_a_line_borrows_silence_then_hurries_then_begins_early_and_lateness_is_made_up():
    lines = [(0, 4.5), (5, 6), (10, 1), (15, 6.8), (20, 9), (25, 4), (30, 1)]
    made = delivered(lines)
    assert [round(each.start - due, 1) for (due, _), each in zip(lines, made, strict=True)] == [
        *(0, 0, 0, -0.1, 0, 1.7, 0)
    ]
    assert [round(each.speed, 2) for each in made] == [1, 1.22, 1, 1.35, 1.35, 1.26, 1]


def pitches_of(speakers, voices):
    chosen = cast(speakers, voices)
    return {speaker: dict(voices)[each.name] * each.shift for speaker, each in chosen.items()}


def semitones(first, second):
    return abs(12 * math.log2(first / second))


def test_a_voice_of_like_pitch_is_taken_as_it_is():
    assert {
        speaker: (each.name, each.shift) for speaker, each in cast({"a": 110, "b": 220}, VOICES).items()
    } == {
        "a": ("michael", 1),
        "b": ("heart", 1),
    }


@pytest.mark.parametrize("voices", [VOICES, VOICES[:1]])
@given(st.floats(85, 280))
def test_a_lone_speaker_gets_their_own_pitch(voices, pitch):
    assert semitones(pitches_of({"a": pitch}, voices)["a"], pitch) < 2


@pytest.mark.parametrize("voices", [VOICES, VOICES[:1]])
@given(st.lists(st.none() | st.floats(50, 500), min_size=2, max_size=10))
def test_up_to_ten_speakers_all_sound_different(voices, pitches):
    heard = pitches_of(dict(enumerate(pitches)), voices).values()
    assert all(semitones(*pair) > 1.1 for pair in combinations(heard, 2))
    assert all(75 < each < 300 for each in heard)
