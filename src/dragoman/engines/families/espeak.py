"""eSpeak NG: a robotic voice for nearly every language, which needs no download."""

import ctypes
import ctypes.util
import threading
from functools import cache

from dragoman.errors import DragomanError, ModelError
from dragoman.flow import Audio

_SYNCHRONOUS = 2
_DO_NOT_EXIT = 0x8000
_BY_CHARACTER = 1
_UTF8_WITH_END_PAUSE = 0x1001
_Callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)

# The library has one voice and one output for the whole process.
_lock = threading.Lock()


class Espeak:
    def __init__(self, voice: str) -> None:
        self._voice = voice
        with _lock:
            _library().choose(voice)

    def __call__(self, sentences: list[str]) -> list[Audio]:
        with _lock:
            library = _library()
            library.choose(self._voice)
            return [library.say(sentence) for sentence in sentences]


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
        if status := self._api.espeak_Synth(
            text, size, 0, _BY_CHARACTER, 0, _UTF8_WITH_END_PAUSE, None, None
        ):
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
