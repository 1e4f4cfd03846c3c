import re
from dataclasses import astuple
from pathlib import Path

import espeakng_loader
import pytest

from dragoman.models import Need, catalogue, origins, probes, scores
from dragoman.models.catalogue import Preference
from dragoman.models.families.espeak import Espeak
from dragoman.models.families.piper import Piper
from dragoman.models.hardware import Hardware
from tests.support.paths import ROOT

VOICELESS = {"he", "ja", "th"}


def names(need, **preference):
    return [entry.name for entry in catalogue.choices(need, Preference(**preference))]


def both_ways():
    return {
        target
        for source, target in catalogue.pairs(Preference())
        if source == "en" and names(Need.translator(target, "en"))
    }


def spoken():
    own = {need.target for need in catalogue.entries()["espeak"].needs}
    return own | (both_ways() - VOICELESS)


def test_fifty_languages_go_both_ways_and_thirty_have_a_piper_voice():
    languages = {code for code in both_ways() if "-" not in code}
    assert len(languages) >= 50
    for code in languages:
        assert probes.sentence(code) != probes.sentence("en")
        assert names(Need.voice(code))[-1:] == ([] if code in VOICELESS else ["espeak"])
    assert sum(bool(Piper.by_name(names(Need.voice(code))[0])) for code in languages - VOICELESS) >= 30


@pytest.mark.parametrize(
    ("pair", "preference", "order"),
    [
        ("en de", {}, "firefox opus quickmt t5"),
        ("es en", {}, "firefox opus quickmt t5"),  # A base model goes first even with a lower score.
        ("da en", {}, "firefox opus quickmt"),
        ("he en", {}, "opus firefox quickmt"),
        ("en he", {}, "firefox opus quickmt"),  # OPUS-MT has no score here.
        ("en pt-BR", {}, "opus firefox quickmt"),
        ("en de", {"mirror": False}, "opus quickmt t5"),
        ("he en", {"quality": "fast"}, "firefox opus quickmt"),
        ("es en", {"quality": "best"}, "quickmt opus firefox t5"),
        ("en es", {"quality": "best"}, "firefox opus quickmt"),
        ("ja en", {"quality": "best"}, "quickmt firefox opus"),  # By COMET.
        ("en ja", {"quality": "best"}, "firefox quickmt opus"),
        ("es en", {"device": "cuda"}, "quickmt opus firefox t5"),
        ("en bg", {"device": "cuda"}, "firefox opus"),
        ("en bg", {"device": "cuda", "quality": "fast"}, "opus firefox"),
    ],
)
def test_the_order_of_a_pairs_models(pair, preference, order):
    found = names(Need.translator(*pair.split()), **preference)
    assert [re.search("firefox|opus|quickmt|t5", name)[0] for name in found] == order.split()


@pytest.mark.parametrize("quality", ["fast", "balanced", "best"])
def test_a_device_changes_only_the_order(quality):
    cpu, cuda = (Preference(quality, device) for device in ("cpu", "cuda"))
    assert all(cpu.allows(entry) == cuda.allows(entry) for entry in catalogue.entries().values())


def test_every_score_is_for_a_pair_that_its_model_serves():
    lines = (ROOT / "src/dragoman/models/scores/scores.tsv").read_text().splitlines()
    for name, pair, *_ in (line.split("\t") for line in lines if line[:1] not in ("", "#")):
        assert Need.translator(*pair.split(">")) in catalogue.entries()[name].needs
        assert all(
            each is None or 10 < each < 100 or pair == "en>th"
            for each in astuple(scores.of_model(name)[pair])
        )


def test_every_entry_is_complete_and_has_an_origin():
    entries = catalogue.entries().values()
    assert all(
        entry.needs and entry.licence and (entry.megabytes or entry.name in ("espeak", "opencc", "cepstra"))
        for entry in entries
    )
    assert all(origins.published(entry.name).name == entry.name for entry in entries)
    codes = {code for entry in entries for need in entry.needs for code in (need.source, need.target) if code}
    assert all(re.fullmatch("[a-z]{2,3}|zh-Hant|pt-BR", code) for code in codes)


def test_espeak_has_every_voice_that_is_promised():
    files = Path(espeakng_loader.get_data_path()).glob("lang/**/*")
    offered = {file.name.lower() for file in files if file.is_file()}
    for language in sorted(spoken()):
        model = Espeak("espeak", Path(), Need.voice(language))
        [audio] = model.load(Hardware())([model.utterance("1 2 3 ma ма")])
        assert (model.voice in offered, audio.samples.any()) == (True, True), language


def test_the_manual_lists_every_language():
    manual = (ROOT / "docs/languages.md").read_text(encoding="utf-8")
    assert both_ways() <= set(re.findall(r"`([\w-]+)`", manual))
