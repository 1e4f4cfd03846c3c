"""The ways to put one message to a program. No content ever becomes part of its command."""

import base64
import json
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from dragoman.audio.decode import RATE
from dragoman.engines.programs.media import Media
from dragoman.engines.programs.process import MOST_OUTPUT, Process
from dragoman.errors import ComponentError
from dragoman.flow import Audio, Content, Emit, Message
from dragoman.flow.message import INNER, shown
from dragoman.text import languages

Exchange = Callable[[Process, Media, Message[Any], Emit[Any]], Awaitable[None]]

# Whatever some program or other takes for the end of a line or of its input.
_LINE_ENDS = re.compile(r"([\n\r\v\f\0\x04\x1a\x1c-\x1e\x85\u2028\u2029]+)")
_NOT_ITS_TO_SET = INNER | {"annotations", "missing", "warnings", "final", "voice"}
_numbers = count(1)


class Declined(ComponentError):
    """The program answered with an error, and is still in step."""


async def lines(process: Process, media: Media, message: Message[str], emit: Emit[str]) -> None:
    """A line for a line. A text of several is sent line by line, and its own line ends are put back."""
    pieces = _LINE_ENDS.split(message.content)
    for index in range(0, len(pieces), 2):
        if pieces[index].strip():
            process.send(media.encode(pieces[index]) + b"\n")
            pieces[index] = media.text(await process.line())
            if process.output:
                raise process.failure("answered one line with several; use the protocol jsonl or once")
    await emit("".join(pieces))


async def json_lines(process: Process, media: Media, message: Message[Any], emit: Emit[Any]) -> None:
    """An object for an object, or several: each but the last says that there is `more`."""
    number, content = next(_numbers), message.content
    request = {"id": number, "final": message.final, "meta": shown(message.meta)}
    if isinstance(content, str):
        request["text"] = content
    else:
        encoded = base64.b64encode(replace(media, input="pcm").encode(content)).decode()
        request |= (
            {"audio": encoded, "rate": media.rate or RATE} if media.input != "bytes" else {"bytes": encoded}
        )
    process.send(json.dumps(request).encode() + b"\n")
    more = True
    while more:
        if not (line := await process.line()).strip():
            continue
        try:
            answer = json.loads(media.text(line))
            if answer.get("id", number) != number:
                raise process.failure("answered under the wrong id")
            said, meta = _content(answer, media), _meta(answer.get("meta") or {})
        except (ValueError, TypeError, AttributeError, RecursionError):
            raise process.failure(
                "wrote a line that is not a JSON answer; other output belongs on stderr"
            ) from None
        if answer.get("error"):
            raise Declined(f"{media.name} answered with an error", str(answer["error"])[:500])
        if said is not None:
            await emit(said, final=message.final and answer.get("final") is not False, **meta)
        more = bool(answer.get("more"))


async def once(process: Process, media: Media, piped: bytes, written: Path | None, emit: Emit[Any]) -> None:
    """The answer is all that the program writes, to standard output or to the file `written`."""
    process.send(piped, last=True)
    data = await process.rest()
    if written:
        data = _read(written, process)
    if data:
        try:
            await emit(await media.decode(data))
        except ComponentError as error:
            raise process.failure(error.summary.removeprefix(f"{media.name} ")) from None


def _read(written: Path, process: Process) -> bytes:
    if not written.is_file():
        raise process.failure("wrote nothing to {output}")
    if written.stat().st_size > MOST_OUTPUT:
        raise process.failure(f"wrote over {MOST_OUTPUT >> 20} MB for one segment")
    return written.read_bytes()


def _content(answer: Mapping[str, Any], media: Media) -> Content | None:
    if answer.get("audio") is not None:
        pcm, rate = base64.b64decode(answer["audio"]), int(answer.get("rate") or media.rate or RATE)
        if len(pcm) % 2 or not 4000 <= rate <= 192_000:
            raise ValueError
        return Audio(pcm, rate)
    if answer.get("bytes") is not None:
        return base64.b64decode(answer["bytes"])
    if not isinstance(text := answer.get("text"), str | None):
        raise TypeError
    return text


def _meta(said: Mapping[str, Any]) -> dict[str, Any]:
    meta = {key: value for key, value in said.items() if key not in _NOT_ITS_TO_SET and value is not None}
    if not isinstance(meta.get("engine"), str):
        meta.pop("engine", None)
    for key in meta.keys() & {"language", "source", "target"}:
        meta[key] = languages.normalize(meta[key])
    for key in meta.keys() & {"start", "end", "confidence"}:
        meta[key] = float(meta[key])
    return meta
