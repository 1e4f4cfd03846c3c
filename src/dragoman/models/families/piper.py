"""Piper's neural voices, on ONNX Runtime."""

import json
import logging
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from piper import PhonemeType, PiperConfig, PiperVoice

from dragoman.flow import Audio
from dragoman.models.failures import Unusable
from dragoman.models.hardware import Hardware
from dragoman.models.model import InPlace, ToInstall
from dragoman.models.onnx_runtime import onnx_session
from dragoman.models.storage.files import LocalFiles
from dragoman.models.storage.folder import StagingFolder
from dragoman.models.tasks import Utterance, VoiceModel

_REPOSITORY = "rhasspy/piper-voices"
_NAME = re.compile(r"(?P<locale>(?P<language>[a-z]+)_[A-Z]+)-(?P<speaker>\w+)-(?P<quality>\w+)")
_PEAK = 0.9
_PAUSE_SECONDS = 0.2

# Piper logs the text that it speaks, and pieces of it that it cannot.
logging.getLogger("piper").setLevel(logging.ERROR)


class Piper(VoiceModel):
    family = "piper"

    @classmethod
    def by_name(cls, name: str) -> ToInstall | None:
        voice = _NAME.fullmatch(name)
        return ToInstall(name, partial(_download, voice)) if voice else None

    @classmethod
    def in_place(cls, path: Path) -> InPlace | None:
        if path.suffix != ".onnx":
            return None
        LocalFiles(path.parent).required(f"{path.name}.json")
        return InPlace(path.stem, cls.family, path)

    @property
    def file(self) -> Path:
        file = next(self.path.glob("*.onnx"), None) if self.path.is_dir() else self.path
        if file is None:
            raise Unusable("it has no .onnx file")
        return file

    @property
    def weights(self) -> int:
        return self.file.stat().st_size

    def load(self, hardware: Hardware) -> Callable[[list[Utterance]], list[Audio]]:
        config = PiperConfig.from_dict(json.loads(Path(f"{self.file}.json").read_bytes()))
        voice = PiperVoice(onnx_session(self.file, hardware.threads), config, download_dir=self.file.parent)
        return lambda utterances: [_say(voice, each.text) for each in utterances]


def _download(voice: re.Match[str], stage: StagingFolder) -> str:
    files = stage.repository(_REPOSITORY)
    stem = "{language}/{locale}/{speaker}/{quality}/".format_map(voice.groupdict()) + voice[0]
    for suffix in (".onnx.json", ".onnx"):
        files.place(files.required(stem + suffix), stage.model)
    return Piper.family


def phonemes(sentence: str, espeak_voice: str) -> list[str]:
    """For another family. Piper's copy of eSpeak NG has one voice at a time, and only Piper can lock it."""
    config = PiperConfig(0, 0, 0, espeak_voice, {}, PhonemeType.ESPEAK)
    return _phonemes(PiperVoice(None, config), sentence)


def as_sentence(samples: NDArray[np.float32], rate: int) -> Audio:
    """A network's output at the usual loudness, with a pause after it."""
    samples = samples * (_PEAK / max(float(np.abs(samples).max()), 0.01))
    return Audio.from_samples(np.pad(samples, (0, int(_PAUSE_SECONDS * rate))), rate)


def _phonemes(voice: PiperVoice, sentence: str) -> list[str]:
    # Piper would read [[this]] as phonemes. It also ends a sentence at "Dr.", so its pieces are rejoined.
    pieces = voice.phonemize(sentence.replace("[", "(").replace("]", ")"))
    return [phoneme for piece in pieces for phoneme in (*piece, " ")][:-1]


def _say(voice: PiperVoice, sentence: str) -> Audio:
    spoken, rate = _phonemes(voice, sentence), voice.config.sample_rate
    if not any(map(str.isalpha, spoken)):
        return Audio(b"", rate)
    samples = voice.phoneme_ids_to_audio(voice.phonemes_to_ids(spoken))
    assert isinstance(samples, np.ndarray)
    return as_sentence(samples, rate)
