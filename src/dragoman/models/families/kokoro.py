"""Kokoro: one network on ONNX Runtime, and a small file of styles for each voice."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dragoman import languages
from dragoman.flow import Audio
from dragoman.models.failures import Unusable
from dragoman.models.families.piper import as_sentence, phonemes
from dragoman.models.hardware import Hardware
from dragoman.models.model import MEGABYTE, InPlace, Sizing
from dragoman.models.onnx_runtime import onnx_session
from dragoman.models.storage.files import Files, LocalFiles, read_table
from dragoman.models.storage.folder import StagingFolder
from dragoman.models.tasks import StockVoice, Utterance, VoiceModel

REPOSITORY = "onnx-community/Kokoro-82M-v1.0-ONNX"

_RATE = 24_000
# A voice has a style of so many numbers for each length of sentence, in phonemes.
_STYLE, _LONGEST = 256, 510
_EIGHT_BITS = "model_quantized.onnx"
_WEIGHTS = ("model.onnx", _EIGHT_BITS)


@dataclass(frozen=True, slots=True)
class _Language:
    """eSpeak NG's name for a language, and its voices with their pitches in Hz, the best first."""

    espeak: str
    voices: dict[str, float]


# English has the American voices that their maker grades C+ or better, less af_nicole. Japanese and Chinese
# are left out, since their voices were trained on phonemes that eSpeak NG does not give.
_LANGUAGES = {
    "en": _Language(
        "en-us",
        {"af_heart": 211, "am_michael": 116, "af_bella": 195, "am_fenrir": 146}
        | {"af_sarah": 193, "am_puck": 125, "af_kore": 157, "af_aoede": 187},
    ),
    "es": _Language("es", {"ef_dora": 172, "em_alex": 125, "em_santa": 134}),
    "fr": _Language("fr", {"ff_siwis": 208}),
    "hi": _Language("hi", {"hf_alpha": 217, "hm_omega": 136, "hf_beta": 178, "hm_psi": 151}),
    "it": _Language("it", {"if_sara": 231, "im_nicola": 109}),
    "pt": _Language("pt-br", {"pf_dora": 183, "pm_alex": 134, "pm_santa": 136}),
}
_VOICES = [name for language in _LANGUAGES.values() for name in language.voices]

# Kokoro has one symbol for each of these pairs. English was trained with further spellings of its own.
_SPELLINGS = {"aɪ": "I", "aʊ": "W", "eɪ": "A", "oʊ": "O", "ɔɪ": "Y", "dʒ": "ʤ", "tʃ": "ʧ", "c\u0327": "ç"}
_OWN_SPELLINGS = {
    "en": {"ɚ": "əɹ", "ɜːɹ": "ɜɹ", "ɜː": "ɜɹ", "ː": "", "ɾ": "T", "ʔ": "t", "r": "ɹ", "n\u0329": "ᵊn"},
    "it": {"ts": "ʦ", "dz": "ʣ"},
}


class Kokoro(VoiceModel):
    """Its folder is laid out as on the hub, or flat. It needs only the voices that are to speak."""

    family = "kokoro"
    known_by = "tokenizer.json and the folders onnx and voices"

    @classmethod
    def by_name(cls, name: str) -> str | None:
        return REPOSITORY if name == cls.family or name in _VOICES else None

    @classmethod
    def in_place(cls, path: Path) -> InPlace | None:
        return InPlace(path.name, cls.family, path) if cls.recognises(LocalFiles(path)) else None

    @classmethod
    def recognises(cls, files: Files) -> bool:
        config = files.find("config.json")
        return config is not None and read_table(config).get("model_type") == "style_text_to_speech_2"

    @classmethod
    def install(cls, files: Files, stage: StagingFolder) -> None:
        """The voices come first: some mirrors lack them, and the weights would then be fetched in vain."""
        for name in (*(f"voices/{each}.bin" for each in _VOICES), "tokenizer.json", f"onnx/{_EIGHT_BITS}"):
            files.place(files.required(name), stage.model)

    def check(self) -> None:
        if self._language not in _LANGUAGES:
            raise Unusable(f"Kokoro speaks only {', '.join(_LANGUAGES)} here")
        if not self.voices:
            raise Unusable(f"it has no voices/{next(iter(_LANGUAGES[self._language].voices))}.bin")
        named = self._named_voice
        if named in _VOICES and named != self.voices[0].name:
            raise Unusable(f"{named} is a voice for another language")
        self._file("tokenizer.json")
        self._file(*_WEIGHTS)

    @cached_property
    def voices(self) -> Sequence[StockVoice]:
        listed = _LANGUAGES[self._language].voices
        names = sorted(listed, key=lambda name: name != self._named_voice)
        return [StockVoice(name, listed[name]) for name in names if self._find(f"{name}.bin")]

    @property
    def weights(self) -> int:
        return self._file(*_WEIGHTS).stat().st_size

    def sizing(self, hardware: Hardware, *, bulk: bool) -> Sizing[Utterance]:
        return Sizing(Hardware(threads=hardware.threads).narrowed(4), 600 * MEGABYTE, limit=1)

    def load(self, hardware: Hardware) -> Callable[[list[Utterance]], list[Audio]]:
        session = onnx_session(self._file(*_WEIGHTS), hardware.threads)
        vocabulary = read_table(self._file("tokenizer.json"))["model"]["vocab"]
        styles = cache(self._styles)

        def sound(voice: str, tokens: list[int]) -> NDArray[np.float32]:
            inputs = {"input_ids": [[0, *tokens, 0]], "style": styles(voice)[len(tokens) - 1], "speed": [1.0]}
            return np.ravel(session.run(None, inputs)[0])

        def say(utterance: Utterance) -> Audio:
            spelt = _spelt(utterance.text, languages.base(utterance.language))
            if not any(map(str.isalpha, spelt)):
                return Audio(b"", _RATE)
            parts = ([vocabulary[each] for each in part if each in vocabulary] for part in _parts(spelt))
            return as_sentence(np.concatenate(list(map(partial(sound, utterance.voice), parts))), _RATE)

        return lambda utterances: list(map(say, utterances))

    @property
    def _language(self) -> str:
        return languages.base(str(self.need.target))

    @property
    def _named_voice(self) -> str | None:
        named = {languages.normalize(key): wanted for key, wanted in self.settings.voices.items()}
        return named.get(str(self.need.target)) or named.get(self._language)

    def _styles(self, voice: str) -> NDArray[np.float32]:
        file = self._file(f"{voice}.bin")
        if file.stat().st_size != 4 * _STYLE * _LONGEST:
            raise Unusable(f"its {file.name} is damaged")
        return np.fromfile(file, "<f4").reshape(_LONGEST, 1, _STYLE)

    def _find(self, *names: str) -> Path | None:
        return LocalFiles(self.path).find(*(at + name for name in names for at in ("", "onnx/", "voices/")))

    def _file(self, *names: str) -> Path:
        if not (file := self._find(*names)):
            raise Unusable(f"it has no {names[0]}")
        return file


def _spelt(text: str, language: str) -> str:
    spellings = _SPELLINGS | _OWN_SPELLINGS.get(language, {})
    spoken = "".join(phonemes(text, _LANGUAGES[language].espeak))
    return re.sub("|".join(spellings), lambda found: spellings[found[0]], " ".join(spoken.split()))


def _parts(spelt: str) -> list[str]:
    """A short sentence of long numbers can have more phonemes than the network takes."""
    return re.findall(rf"\S.{{0,{_LONGEST - 1}}}(?!\S)|\S{{{_LONGEST}}}", spelt)
