import re
from pathlib import Path

import espeakng_loader

from dragoman.models import Need, catalogue, origins
from dragoman.models.families.espeak import Espeak
from dragoman.models.families.piper import Piper
from dragoman.models.hardware import Hardware
from tests.support.paths import ROOT

VOICELESS = {"he", "ja"}


def names(need):
    return [entry.name for entry in catalogue.choices(need)]


def both_ways():
    return {
        target
        for source, target in catalogue.pairs()
        if source == "en" and names(Need.translator(target, "en"))
    }


def spoken():
    own = {need.target for need in catalogue.entries()["espeak"].needs}
    return own | (both_ways() - VOICELESS)


def test_thirty_languages_go_both_ways_and_have_a_piper_voice():
    languages = {code for code in both_ways() if "-" not in code}
    for code in languages:
        for need in (Need.translator("en", code), Need.translator(code, "en")):
            assert names(need)[0].startswith("Helsinki-NLP/")
        assert names(Need.voice(code))[-1:] == ([] if code in VOICELESS else ["espeak"])
    assert sum(bool(Piper.by_name(names(Need.voice(code))[0])) for code in languages - VOICELESS) >= 30


def test_every_entry_is_complete_and_has_an_origin():
    entries = catalogue.entries().values()
    assert all(
        entry.needs and entry.licence and (entry.megabytes or entry.name in ("espeak", "opencc"))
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
        [audio] = model.load(Hardware())(["1 2 3 ma ма"])
        assert (model.voice in offered, audio.samples.any()) == (True, True), language


def test_the_manual_lists_every_language():
    manual = (ROOT / "docs/models.md").read_text(encoding="utf-8")
    assert both_ways() <= set(re.findall(r"`([\w-]+)`", manual))
