"""Voices into speakers, with made-up voiceprints."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman.engines.speakers.clustering import speakers_of
from dragoman.engines.speakers.survey import Voice
from dragoman.models import Need
from dragoman.models.families.wespeaker import Wespeaker

MODEL = Wespeaker("cosine", Path(), Need.voiceprints())
PEOPLE = np.linalg.qr(np.random.default_rng(0).normal(size=(300, 300)))[0]


def voice(place, person, seconds=3.0, *, like=None, window=None, column=0):
    """Two of one person's have a cosine of about 0.7. One that is `like` another's is halfway to theirs."""
    vector = PEOPLE[person] + np.random.default_rng(place).normal(0, 0.037, 300)
    vector += 0 if like is None else PEOPLE[like]
    unit = (vector / np.linalg.norm(vector)).astype(np.float32)
    return Voice(place if window is None else window, column, ((place, place + 1),), seconds, unit)


def in_order(people):
    numbers = {person: number for number, person in enumerate(dict.fromkeys(people))}
    return [numbers[person] for person in people]


@settings(max_examples=30)
@given(st.lists(st.integers(0, 9), max_size=40), st.booleans())
def test_people_are_numbered_as_they_first_speak(people, counted):
    voices = [voice(place, person) for place, person in enumerate(people)]
    assert speakers_of(voices, MODEL, len(set(people)) if counted else None) == in_order(people)


@pytest.mark.parametrize("count", [None, 10])
def test_one_who_returns_after_an_hour_has_the_same_number(count):
    people = [0] * 20 + list(np.random.default_rng(1).integers(1, 10, 900)) + [0]
    voices = [voice(place, person) for place, person in enumerate(people)]
    assert speakers_of(voices, MODEL, count) == in_order(people)


def test_more_people_than_the_pool_holds_are_all_given_a_speaker():
    found = speakers_of([voice(person, person, 4) for person in range(260)], MODEL)
    assert (len(found), len(set(found))) == (260, 200)


@pytest.mark.parametrize("count", [None, 2])
def test_a_cough_is_no_speaker(count):
    voices = [*(voice(place, place % 2) for place in range(8)), voice(8, 7, 1.1)]
    assert set(speakers_of(voices, MODEL, count)) == {0, 1}


def test_a_count_parts_like_voices_and_joins_unlike_ones():
    alike = [voice(place, 1 + place % 2, like=0) for place in range(8)]
    alike = [Voice(each.window, 0, each.spoken, 3, each.voiceprint * np.float32(1.2)) for each in alike]
    assert (speakers_of(alike, MODEL), speakers_of(alike, MODEL, 2)) == ([0] * 8, [0, 1] * 4)
    assert speakers_of([voice(place, place) for place in range(3)], MODEL, 1) == [0, 0, 0]
    assert speakers_of([voice(0, 0, 0.4)], MODEL, 5) == [0]


@pytest.mark.parametrize(("column", "expected"), [(0, 0), (1, 1)])
def test_the_segmentation_settles_a_doubtful_voice(column, expected):
    voices = [
        voice(0, 0),
        voice(1, 1),
        voice(2, 0, window=2),
        voice(3, 0, 0.5, like=1, window=2, column=column),
    ]
    assert speakers_of(voices, MODEL) == [0, 1, 0, expected]
