"""The stored report and its page, whoever wrote the report."""

import json
import math
import re
from dataclasses import replace

import lxml.html
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman import Problem
from dragoman.evaluation.comparison import compare
from dragoman.evaluation.markup import quoted
from dragoman.evaluation.page import page
from dragoman.evaluation.report import from_json, to_json
from dragoman.evaluation.training_record import CurvePoint, TrainingRecord
from dragoman.text.corpus.pairs import Dropped, SentencePair
from tests.evaluation.test_comparison import NEW, OLD, PAIRS

RECORD = TrainingRecord(
    base="small",
    device="cpu",
    read=1200,
    dropped=(Dropped("copied", "the translation is a copy", 7, (SentencePair("Same", "Same"),)),),
    training=1000,
    tuning=93,
    test=100,
    characters=("»",),
    curve=(CurvePoint(0, 0.0, 0.0, None, 2.5), CurvePoint(40, 75.0, 1.25, 1.1, 1.4)),
    stopped="its time was up",
    general=91.5,
    verdict="It is better.",
)
REPORT = replace(
    compare(PAIRS, {"old": OLD, "new": NEW}, "en", "de", memory=PAIRS[:1], terms=[["Ventil"], ["Luke"], []]),
    training=RECORD,
    warnings=(Problem("small_test", "the test is small"),),
)


def places(value):
    """Every dictionary or list in some JSON, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def test_a_trainings_page_has_every_part_and_the_verdict_first():
    tree = lxml.html.fromstring(page(from_json(to_json(REPORT)), "Acme"))
    assert tree.xpath("//h2/text()") == [
        *("Scores", "By memory match", "Term accuracy", "Training", "Your data"),
        *("Most changed sentences", "Worst sentences", "Words that the data lacks"),
    ]
    assert tree.xpath("//header/p/bdi/text()")[2:] == ["It is better.", "the test is small"]
    assert len(tree.xpath("//svg")) == 5
    for said in ("7 pairs dropped: the translation is a copy", "U+00BB", "1 min 15 s", "91.5 chrF"):
        assert said in tree.text_content()


def test_one_system_alone_has_no_comparison():
    text = lxml.html.fromstring(page(compare(PAIRS, {"new": NEW}, "en", "de"), "Acme")).text_content()
    assert re.search(r"new scores \d+\.\d chrF", text)
    assert "baseline" not in text
    assert "Most changed" not in text


def test_every_string_stays_text():
    text = '"\'><script src="x">&amp;</style></title><img onerror=x>'
    fields = json.loads(to_json(REPORT))
    for holder, key in places(fields):
        if isinstance(holder[key], str) and key != "origin":
            holder[key] = text
    tree = lxml.html.fromstring(page(from_json(json.dumps(fields).encode()), text))
    assert tree.findtext(".//title") == tree.find(".//h1").text_content() == text
    assert not tree.xpath("//script | //img | //@src | //@href | //@onerror")
    assert {each.text_content() for each in tree.find_class("text")} == {text}
    assert not re.search(r"url\(|@import", tree.findtext(".//style"))


def test_the_words_that_differ_are_marked_in_the_texts_own_direction():
    marked = quoted("Die rote Tür <b> ist zu", "de", "Die Luke <b> ist auf").replace(' class="differs"', "")
    assert marked.endswith('dir="ltr">Die <mark>rote Tür</mark> &lt;b&gt; ist <mark>zu</mark></div>')
    assert '资料<mark class="differs">库</mark>是空的' in quoted("资料库是空的", "zh", "资料表是空的")
    assert 'lang="ar" dir="rtl"' in quoted("افتح الصمام", "ar")


ODD = st.sampled_from([0, 1, -1, 5e-324, 1e-9, 10**12, 1e308, 10**400, math.nan, math.inf, None, [], "", "x"])


@settings(max_examples=400)
@given(st.data())
def test_whatever_is_read_can_be_shown(data):
    fields = json.loads(to_json(REPORT))
    holder, key = data.draw(st.sampled_from(list(places(fields))))
    holder[key] = data.draw(ODD)
    try:
        report = from_json(json.dumps(fields).encode())
    except ValueError:
        return
    assert not re.search(r"\b(nan|inf)\b", page(report, "Acme"))


@pytest.mark.parametrize(
    "change",
    [{"format": 2}, {"systems": []}, {"pairs": -1}, {"pairs": "Geheim"}, {"bands": [{"Geheim": 1}]}],
)
def test_what_is_no_report_is_refused_and_not_quoted(change):
    with pytest.raises(ValueError, match="report") as raised:
        from_json(json.dumps(json.loads(to_json(REPORT)) | change).encode())
    assert "Geheim" not in str(raised.value)


@pytest.mark.parametrize("data", [b"", b"\xff", b"[]", b"[" * 100_000], ids=range(4))
def test_what_is_not_json_is_refused(data):
    with pytest.raises(ValueError, match="not a report"):
        from_json(data)


def test_a_training_that_diverged_can_be_stored_and_shown():
    diverged = replace(RECORD, curve=(*RECORD.curve, CurvePoint(80, 150, 2.5, math.inf, math.nan)))
    report = replace(REPORT, training=diverged)
    assert from_json(to_json(report)) == REPORT
    assert page(report, "Acme") == page(REPORT, "Acme")


def test_the_first_format_is_still_read():
    system = {"name": "a", "chrf": 60, "bleu": 30, "ter": 50, "f_measure": 62, "p_value": None}
    fields = {"format": 1, "source": "en", "target": "de", "pairs": 3, "systems": [system], "later": True}
    assert "60.0" in page(from_json(json.dumps(fields).encode()), "Acme")
