"""The microphone and the loudspeaker."""

import asyncio
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from dragoman.audio.resample import resampled
from dragoman.errors import InputError
from dragoman.flow import Audio

_BLOCK_SECONDS = 0.02
_MOST_UNREAD_SECONDS = 60


class Microphone:
    """The default input, at its own rate: many devices take no other."""

    def __init__(self) -> None:
        with _opening("microphone") as devices:
            self.rate = int(devices.query_devices(kind="input")["default_samplerate"])

    async def sound(self) -> AsyncGenerator[bytes]:
        loop = asyncio.get_running_loop()
        blocks: asyncio.Queue[bytes] = asyncio.Queue(int(_MOST_UNREAD_SECONDS / _BLOCK_SECONDS))

        def keep(block: bytes) -> None:
            with suppress(asyncio.QueueFull):  # The stream is about to be ended for its lag.
                blocks.put_nowait(block)

        def heard(block: Any, *_: object) -> None:
            loop.call_soon_threadsafe(keep, bytes(block))

        with _opening("microphone") as devices:
            size = int(self.rate * _BLOCK_SECONDS)
            stream = devices.RawInputStream(self.rate, size, channels=1, dtype="int16", callback=heard)
        with stream:
            while True:
                yield await blocks.get()


class Loudspeaker:
    """The default output. Every call blocks until the sound is played."""

    def __init__(self) -> None:
        with _opening("loudspeaker") as devices:
            self._stream = devices.RawOutputStream(channels=1, dtype="int16")
            self._stream.start()

    def play(self, audio: Audio) -> None:
        self._stream.write(resampled(audio, int(self._stream.samplerate)).pcm)

    def close(self) -> None:
        self._stream.stop()
        self._stream.close()


@contextmanager
def _opening(device: str) -> Iterator[Any]:
    """Give the `sounddevice` module, and turn its errors into ones that say what to do."""
    try:
        import sounddevice
    except ImportError:
        raise InputError(f"the {device} needs the extra `mic`: pip install '.[mic]' in a clone") from None
    except OSError:
        raise InputError(f"the {device} needs PortAudio; on Debian: sudo apt install libportaudio2") from None
    try:
        yield sounddevice
    except sounddevice.PortAudioError as error:
        raise InputError(f"cannot open the {device} ({error}); check that one is connected") from None
