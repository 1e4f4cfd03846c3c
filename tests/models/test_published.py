"""Whisper and T5, with weights from the real hub or its cache."""

import json
import shutil
from pathlib import Path

import ctranslate2
import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from dragoman.models import Library, Need
from dragoman.models.families.whisper import Whisper
from dragoman.settings import ModelSettings
from tests.models import samples

EN_DE = Need.translator("en", "de")


def get(folder, need, wanted):
    settings = ModelSettings(mirror="none", recognizer=str(wanted), translators={"en-de": str(wanted)})
    return Library(folder, settings).get(need)


@pytest.fixture(scope="module")
def t5(tmp_path_factory):
    return get(tmp_path_factory.mktemp("models"), EN_DE, "google-t5/t5-small")


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    return get(tmp_path_factory.mktemp("models"), Need.recognizer(), "openai/whisper-tiny")


def test_t5_translates(t5):
    assert samples.translate(t5, "The house is wonderful.") == "Das Haus ist wunderbar."
    assert samples.translate(t5, "Open the map.").startswith("\ufffdffnen ")
    assert (t5.path / "model.bin").stat().st_size < 65e6, "int8, with the tied embeddings stored once"


def test_a_ready_t5_folder_with_only_tokenizer_json_reads_text_the_same_way(t5, tmp_path):
    ready = shutil.copytree(t5.path, tmp_path / "ready", ignore=shutil.ignore_patterns("spiece.model"))
    shutil.copyfile(hf_hub_download(t5.name, "tokenizer.json"), ready / "tokenizer.json")
    model = get(tmp_path / "models", EN_DE, ready)
    assert (model.family, model.path, samples.prompt(model)) == ("t5", ready, samples.prompt(t5))
    ours, theirs = t5.vocabulary, model.vocabulary
    for text in ("Open the map, please.", "Größe: {x} 😀…"):
        assert theirs.encode(text) == ours.encode(text)
    assert samples.encoded(model, "a </s> b <pad>").count("</s>") == 1
    assert [theirs.reads(character) for character in "ä{Ö"] == [True, False, False]


def test_whisper_hears_and_aligns_words(whisper, tmp_path):
    from faster_whisper import WhisperModel

    # A converted folder is also a ready one.
    assert get(tmp_path, Need.recognizer(), whisper.path).path == whisper.path
    sample = Path(__file__).with_name("garden.flac")  # Spoken by the Piper voice en_US-ljspeech-medium.
    segments, about = WhisperModel(str(whisper.path), cpu_threads=1).transcribe(
        str(sample), beam_size=1, word_timestamps=True
    )
    words = [word for segment in segments for word in segment.words]
    assert about.language == "en"
    assert "".join(word.word for word in words).strip(" .").lower() == "the old cat is sleeping in the garden"
    assert all(word.start < word.end <= about.duration + 0.1 for word in words[1:])


def test_whisper_keeps_its_decoding_settings(whisper):
    config = json.loads((whisper.path / "config.json").read_bytes())
    published = json.loads(Path(hf_hub_download(whisper.name, "generation_config.json")).read_bytes())
    assert config["suppress_ids"] == published["suppress_tokens"]
    assert config["suppress_ids_begin"] == published["begin_suppress_tokens"]
    assert config["alignment_heads"] == published["alignment_heads"]
    assert config["lang_ids"] == sorted(published["lang_to_id"].values())


def test_a_whisper_shaped_like_turbo_converts(monkeypatch, whisper, tmp_path):
    """Untrained, with 128 mel bands, a decoder shallower than its encoder, and no generation settings."""
    width, size = 8, 51866
    shapes = {"model.decoder.embed_tokens.weight": (size, width)}
    for stack, depth, length in (("encoder", 3, 1500), ("decoder", 2, 448)):
        kinds = ["self_attn", "encoder_attn"] if stack == "decoder" else ["self_attn"]
        dense = ["fc1", "fc2", *(f"{kind}.{part}_proj" for kind in kinds for part in ("q", "k", "v", "out"))]
        norms = [f"{kind}_layer_norm" for kind in (*kinds, "final")]
        for at in (f"model.{stack}.layers.{number}" for number in range(depth)):
            shapes |= {f"{at}.{name}.weight": (width, width) for name in dense}
            shapes |= {f"{at}.{name}.{part}": width for name in norms for part in ("weight", "bias")}
        shapes |= {f"model.{stack}.layer_norm.{part}": width for part in ("weight", "bias")}
        shapes[f"model.{stack}.embed_positions.weight"] = (length, width)
    for name, inputs in (("conv1", 128), ("conv2", width)):
        shapes |= {f"model.encoder.{name}.weight": (width, inputs, 3), f"model.encoder.{name}.bias": width}
    config = {"model_type": "whisper", "vocab_size": size, "encoder_layers": 3, "decoder_layers": 2}
    config |= {"encoder_attention_heads": 2, "decoder_attention_heads": 2}
    files = {
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": (whisper.path / "tokenizer.json").read_bytes(),
        "model.safetensors": samples.random_weights(shapes),
    }

    monkeypatch.setattr(Whisper, "probe", lambda _: None)  # Its weights are random.
    model = get(tmp_path / "models", Need.recognizer(), samples.write(tmp_path / "turbo", files))
    loaded = ctranslate2.models.Whisper(str(model.path), intra_threads=1)
    features = ctranslate2.StorageView.from_array(np.zeros((1, 128, 3000), "f4"))
    assert (loaded.n_mels, loaded.encode(features).shape) == (128, [1, 1500, width])
    assert json.loads((model.path / "config.json").read_bytes())["alignment_heads"] == [[1, 0], [1, 1]]
