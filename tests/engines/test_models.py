"""The blocking models, the probes that new ones must pass, and their place on the hardware."""

import ctypes.util
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from faster_whisper.feature_extractor import FeatureExtractor
from safetensors.numpy import load, save

from dragoman import BlockingDragoman, InputError, ModelError, settings
from dragoman.engines.engines import Engines
from dragoman.engines.speech.voice import voice_service
from dragoman.flow import Audio, Graph, Message, Node, Urgency, run
from dragoman.models.families.whisper.sound import Spectrogram
from tests.models import samples
from tests.support import speech


@pytest.mark.parametrize("bands", [80, 128])
def test_the_spectrogram_is_faster_whispers_of_the_padded_sound(bands):
    sound = speech.pcm(speech.HELLO)
    theirs = FeatureExtractor(feature_size=bands)(Audio(sound + speech.silence(10), 16000).samples)[:, :1000]
    np.testing.assert_allclose(Spectrogram(bands)(Audio(sound, 16000), 1000), theirs, atol=1e-3)


@pytest.fixture
def translating_with(tmp_path, monkeypatch):
    monkeypatch.setenv("DRAGOMAN_MODELS", str(tmp_path / "models"))

    def translate(model, text):
        with BlockingDragoman(settings={"models": {"translators": {"en-de": str(model)}}}) as dragoman:
            return dragoman.translate(text, "de", source="en")[0]

    return translate


@pytest.mark.parametrize("form", ["weights", "ready", "argos"])
def test_a_marian_model_serves_the_whole_path(translating_with, tmp_path, form):
    folder = tmp_path / form
    samples.write(folder, {"weights": samples.marian, "ready": samples.ready, "argos": samples.argos}[form]())
    text = "The big mouse has seen the old goat."
    assert (
        translating_with(folder, f"  {text} 🎉\r\n").text
        == "  Die große Maus hat die alte Ziege gesehen. 🎉\r\n"
    )


@pytest.mark.parametrize(("token", "fault"), [(0, "answers nothing"), (9, "loops")])
def test_a_model_that_fails_its_probe_is_named_and_not_kept(translating_with, tmp_path, token, fault):
    files = samples.marian()
    weights = load(files["model.safetensors"])
    weights["final_logits_bias"] = weights["final_logits_bias"].copy()
    weights["final_logits_bias"][0, [token, token + 1] if token else [0]] += 100
    samples.write(tmp_path / "broken", {**files, "model.safetensors": save(weights)})
    with pytest.raises(ModelError, match=f"broken.* {fault}"):
        translating_with(tmp_path / "broken", "The big mouse has seen the old goat.")
    assert not list((tmp_path / "models").rglob("model.bin"))


@pytest.mark.parametrize("system", [True, False], ids=["the system's", "the wheel's"])
def test_either_espeak_library_speaks(system):
    assert ctypes.util.find_library("espeak-ng"), "install libespeak-ng1"
    hide = "" if system else "ctypes.util.find_library = lambda name: None"
    code = f"""
import ctypes.util
{hide}
from dragoman.models import Need
from dragoman.models.families.espeak import Espeak
model = Espeak("espeak", None, Need.voice("de"))
[audio] = model.load(None)([model.utterance("Guten Morgen")])
print(audio.seconds > 0.5, "espeakng_loader" in open("/proc/self/maps").read())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == [
        "True",
        str(not system),
    ]


def test_asking_for_a_missing_gpu_is_an_error(monkeypatch):
    monkeypatch.setattr("ctranslate2.get_cuda_device_count", lambda: 0)
    on_gpu = BlockingDragoman(settings={"models": {"device": "cuda"}})
    with on_gpu as dragoman, pytest.raises(InputError, match="no CUDA device"):
        dragoman.translate("Hello", "de", source="en")


def test_a_gpu_without_its_libraries_is_passed_over(monkeypatch, caplog):
    monkeypatch.setattr("ctranslate2.get_cuda_device_count", lambda: 1)
    monkeypatch.setattr("dragoman.models.backends.ctranslate2._CUBLAS", "no-such-library.so")
    with BlockingDragoman() as dragoman:
        assert dragoman.translate("The book is new.", "de")[0].text == "Das Buch ist neu."
    assert "cuBLAS" in caplog.text


@pytest.mark.parametrize(("urgency", "parts"), [(Urgency.STREAM, 3), (Urgency.REQUEST, 2)])
async def test_a_listener_gets_the_first_clause_before_the_rest(urgency, parts):
    text = (
        "When the doors open at nine, please go to the hall. If you come too late, wait for us in the foyer."
    )
    with closing(Engines(settings.load().models)) as engines:
        said = []

        async def inputs():
            yield Message(text, {"urgency": urgency})

        async def keep(event):
            said.extend([event.content.seconds] if isinstance(event, Message) else [])

        await run(Graph(Node("voice", voice_service(engines, "en"))), inputs(), keep)
    assert (len(said), min(said) > 1) == (parts, True)
