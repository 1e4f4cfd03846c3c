import re

import pysubs2
import pytest
from hypothesis import given, settings

from dragoman.audio.captions.subtitles import render
from dragoman.documents.subtitles import ass, srt, vtt
from dragoman.documents.subtitles.conversion import converted
from dragoman.errors import InputError, TooLarge
from dragoman.flow.meta import Passage
from tests.documents.kit import HOSTILE, backwards, rewritten, texts
from tests.documents.subtitles.films import film, shown
from tests.support.paths import ROOT

WALKS = {"srt": srt.walk, "vtt": vtt.walk, "ass": ass.walk}
SAMPLES = {name: (ROOT / f"tests/documents/samples/sample.{name}").read_text() for name in WALKS}
SENTENCE = "When the rain had stopped, we walked down to the old harbour together."


@pytest.mark.parametrize("name", WALKS)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_only_the_words_change(name, end):
    source = SAMPLES[name].replace("\n", end)
    assert rewritten(WALKS[name], source, str) == rewritten(WALKS[name], source, None) == source
    assert rewritten(WALKS[name], source) == rewritten(WALKS[name], SAMPLES[name]).replace("\n", end)
    assert rewritten(WALKS[name], source).lower() == source.lower()


@pytest.mark.parametrize(
    ("name", "rest"),
    [
        ("srt", ["Is the café open?", "Not before nine."]),
        ("vtt", ["Do they sell fish & chips?"]),
        ("ass", ["Closed on Mondays"]),
    ],
)
def test_a_sentence_that_spans_cues_is_one_unit(name, rest):
    assert texts(WALKS[name], SAMPLES[name]) == [SENTENCE, *rest, "The ferry leaves at noon."]


@pytest.mark.parametrize(
    ("first", "second", "joined"),
    [
        ("I went to", "Paris.", True),
        ("Ask Dr.", "Watson.", True),
        ("I think...", "...that it works.", True),
        ("<i>I think</i>", "<i>it works.</i>", True),
        ("I think", "{\\an8}it works.", True),
        ("- No.\n- I think", "it works.", True),
        ('"It works."', "So it does.", False),
        ("I think...", "Never mind.", False),
        ("I think", "- No.", False),
        ("I think", "CAPTAIN: No.", False),
        ("[door slams]", "hello", False),
        ("I did", "In 1992, a ship left.", False),
        ("- Was it you?\n- It was me", "Peter came later.", False),
        ("- Where?\n- We went to", "Paris.", True),
        ("Hold my hand", "Dance with me", False),
        ("Dear friends,", "Peter is here", True),
        ("last year we saw", "Paris and Rome", True),
        ("我们明天去海边", "你也来吗", False),
        ("I think", "Peter: no.", False),
        ("I think", ">> no", False),
        ("THE HARBOUR", "It was late.", False),
        ("<i>Next stop</i>", "We get off here.", False),
        ('<font color="red">I think</font>', '<font color="blue">so do I</font>', False),
    ],
)
def test_what_is_joined(first, second, joined):
    assert len(texts(srt.walk, film(first, second))) == 2 + first.count("\n") - joined


def test_cues_that_each_outlast_the_start_of_the_next_are_joined():
    staggered = film("we will bake", "a cake").replace("00:00:01,000\n", "00:00:01,700\n")
    assert texts(srt.walk, staggered) == ["we will bake a cake"]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (" \nOne.\n\n", "One."),
        ("\nOne.\n\n", "One."),
        ("One\n \ntwo.\n\n", "One two."),
        ("One.\n \nsecond cue\n", "One."),
        ("One.\n \nNOTE Check this\n\n", "One."),
        ("\nNOTE Check this\n\n", None),
        ("\nsecond cue\n", None),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_where_a_webvtt_cue_ends(body, said, end):
    source = f"WEBVTT\n\n00:01.000 --> 00:02.000\n{body}00:08.000 --> 00:09.000\nEnd.\n"
    assert texts(vtt.walk, source.replace("\n", end)) == [*filter(None, [said]), "End."]


