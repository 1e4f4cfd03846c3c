import json

import pytest

from dragoman.errors import ModelError
from dragoman.models import Need
from dragoman.models.families.marian import Marian
from tests.models import samples


@pytest.fixture
def load(tmp_path):
    return lambda files: Marian("tiny", samples.write(tmp_path, files), Need.translator("en", "de"))


@pytest.mark.parametrize("text", ["The cat", "The </s> cat", ">>nld<< The cat", "", "\ud800"])
def test_the_prefix_and_the_end_mark_come_once(load, text):
    tokens = samples.encoded(load(samples.ready()), text)
    assert (tokens[0], tokens[-1]) == (">>deu<<", "</s>")
    assert not {">>deu<<", ">>nld<<", "</s>"} & set(tokens[1:-1])


def test_no_end_mark_for_a_model_that_adds_its_own(load):
    files = samples.ready()
    files["config.json"] = samples.edited(files["config.json"], add_source_eos=True)
    assert "</s>" not in samples.encoded(load(files), "The cat")


@pytest.mark.parametrize(
    ("tokens", "text"),
    [
        (["▁Bitte", "▁", "<unk>", "ffnen", "▁Sie"], "Bitte \ufffdffnen Sie"),
        (["<pad>", ">>deu<<", "▁Ja", "<extra_id_7>", "<s>", ".", "</s>"], "Ja."),
        (["▁", "<0xC3>", "<0x96>", "l", "<0xC3>"], "Öl\ufffd"),
    ],
)
def test_decoding(load, tokens, text):
    assert load(samples.ready()).vocabulary.decode(tokens) == text


@pytest.mark.parametrize(
    ("character", "reads", "writes"),
    [
        ("e", True, True),
        (" ", True, True),
        ("ö", False, True),
        ("…", True, False),
        ("😀", False, False),
        ("\ufffd", False, False),
        ("\x01", False, False),
    ],
)
def test_what_each_side_can_spell(load, character, reads, writes):
    files = samples.ready()
    source = [token for token in json.loads(files["shared_vocabulary.json"]) if token != "ö"]
    words = load(files | {"source_vocabulary.txt": "\n".join(source).encode()})
    assert (words.reads(character), words.writes(character)) == (reads, writes)


def test_a_damaged_tokeniser_is_named(load):
    with pytest.raises(ModelError, match="tiny does not load"):
        load(samples.ready() | {"source.spm": b"not a model"}).reads("a")
