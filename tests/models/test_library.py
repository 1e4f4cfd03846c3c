"""Choosing, remembering and routing."""

import json

import pytest

from dragoman.errors import InputError, LanguageError, ModelError
from dragoman.models import Need
from dragoman.models.storage.folder import Storage
from tests.models import samples

EN_DE, EN_FR = Need.translator("en", "de"), Need.translator("en", "fr")
T5 = "google-t5/t5-small"
VOICES = "rhasspy/piper-voices"


def opus(pair):
    return f"Helsinki-NLP/opus-mt-{pair}"


def names(route):
    return [model.name for model in route]


def test_takes_the_first_choice_and_says_so_once(hub, library, folder, notices):
    hub.repositories = {opus("en-de"): samples.marian(), T5: samples.t5()}
    model = library().get(EN_DE)
    assert library().get(EN_DE) == model
    assert samples.translate(model, samples.ENGLISH) == samples.GERMAN
    assert notices() == [f"Using {opus('en-de')} for translation from en to de, the first choice"]
    assert not list(folder.parent.rglob("*.safetensors"))


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_refusal_falls_back_until_the_next_pull(hub, library, notices, status):
    hub.refusal, hub.repositories = status, {T5: samples.t5()}
    model = library().get(EN_DE)
    assert (model.name, model.family) == (T5, "t5")
    assert model.prompt("en", "de") == model.vocabulary.encode("translate English to German:")
    [notice] = notices()
    assert opus("en-de") in notice
    assert str(status) in notice

    hub.repositories[opus("en-de")] = samples.marian()
    hub.requests.clear()
    assert library().get(EN_DE) == model
    assert hub.requests == []

    assert library().pull(EN_DE).name == opus("en-de")
    assert library().get(EN_DE).name == opus("en-de")


def test_one_download_serves_several_needs(hub, library):
    hub.repositories = {T5: samples.t5()}
    assert library().get(EN_DE).path == library().get(EN_FR).path
    assert hub.downloads() == [T5]
    [installed] = library().installed()
    assert (installed.name, installed.licence, installed.needs) == (T5, "Apache-2.0", (EN_DE, EN_FR))
    assert installed.megabytes * 1e6 > (library().get(EN_DE).path / "model.bin").stat().st_size


@pytest.mark.parametrize("status", [429, 500, 503])
def test_an_outage_uses_what_is_there_but_does_not_remember_it(hub, library, notices, status):
    hub.repositories = {T5: samples.t5(), opus("en-de"): samples.marian()}
    library().get(EN_FR)
    hub.status = status
    hub.requests.clear()

    running = library()
    assert [running.get(EN_DE).name, running.get(EN_DE).name] == [T5, T5]
    assert len(hub.requests) == 1
    assert sum("for now" in notice for notice in notices()) == 1

    hub.status = None
    assert library().get(EN_DE).name == opus("en-de")


def test_pull_fails_in_an_outage_and_the_choice_stands(hub, library):
    hub.repositories = {T5: samples.t5()}
    library().get(EN_DE)
    hub.status = 503
    with pytest.raises(ModelError, match="HTTP 503"):
        library().pull(EN_DE)
    assert library().get(EN_DE).name == T5


def test_a_model_that_fails_the_probe_is_named_and_not_kept(hub, library, folder, notices):
    hub.repositories = {opus("en-de"): samples.marian(), T5: samples.t5()}

    def probe(need, model):
        assert need == EN_DE
        assert (model.path / "model.bin").is_file()
        assert library().installed() == []
        if model.family == "marian":
            raise ModelError("it loops")

    assert library(probe=probe).get(EN_DE).name == T5
    assert f"{opus('en-de')}: it failed its test (it loops)" in notices()[0]
    assert len(list(folder.rglob("model.bin"))) == 1


def test_when_every_choice_fails_each_is_named(library):
    with pytest.raises(ModelError, match=rf"{opus('en-de')}.*403.*{T5}.*403.*models\.translators\.en-de"):
        library().get(EN_DE)


@pytest.mark.parametrize("need", [Need.translator("en", "zu"), Need.voice("zu")])
def test_a_language_with_no_model(hub, library, need):
    with pytest.raises(LanguageError, match=f"no model for {need}; name one"):
        library().get(need)
    assert hub.requests == []


def test_voices_are_piper_and_then_espeak(hub, library):
    hub.repositories = {VOICES: samples.voice("pt/pt_PT/tugão/medium/pt_PT-tugão-medium")}
    portuguese = library().get(Need.voice("pt-BR"))
    assert (portuguese.family, portuguese.file.name) == ("piper", "pt_PT-tugão-medium.onnx")
    assert portuguese.file.with_suffix(".onnx.json").is_file()
    chinese = library().get(Need.voice("zh-Hant"))
    assert (chinese.family, chinese.voice) == ("espeak", "cmn")


def test_variants_get_their_own_target_tokens(hub, library):
    hub.repositories = {
        opus("en-zh"): samples.relabelled(">>cmn_Hans<<", ">>cmn_Hant<<"),
        opus("tc-big-en-pt"): samples.relabelled(">>por<<"),
        opus("zh-en"): samples.bilingual(),
    }
    prefixes = [
        samples.prompt(library().get(Need.translator("en", target))) for target in ("zh", "zh-Hant", "pt-BR")
    ]
    assert prefixes == [">>cmn_Hans<<", ">>cmn_Hant<<", ">>por<<"]
    assert library().get(Need.translator("zh-Hant", "en")).name == opus("zh-en")


