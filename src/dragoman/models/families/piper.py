"""Piper's neural voices, on ONNX Runtime."""

import json
import logging
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from piper import PiperConfig, PiperVoice

from dragoman.flow import Audio
from dragoman.models.failures import Unusable
from dragoman.models.hardware import Hardware
from dragoman.models.model import InPlace, ToInstall
from dragoman.models.onnx_runtime import onnx_session
from dragoman.models.storage.files import LocalFiles
from dragoman.models.storage.folder import StagingFolder
from dragoman.models.tasks import VoiceModel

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

    def load(self, hardware: Hardware) -> Callable[[list[str]], list[Audio]]:
        config = PiperConfig.from_dict(json.loads(Path(f"{self.file}.json").read_bytes()))
        voice = PiperVoice(onnx_session(self.file, hardware.threads), config, download_dir=self.file.parent)
        return lambda sentences: [_say(voice, sentence) for sentence in sentences]


def _download(voice: re.Match[str], stage: StagingFolder) -> str:
    files = stage.repository(_REPOSITORY)
    stem = "{language}/{locale}/{speaker}/{quality}/".format_map(voice.groupdict()) + voice[0]
    for suffix in (".onnx.json", ".onnx"):
        files.place(files.required(stem + suffix), stage.model)
    return Piper.family


def _say(voice: PiperVoice, sentence: str) -> Audio:
    rate = voice.config.sample_rate
    # Piper would read [[this]] as phonemes. It also ends a sentence at "Dr.", so its pieces are rejoined.
    pieces = voice.phonemize(sentence.replace("[", "(").replace("]", ")"))
    phonemes = [phoneme for piece in pieces for phoneme in (*piece, " ")][:-1]
    if not any(map(str.isalpha, phonemes)):
        return Audio(b"", rate)
    samples = voice.phoneme_ids_to_audio(voice.phonemes_to_ids(phonemes))
    assert isinstance(samples, np.ndarray)
    samples = samples * (_PEAK / max(float(np.abs(samples).max()), 0.01))
    return Audio.from_samples(np.pad(samples, (0, int(_PAUSE_SECONDS * rate))), rate)
