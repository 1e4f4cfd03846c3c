"""A Piper voice on ONNX Runtime, as a function from a list to a list."""

import json
import logging
from pathlib import Path

import numpy as np
from piper import PiperConfig, PiperVoice

from dragoman.engines.runtime.hardware import Hardware, onnx_session
from dragoman.flow import Audio

_PEAK = 0.9
_PAUSE_SECONDS = 0.2

# Piper logs the text that it speaks, and pieces of it that it cannot.
logging.getLogger("piper").setLevel(logging.ERROR)


class Piper:
    def __init__(self, path: Path, hardware: Hardware) -> None:
        config = PiperConfig.from_dict(json.loads(Path(f"{path}.json").read_bytes()))
        self._voice = PiperVoice(onnx_session(path, hardware.threads), config, download_dir=path.parent)

    def __call__(self, sentences: list[str]) -> list[Audio]:
        return [self._say(sentence) for sentence in sentences]

    def _say(self, sentence: str) -> Audio:
        rate = self._voice.config.sample_rate
        # Piper would read [[this]] as phonemes. It also ends a sentence at "Dr.", so its pieces are rejoined.
        pieces = self._voice.phonemize(sentence.replace("[", "(").replace("]", ")"))
        phonemes = [phoneme for piece in pieces for phoneme in (*piece, " ")][:-1]
        if not any(map(str.isalpha, phonemes)):
            return Audio(b"", rate)
        samples = self._voice.phoneme_ids_to_audio(self._voice.phonemes_to_ids(phonemes))
        assert isinstance(samples, np.ndarray)
        samples = samples * (_PEAK / max(float(np.abs(samples).max()), 0.01))
        return Audio.from_samples(np.pad(samples, (0, int(_PAUSE_SECONDS * rate))), rate)