def test_pauses_and_length_end_a_unit():
    assert texts(srt.walk, film("and then", "we left", pause=2)) == ["and then", "we left"]
    assert 300 < max(map(len, texts(srt.walk, film(*["and so it went on"] * 200)))) < 350


@pytest.mark.parametrize(
    ("cues", "said", "expected"),
    [
        (
            ["one two three four five", "six."],
            "aa bb cc dd ee ff gg hh ii jj.",
            ["aa bb cc dd ee ff gg hh ii", "jj."],
        ),
        (
            ["If you go there", "you will see it."],
            "Wenn du gehst, wirst du es sehen.",
            ["Wenn du gehst,", "wirst du es sehen."],
        ),
        (["I do", "not", "know."], "Keine Ahnung.", ["Keine", "Ahnung.", "…"]),
        (["We will go", "to the sea."], "我们明天去海边吧。", ["我们明天去", "海边吧。"]),
        (["One\ntwo three four."], "aaa bbb ccc ddd.", ["aaa bbb\nccc ddd."]),
        (["Thank\nyou."], "Danke.", ["Danke."]),
        (["<i>- Yes.\n-No.</i>"], "So.", ["<i>- So.\n-So.</i>"]),
        (["{\\an8}<b>We go</b>", "<b>there.</b>"], "Wir gehen.", ["{\\an8}<b>Wir</b>", "<b>gehen.</b>"]),
        (["Hello."], "", ["Hello."]),
    ],
)
def test_a_translation_is_shared_out(cues, said, expected):
    assert shown(cues, lambda _: said) == expected


def test_each_sentence_keeps_to_its_own_time():
    said = {
        "Stop.": "Bitte bleiben Sie jetzt alle sofort stehen.",
        "We must go back home now.": "Wir gehen jetzt alle nach Hause.",
    }
    assert shown(["Stop. We must go", "back home now."], said.get)[1] == "alle nach Hause."


def test_lines_of_an_unspaced_script_are_joined_without_a_space():
    assert texts(srt.walk, film("我们明天\n去", "海边。")) == ["我们明天去海边。"]


def test_a_mark_follows_its_words_and_is_balanced_in_each_cue():
    cues = ["see <b>1111 2222</b> now", "and more."]
    assert shown(cues, lambda _: "aaaaaaaaaaa 1111 2222 bbbb.") == [
        "aaaaaaaaaaa <b>1111</b>",
        "<b>2222</b> bbbb.",
    ]


def test_timestamps_stay_in_their_cue_and_in_order():
    cues = ["one <00:00.300>two <00:00.600>six", "ten <00:01.500>now"]
    assert shown(cues, backwards, vtt.walk) == ["now <00:00.300>ten <00:00.600>six", "two <00:01.500>one"]


@pytest.mark.parametrize(
    "sloppy",
    [
        lambda text: re.sub(r"(?m)^\d\n", "", text),
        lambda text: text.replace("\n\n", "\n"),
        lambda text: re.sub(r"(?m)^\d?\n", "", text),
        lambda text: re.sub(r",(?=\d)", ".", text).replace(" --> ", "-->"),
        lambda text: text.replace("\n", " \r\r\n"),
        lambda text: (
            "A film\n\n" + text.replace("00:00:", "0:0:").replace("0\n", "0  X1:10 X2:20\n").rstrip()
        ),
    ],
)
def test_sloppy_subrip(sloppy):
    source = sloppy(SAMPLES["srt"])
    assert texts(srt.walk, source) == texts(srt.walk, SAMPLES["srt"])
    assert rewritten(srt.walk, source).lower().split() == source.lower().split()
    assert rewritten(srt.walk, source, str) == source


