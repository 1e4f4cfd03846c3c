"""Choosing between two hosts, and by quality and device."""

import json
import os
import time
from contextlib import closing

import pytest

from dragoman.engines.engines import Engines
from dragoman.errors import LanguageError, ModelError
from dragoman.models import Library, Need
from dragoman.models.hardware import Hardware
from dragoman.models.storage import mozilla
from dragoman.models.tasks import Sentence
from dragoman.settings import ModelSettings
from tests.models import samples
from tests.models.fake_mirror import INDEX
from tests.support import forking

EN_DE, EN_FR, EN_GU = (Need.translator("en", target) for target in ("de", "fr", "gu"))
FIREFOX, OPUS, QUICKMT = "firefox-en-de", "Helsinki-NLP/opus-mt-en-de", "quickmt/quickmt-en-de"


@pytest.fixture
def library(library, hub, mirror):
    """Both hosts have their models, and libraries use the mirror."""
    for pair in ("en-de", "en-fr", "en-gu", "he-en"):
        mirror.publish(pair, samples.firefox())
    hub.repositories = {
        OPUS: samples.marian(),
        "Helsinki-NLP/opus-mt-en-fr": samples.bilingual(),
        QUICKMT: samples.quickmt(),
    }
    return lambda **settings: library(**{"mirror": mirror.url, **settings})


def test_firefox_comes_first_and_then_needs_no_network(library, hub, mirror, notices):
    model = library().get(EN_DE)
    assert (model.name, model.family, hub.requests) == (FIREFOX, "firefox", [])
    assert notices() == [f"Using {FIREFOX} for {EN_DE}, the first choice"]
    assert library().installed()[0].licence == "MPL-2.0"
    mirror.requests.clear()
    assert library().get(EN_DE) == library().pull(EN_DE) == library(offline=True).get(EN_DE) == model
    assert mirror.requests == []


def test_a_download_passes_the_real_probe_here_and_where_it_is_imported(mirror, folder, tmp_path):
    mirror.publish("en-de", samples.firefox())
    here = Library(folder, ModelSettings(mirror=mirror.url))
    assert here.get(EN_DE).name == FIREFOX
    here.export(tmp_path / "models.zip")
    there = Library(tmp_path / "there", ModelSettings(offline=True))
    there.import_(tmp_path / "models.zip")
    [answer] = there.get(EN_DE).load(Hardware())([Sentence("The house is very big.", "en", "de")])
    assert answer.text == "Das Haus ist sehr groß."
    assert there.get(EN_DE).sizing(Hardware("cuda", 2, 1), bulk=True).hardware == Hardware()


def test_a_silent_mirror_costs_one_timeout_for_all_pairs_and_starts(library, mirror, monkeypatch, notices):
    monkeypatch.setattr(mozilla, "_ANSWER_SECONDS", 0.1)
    mirror.status = "silence"
    assert library().get(EN_DE).name == OPUS
    assert library().get(EN_FR).family == library().get(EN_DE).family == "marian"
    assert mirror.requests == [INDEX]
    assert f"instead of {FIREFOX}: 127.0.0.1 cannot be reached" in notices()[0]
    assert "instead of firefox-en-fr: its host was out of reach" in notices()[1]

    assert {model.family for model in library().pull_all()} == {"marian"}
    assert mirror.requests == [INDEX] * 2
    mirror.status = None
    assert library().get(EN_DE).name == OPUS
    assert {model.family for model in library().pull_all()} == {"firefox"}


def test_an_outage_is_forgotten_after_an_hour(library, mirror, folder):
    mirror.status = 503
    library().get(EN_DE)
    mirror.status = None
    os.utime(next(folder.glob("outages/*")), (time.time() - 3700,) * 2)
    assert library().get(EN_FR).family == "firefox"


def test_a_pair_that_only_the_mirror_has_is_asked_for_despite_an_outage(library, mirror):
    mirror.status, running = 503, library()
    with pytest.raises(ModelError, match=r"cannot download firefox-en-gu.*HTTP 503"):
        running.get(EN_GU)
    mirror.status = None
    assert running.get(EN_GU).family == "firefox"


def test_with_the_hub_out_of_reach_the_mirror_serves_for_good(library, hub):
    hub.status, need = 503, Need.translator("he", "en")
    assert library().get(need).name == library().get(need).name == "firefox-he-en"
    assert len(hub.requests) == 1
    assert library().pull(need).name == "firefox-he-en"


def test_an_error_names_both_hosts(library, hub, mirror):
    hub.status, mirror.status = 502, 503
    with pytest.raises(
        ModelError, match=rf"^cannot download {OPUS}.*502 \(nor.*{FIREFOX}.*503[^;]*\); connect"
    ):
        library().get(EN_DE)


@pytest.mark.parametrize("fault", ["probe", "checksum", "weights", "withdrawn"])
def test_a_bad_model_leaves_the_choice_of_the_last_release(library, mirror, folder, fault):
    files = samples.firefox()
    if fault == "weights":
        files = {name: b"\1" * 64 if name.startswith("model") else data for name, data in files.items()}
    mirror.models.clear()
    entries = mirror.publish("en-de", files, status=None if fault == "withdrawn" else "Release")
    if fault == "checksum":
        entries["model"]["uncompressedHash"] = "0" * 64

    def probe(_, model):
        if model.family == "firefox":
            return "loops" if fault == "probe" else model.load(Hardware()) and None
        return None

    assert library(probe=probe).get(EN_DE).name == OPUS
    mirror.requests.clear()
    assert library().get(EN_DE).name == OPUS
    assert (mirror.requests, len(list(folder.glob("installed/*")))) == ([], 1)


