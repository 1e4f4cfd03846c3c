import re

import pysubs2
import pytest
from lxml import etree

from dragoman.documents import sniffing
from dragoman.documents.subtitles import spoken, ttml
from dragoman.documents.subtitles.conversion import converted
from dragoman.errors import InputError
from tests.documents import kit
from tests.documents.xml_rules.kit import hostile, warnings
from tests.support.paths import SAMPLES

SAMPLE = (SAMPLES / "sample.ttml").read_text(encoding="utf-8")
SENTENCE = "When the rain had stopped, we walked down to the old harbour together."


def film(body, parameters="", head=""):
    return (
        '<tt xmlns="http://www.w3.org/ns/ttml" xmlns:ttp="http://www.w3.org/ns/ttml#parameter" xml:lang="en" '
        f'xmlns:tts="http://www.w3.org/ns/ttml#styling" {parameters}>'
        f"<head>{head}</head><body>{body}</body></tt>"
    )


def cue(text, engine=str.upper):
    written = kit.rewritten(ttml.walk, film(f'<p begin="1s" end="4s">{text}</p>'), engine)
    return re.search('(?s)end="4s">(.*)</p>', written)[1]


def times(source):
    events = pysubs2.SSAFile.from_string(converted(source, "ttml", "srt"), "srt")
    return [(event.start, event.end) for event in events]


def test_a_sentence_is_shared_among_its_cues():
    assert kit.texts(ttml.walk, SAMPLE) == [SENTENCE, "Do they sell roses & chips at the café?"]
    written = kit.rewritten(ttml.walk, SAMPLE)
    assert ">\n        WHEN THE RAIN HAD STOPPED,<br />WE WALKED DOWN\n      </p>" in written
    assert '>TO THE <span style="slanted" xml:id="place">OLD HARBOUR</span> TOGETHER.</p>' in written
    assert "ROSES &#38; CHIPS" in written


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_nothing_changes_but_the_language(end):
    source = SAMPLE.replace("\n", end)
    assert kit.rewritten(ttml.walk, source, str) == source.replace('lang="en"', 'lang="de"')


def test_lines_in_one_colour_are_a_sentence_and_another_colour_is_another_speaker():
    white, yellow = (f'<span tts:color="{name}">' for name in ("white", "yellow"))
    assert cue(f"{white}we walked down</span><br/>{white}to the sea</span>", kit.backwards) == (
        f"{white}sea the to<br/>down walked we</span>"
    )
    assert cue(f"{white}we walked</span><br/>{yellow}to sea</span>", kit.backwards) == (
        f"{white}walked we</span><br/>{yellow}sea to</span>"
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            '<span end="1s">one</span> <span begin="1s">two</span>',
            '<span end="1s">ONE </span><span begin="1s">TWO</span>',
        ),
        ('<set tts:color="red"/>one <!-- why -->two', '<set tts:color="red"/>ONE TWO<!-- why -->'),
        (
            '<span xml:space="preserve" xml:lang="en">one\ntwo</span>',
            '<span xml:space="preserve" xml:lang="de">ONE<br/>TWO</span>',
        ),
        (
            '<span tts:ruby="container"><span tts:ruby="base">sea</span>'
            '<span tts:ruby="text">see</span></span>',
            "SEA",
        ),
        ("<![CDATA[a <b> c]]>", "A &lt;B&gt; C"),
    ],
)
def test_what_a_cue_may_hold(text, expected):
    assert cue(text) == expected


def test_no_answer_changes_the_cues_or_repeats_an_id():
    def shape(text):
        return [(each.start, each.end) for each in pysubs2.SSAFile.from_string(text, "ttml")]

    source = SAMPLE.replace('dur="2400ms"', 'end="5.5s"')
    for seed in range(30):
        written = kit.rewritten(ttml.walk, source, hostile(seed))
        assert etree.fromstring(written.encode()).xpath("count(//@xml:id[. = 'place'])") <= 1
        assert shape(written) == shape(source)


