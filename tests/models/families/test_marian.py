"""The conversion of OPUS-MT's architecture, against what Transformers did with the same weights."""

import json

import ctranslate2
import numpy as np
import pytest
import safetensors.numpy

from dragoman.errors import ModelError
from dragoman.models import Need
from tests.models import samples

TARGETS = {">>deu<<": "de", ">>nld<<": "nl"}
IDS = json.loads(samples.marian()["vocab.json"])


@pytest.fixture
def load(library, tmp_path):
    def load(files, target="de", name="source"):
        source = tmp_path / name
        if not source.exists():
            samples.write(source, files)
        return library(translators={f"en-{target}": str(source)}).get(Need.translator("en", target))

    return load


def weights():
    return safetensors.numpy.load(samples.marian()["model.safetensors"])


def with_weights(data):
    return samples.marian() | {"model.safetensors": data}


def scores(model, cases, compute_type="float32"):
    translator = ctranslate2.Translator(str(model.path), compute_type=compute_type, intra_threads=1)
    sources = [samples.encoded(model, case["text"]) for case in cases]
    results = translator.score_batch(sources, [case["wrong"] for case in cases])
    return np.concatenate([result.log_probs for result in results])


def cases_for(prefix):
    cases = [case for case in samples.recorded("translations") if case["prefix"] == prefix]
    assert len(cases) >= 10
    return cases


@pytest.mark.parametrize("prefix", TARGETS)
@pytest.mark.parametrize("form", ["safetensors", "zip", "legacy"])
def test_matches_transformers_token_for_token(load, form, prefix):
    model = load(samples.marian(form), TARGETS[prefix])
    words, cases = model.vocabulary, cases_for(prefix)
    # The weights are int8, but the sums are not: without VNNI those saturate, and differ between processors.
    translator = ctranslate2.Translator(str(model.path), compute_type="float32", intra_threads=1)
    stored = ctranslate2.Translator(str(model.path), intra_threads=1).compute_type
    sources = [samples.encoded(model, case["text"]) for case in cases]

    assert (model.family, samples.prompt(model), stored[:4]) == ("marian", prefix, "int8")
    assert [[IDS[token] for token in source] for source in sources] == [case["input_ids"] for case in cases]
    for search, size in (("greedy", 1), ("beam", 4)):
        outputs = [result.hypotheses[0] for result in translator.translate_batch(sources, beam_size=size)]
        assert outputs == [case[search] for case in cases]
        assert [words.decode(output) for output in outputs] == [case["decoded"] for case in cases]


def test_scores_wrong_translations_as_transformers_does(load):
    cases = cases_for(">>deu<<")
    expected = np.concatenate([case["wrong_scores"] for case in cases])

    def error(files, name):
        return np.abs(scores(load(files, name=name), cases) - expected).mean()

    # The tolerance is for int8. It is tight enough to show a lost bias or the wrong activation function.
    assert error(samples.marian(), "right") < 0.05
    no_bias = with_weights(safetensors.numpy.save(samples.without(weights(), "final_logits_bias")))
    assert error(no_bias, "no-bias") > 0.1
    relu = samples.edited(samples.marian()["config.json"], activation_function="relu")
    assert error(samples.marian() | {"config.json": relu}, "relu") > 0.1


def test_scores_exactly_as_the_stock_converters_model_does(load):
    cases = cases_for(">>deu<<")
    ours, stock = load(samples.marian()), load(samples.ready(), name="stock")
    np.testing.assert_allclose(scores(ours, cases), scores(stock, cases), atol=1e-4)
    assert "<pad>" not in json.loads((ours.path / "shared_vocabulary.json").read_bytes())


def test_tokenises_odd_text_as_transformers_does(load):
    model = load(samples.marian())
    for case in samples.recorded("tokenisations"):
        assert [IDS[token] for token in samples.encoded(model, case["text"])] == case["input_ids"], case[
            "text"
        ]


