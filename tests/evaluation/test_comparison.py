import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman import InputError
from dragoman.evaluation import matching
from dragoman.evaluation.comparison import compare
from dragoman.evaluation.report import from_json, to_json
from dragoman.evaluation.terms import has_term, mined_terms
from dragoman.text.corpus.pairs import SentencePair

PAIRS = [
    SentencePair("Open the valve slowly", "Das Ventil langsam öffnen"),
    SentencePair("Close the hatch now", "Die Luke jetzt schließen"),
    SentencePair("Zebras graze, zebras run", "Zebras grasen, Zebras rennen"),
]
OLD = ["Die Klappe langsam öffnen", "Die Luke jetzt schließen", ""]
NEW = ["Das Ventil langsam öffnen", "Die Tür jetzt schließen", "Pferde"]


def test_the_last_system_is_studied_against_the_first():
    report = compare(PAIRS, {"old": OLD, "between": OLD, "new": NEW}, "en", "de")
    old, between, new = report.systems
    assert (old.name, old.p_value, old.empty, between.p_value) == ("old", None, 1, 1)
    assert (new.better, new.worse, sum(new.distribution), new.distribution[-1]) == (2, 1, 3, 1)
    assert [each.last.text for each in report.worst] == ["Pferde", "Die Tür jetzt schließen"]
    assert [(each.number, each.first.text) for each in report.changed] == [(1, OLD[0]), (3, ""), (2, OLD[1])]
    assert (report.bands, report.terms, report.coverage) == ((), None, None)


def test_a_memory_gives_bands_and_lacking_words():
    memory = [SentencePair("Open the  valve slowly", "x"), SentencePair("Close the door now", "y")]
    report = compare(PAIRS, {"new": NEW}, "en", "de", memory=memory)
    assert {band.lowest: band.pairs for band in report.bands if band.pairs} == {100: 1, 75: 1, 0: 1}
    assert report.bands[0].chrf == (100,)
    assert (report.coverage.words, report.coverage.lacking) == (12, 5)
    assert [(each.word, each.count) for each in report.coverage.commonest[:2]] == [
        ("Zebras", 2),
        ("hatch", 1),
    ]


def test_a_match_is_the_share_of_tokens_that_need_no_edit(monkeypatch):
    monkeypatch.setattr(matching, "_CELLS", 1)
    twenty = [f"w{number}" for number in range(20)]
    memory = ["open the valve", " ".join(["x", "y", "z", *twenty[3:]]), "资料表不是空的", "one two"]
    test = ["Open the valve", " ".join(twenty), "资料库不是空的", "one three", "four five"]
    assert matching.best_matches(test, memory) == [99, 85, 85, 50, 0]


def test_a_glossarys_terms_are_counted_for_each_system():
    report = compare(
        PAIRS, {"old": OLD, "new": NEW}, "en", "de", terms=[["Ventil", "öffnen"], ["Luke"] * 2, []]
    )
    assert [each.term_accuracy for each in report.systems] == pytest.approx([200 / 3] * 2)
    [missed] = report.terms.missed
    assert (report.terms.origin, missed.term, missed.expected, missed.used) == ("glossary", "Luke", 1, (1, 0))


@pytest.mark.parametrize(
    ("text", "term", "found"),
    [
        ("Zwei VENTILE.", "Ventil", True),
        ("Der Ventilator", "Ventil", False),
        ("Das Überventil", "Ventil", False),
        ("Ventilator und Ventil", "Ventil", True),
        ("items", "IT", False),
        ("in C++17", "C++", True),
        ("l’arrêt\xa0d’urgence", "arrêt d'urgence", True),
        ("这个数据库是空的", "数据库", True),
        ("데이터베이스에서부터는", "데이터베이스", True),
    ],
)
def test_a_term_starts_a_word_and_may_have_an_ending(text, term, found):
    assert has_term(text, term) is found


def test_only_steady_translations_that_the_reference_has_are_mined():
    memory = [SentencePair(f"this line {number}", f"diese Zeile {number}") for number in range(60)]
    for number, verb in enumerate(["prüfen", "testen", "sichten", "checken"]):
        memory.append(SentencePair(f"check valve {number} LINUX", f"Ventil {number} {verb}"))
        memory.append(SentencePair(f"check {number}", f"{verb} {number}"))
        memory.append(SentencePair(f"Debian {number}", f"Debian {number}"))
    pairs = [
        SentencePair("check this valve on Debian", "diese Ventil unter Debian prüfen"),
        SentencePair("a valve", "eine Klappe"),
    ]
    assert mined_terms(pairs, memory) == [["Ventil"], []]
    assert compare(pairs, {"a": ["Ventil", ""]}, "en", "de", memory=memory).terms.origin == "memory"


def test_a_report_stays_small_whatever_the_test():
    pairs = [SentencePair(f"word{n}" * 200 + "語" * 300, f"{n}" + "\x01\ud800語" * 400) for n in range(100)]
    outputs = {
        name: [pair.target[: 300 + n * step] for n, pair in enumerate(pairs)]
        for name, step in (("a", 3), ("b", 1))
    }
    outputs["a"][:50], outputs["b"][:50] = outputs["b"][:50], outputs["a"][:50]
    report = compare(pairs, outputs, "ja", "de", memory=PAIRS, terms=[[pair.source] for pair in pairs])
    assert (len(report.worst), len(report.changed)) == (12, 18)
    assert len(to_json(report)) < 100_000


@given(
    st.lists(st.tuples(*[st.text(max_size=20)] * 4), min_size=1, max_size=5), st.sampled_from(["de", "ja"])
)
def test_any_texts_give_a_report_that_adds_up_and_survives_json(rows, target):
    pairs = [SentencePair(*row[:2]) for row in rows]
    outputs = {"a": [row[2] for row in rows], "b": [row[3] for row in rows]}
    report = compare(pairs, outputs, "en", target, memory=pairs[1:] or PAIRS)
    assert sum(band.pairs for band in report.bands) == sum(report.systems[1].distribution) == len(rows)
    assert 0 < report.systems[1].p_value <= 1
    assert from_json(to_json(report)) == report


def test_there_must_be_a_test_and_an_output_for_each_pair():
    with pytest.raises(InputError, match="at least one test pair"):
        compare([], {"a": []}, "en", "de")
    with pytest.raises(ValueError, match="as many as the pairs"):
        compare(PAIRS, {"a": OLD[:2]}, "en", "de")
