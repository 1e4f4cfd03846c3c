import re
import subprocess
import sys
from pathlib import Path

import espeakng_loader

from dragoman.models import Need, catalogue
from tests.support.paths import ROOT


def families(need):
    return [entry.family for entry in catalogue.choices(need)]


def test_thirty_languages_go_both_ways_and_have_a_piper_voice():
    languages = {code for code in catalogue.languages() if "-" not in code} - {"en"}
    for code in languages:
        assert (
            families(Need.translator("en", code))[0] == families(Need.translator(code, "en"))[0] == "marian"
        )
        assert families(Need.voice(code))[-1] == "espeak"
    assert sum(families(Need.voice(code)) == ["piper", "espeak"] for code in languages) >= 30


def test_every_entry_is_complete_and_unique():
    entries = catalogue.entries()
    assert len({entry.name for entry in entries}) == len(entries)
    assert all(
        entry.needs and entry.licence and (entry.megabytes or entry.family == "espeak") for entry in entries
    )
    codes = {code for entry in entries for need in entry.needs for code in (need.source, need.target) if code}
    assert all(re.fullmatch("[a-z]{2,3}|zh-Hant|pt-BR", code) for code in codes)


def test_espeak_has_every_voice_that_is_promised():
    files = Path(espeakng_loader.get_data_path()).glob("lang/**/*")
    offered = {file.name.lower() for file in files if file.is_file()}
    assert {catalogue.espeak_voice(Need.voice(code)) for code in catalogue.voices()} <= offered


def test_the_manual_lists_every_language():
    manual = (ROOT / "docs/models.md").read_text(encoding="utf-8")
    assert catalogue.languages() <= set(re.findall(r"`([\w-]+)`", manual))


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, dragoman.models; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"ctranslate2", "huggingface_hub", "numpy", "onnxruntime", "sentencepiece"} & set(loaded)