def test_a_folder_of_the_last_release_downloads_nothing_until_a_pull(library, mirror, folder):
    library(mirror="none").get(EN_DE)
    choice = {"need": {"task": "translate", "source": "en", "target": "de"}, "model": OPUS}
    (folder / "choices.json").write_text(json.dumps({"format": 1, "choices": [choice]}))
    assert (library().get(EN_DE).name, mirror.requests) == (OPUS, [])
    assert [model.name for model in library().pull_all()] == [FIREFOX]
    assert library().get(EN_DE).name == FIREFOX


@pytest.mark.parametrize("by_variable", [False, True])
def test_offline_the_mirror_is_not_asked_and_nothing_is_settled(library, mirror, monkeypatch, by_variable):
    library(translators={"en-de": OPUS}).get(EN_DE)
    with monkeypatch.context() as patch:
        patch.setenv("HF_HUB_OFFLINE", str(int(by_variable)))
        assert library(offline=not by_variable).get(EN_DE).name == OPUS
    assert mirror.requests == []
    assert library().get(EN_DE).name == FIREFOX


def test_no_mirror_leaves_its_models_out_unless_nothing_else_can_be_had(library):
    with pytest.raises(LanguageError, match="no model"):
        library(mirror="none").get(EN_GU)
    assert library().pairs() - library(mirror="none").pairs() >= {("en", "gu"), ("bs", "en")}
    library().get(EN_DE)
    assert library(mirror="none", offline=True).get(EN_DE).name == FIREFOX
    assert library(mirror="none").get(EN_DE).name == OPUS


def test_each_quality_keeps_its_own_choices_and_an_export_carries_them(library, hub, folder, tmp_path):
    assert library().get(EN_DE).name == FIREFOX
    assert library(quality="best", offline=True).get(EN_DE).name == FIREFOX
    assert [model.name for model in library(quality="best").pull_all()] == [QUICKMT]
    stored = json.loads((folder / "choices.json").read_bytes())
    assert (stored["format"], [choice["model"] for choice in stored["choices"]]) == (1, [FIREFOX])

    library().export(tmp_path / "models.zip")
    there = {"at": tmp_path / "there", "offline": True}
    assert library(**there).import_(tmp_path / "models.zip") == [FIREFOX, QUICKMT]
    assert json.loads((tmp_path / "there/choices.json").read_bytes()) == stored
    assert [library(**there, quality=each).get(EN_DE).name for each in ("best", "balanced")] == [
        QUICKMT,
        FIREFOX,
    ]

    library().remove(QUICKMT)
    assert QUICKMT not in (folder / "choices.json").read_text()


def test_an_imported_package_and_a_voice_serve_every_quality(library, hub, tmp_path):
    [name] = library(quality="fast").import_(samples.argos_file(tmp_path, samples.argos()))
    library(quality="fast").get(Need.voice("de"))
    hub.requests.clear()
    assert [library(quality="best").get(need).name for need in (EN_DE, Need.voice("de"))] == [name, "espeak"]
    assert hub.requests == []


@pytest.mark.parametrize(("setting", "found"), [("auto", "cuda"), ("cuda", "cpu")])
def test_a_gpu_gets_the_model_that_scores_highest(library, mirror, folder, setting, found):
    library()
    settings = ModelSettings(mirror=mirror.url, device=setting)
    assert Library(folder, settings, device=lambda: found).get(EN_DE).name == QUICKMT


def test_the_commands_take_a_quality_and_show_scores(library, mirror, folder):
    env = os.environ | {
        "DRAGOMAN_MODELS": str(folder),
        "DRAGOMAN_MODELS__MIRROR": mirror.url,
        "DRAGOMAN_CONFIG": os.devnull,
    }
    library(translators={"en-de": QUICKMT}).get(EN_DE)
    library().get(EN_DE)

    def run(*words):
        done = forking.run(words, env)
        return done.stdout + done.stderr

    assert f"{EN_DE}: {QUICKMT}\n" in run("models", "pull", "--quality", "best")
    asked = ("translate", "--text", samples.ENGLISH, "--from", "en", "--to", "de", "--json")
    assert QUICKMT in run(*asked, "--quality", "best")
    assert FIREFOX in run(*asked)
    assert "models.quality" in run(*asked, "--quality", "good")
    listed = json.loads(run("models", "list", "--json"))["models"]
    assert listed[0]["scores"] == {"en>de": {"bleu": 39.7, "comet": 86.7}}
    assert ["39.7", "86.7", "MPL-2.0"] in [line.split()[-3:] for line in run("models", "list").splitlines()]


async def test_weights_that_were_damaged_on_disk_are_fetched_again_or_named(
    library, mirror, folder, monkeypatch
):
    monkeypatch.setenv("DRAGOMAN_MODELS", str(folder))
    [weights] = library().get(EN_DE).path.glob("model.*.bin")
    whole = weights.read_bytes()
    weights.write_bytes(bytes(len(whole)))
    with (
        closing(Engines(ModelSettings(mirror=mirror.url, offline=True))) as engines,
        pytest.raises(ModelError, match=f"{FIREFOX} does not load: its {weights.name} is damaged"),
    ):
        await engines.route("en", "de")
    with closing(Engines(ModelSettings(mirror=mirror.url))) as engines:
        await engines.route("en", "de")
    assert weights.read_bytes() == whole
