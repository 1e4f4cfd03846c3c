"""Firefox's models, against fxtranslate, which is an independent engine for the same files."""

import itertools
import random
from dataclasses import replace

import fxtranslate
import numpy as np
import pytest
from sentencepiece import sentencepiece_model_pb2

from benchmarks import firefox_files
from dragoman.errors import ModelError
from dragoman.models import Need
from dragoman.models.families import firefox_file
from dragoman.models.hardware import Hardware
from dragoman.models.tasks import Sentence
from dragoman.settings import ModelSettings
from tests.models import samples

MODEL, SHORTLIST, VOCABULARY = "model.ende.intgemm.alphas.bin", "lex.50.50.ende.s2t.bin", "vocab.ende.spm"
FILES = samples.firefox()
LINES = [
    frame.format(noun)
    for frame, noun in itertools.product(
        [
            "could not open {} X1",
            "the {} does not exist",
            'cannot drop {} "X1" because it is in use',
            "permission denied to create a {}",
            "The name of the {} is too long.",
        ],
        ["file", "table", "index", "database", "column", "function", "trigger", "sequence", "view", "role"],
    )
]


@pytest.fixture
def load(library, tmp_path):
    def load(files, name="model"):
        folder = samples.write(tmp_path / name, files)
        return library(translators={"en-de": str(folder)}).get(Need.translator("en", "de"))

    return load


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """With weights on which no processor's sums overflow, as fxtranslate's otherwise do."""
    folder = samples.write(tmp_path_factory.mktemp("firefox"), FILES)
    return FILES | {MODEL: firefox_files.within_7_bits(folder / MODEL)}


def translate(model, lines):
    return model.load(Hardware())([Sentence(line, "en", "de") for line in lines])


def agreement(model, reference):
    same = (
        ours.text == reference.translate(line)
        for line, ours in zip(LINES, translate(model, LINES), strict=True)
    )
    return sum(same) / len(LINES)


@pytest.mark.parametrize("listed", [True, False], ids=["with its shortlist", "without"])
def test_it_writes_what_fxtranslate_does(load, files, listed):
    model = load(files if listed else samples.without(files, SHORTLIST))
    lexicon = FILES[SHORTLIST] if listed else None
    assert agreement(model, fxtranslate.Translator(files[MODEL], *[FILES[VOCABULARY]] * 2, lexicon)) >= 0.94
    assert translate(model, ["The house is very big."])[0].text == "Das Haus ist sehr groß."


@pytest.fixture
def split_files(files, tmp_path):
    """The same model, with its source's tokens in another order."""
    proto = sentencepiece_model_pb2.ModelProto.FromString(FILES[VOCABULARY])
    order = [0, 1, *random.Random(0).sample(range(2, len(proto.pieces)), len(proto.pieces) - 2)]
    shuffled = sentencepiece_model_pb2.ModelProto.FromString(FILES[VOCABULARY])
    del shuffled.pieces[:]
    shuffled.pieces.extend(proto.pieces[number] for number in order)

    found = firefox_file.NamedArrays(samples.write(tmp_path, files) / MODEL).found
    items = {name: (kind, shape, data.tobytes()) for name, (kind, shape, data) in found.items()}
    kind, (rows, width), data = items["decoder_Wemb"] = items.pop("Wemb")
    reordered = np.frombuffer(data, np.int8, rows * width).reshape(rows, width)[order]
    items["encoder_Wemb"] = kind, (rows, width), reordered.tobytes() + data[rows * width :]
    items["decoder_Wemb_QuantMultA"] = items.pop("Wemb_QuantMultA")
    del items["none_QuantMultA"]
    return {
        MODEL: firefox_files.container(items),
        "srcvocab.ende.spm": shuffled.SerializeToString(),
        "trgvocab.ende.spm": FILES[VOCABULARY],
    }


def test_a_model_with_a_vocabulary_for_each_side_does_too(load, files, split_files):
    split, shared = load(split_files, "split"), load(samples.without(files, SHORTLIST), "shared")
    assert agreement(split, fxtranslate.Translator(*split_files.values())) >= 0.94
    assert [each.text for each in translate(split, LINES)] == [each.text for each in translate(shared, LINES)]


def test_a_shortlist_between_two_vocabularies_lets_names_be_copied(load, split_files):
    model = load(split_files | {SHORTLIST: firefox_files.shortlist([[2]], first=2)}, "split")
    assert "PostgreSQL" in translate(model, ["could not open PostgreSQL file"])[0].text


def test_the_best_quality_does_without_the_shortlist(load):
    model = load(FILES | {SHORTLIST: firefox_files.shortlist([[2]], first=2)})
    best = replace(model, settings=ModelSettings(quality="best"))
    texts = [translate(each, ["The house is very big."])[0].text for each in (model, best)]
    assert texts[0] != texts[1] == "Das Haus ist sehr groß."


def test_bytes_read_only_the_rare_letters_of_a_vocabularys_own_scripts(load):
    """The rest is masked, as it is for a model with no bytes, since it could be dropped in silence."""
    proto = sentencepiece_model_pb2.ModelProto.FromString(FILES[VOCABULARY])
    proto.trainer_spec.byte_fallback = True
    for byte in range(256):
        proto.pieces.add(piece=f"<0x{byte:02X}>", type=proto.SentencePiece.BYTE)
    model = load(FILES | {VOCABULARY: proto.SerializeToString()})
    assert model.vocabulary.encode("ő")[-2:] == ["<0xC5>", "<0x91>"]
    assert [character for character in "aő中ж→" if model.reads(character)] == ["a", "ő"]


def test_its_links_lead_from_each_word_to_the_one_that_it_translates(load):
    [answer] = translate(load(FILES), ["could not open database file"])
    links = answer.links
    assert "".join(links.target).strip() == answer.text
    linked = {
        word: (*links.source, "")[index] for word, index in zip(links.target, links.indexes, strict=True)
    }
    assert (linked[" öffnen"], linked[" Datenbank"]) == (" open", " database")


def test_files_as_mozilla_serves_them_are_unpacked_and_unpacked_ones_run_where_they_are(load, tmp_path):
    assert load(FILES).path == tmp_path / "model"
    assert (
        samples.read(load(samples.read(samples.FIXTURES / "firefox"), "packed").path).items() >= FILES.items()
    )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({MODEL: FILES[MODEL][:100_000]}, "damaged"),
        ({MODEL: b""}, "damaged"),
        ({MODEL: b"PK\x03\x04" + bytes(999)}, "not in Marian's binary format"),
        (
            {MODEL: FILES[MODEL].replace(b"autoreg: rnn", b"autoreg: aan")},
            "transformer-decoder-autoreg is 'aan'",
        ),
        ({SHORTLIST: b"die the 0.5\n" * 9}, "not a binary shortlist"),
        ({SHORTLIST: FILES[SHORTLIST][:-4]}, "damaged"),
        ({SHORTLIST: firefox_files.shortlist([[70_000]])}, "made for another vocabulary"),
        ({VOCABULARY: samples.marian()["source.spm"]}, "vocabulary is another model's"),
        ({VOCABULARY: b""}, "vocab.ende.spm is empty"),
        ({"model.enfr.bin": FILES[MODEL]}, r"more than one model\.\*\.bin"),
    ],
    ids=range(10),
)
def test_bad_files_are_refused_with_the_cause(load, changes, cause):
    with pytest.raises(ModelError, match=cause):
        translate(load(FILES | changes), LINES[:1])
