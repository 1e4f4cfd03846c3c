"""Sentences with their guides, and the choice of a back end."""

import json
from dataclasses import replace

import numpy as np
import pytest

from dragoman.models import Unusable
from dragoman.models.backends import ctranslate2_translator
from dragoman.models.backends.ctranslate2_translator import CTranslate2Translator
from dragoman.models.backends.guided_translator import GuidedTranslator
from dragoman.models.backends.guides import Masks, lost
from dragoman.models.decoder.beam import FORBIDDEN, FORCED
from dragoman.models.families.marian import Marian
from dragoman.models.hardware import Hardware
from dragoman.models.tasks import Sentence
from tests.models import samples


@pytest.fixture(scope="module")
def t5(models):
    translate = models["t5"].load(Hardware())
    return lambda text, target="de", **more: translate([Sentence(text, "en", target, **more)])[0]


def test_masks_that_the_model_drops_come_back(t5):
    texts = [
        "The pair's business had been likened to X1's X2 brand.",
        "Britain's Prime Minister X1 May arrives for the X2 Conference in X3, Britain, September 29, 2018.",
        "A pig farmer prepares to inject vaccines into pigs on May 30, 2005 in X1 of X2 Province, X3.",
        "Lifeguard X1. X2 said at a media briefing that a shark had been spotted a few weeks earlier.",
    ]
    cases = [(text, tuple(f"X{n + 1}" for n in range(text.count("X")))) for text in texts]
    assert any(lost(masks, t5(text).text) for text, masks in cases)
    assert [lost(masks, t5(text, masks=masks).text) for text, masks in cases] == [[]] * len(cases)


def test_a_child_is_handed_few_sentences_that_are_full_of_masks(models):
    def at_once(count, *, bulk):
        masks = tuple(f"X{n + 1}" for n in range(count))
        sizing = models["t5"].sizing(Hardware(shared=True), bulk=bulk)
        return sizing.budget // sizing.size(Sentence(" or ".join(masks).ljust(300), "en", "de", masks=masks))

    assert at_once(0, bulk=True) == at_once(3, bulk=True) > 50
    assert at_once(30, bulk=True) <= 3
    assert at_once(30, bulk=False) == at_once(0, bulk=False)


def test_masks_that_come_back_by_themselves_change_nothing(t5):
    text = 'The input function X1 has several matches in "X2".'
    assert t5(text, masks=("X1", "X2")) == t5(text)


def test_a_masks_letters_must_be_followed_by_a_missing_number_unless_a_word_has_them(models):
    tokens = models["t5"].vocabulary.target

    def bonuses(written, source="X1 and X2 and X12"):
        given = Masks(("X1", "X2", "X12"), source, tokens).bonuses(
            [*map(tokens.numbers.get, tokens.split(written))]
        )
        return {tokens.spellings[token]: bonus for token, bonus in given.items()}

    forced = {text for text, bonus in bonuses("X2 und X").items() if bonus == FORCED}
    assert {"1", "1.", "12"} <= forced
    assert not {"2", "2.", "3", "13"} & forced
    assert FORCED not in bonuses("X2 und X", "X1 plays X2 on his Xbox X12").values()
    assert bonuses("X12 und X2.")[""] == FORBIDDEN
    assert bonuses("X12, x1 und X2.") == {}


@pytest.mark.parametrize("thorough", [False, True])
def test_a_translation_goes_on_from_its_prefix(t5, thorough):
    assert t5("The house is very big.", thorough=thorough).text == "Das Haus ist sehr groß."
    assert t5("The house is very big.", prefix="Dieses Gebäude", thorough=thorough).text == (
        "Dieses Gebäude ist sehr groß."
    )


def test_a_thorough_search_writes_no_unknown_token(t5):
    text = "Eggs and beef."
    assert ["\ufffd" in t5(text, "fr", thorough=each).text for each in (False, True)] == [True, False]


def test_a_shortlist_keeps_the_sources_names_and_a_target_without_one_has_every_token(t5):
    assert "Microsoft in Chicago" in t5("My mother works for Microsoft in Chicago.").text
    assert "foarte mare" in t5("The house is very big.", "ro").text


