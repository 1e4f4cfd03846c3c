"""Words into speakers' passages, and those into files."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.audio.captions import subtitles
from dragoman.engines.passages import retimed, reworded
from dragoman.engines.speakers.attribution import attributed, shared_out
from dragoman.engines.speech.clauses import sentences_of
from dragoman.flow import Message
from dragoman.flow.meta import Passage
from dragoman.models.tasks import split_words
from dragoman.pipelines.jobs.recordings import attachment_of, passages_in


def heard(text):
    """Each word takes half a second."""
    return sentences_of([(at / 2, (at + 1) / 2, word) for at, word in enumerate(split_words(text))], "en")


def said(passages):
    return [(each.speaker, each.text) for each in passages]


def test_a_change_of_speaker_ends_a_sentence_and_a_cue():
    passages = attributed(heard("What I meant was no you did not."), [(0, 2, "S1"), (2, 4, "S2")])
    assert said(passages) == [("S1", "What I meant was"), ("S2", "no you did not.")]
    assert subtitles.render(passages, "vtt").split("\n\n")[1:3] == [
        "00:00:00.000 --> 00:00:02.000\n<v S1>What I meant was",
        "00:00:02.000 --> 00:00:04.000\n<v S2>no you did not.",
    ]
    assert "S1" not in subtitles.render(passages, "srt")


@pytest.mark.parametrize("change", [1.1, 1.5, 1.9])
def test_a_change_near_the_end_of_a_sentence_is_moved_there(change):
    passages = attributed(heard("Are you well? I am fine."), [(0, change, "S1"), (change, 3, "S2")])
    assert said(passages) == [("S1", "Are you well?"), ("S2", "I am fine.")]


@pytest.mark.parametrize(
    "turns", [[(0, 4, "S1"), (1, 3, "S2")], [(0, 2, "S1"), (2, 2.5, "S2"), (2.5, 4, "S1")]]
)
def test_a_listeners_murmur_does_not_break_a_sentence(turns):
    assert [each.speaker for each in attributed(heard("We built it over seven very long years."), turns)] == [
        "S1"
    ]


def test_words_in_no_turn_go_to_the_nearest_and_words_with_no_times_are_spread():
    assert said(attributed(heard("Yes."), [(-9, -8, "S1"), (0.8, 2, "S2")])) == [("S2", "Yes.")]
    untimed = attributed([Passage(0, 4, "Are you well? I am very well.")], [(0, 1.6, "S1"), (1.6, 4, "S2")])
    assert (said(untimed), untimed[0].words) == ([("S1", "Are you well?"), ("S2", "I am very well.")], ())


@given(
    st.lists(st.sampled_from(["so", "Yes.", "well,", "No?"]), min_size=1, max_size=20),
    st.lists(
        st.tuples(st.floats(0, 10), st.floats(0, 3), st.sampled_from(["S1", "S2", "S3"])),
        min_size=1,
        max_size=6,
    ),
)
def test_every_word_is_kept_in_order_and_has_a_speaker(words, turns):
    passages = attributed(
        heard(" ".join(words)), [(start, start + length, name) for start, length, name in turns]
    )
    assert " ".join(each.text for each in passages).split() == words
    assert {each.speaker for each in passages} <= {name for *_, name in turns}


EXCHANGE = [Passage(0, 1, "Are you well?", speaker="S1"), Passage(1, 2, "I am fine", speaker="S2")]


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        ("Are you well today? I am fine.", ["Are you well today?", "I am fine."]),
        ("Are you well? Yes. I am fine.", ["Are you well?", "Yes. I am fine."]),
        ("Hello. Are you OK? I am.", ["Hello. Are you OK?", "I am."]),
    ],
)
def test_a_correction_leaves_each_speaker_their_own_words(edited, expected):
    assert said(shared_out(edited, EXCHANGE, " ")) == list(zip(["S1", "S2"], expected, strict=True))


def test_a_translation_keeps_speakers_and_one_text_made_of_two_has_none():
    message = Message("Are you well? I am fine", {"start": 0, "end": 2, "passages": EXCHANGE})
    assert said(reworded(message, ["Gut?", "Ja"], "de").known["passages"]) == [("S1", "Gut?"), ("S2", "Ja")]
    assert said(retimed(Message("Both", message.meta)).known["passages"]) == [(None, "Both")]
    assert said(retimed(Message("One", {**message.meta, "passages": EXCHANGE[:1]})).known["passages"]) == [
        ("S1", "One")
    ]


def test_attachments_are_read_with_speakers_and_as_the_release_wrote_them():
    assert said(passages_in(attachment_of(EXCHANGE))) == said(EXCHANGE)
    assert passages_in(b'[[0, 1, "Hi", [[0, 1, "Hi"]]]]') == [Passage(0, 1, "Hi", [(0, 1, "Hi")])]
