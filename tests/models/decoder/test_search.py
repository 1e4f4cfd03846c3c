"""The decoder on real models: its scores against CTranslate2's, and that no batch changes them."""

import random
from dataclasses import replace

import ctranslate2
import numpy as np
import pytest

from dragoman.models.backends.guides import Prefix
from dragoman.models.decoder import graph
from dragoman.models.decoder.graph import Threading
from dragoman.models.decoder.search import Decoder, Request, Search
from dragoman.models.decoder.weights import Matrix
from tests.models import samples

TEXTS = [
    "The cat sees the goat.",
    "The old owl has heard the small queen.",
    "Yes.",
    'could not open file "data" for reading because the table is too big',
    "The mouse finds the owl.",
    "The Commission shall inform the Member States of the measures that it has taken under this Regulation.",
]


def numbers(model, text):
    return [model.vocabulary.source.numbers[token] for token in samples.encoded(model, text)]


def alone(decoder, request):
    search = Search(decoder)
    search.add(0, request)
    while not (ended := search.step()):
        pass
    return [each._replace(row=0) for each in ended[0][1]]


@pytest.mark.parametrize("saturating", [False, True], ids=["as this processor", "as one without VNNI"])
@pytest.mark.parametrize("name", ["t5", "gated t5", "marian"])
def test_tokens_score_as_near_to_float32_as_in_ctranslate2(models, monkeypatch, name, saturating):
    if saturating:
        monkeypatch.setattr(graph, "saturates", lambda: True)
    model, errors, its_errors = models[name], [], []
    exact, rounded = (
        ctranslate2.Translator(str(model.path), compute_type=kind, intra_threads=1)
        for kind in ("float32", "int8")
    )
    decoder = Decoder(model.transformer(), Threading())
    # The long one reaches the far buckets of relative positions, and makes the cache grow.
    for text in [TEXTS[1], *([" ".join(TEXTS * 2)] if name == "t5" else [])]:
        written = [*model.vocabulary.target.split(samples.GERMAN * (1 + len(text) // 40)), "</s>"]
        [expected], [its] = (
            each.score_batch([samples.encoded(model, text)], [written[:-1]]) for each in (exact, rounded)
        )
        its_errors += np.abs(np.subtract(its.log_probs, expected.log_probs)).tolist()
        forced = Prefix([model.vocabulary.target.numbers[token] for token in written])
        [found] = alone(decoder, Request(numbers(model, text), 500, guides=[forced]))
        errors += np.abs(np.subtract(found.scores, expected.log_probs)).tolist()
    assert np.mean(errors) < max(0.1, 1.7 * np.mean(its_errors))


@pytest.mark.parametrize("beam", ["greedy", "beam"])
def test_it_finds_what_transformers_found(models, beam):
    model = models["marian"]
    decoder = Decoder(model.transformer(), Threading())
    for case in samples.recorded("translations"):
        best = alone(decoder, Request(case["input_ids"], 60, 4 if beam == "beam" else 1))[0]
        assert [model.vocabulary.target.tokens[token] for token in best.tokens] == [*case[beam], "</s>"]


@pytest.mark.parametrize("name", ["t5", "marian", "firefox"])
def test_no_batch_and_no_thread_changes_a_sentences_scores_by_a_bit(models, name):
    model, chance = models[name], random.Random(0)
    decoder, shortlist = Decoder(model.transformer(), Threading()), model.shortlist("de")
    requests = [
        Request(numbers(model, text)[-60:], limit, beam, chance.choice([shortlist, shortlist, None]))
        for text in [*TEXTS, " ".join(TEXTS[3:] * 2)]
        for beam, limit in ((1, 90), (chance.choice([2, 3, 5]), 24))
    ]
    requests.append(Request(numbers(model, "Yes.") * 16 if name != "marian" else [5, 0], 70))
    expected = [alone(decoder, request) for request in requests]

    search, found = Search(Decoder(model.transformer(), Threading(1, 2)), 1500), []
    waiting = chance.sample([(index, copy) for index in range(len(requests)) for copy in range(3)], 30)
    while waiting or len(search):
        for _ in range(min(len(waiting), chance.choice([0, 0, 1, 6]) or not len(search))):
            key = waiting.pop()
            search.add(key, requests[key[0]])
        if len(search) > 1 and chance.random() < 0.1:
            search.discard((chance.randrange(len(requests)), 0))
        found += search.step(alone=chance.random() < 0.5)
    assert len(found) > 20
    for (index, _), hypotheses in found:
        assert [each._replace(row=0) for each in hypotheses] == expected[index]


def test_a_shortlist_scores_its_tokens_as_the_whole_vocabulary_does_but_for_a_constant(models):
    model = models["firefox"]
    decoder, shortlist = Decoder(model.transformer(), Threading()), model.shortlist("de")
    hidden = np.random.default_rng(0).normal(size=(3, decoder.network.shape.width)).astype(np.float32)
    layer = decoder.layer(shortlist)
    rows = [layer.candidates(shortlist.own(numbers(model, text))) for text in TEXTS[:3]]
    for row, some, every in zip(
        rows, layer.scores(hidden, layer.feed(rows)), decoder.layer(None).scores(hidden, {}), strict=True
    ):
        tokens = [*layer.common, *row.own]
        assert [row.token(row.column(token)) for token in tokens] == tokens
        assert np.ptp(some[: len(tokens)] - every[tokens]) < 0.2
        assert np.exp(some[: len(tokens)]).sum() == pytest.approx(1, abs=1e-4)


def test_a_guide_can_favour_a_token_that_the_shortlist_lacks_and_does_not_change_its_score(models):
    model = models["t5"]
    decoder, shortlist = Decoder(model.transformer(), Threading()), model.shortlist("de")
    token = model.vocabulary.target.numbers["▁maison"]
    assert token not in shortlist.common

    class Favour:
        tokens, steady = (token,), None

        def bonuses(self, written):
            return {token: 50.0} if len(written) == 1 else {}

    request = Request(numbers(model, "The house is big."), 20, 1, shortlist, [Favour()])
    [found] = alone(decoder, request)
    [forced] = alone(decoder, replace(request, guides=[Prefix(found.tokens)]))
    assert (found.tokens[1], found.scores[1] < -3) == (token, True)
    assert found.scores == pytest.approx(forced.scores, abs=1e-3)
    assert found.total == pytest.approx(sum(found.scores) + 50, abs=1e-3)


def test_a_search_that_reaches_its_limit_gives_its_best_without_an_end(models):
    model = models["marian"]
    [cut] = alone(Decoder(model.transformer(), Threading()), Request(numbers(model, TEXTS[1]), 3, beam=3))
    assert len(cut.tokens) == 3
    assert model.vocabulary.target.numbers["</s>"] not in cut.tokens


def test_products_are_right_at_the_extremes_that_overflow_without_vnni():
    chance = np.random.default_rng(0)
    values = np.vstack([np.full(64, 127), np.full(64, -127), chance.integers(-60, 60, 64)]).astype(np.int8)
    matrix = Matrix(values, np.ones(3, np.float32))
    safe, _ = graph.without_overflow(matrix)
    assert 255 * np.abs(safe.astype(int).reshape(-1, 2).sum(axis=1)).max() < 1 << 15
    assert (safe[2] == values[2]).all()

    builder = graph.GraphBuilder()
    builder("Identity", builder.linear(builder.input("x", np.float32), matrix), into=builder.output("y", "f"))
    x = np.vstack([np.ones(64), -np.ones(64), np.zeros(64)]).astype(np.float32)
    np.testing.assert_allclose(builder.session(1).run(None, {"x": x})[0], x @ values.T, rtol=0.01)
