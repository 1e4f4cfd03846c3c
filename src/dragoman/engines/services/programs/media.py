"""Content as a program reads and writes it."""

import asyncio
import io
import re
import wave
from dataclasses import dataclass

from dragoman.audio.decoding.recording import RATE, decode_whole
from dragoman.audio.resample import resampled
from dragoman.errors import ComponentError, InputError
from dragoman.flow import Audio, Content

TYPES: dict[str, type] = {"text": str, "audio": Audio, "pcm": Audio, "bytes": bytes}
SUFFIXES = {"text": ".txt", "audio": ".wav", "pcm": ".raw", "bytes": ".bin"}

_WAV_HEADER = re.compile(rb"RIFF.{4}WAVEfmt \x10\0\0\0.{16}data.{4}", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Media:
    """Converts content to and from the bytes of the program `name`.

    `audio` is a WAV file going in, and any audio file coming out. `pcm` is bare samples at `rate`.
    """

    name: str
    input: str
    output: str
    rate: int | None
    encoding: str

    def encode(self, content: Content) -> bytes:
        if isinstance(content, str):
            return content.encode(self.encoding, errors="replace")
        if isinstance(content, bytes):
            return content
        audio = resampled(content, self.rate or RATE)
        if self.input == "pcm":
            return audio.pcm
        file = io.BytesIO()
        with wave.open(file, "wb") as writer:
            writer.setparams((1, 2, audio.rate, 0, "NONE", ""))
            writer.writeframes(audio.pcm)
        return file.getvalue()

    def text(self, data: bytes) -> str:
        try:
            return data.decode(self.encoding).removeprefix("\ufeff")
        except UnicodeDecodeError:
            raise ComponentError(
                f"{self.name} wrote text that is not {self.encoding}; set its encoding"
            ) from None

    async def decode(self, data: bytes) -> Content:
        if self.output == "text":
            return self.text(data).rstrip("\r\n")
        if self.output == "bytes":
            return data
        if self.output == "pcm":
            return Audio(data[: len(data) // 2 * 2], self.rate or RATE)
        try:
            return await asyncio.to_thread(decode_whole, _mended(data), "its output")
        except InputError as error:
            raise ComponentError(f"{self.name} wrote no audio file: {error}") from None


def _mended(data: bytes) -> bytes:
    """Repair a WAV that was written to a pipe: its length is left at 0, and the true header is appended."""
    header = _WAV_HEADER.match(data)
    if not header or header[0][-4:] != bytes(4):
        return data
    sound = _WAV_HEADER.sub(b"", data)
    return header[0][:-4] + len(sound).to_bytes(4, "little") + sound