def sharded():
    tensors = weights()
    where = {name: f"model-{number % 3}.safetensors" for number, name in enumerate(tensors)}
    shards = {
        shard: safetensors.numpy.save({name: tensors[name] for name in tensors if where[name] == shard})
        for shard in set(where.values())
    }
    index = {"model.safetensors.index.json": json.dumps({"weight_map": where}).encode()}
    return samples.without(samples.marian(), "model.safetensors") | shards | index


def float16():
    return with_weights(
        safetensors.numpy.save({name: array.astype("f2") for name, array in weights().items()})
    )


def bfloat16():
    data = safetensors.numpy.save(
        {name: (array.view("u4") >> 16).astype("u2") for name, array in weights().items()}
    )
    end = 8 + int.from_bytes(data[:8], "little")
    header = data[8:end].replace(b'"U16"', b'"BF16"')
    return with_weights(len(header).to_bytes(8, "little") + header + data[end:])


def two_vocabularies():
    files, tensors = samples.marian(), weights()
    shared = tensors.pop("model.shared.weight")
    # The target's tokens are put in another order, so that using one side for the other would show.
    order = [0, 1, *range(len(shared) - 2, 1, -1), len(shared) - 1]
    tokens = list(IDS)
    tensors |= {
        "model.encoder.embed_tokens.weight": shared,
        "model.decoder.embed_tokens.weight": shared[order],
        "final_logits_bias": np.ascontiguousarray(tensors["final_logits_bias"][:, order]),
    }
    return with_weights(safetensors.numpy.save(tensors)) | {
        "config.json": samples.edited(files["config.json"], share_encoder_decoder_embeddings=False),
        "target_vocab.json": json.dumps({tokens[old]: new for new, old in enumerate(order)}).encode(),
    }


@pytest.mark.parametrize("make", [sharded, float16, bfloat16, two_vocabularies])
def test_other_layouts_convert(load, make):
    assert samples.translate(load(make()), samples.ENGLISH) == samples.GERMAN


def not_a_number():
    tensors = weights()
    tensors["model.encoder.layers.0.fc1.weight"][0, 0] = np.nan
    return {"model.safetensors": safetensors.numpy.save(tensors)}


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda: {"model.safetensors": samples.marian()["model.safetensors"][:-100]}, "cut short"),
        (lambda: {"model.safetensors": b"version https://git-lfs"}, "model.safetensors cannot be read"),
        (lambda: {"model.safetensors": samples.random_weights({"x": 1})}, "its weights lack"),
        (lambda: {"config.json": b'{"model_type": "llama"}'}, "it is a llama model"),
        (lambda: {"config.json": b'{"model_type": "marian"}'}, "encoder_layers"),
        (lambda: {"vocab.json": b"<html>"}, "vocab.json is damaged"),
        (not_a_number, "not all finite"),
    ],
)
def test_a_bad_checkpoint_is_refused_in_one_line(load, change, complaint):
    with pytest.raises(ModelError, match=complaint) as refusal:
        load(samples.marian() | change())
    assert "\n" not in str(refusal.value)


def test_a_shard_outside_the_model_is_not_read(load, tmp_path):
    (tmp_path / "outside.safetensors").write_bytes(samples.marian()["model.safetensors"])
    index = json.dumps({"weight_map": dict.fromkeys(weights(), "../outside.safetensors")}).encode()
    with pytest.raises(ModelError, match="outside the model"):
        load(sharded() | {"model.safetensors.index.json": index})


@pytest.mark.parametrize("tied", [True, False])
def test_an_output_matrix_counts_only_if_the_embeddings_are_not_tied(load, tied):
    tensors, cases = weights(), cases_for(">>deu<<")
    shape = tensors["model.shared.weight"].shape
    tensors["lm_head.weight"] = np.random.default_rng(1).normal(size=shape).astype("f4")
    files = with_weights(safetensors.numpy.save(tensors))
    files["config.json"] = samples.edited(files["config.json"], tie_word_embeddings=tied)
    with_stale, clean = load(files, name="stale"), load(samples.marian())
    assert np.array_equal(scores(with_stale, cases), scores(clean, cases)) == tied