def test_traditional_chinese_is_never_answered_in_simplified(hub, library):
    hub.repositories = {opus("en-zh"): samples.relabelled(">>cmn_Hans<<")}
    with pytest.raises(ModelError, match="no >>token<< for zh-Hant"):
        library().get(Need.translator("en", "zh-Hant"))


def test_a_direct_model_is_one_leg(hub, library):
    hub.repositories = {opus("de-fr"): samples.bilingual()}
    assert names(library().route("de", "fr")) == [opus("de-fr")]
    assert library().route("de", "de") == []


def test_a_refused_direct_model_is_not_asked_for_again_until_a_pull(hub, library):
    hub.repositories = {opus("de-en"): samples.bilingual(), opus("en-fr"): samples.bilingual()}
    route = library().route("de", "fr")
    assert [model.need for model in route] == [Need.translator("de", "en"), EN_FR]
    assert names(route) == [opus("de-en"), opus("en-fr")]

    hub.repositories[opus("de-fr")] = samples.bilingual()
    hub.requests.clear()
    assert library().route("de", "fr") == route
    assert hub.requests == []

    assert opus("de-fr") in names(library().pull_all())
    assert names(library().route("de", "fr")) == [opus("de-fr")]


def test_an_outage_pivots_without_remembering(hub, library):
    hub.repositories = {opus(pair): samples.bilingual() for pair in ("de-en", "en-fr", "de-fr")}
    library().route("de", "en")
    library().route("en", "fr")
    assert len(library(offline=True).route("de", "fr")) == 2
    assert len(library().route("de", "fr")) == 1


@pytest.mark.parametrize(("target", "error"), [("fi", ModelError), ("zu", LanguageError)])
def test_no_first_leg_is_downloaded_for_a_second_that_cannot_be_had(hub, library, target, error):
    hub.repositories = {opus("de-en"): samples.bilingual()}
    with pytest.raises(error, match=target):
        library().route("de", target)
    assert hub.downloads() == []


def test_removing_a_model_forgets_its_choices(hub, library):
    hub.repositories = {T5: samples.t5()}
    path = library().get(EN_DE).path
    library().remove(T5)
    assert not path.exists()
    assert library().pull_all() == []
    for name in (T5, "..", "../models"):
        with pytest.raises(InputError, match="no model called"):
            library().remove(name)


@pytest.mark.parametrize("file", ["installed/*/model.bin", "installed/*/dragoman.json", "choices.json"])
def test_a_damaged_shelf_mends_itself(hub, library, folder, file):
    hub.repositories = {opus("en-de"): samples.marian()}
    library().get(EN_DE)
    next(folder.glob(file)).write_bytes(b"{")
    assert samples.translate(library().get(EN_DE), samples.ENGLISH) == samples.GERMAN


@pytest.mark.parametrize("file", ["installed/*/dragoman.json", "choices.json"])
def test_a_newer_format_is_refused_and_left_alone(hub, library, folder, file):
    hub.repositories = {opus("en-de"): samples.marian(), T5: samples.t5()}
    library().get(EN_DE)
    record = next(folder.glob(file))
    record.write_bytes(samples.edited(record.read_bytes(), format=2))
    with pytest.raises(ModelError, match=r"format 2.*upgrade"):
        library().get(EN_DE)
    assert json.loads(record.read_bytes())["format"] == 2


def test_reads_a_shelf_in_format_1(library, folder):
    """The JSON is spelled out, so that no change to the code can change the format unnoticed."""
    need = {"task": "translate", "source": "en", "target": "de"}
    files = samples.ready()
    sizes = {name: len(data) for name, data in files.items()}
    manifest = {
        "format": 1,
        "name": "a/b",
        "family": "marian",
        "licence": "MIT",
        "probed_for": need,
        "files": sizes,
    }
    choices = {"format": 1, "choices": [{"need": need, "model": "a/b"}]}
    samples.write(folder / "installed/a--b", files | {"dragoman.json": json.dumps(manifest).encode()})
    samples.write(folder, {"choices.json": json.dumps(choices).encode()})

    before = set(folder.rglob("*"))
    assert samples.translate(library().get(EN_DE), samples.ENGLISH) == samples.GERMAN
    assert set(folder.rglob("*")) == before


def test_a_retired_model_gives_way_as_soon_as_its_successor_can_be_had(hub, library, folder):
    need, old, new = Need.translator("en", "de"), "Helsinki-NLP/opus-mt-en-uk", "Helsinki-NLP/opus-mt-en-de"
    hub.repositories[old] = samples.marian()
    library(translators={"en-de": old}).get(need)
    Storage(folder, None).remember({need: old})
    assert library(offline=True).get(need).name == library().get(need).name == old
    hub.repositories[new] = samples.marian()
    assert library().get(need).name == library(offline=True).get(need).name == new


@pytest.mark.parametrize("language", ["ja", "th", "he"])
def test_espeak_is_no_voice_for_a_script_that_it_garbles(library, folder, language):
    need = Need.voice(language)
    library().get(Need.voice("ko"))
    Storage(folder, None).remember({need: "espeak"})
    assert not library().covers(need)
    assert [model.need for model in library().pull_all()] == [Need.voice("ko")]
    with pytest.raises(LanguageError, match=f"no model for speech in {language}"):
        library().get(need)
    with pytest.raises(ModelError, match="cannot read"):
        library(voices={language: "espeak"}).get(need)
