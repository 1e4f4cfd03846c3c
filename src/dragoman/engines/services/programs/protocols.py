"""Content as a program's bytes, and the ways to exchange it. It never becomes part of a command."""

import asyncio
import base64
import io
import json
import re
import wave
from collections.abc import AsyncGenerator, Callable, Mapping
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

from dragoman.audio.decoding.recording import RATE, decode_whole
from dragoman.audio.resample import resampled
from dragoman.engines.services.programs.process import MOST_OUTPUT, Process
from dragoman.engines.services.untrusted import from_outside
from dragoman.errors import ComponentError, InputError, LanguageError
from dragoman.flow import Audio, Content, Message
from dragoman.flow.meta import shown

TYPES: dict[str, type] = {"text": str, "audio": Audio, "pcm": Audio, "bytes": bytes}
SUFFIXES = {"text": ".txt", "audio": ".wav", "pcm": ".raw", "bytes": ".bin"}

Outputs = AsyncGenerator[Message[Any]]
Protocol = Callable[[Process, "Media"], Outputs]
Say = Callable[[Message[Any]], None]

_WAV_HEADER = re.compile(rb"RIFF.{4}WAVEfmt \x10\0\0\0.{16}data.{4}", re.DOTALL)
# Whatever some program or other takes for the end of a line or of its input.
_LINE_ENDS = re.compile(r"([\n\r\v\f\0\x04\x1a\x1c-\x1e\x85\u2028\u2029]+)")
_FIELDS: dict[str, type] = {"text": str, "audio": str, "bytes": str, "rate": int, "meta": dict}
_numbers = count(1)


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


class Declined(ComponentError):
    """The program answered with an error. Its process can be used again."""


async def lines(message: Message[Any], process: Process, media: Media) -> Outputs:
    """A line for a line. A text of several is sent line by line, and its own line ends are put back."""
    pieces = _LINE_ENDS.split(message.content)
    for index in range(0, len(pieces), 2):
        if pieces[index].strip():
            await process.ask(media.encode(pieces[index]))
            pieces[index] = media.text(await process.line())
            if process.output:
                raise process.failure("answered one line with several; use the protocol jsonl or once")
    yield Message("".join(pieces))


async def json_lines(message: Message[Any], process: Process, media: Media) -> Outputs:
    """An object for an object, or several: each but the last says that there is `more`."""
    number, content = next(_numbers), message.content
    request = {"id": number, "final": message.final, "meta": shown(message.meta)}
    if isinstance(content, str):
        request["text"] = content
    else:
        encoded = base64.b64encode(replace(media, input="pcm").encode(content)).decode()
        if media.input == "bytes":
            request["bytes"] = encoded
        else:
            request |= {"audio": encoded, "rate": media.rate or RATE}
    await process.ask(json.dumps(request).encode())
    more = True
    while more:
        if not (line := await process.line()).strip():
            continue
        try:
            answer = json.loads(media.text(line))
        except (ValueError, RecursionError):
            answer = None
        if not isinstance(answer, dict):
            raise process.failure("wrote a line that is not a JSON answer; other output belongs on stderr")
        if answer.get("id", number) != number:
            raise process.failure("answered under the wrong id")
        try:
            said, meta = _content(answer, media), from_outside(answer.get("meta") or {})
        except (ValueError, LanguageError) as error:
            raise process.failure(f"gave a wrong answer ({error})") from None
        if answer.get("error"):
            raise Declined(f"{media.name} answered with an error", str(answer["error"])[:500])
        if said is not None:
            yield Message(said, meta, final=answer.get("final") is not False)
        more = bool(answer.get("more"))


async def once(piped: bytes, written: Path | None, process: Process, media: Media) -> Outputs:
    """The answer is all that the program writes, to standard output or to the file `written`."""
    process.send(piped, last=True)
    data = await process.rest()
    if written:
        data = _read(written, process)
    if data:
        try:
            yield Message(await media.decode(data))
        except ComponentError as error:
            raise process.failure(error.summary.removeprefix(f"{media.name} ")) from None


def _read(written: Path, process: Process) -> bytes:
    if not written.is_file():
        raise process.failure("wrote nothing to {output}")
    if written.stat().st_size > MOST_OUTPUT:
        raise process.failure(f"wrote over {MOST_OUTPUT >> 20} MB for one segment")
    return written.read_bytes()


def _content(answer: Mapping[str, Any], media: Media) -> Content | None:
    for key, value in answer.items():
        if key in _FIELDS and not isinstance(value, _FIELDS[key] | None):
            raise ValueError(f"{key} is not a {_FIELDS[key].__name__}")
    if answer.get("audio") is not None:
        pcm, rate = base64.b64decode(answer["audio"]), answer.get("rate") or media.rate or RATE
        if len(pcm) % 2 or not 4000 <= rate <= 192_000:
            raise ValueError("audio is not 16-bit samples at a usual rate")
        return Audio(pcm, rate)
    if answer.get("bytes") is not None:
        return base64.b64decode(answer["bytes"])
    if "text" not in answer and answer.keys() - {*_FIELDS, "id", "more", "final", "error"}:
        raise ValueError("it has unknown keys, and no text, audio or bytes")
    text: str | None = answer.get("text")
    return text
