import io
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman.documents.formats import FORMATS
from dragoman.documents.rendering import Rendering
from dragoman.documents.subtitles import ass, srt, vtt
from tests.documents.kit import backwards, document, rewritten, texts
from tests.documents.subtitles.films import film, shown


@pytest.mark.parametrize("walk", [srt.walk, vtt.walk])
@pytest.mark.parametrize(
    "label",
    [
        "{}: ",
        "{}:\n",
        "- {}: ",
        ">> {}: ",
        "<b>{}:</b> ",
        "<b>{}</b>: ",
        "[{}]: ",
        "[{}] ",
        "({})\n",
        "<v {}>",
    ],
)
def test_names_and_words_stay_with_their_speaker(walk, label):
    rose, hunter = label.format("Rose Baker"), label.format("Hunter Green")
    cues = [f"{rose}aa bb", f"{rose}cc dd", f"{hunter}ee ff"]
    first, second = ("bb aa", "dd cc") if label[0] in "->" else ("dd cc", "bb aa")
    assert shown(cues, backwards, walk) == [rose + first, rose + second, f"{hunter}ff ee"]


@pytest.mark.parametrize(
    "name",
    [
        "Rose",
        "ROSE",
        "SPEAKER_01",
        "Speaker 2",
        "Dr. Rose O'Neil-Baker",
        "Baker, Rose (she/her)",
        "Rose van der Berg [Sales]",
        "rose.baker@example.com",
        "Rose’s iPhone",
        "iphone",
        "Роза Бейкер",
        "田中 花子",
    ],
)
def test_people_in_a_meeting_have_any_name(name):
    cues = ["Hunter Green: shall we", f"{name}: yes", "Hunter Green: good"]
    assert texts(vtt.walk, film(*cues)) == ["shall we", "yes", "good"]


def test_a_name_may_be_given_only_where_the_speaker_changes():
    cues = ["Rose: We could", "go now.", "It is late.", "Hunter: No.", "Not yet.", "Rose: Why?", "Tell me."]
    said = ["We could go now.", "It is late.", "No.", "Not yet.", "Why?", "Tell me."]
    assert texts(srt.walk, film(*cues)) == said


@pytest.mark.parametrize(
    "cues",
    [
        ["Note: The door is open.", "Step 2: Shut it."],
        ["WARNING: It is hot."],
        ["Remember this: it works.", "Here is why: we tried."],
        ["Wait: it works.", "So wait for it.", "Then go.", "Stop.", "Wait: it fails."],
        ["We meet at 10:30.", "Open http://localhost now."],
        ["[Music] Hello.", "[Music] Goodbye."],
        ["(laughs) Hello.", "(laughs) Goodbye."],
        ["HERE IS THE THING: IT WORKS."],
    ],
)
def test_what_is_no_name_is_translated(cues):
    assert texts(srt.walk, film(*cues)) == cues


@pytest.mark.parametrize(
    "cue",
    [
        "Rose: {}\nHunter: {}",
        "(Rose Baker)\n{}\n-\n(Hunter Green)\n{}",
        "<v Rose>{}</v> <v Hunter>{}</v>",
        '<font color="red">{}</font>\n<font color="blue">{}</font>',
        "- {} - {}",
        "{} >> {}",
        "&lrm;- {}\n&lrm;- {}",
    ],
)
def test_two_speakers_in_one_cue(cue):
    said = {"Is it?": "Ist es wirklich so weit?", "It is.": "Ja."}
    assert shown([cue.format(*said)], said.get, vtt.walk) == [cue.format(*said.values())]


def test_a_reply_with_no_full_stop_does_not_run_into_the_next_cue():
    cues = [
        "- Did you see the ship?\n- I did",
        "In 1992, a large ship\nleft the harbour",
        "on its way to Spain",
    ]
    said = ["Did you see the ship?", "I did", "In 1992, a large ship left the harbour on its way to Spain"]
    assert texts(srt.walk, film(*cues)) == said


@pytest.mark.parametrize("label", ["{}: ", "<v {}>"])
def test_bare_text_names_each_new_speaker(label):
    cues = [
        label.format(name) + said for name, said in [("Rose", "One."), ("Rose", "Two."), ("Hunter", "Six.")]
    ]
    output = io.BytesIO()
    Rendering(FORMATS["vtt"], document(film(*cues), output=output), "txt").finish(partly=True)
    assert output.getvalue() == b"Rose: One.\nTwo.\nHunter: Six.\n"


def test_names_in_ass():
    lines = [r"{\b1}Rose Baker:{\b0} aa bb", r"Hunter Green: cc dd\NRose Baker: ee ff"]
    source = "".join(
        f"Dialogue: 0,0:00:0{at}.00,0:00:0{at + 1}.00,,,0,0,0,,{line}\n" for at, line in enumerate(lines)
    )
    expected = source.replace("aa bb", "bb aa").replace("cc dd", "dd cc").replace("ee ff", "ff ee")
    assert rewritten(ass.walk, source, backwards) == expected


PARTS = ["Rose Baker", ": ", "(", ")", "- ", ">> ", "<v A>", "<i>", "</i>", "&nbsp;", "\nx", " ", "go", "No."]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.lists(st.sampled_from(PARTS), min_size=1, max_size=8).map("".join), min_size=1, max_size=4)
)
def test_no_mixture_of_labels_loses_anything(cues):
    source = film(*cues)
    assert rewritten(srt.walk, source, None) == source
    written = rewritten(srt.walk, source).lower()
    assert sorted(re.findall(r"<[^<>]*>", written)) == sorted(re.findall(r"<[^<>]*>", source.lower()))
    assert all(word in written for word in ("rose", "baker", "go", "no") if word in source.lower())


def test_a_name_may_have_no_break_spaces():
    label = "Rose\xa0Baker\xa0(she/her): "
    assert shown([f"{label}aa bb"], backwards, vtt.walk) == [f"{label}bb aa"]
