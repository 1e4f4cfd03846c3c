import io
import json

import pytest
from sentencepiece import SentencePieceTrainer

from dragoman.errors import LanguageError, ModelError
from dragoman.models import Need
from dragoman.models.hardware import Hardware
from dragoman.models.tasks import Sentence
from tests.models import samples

NAME = "google/madlad400-3b-mt"
EN_SW = Need.translator("en", "sw")


@pytest.fixture(autouse=True)
def _published(hub):
    """An untrained T5 with MADLAD's special tokens, in MADLAD's order."""
    pieces, files = io.BytesIO(), samples.t5()
    SentencePieceTrainer.train(
        sentence_iterator=iter([samples.ENGLISH, samples.GERMAN]),
        model_writer=pieces,
        vocab_size=60,
        hard_vocab_limit=False,
        user_defined_symbols=["<2sw>", "<2pt>", "<2fil>", "<2zh_Hant>"],
        minloglevel=2,
    )
    config = samples.edited(files["config.json"], decoder_start_token_id=0, pad_token_id=1, eos_token_id=2)
    hub.repositories = {NAME: files | {"config.json": config, "spiece.model": pieces.getvalue()}}


def test_only_the_best_quality_takes_it(library):
    with pytest.raises(LanguageError, match="no model"):
        library().get(EN_SW)
    model = library(quality="best").get(EN_SW)
    assert (model.name, model.family) == (NAME, "madlad")
    assert json.loads((model.path / "config.json").read_bytes())["decoder_start_token"] == "<unk>"
    assert library(translators={"en-sw": str(model.path)}).get(EN_SW).family == "madlad"


@pytest.mark.parametrize(
    ("target", "label"), [("sw", "<2sw>"), ("pt-BR", "<2pt>"), ("tl", "<2fil>"), ("zh-Hant", "<2zh_Hant>")]
)
def test_its_prompt_is_the_targets_token(library, target, label):
    model = library().get(Need.translator("de", target), NAME)
    assert samples.encoded(model, "Die Katze") == [*model.vocabulary.encode(f"{label} Die Katze"), "</s>"]
    assert label in model.prompt("de", target)


def test_a_language_that_it_lacks_is_refused(library):
    with pytest.raises(ModelError, match="no <2zu> token for Zulu"):
        library().get(Need.translator("en", "zu"), NAME)


def test_it_runs_as_one_worker(library):
    model = library(quality="best").get(EN_SW)
    sizing = model.sizing(Hardware(threads=16), bulk=True)
    assert sizing.hardware == Hardware(threads=16)
    assert len(model.load(Hardware())([Sentence(samples.ENGLISH, "en", "sw")])) == 1
