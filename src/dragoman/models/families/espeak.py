"""eSpeak NG: a robotic voice for nearly every language, which needs no download."""

import ctypes
import ctypes.util
import threading
from collections.abc import Callable, Hashable, Sequence
from functools import cache
from pathlib import Path

from dragoman.errors import DragomanError, ModelError
from dragoman.flow import Audio
from dragoman.models.failures import Unusable
from dragoman.models.hardware import Hardware
from dragoman.models.model import InPlace
from dragoman.models.tasks import StockVoice, Utterance, VoiceModel

_VOICES = {"en": "en-us", "no": "nb", "pt-BR": "pt-br", "zh": "cmn", "zh-Hant": "cmn"}
# It has voices of these names, but says "Chinese letter" for a kanji, and garbles Thai and unpointed Hebrew.
_GARBLED = {"he", "ja", "th"}
# The language's own voice, and some variants of it, with their pitches in Hz.
_VARIANTS = {"": 101, "f2": 192, "m3": 104, "f3": 209, "f4": 177, "m7": 107, "f1": 179, "f5": 203}

_SYNCHRONOUS = 2
_DO_NOT_EXIT = 0x8000
_BY_CHARACTER = 1
_UTF8_WITH_END_PAUSE = 0x1001
_Callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)

# The library has one voice and one output for the whole process.
_lock = threading.Lock()


class Espeak(VoiceModel):
    """It has no files, so its `path` means nothing."""

    family = "espeak"
    instant = True
    weights = 0

    @classmethod
    def by_name(cls, name: str) -> InPlace | None:
        return InPlace(name, cls.family, Path()) if name == cls.family else None

    def check(self) -> None:
        if self.need.target in _GARBLED:
            raise Unusable("eSpeak NG cannot read that language's script")

    @property
    def voice(self) -> str:
        """The library's own name for the language."""
        language = str(self.need.target)
        return _VOICES.get(language, language)

    @property
    def voices(self) -> Sequence[StockVoice]:
        return [StockVoice(*each) for each in _VARIANTS.items()]

    @property
    def identity(self) -> Hashable:
        return self.family, self.voice

    def load(self, hardware: Hardware) -> Callable[[list[Utterance]], list[Audio]]:
        self._say(self.utterance(""))  # A voice that it lacks fails here.
        return lambda utterances: list(map(self._say, utterances))

    def _say(self, utterance: Utterance) -> Audio:
        with _lock:
            library = _library()
            library.choose(f"{self.voice}+{utterance.voice}" if utterance.voice else self.voice)
            return library.say(utterance.text)


class _Library:
    def __init__(self, path: str, data: str | None) -> None:
        self._api = ctypes.CDLL(path)
        self._rate: int = self._api.espeak_Initialize(_SYNCHRONOUS, 0, data and data.encode(), _DO_NOT_EXIT)
        if self._rate <= 0:
            raise ModelError("eSpeak NG did not start; install your system's espeak-ng package")
        self._voice = ""
        self._sound = bytearray()
        self._callback = _Callback(self._receive)  # Kept here, since the library holds only its address.
        self._api.espeak_SetSynthCallback(self._callback)

    def choose(self, voice: str) -> None:
        if voice != self._voice:
            self._voice = ""
            if self._api.espeak_SetVoiceByName(voice.encode()):
                raise ModelError(f"eSpeak NG has no voice named {voice}; name another in models.voices")
            self._voice = voice

    def say(self, sentence: str) -> Audio:
        text = sentence.encode()
        self._sound.clear()
        size = ctypes.c_size_t(len(text) + 1)
        status = self._api.espeak_Synth(text, size, 0, _BY_CHARACTER, 0, _UTF8_WITH_END_PAUSE, None, None)
        if status:
            raise DragomanError(f"eSpeak NG failed with status {status}")
        return Audio(bytes(self._sound), self._rate)

    def _receive(self, samples: int | None, count: int, _events: int | None) -> int:
        if samples and count > 0:
            self._sound += ctypes.string_at(samples, 2 * count)
        return 0


@cache
def _library() -> _Library:
    if system := ctypes.util.find_library("espeak-ng"):
        return _Library(system, None)
    import espeakng_loader

    return _Library(espeakng_loader.get_library_path(), espeakng_loader.get_data_path())
