import random

import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from dragoman.evaluation import measures
from dragoman.evaluation.edits import edits
from dragoman.evaluation.significance import p_value

WORDS = st.sampled_from(["die", "Die", "Tabelle", "ist", "nicht", "leer.", "»%s«", "3,5", "a", "&amp;", "."])
SENTENCES = st.lists(WORDS, max_size=9).map(" ".join) | st.text(max_size=12)


@given(st.lists(st.tuples(SENTENCES, SENTENCES), min_size=1, max_size=4))
def test_the_figures_are_sacrebleus(rows):
    references, outputs = map(list, zip(*rows, strict=True))
    counts = measures.chrf_counts(references, outputs)
    assert measures.chrf(counts) == pytest.approx(sacrebleu.corpus_chrf(outputs, [references]).score)
    each = [sacrebleu.sentence_chrf(output, [reference]).score for reference, output in rows]
    assert measures.chrf_of_rows(counts).tolist() == pytest.approx(each)
    bleu, f_measure = measures.bleu_and_f_measure(references, outputs, "de")
    assert bleu == pytest.approx(sacrebleu.corpus_bleu(outputs, [references]).score)
    assert 0 <= f_measure <= 100
    ter = sacrebleu.corpus_ter(outputs, [references]).score
    assert measures.ter(references, outputs, "de") == pytest.approx(ter)


def test_the_f_measure_counts_words_once_each_and_in_any_order():
    assert measures.bleu_and_f_measure(["a b c d"], ["d c b a"], "en")[1] == 100
    precision, recall = 2 / 3, 2 / 4
    harmonic = 200 * precision * recall / (precision + recall)
    assert measures.bleu_and_f_measure(["a b c d"], ["a a b"], "en")[1] == pytest.approx(harmonic)


@pytest.mark.parametrize(
    ("language", "tokenizer", "reference", "output"),
    [
        ("zh-Hant", "zh", "這個資料表不是空的。", "這個資料庫不是空的。"),
        ("ja", "char", "このテーブルは空ではありません。", "そのテーブルは空ではありません。"),
        ("ko", "char", "이 표 는 비어 있지 않습니다", "그 표 는 비어 있지 않습니다"),
        ("th", "char", "ตารางนี้ไม่ว่างเปล่า", "ตารางนั้นไม่ว่างเปล่า"),
    ],
)
def test_a_near_miss_scores_well_in_a_language_that_spaces_do_not_cut(language, tokenizer, reference, output):
    bleu, f_measure = measures.bleu_and_f_measure([reference], [output], language)
    assert bleu == pytest.approx(sacrebleu.corpus_bleu([output], [[reference]], tokenize=tokenizer).score)
    assert bleu > 60
    assert f_measure > 85
    assert 0 < measures.ter([reference], [output], language) < 20


def test_a_long_segment_never_goes_to_the_slow_search(monkeypatch):
    monkeypatch.setattr(measures.TER, "sentence_score", None)
    words = [f"w{number}" for number in range(400)]
    moved = words[:10] + words[15:40] + words[10:15] + words[40:-1]
    assert measures.ter([" ".join(words)], [" ".join(moved)], "de") == pytest.approx(100 * 2 / 400)
    assert measures.ter(["a b " * 10_000], ["a c " * 10_000], "de") == 50


@given(st.lists(WORDS, max_size=30), st.lists(WORDS, max_size=30))
def test_moves_never_add_edits_or_make_up_for_missing_words(output, reference):
    assert abs(len(output) - len(reference)) <= edits(output, reference)
    assert edits(output, reference) <= Levenshtein.distance(output, reference)
    assert (edits(output, reference) == 0) == (output == reference)


def test_the_quick_search_is_close_to_sacrebleus():
    chance, ours, theirs = random.Random(0), 0, 0
    for _ in range(30):
        reference = [f"w{chance.randrange(40)}" for _ in range(25)]
        start, end = sorted(chance.sample(range(25), 2))
        moved = reference[start:end] + reference[:start] + reference[end:]
        output = [word if chance.random() > 0.3 else "other" for word in moved]
        ours += edits(output, reference)
        theirs += sacrebleu.sentence_ter(" ".join(output), [" ".join(reference)]).num_edits
    assert ours == pytest.approx(theirs, rel=0.03)


def damaged(references, share, seed):
    chance = random.Random(seed)
    return [" ".join(word for word in each.split() if chance.random() > share) for each in references]


REFERENCES = [f"die Zeile {number} der großen Tabelle ist nicht leer" for number in range(60)]


def test_a_real_difference_is_significant_in_either_direction_and_every_time():
    good, bad = damaged(REFERENCES, 0.1, 1), damaged(REFERENCES, 0.4, 2)
    assert p_value(REFERENCES, good, bad) == p_value(REFERENCES, bad, good) < 0.002
    alike = damaged(REFERENCES, 0.1, 3)
    assert p_value(REFERENCES, good, alike) == p_value(REFERENCES, good, alike) > 0.05


def test_equally_good_systems_are_seldom_told_apart():
    found = [
        p_value(REFERENCES, damaged(REFERENCES, 0.3, n), damaged(REFERENCES, 0.3, 99 + n)) for n in range(40)
    ]
    assert sum(p < 0.05 for p in found) <= 5
    assert 0.35 < sum(found) / len(found) < 0.65


def test_no_difference_and_very_few_differences_prove_nothing():
    assert p_value(REFERENCES, REFERENCES, REFERENCES) == p_value([], [], []) == 1
    assert p_value(REFERENCES[:1], [""], REFERENCES[:1]) == 1
    assert p_value(REFERENCES[:5], [""] * 5, REFERENCES[:5]) > 0.05