@pytest.mark.parametrize(
    ("parameters", "begin", "milliseconds"),
    [
        ("", "01:02:03.25", 3723_250),
        ("", "1.5m", 90_000),
        ("", "00:00:01:15", 1500),
        ('ttp:frameRate="25"', "50f", 2000),
        ('ttp:frameRate="25" ttp:subFrameRate="2"', "00:00:01:05.1", 1220),
        ('ttp:tickRate="10000000"', "25000000t", 2500),
        (
            'ttp:frameRate="24" ttp:frameRateMultiplier="1000 1001" ttp:timeBase="smpte"',
            "00:16:40:00",
            1001_000,
        ),
        (
            'ttp:frameRate="30" ttp:frameRateMultiplier="1000 1001" '
            'ttp:timeBase="smpte" ttp:dropMode="dropNTSC"',
            "01:00:00:00",
            3599_996,
        ),
    ],
)
def test_times(parameters, begin, milliseconds):
    assert times(film(f'<p begin="{begin}" dur="1s">Hi</p>', parameters)) == [
        (milliseconds, milliseconds + 1000)
    ]


def test_times_count_from_parents_siblings_and_the_programmes_start():
    body = """<div begin="10:00:10" timeContainer="seq">
    <p dur="2s">One</p><p begin="1s" end="3s">Two</p></div>
    <div begin="10:00:20"><p><span begin="1s" end="2s">Three</span></p>
    <p begin="4s">Four</p><p begin="6s">Five</p></div>"""
    head = "<metadata><documentStartOfProgramme>10:00:00:00</documentStartOfProgramme></metadata>"
    expected = [(10, 12), (13, 15), (21, 22), (24, 26), (26, 31)]
    assert times(film(body, head=head)) == [(1000 * start, 1000 * end) for start, end in expected]


def test_conversion_and_speech():
    text = converted(SAMPLE, "ttml", "vtt")
    assert "00:00:03.100 --> 00:00:05.500\n<v Guide>to the <i>old harbour</i> together.\n" in text
    assert "\nDo they sell roses & chips at the café?\n" in converted(SAMPLE, "ttml", "srt")
    first, _ = spoken.passages(kit.document(SAMPLE), "ttml")
    assert (first.start, first.end, first.text, first.speaker) == (1, 5.5, SENTENCE, "Guide")


def test_a_second_language_stays():
    source = film('<div><p end="1s">Hello</p></div><div xml:lang="fr"><p end="1s">Salut</p></div>')
    assert kit.rewritten(ttml.walk, source) == source.replace("Hello", "HELLO").replace('"en"', '"de"')
    assert "another language" in warnings(ttml.walk, source)[0]


def test_the_language_is_the_roots_or_the_one_given():
    source = film('<p end="1s" xml:lang="fr">Salut</p><p begin="5s" end="6s">Hello</p>')
    assert kit.texts(ttml.walk, source) == ["Hello"]
    assert kit.texts(ttml.walk, source, source="fr") == ["Salut"]


def test_prefixes_and_names():
    source = re.sub(r"<(/?)(?=\w+[ />])", r"<\1tt:", SAMPLE).replace("xmlns=", "xmlns:tt=")
    assert sniffing.detect_format(kit.document(source, "film.xml")).name == "ttml"
    assert "STOPPED,<tt:br />WE" in kit.rewritten(ttml.walk, source)
    assert sniffing.detect_format(kit.document("<tt>ls</tt> lists files.", "a.html")).name == "html"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (film('\n<p begin="soon">Hi</p>'), "line 2: a cue's times cannot be read"),
        (film("<p>Hi</p>", 'ttp:frameRate="0"'), "frameRate must be a positive number"),
        (film("<div/>"), "no cue with text"),
        ("<html><p>Hi</p></html>", "it is not TTML"),
    ],
)
def test_refusals(source, message):
    with pytest.raises(InputError, match=message):
        kit.units(ttml.walk, source)
