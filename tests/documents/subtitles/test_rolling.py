import re
from itertools import pairwise
from pathlib import Path

import pysubs2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman.documents.subtitles import ass, srt, vtt
from dragoman.documents.subtitles.conversion import converted
from tests.documents.kit import HOSTILE, backwards, rewritten, texts
from tests.documents.subtitles.films import film, shown

YOUTUBE = Path(__file__).with_name("rolling.vtt").read_text()
SAID = "today we will bake a cake with apples from the garden and some sugar"
GERMAN = "heute backen wir einen Kuchen mit Äpfeln aus dem Garten und etwas Zucker"
LINES = ["heute backen wir einen Kuchen", "mit Äpfeln aus dem Garten", "und etwas Zucker"]


def screens(text):
    cues = re.split(r"(?:\n\d+)?\n.*-->.*\n", re.sub(r"<[^<>]*>", "", text))[1:]
    return [[line for line in cue.split("\n") if line.strip()] for cue in cues]


def rolled(one, two, three):
    return [[one], [one], [one, two], [two], [two, three]]


def test_each_line_is_translated_once_and_repeated():
    assert texts(vtt.walk, YOUTUBE) == [SAID]
    written = rewritten(vtt.walk, YOUTUBE, {SAID: GERMAN}.get)
    assert screens(written) == rolled(*LINES)
    assert "\nund<00:00:06.500><c> etwas</c><00:00:07.000><c> Zucker</c>\n" in written
    assert screens(converted(written, "vtt", "srt")) == rolled(*LINES)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_only_the_words_and_the_language_change(end):
    source = YOUTUBE.replace("\n", end)
    assert rewritten(vtt.walk, source).lower() == source.lower().replace("language: en", "language: de")


def test_lines_roll_in_the_other_formats():
    subrip = converted(YOUTUBE, "vtt", "srt")
    assert screens(rewritten(srt.walk, subrip, {SAID: GERMAN}.get)) == rolled(*LINES)
    written = rewritten(ass.walk, pysubs2.SSAFile.from_string(subrip).to_string("ass"), {SAID: GERMAN}.get)
    assert [event.plaintext.split("\n") for event in pysubs2.SSAFile.from_string(written)] == rolled(*LINES)


def test_greys_that_show_confidence_do_not_part_a_sentence():
    first = "<c.colorE5E5E5>we<00:00.300><c> will</c></c><c.colorCCCCCC><00:00.600><c> bake</c></c>"
    cues = [first, "<c.colorCCCCCC>we will bake\n</c>a<00:01.500><c> cake</c>"]
    assert texts(vtt.walk, film(*cues)) == ["we will bake a cake"]
    assert [cue.lower() for cue in shown(cues, str.upper, vtt.walk)] == [cue.lower() for cue in cues]


def test_three_lines_roll_with_sounds_and_speakers():
    cues = ["[Music]", "[Music]\n>> a b", "[Music]\n>> a b\nc d", ">> a b\nc d\n>> e f"]
    assert texts(srt.walk, film(*cues)) == ["[Music]", "a b c d", "e f"]
    assert shown(cues, backwards)[2:] == ["[Music]\n>> d c\nb a", ">> d c\nb a\n>> f e"]


def test_a_line_that_grows_is_never_joined_to_itself():
    cues = ["we", "we will bake", "we will bake\na", "we will bake\na cake"]
    assert sorted(texts(srt.walk, film(*cues))) == ["a", "we", "we will bake a cake"]
    assert shown(cues, backwards) == ["we", "cake a bake", "cake a bake\na", "cake a bake\nwill we"]


def test_a_highlight_moves_through_one_translation():
    cues = ["<u>one</u> two six", "one <u>two</u> six", "one two <u>six</u>"]
    assert texts(srt.walk, film(*cues)) == ["one two six"]
    assert shown(cues, str.upper) == ["<u>ONE</u> TWO SIX", "ONE <u>TWO</u> SIX", "ONE TWO <u>SIX</u>"]


@pytest.mark.parametrize(
    ("cues", "units"),
    [
        (["No!", "No!"], ["No!", "No!"]),
        (["Where is\nJohn?", "John?"], ["Where is John?", "John?"]),
        (["<v A>hello", "<v B>hello"], ["hello", "hello"]),
    ],
)
def test_what_is_said_again_is_translated_again(cues, units):
    assert texts(vtt.walk, film(*cues)) == units


@settings(derandomize=True, max_examples=60, deadline=None)
@given(engine=HOSTILE, lengths=st.lists(st.integers(1, 6), min_size=3, max_size=6))
def test_whatever_the_answer_a_line_rolls_up_unchanged(engine, lengths):
    lines = [" ".join([f"w{number}"] * length) for number, length in enumerate(lengths)]
    written = shown([f"{above}\n{below}" for above, below in pairwise(lines)], engine)
    pairs = [cue.split("\n") for cue in written]
    assert [below for _, below in pairs[:-1]] == [above for above, _ in pairs[1:]]
