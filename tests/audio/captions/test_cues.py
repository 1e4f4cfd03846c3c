import unicodedata
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman.audio.captions.linebreak import columns
from dragoman.audio.captions.subtitles import cues
from dragoman.flow.meta import Passage

quick = settings(derandomize=True, database=None, deadline=None, max_examples=100)

URL = "https://example.com/a/very/long/path/that/no/line/can/hold?page=2"
SPACED = [
    " a",
    " the",
    " house,",
    " extraordinarily",
    " done.",
    " Why?",
    " Dr.",
    " cafe\u0301",
    " 안녕하세요",
]
UNSPACED = ["今日", "は", "天气很好。", "「散歩」", "東京、", "ちょっと", "น้ำ", "ที่นี่", "เพื่อน", "👩‍👩‍👧"]


@st.composite
def speech(draw):
    """Passages in order, in mixed scripts, with and without word times."""
    passages, now = [], 0.0
    word = st.tuples(
        st.sampled_from([*SPACED, *UNSPACED, f" {URL} "]),
        st.sampled_from([0, 0, 0, 0.4, 3]),
        st.sampled_from([0.05, 0.2, 0.5]),
    )
    for _ in range(draw(st.integers(1, 3))):
        words = []
        for text, pause, seconds in draw(
            st.lists(word, min_size=draw(st.sampled_from([1, 25])), max_size=40)
        ):
            words.append((now + pause, now := now + pause + seconds, text))
        text = "".join(text for _, _, text in words)
        passages.append(Passage(words[0][0], now, text, words if draw(st.booleans()) else ()))
    return passages


times = st.floats(-5, 50)
disorder = st.lists(
    st.builds(Passage, times, times, st.text(), st.lists(st.tuples(times, times, st.text()), max_size=4)),
    max_size=4,
)


def ink(passages):
    text = "".join(passage.text for passage in passages)
    return [c for c in text if not c.isspace() and unicodedata.category(c) != "Cc"]


def timed(text, seconds=0.3, pauses=None):
    words, now = [], 0.0
    for word in text.split():
        now += (pauses or {}).get(word, 0)
        words.append((now, now := now + seconds, f" {word}"))
    return Passage(0, now, text, words)


def texts(*passages):
    return [cue.text for cue in cues(passages)]


@quick
@given(speech() | disorder)
def test_cues_keep_the_text_and_never_overlap(passages):
    shown = cues(passages)
    assert ink(shown) == ink(passages)
    assert all(cue.start >= 0 and 0 < round(cue.end - cue.start, 3) <= 7 for cue in shown)
    assert all(cue.end <= following.start for cue, following in pairwise(shown))
    assert all(cue.text.count("\n") <= 1 and all(map(str.strip, cue.text.split("\n"))) for cue in shown)


@quick
@given(speech())
def test_cues_are_readable(passages):
    shown = cues(passages)
    for line in (line for cue in shown for line in cue.text.split("\n")):
        assert columns(line) <= 42 or line == URL
        assert line[0] not in "。、」ょっำ\u200d"
        assert line[-1] not in "「เ\u200d"
        assert not unicodedata.category(line[0]).startswith("M")
    assert sum(cue.text.count(URL) for cue in shown) == sum(p.text.count(URL) for p in passages)
    for cue, following in pairwise([*shown, None]):
        assert cue.end - cue.start > 0.999 or cue.end == following.start


@quick
@given(st.lists(st.tuples(st.floats(0, 3), st.floats(0.15, 1)), min_size=1, max_size=40))
def test_each_word_is_on_screen_while_it_is_spoken(rhythm):
    words, now = [], 0.0
    for index, (pause, seconds) in enumerate(rhythm):
        words.append((now + pause, now := now + pause + seconds, f" word{index}"))
    shown = cues([Passage(words[0][0], now, "".join(text for _, _, text in words), words)])
    for start, end, text in words:
        [cue] = [cue for cue in shown if text.strip() in cue.text.split()]
        assert cue.start - 0.002 <= start <= end <= cue.end + 0.002


@pytest.mark.parametrize(
    ("text", "width"), [("abc", 3), ("日本語。", 8), ("e\u0301", 1), ("ที่นี่", 2), ("한글", 4)]
)
def test_columns_are_what_the_eye_sees(text, width):
    assert columns(text) == width


def test_a_sentence_end_is_preferred_to_a_clause_and_a_clause_to_a_word():
    first = "We left at dawn, and walked all day along the river."
    second = "By evening, we had reached the old mill."
    assert [text.replace("\n", " ") for text in texts(timed(f"{first} {second}"))] == [first, second]
    clauses = "We left at dawn with very little food, and then we walked all day along the river to the mill"
    assert texts(timed(clauses))[0] == "We left at dawn with very little food,"


def test_a_pause_is_the_next_best_place():
    text = "we left at dawn with very little food then we walked all day along the river to the old mill"
    assert texts(timed(text, pauses={"then": 0.5}))[1].startswith("then")


def test_words_are_not_shown_long_before_they_are_said():
    shown = cues([timed("and the winner is Maria", pauses={"Maria": 4})])
    assert [(cue.start, cue.text) for cue in shown] == [(0, "and the winner is"), (5.2, "Maria")]


def test_a_title_stays_with_its_name():
    assert "Mr. Lee" in texts(timed("The bill was handed over to Mr. Lee at the end of the meal"))[0]


def test_cues_and_lines_are_even():
    assert texts(Passage(0, 5, "word " * 20)) == ["word word word word word\nword word word word word"] * 2


def test_french_punctuation_stays_with_its_word():
    for padding in range(1, 40):
        shown = texts(
            Passage(0, 6, f"{'a' * padding} il a dit « oui » vraiment ? bon alors : partons vite !")
        )
        assert not any(line[0] in "»?:!" or line[-1] == "«" for text in shown for line in text.split("\n"))


def test_japanese_breaks_after_a_particle():
    assert texts(Passage(0, 5, "私は仕事がたくさん残っていたので断らなければなりませんでした。")) == [
        "私は仕事がたくさん残っていたので\n断らなければなりませんでした。"
    ]


def test_a_translation_shares_its_time_by_length():
    first, second = cues([Passage(10, 19, f"{'Aaaa ' * 7}Aaaa. {'Bbbb ' * 15}Bbbb.")])
    assert (first.start, second.end) == (10, 19)
    assert first.end == second.start == pytest.approx(13, abs=0.05)


def test_a_cue_lingers_for_reading_only_where_there_is_room():
    text = "x" * 34
    shown = cues([Passage(0, 0.5, text), Passage(1.5, 2, text), Passage(10, 10.2, "No.")])
    assert [(cue.start, cue.end) for cue in shown] == [(0, 1.5), (1.5, 3.5), (10, 11)]


def test_a_few_words_over_a_long_time_stay_one_cue():
    assert cues([Passage(0, 30, "Thank you.")]) == [Passage(0, 7, "Thank you.")]
