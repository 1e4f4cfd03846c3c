"""Models that the settings name."""

import pytest

from dragoman.errors import ModelError
from dragoman.models import Need
from tests.models import samples

EN_DE = Need.translator("en", "de")


@pytest.fixture
def use(library):
    return lambda wanted, need=EN_DE: library(translators={f"{need.source}-{need.target}": str(wanted)}).get(
        need
    )


@pytest.mark.parametrize("files", [samples.marian, samples.ready])
def test_a_hub_name(hub, library, use, files):
    hub.repositories = {"me/mine": files(), "google-t5/t5-small": samples.t5()}
    model = use("me/mine")
    assert (model.name, samples.translate(model, samples.ENGLISH)) == ("me/mine", samples.GERMAN)
    hub.requests.clear()
    assert use("me/mine") == model
    assert hub.requests == []
    assert library(translators={"en-de": "me/mine"}).installed()[0].needs == (EN_DE,)
    assert library().get(EN_DE).family == "t5", "the choice goes when the setting does"


def test_a_ready_folder_runs_where_it_is(use, tmp_path, folder):
    source = samples.write(tmp_path / "ready", samples.ready())
    model = use(source)
    assert (model.name, model.family, model.path) == ("ready", "marian", source)
    assert samples.translate(model, samples.ENGLISH) == samples.GERMAN
    assert not folder.exists()


def test_a_folder_of_weights_is_converted_again_when_it_changes(use, tmp_path):
    source = samples.write(tmp_path / "my model", samples.marian())
    first = use(source)
    assert use(source) == first
    samples.write(source, samples.relabelled(">>de<<"))
    assert (samples.prompt(first), samples.prompt(use(source))) == (">>deu<<", ">>de<<")


@pytest.mark.parametrize("packed", [True, False])
def test_an_argos_package(use, tmp_path, packed):
    files = samples.argos()
    model = use(samples.argos_file(tmp_path, files) if packed else samples.write(tmp_path / "en_de", files))
    assert (model.family, samples.prompt(model)) == ("argos", "")
    assert samples.translate(model, samples.ENGLISH) == samples.GERMAN


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        (samples.without(samples.argos(), "sentencepiece.model") | {"bpe.model": b""}, "bpe.model"),
        (samples.without(samples.argos(), "model/model.bin"), "no model/model.bin"),
        (samples.argos("en", "fr"), "package for translation from en to fr"),
        (samples.argos(target_prefix="__de__"), "target prefix"),
        (samples.argos("../en"), "does not name a pair"),
        (samples.without(samples.ready(), "source.spm"), "source.spm"),
        (samples.without(samples.marian(), "model.safetensors"), "no model.safetensors or"),
        (samples.relabelled(">>fra<<"), "no >>token<< for de"),
        ({"notes.txt": b""}, "lacks the files of any model.*config.json"),
    ],
)
def test_an_unusable_folder_is_explained(use, tmp_path, files, complaint):
    with pytest.raises(ModelError, match=rf"cannot use .*source.*{complaint}.*models\.translators\.en-de"):
        use(samples.write(tmp_path / "source", files))


@pytest.mark.parametrize(
    ("wanted", "complaint"),
    [
        ("me/absent", "HTTP 403"),
        ("./absent", "no such file"),
        ("absent.argosmodel", "no such file"),
        ("absent", "owner/model"),
        ("a/b--c", "owner/model"),
        ("a b/c/d", "no such file"),
        ("espeak", "cannot translate"),
    ],
)
def test_a_setting_never_falls_back(hub, use, wanted, complaint):
    hub.repositories = {"google-t5/t5-small": samples.t5()}
    with pytest.raises(ModelError, match=complaint):
        use(wanted)


def test_a_setting_adds_a_language_to_the_routes(hub, library):
    hub.repositories = {"me/mine": samples.bilingual(), "Helsinki-NLP/opus-mt-en-de": samples.marian()}
    configured = library(translators={"zu-en": "me/mine", "pt-BR-zh-Hant": "me/mine"})
    assert {("zu", "en"), ("pt-BR", "zh-Hant")} <= configured.pairs()
    assert [model.name for model in configured.route("zu", "de")] == [
        "me/mine",
        "Helsinki-NLP/opus-mt-en-de",
    ]


def test_voices(hub, library, tmp_path):
    hub.repositories = {"rhasspy/piper-voices": samples.voice("de/de_DE/eva_k/x_low/de_DE-eva_k-x_low")}
    own = samples.write(tmp_path, samples.voice("own")) / "own.onnx"
    configured = library(voices={"de": "de_DE-eva_k-x_low", "fr": str(own), "pt": "espeak"})
    assert configured.get(Need.voice("de")).file.name == "de_DE-eva_k-x_low.onnx"
    assert configured.get(Need.voice("fr")).path == own
    assert configured.get(Need.voice("pt-BR")).voice == "pt-br"

    own.with_suffix(".onnx.json").unlink()
    with pytest.raises(ModelError, match=r"no own\.onnx\.json"):
        configured.get(Need.voice("fr"))


def test_a_whisper_size_is_short_for_its_hub_name(hub, library):
    with pytest.raises(ModelError, match=r"models\.recognizer"):
        library(recognizer="small.en").get(Need.recognizer())
    assert hub.downloads("config.json") == ["openai/whisper-small.en"]