def test_a_sentence_with_more_tokens_than_positions_is_unfinished_and_spoils_no_other(models):
    sentences = [Sentence(text, "en", "de") for text in ("The cat " * 40, samples.ENGLISH)]
    too_long, good = models["marian"].load(Hardware())(sentences)
    assert (too_long.finished, good.text) == (False, samples.GERMAN)


def test_a_short_sentence_does_not_wait_for_very_long_ones_with_wide_beams(models):
    batch = models["t5"].load(Hardware(threads=2)).running_batch()
    for key in range(2):
        batch.add(key, Sentence("q x z " * 64, "en", "de", alternatives=5))
    batch.add("short", Sentence("Yes.", "en", "de"))
    assert [key for _ in range(4) for key, _ in batch.step()] == ["short"]


@pytest.mark.parametrize("back_end", [GuidedTranslator, CTranslate2Translator])
def test_either_back_end_gives_confidence_and_alternatives(models, back_end):
    sentences = [Sentence("Please close the door.", "en", "de", alternatives=count) for count in (0, 2)]
    plain, several = back_end(models["t5"], Hardware())(sentences)
    assert (plain.alternatives, 0.3 < plain.confidence < 1) == ((), True)
    assert len({each.text for each in (several, *several.alternatives)}) > 2
    assert all(each.confidence <= several.confidence for each in several.alternatives)


def test_a_model_with_a_part_that_our_decoder_lacks_stays_on_ctranslate2(models, tmp_path, monkeypatch):
    def capped(*given, real=Marian.specification):
        spec = real(*given)
        spec.decoder.final_logit_softcapping = np.float32(30)
        return spec

    monkeypatch.setattr(Marian, "specification", capped)
    (folder := tmp_path / "capped").mkdir()
    samples.convert(samples.write(tmp_path / "source", samples.marian()), folder)
    assert isinstance(models["marian"].load(Hardware()), GuidedTranslator)
    assert isinstance(replace(models["marian"], path=folder).load(Hardware()), CTranslate2Translator)


@pytest.mark.parametrize(
    ("supported", "chosen"),
    [
        ({"float16", "int8_float16", "int8_bfloat16", "int8_float32"}, "int8_bfloat16"),
        ({"float16", "int8_float16", "int8_float32"}, "int8_float32"),
        ({"float16", "float32"}, "float32"),
    ],
)
def test_on_a_gpu_t5_never_runs_in_float16(models, monkeypatch, supported, chosen):
    made, library = [], ctranslate2_translator.ctranslate2
    monkeypatch.setattr(library, "get_supported_compute_types", lambda _: supported)
    monkeypatch.setattr(library, "Translator", lambda _, **options: made.append(options["compute_type"]))
    for name in ("t5", "marian", "firefox"):
        models[name].load(models[name].sizing(Hardware("cuda"), bulk=False).hardware)
    assert made == [chosen, "auto"]


def with_tokens(model, folder, change):
    """A copy of a model, with its tokens a line each, as older converters wrote them."""
    files = samples.read(model.path)
    lines = "".join(f"{token}\n" for token in change(json.loads(files.pop("shared_vocabulary.json"))))
    return replace(model, path=samples.write(folder, files | {"shared_vocabulary.txt": lines.encode()}))


def test_a_vocabulary_must_have_a_token_for_each_row_of_the_weights(models, tmp_path):
    assert isinstance(with_tokens(models["marian"], tmp_path, list).load(Hardware()), GuidedTranslator)
    for change in (lambda tokens: tokens[:-1], lambda tokens: [*tokens, "more"]):
        with pytest.raises(Unusable, match="its vocabulary is another model's"):
            with_tokens(models["marian"], tmp_path, change).load(Hardware())


def test_a_model_with_no_unknown_token_stays_on_ctranslate2_which_adds_one(models, tmp_path):
    model = with_tokens(
        models["marian"], tmp_path, lambda tokens: [each.replace("<unk>", "[UNK]") for each in tokens]
    )
    assert isinstance(model.load(Hardware()), CTranslate2Translator)


def test_a_first_search_sees_only_to_the_masks_numbers(models):
    tokens = models["t5"].vocabulary.target
    guide = Masks(("X1", "X2"), "X1 and X2", tokens, insists=False)
    assert guide.bonuses(tokens.numbered("X1 und")) == {}
    given = guide.bonuses(tokens.numbered("X1 und X"))
    assert (given[tokens.numbers["2"]], tokens.numbers["1"] in given) == (FORCED, False)