@pytest.mark.parametrize("name", WALKS)
def test_a_file_with_no_cue_is_refused(name):
    with pytest.raises(InputError, match="no cue"):
        texts(WALKS[name], "WEBVTT\n\nJust some words.\n")


def test_damage_is_refused():
    with pytest.raises(InputError, match="line 7: a cue's times cannot be read"):
        texts(srt.walk, SAMPLES["srt"].replace("00:00:05,500", "soon"))
    with pytest.raises(InputError, match="line 18: a Dialogue line"):
        texts(ass.walk, SAMPLES["ass"] + "Dialogue: 0,0:00:15.00,0:00")
    with pytest.raises(TooLarge, match=r"limits\.depth"):
        texts(srt.walk, film("<i>" * 1000 + "Deep"))


def shape(text, name):
    events = pysubs2.SSAFile.from_string(text, name, keep_unknown_html_tags=True)
    tags = sorted(set(re.findall(r"</?\w[^<>]*>|\{\\[^{}]*\}" if name != "ass" else r"\{[^{}]*\}", text)))
    assert all((event.text if name == "vtt" else event.plaintext).strip() for event in events)
    assert all(event.text.count("{\\i1}") == event.text.count("{\\i0}") for event in events)
    return [(event.start, event.end, event.style, event.name) for event in events], tags, text.count("\n\n")


@pytest.mark.parametrize("name", WALKS)
@settings(derandomize=True, max_examples=100, deadline=None)
@given(engine=HOSTILE)
def test_no_answer_changes_the_shape(name, engine):
    assert shape(rewritten(WALKS[name], SAMPLES[name], engine), name) == shape(SAMPLES[name], name)


@pytest.mark.parametrize("name", WALKS)
def test_an_answer_cannot_make_a_cue(name):
    written = rewritten(
        WALKS[name], SAMPLES[name], lambda _: "\n\n00:00:20,000 --> 00:00:21,000\n{\\b1}<u>a\\Nb"
    )
    assert shape(written, name) == shape(SAMPLES[name], name)


@pytest.mark.parametrize("source", WALKS)
@pytest.mark.parametrize("extension", ["srt", "vtt"])
def test_conversion(source, extension):
    text = converted(SAMPLES[source], source, extension)
    events = pysubs2.SSAFile.from_string(text, extension)
    assert [event.start for event in events] == [1000, 3100, 6000, 12000]
    name = "Guide: " if (source, extension) == ("vtt", "srt") else ""
    assert events[0].plaintext == name + "When the rain had stopped,\nwe walked down"
    assert "to the <i>old harbour</i> together." in text
    assert text.startswith("WEBVTT") == (extension == "vtt")


@pytest.mark.parametrize(("source", "extension"), [("srt", "vtt"), ("vtt", "srt")])
def test_a_conversion_is_written_as_a_transcript_is(source, extension):
    passages = [Passage(1, 3, "a --> b, 1 < 2 and 3 > 2"), Passage(360_000, 360_002, "R&D")]
    written = converted(render(passages, source).replace("\u2060", ""), source, extension)
    assert written == render(passages, extension)


def test_conversion_closes_styles_in_order():
    assert "\n<b>a<i>b</i></b><i>c</i>d\n" in converted(film(r"{\b1}a{\i1}b{\b0}c{\r}d"), "srt", "vtt")


def test_conversion_respells_entities():
    assert "\nVisitor: Do they sell fish & chips?\n" in converted(SAMPLES["vtt"], "vtt", "srt")
    assert "\n<b>1 &lt; 2 &amp; 3</b>\n" in converted(film("{\\an8}<b>1 < 2 & 3"), "srt", "vtt")


def test_conversion_keeps_speakers():
    assert "\n<v Guide>to the" in converted(SAMPLES["ass"], "ass", "vtt")
    two = film("<v.loud Rose &amp; Co>Yes.</v>\n<v Hunter>No.</v>")
    assert "\nRose & Co: Yes.\nHunter: No.\n" in converted(two, "vtt", "srt")
