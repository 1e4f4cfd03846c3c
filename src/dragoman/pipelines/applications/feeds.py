"""What a graph is run on, as a stream of messages."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Callable, Iterable, Mapping
from contextlib import AsyncExitStack, aclosing, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dragoman.audio.decoding.recording import RATE
from dragoman.audio.devices import Microphone
from dragoman.audio.stretch import LONGEST
from dragoman.engines.speech.vad import packing, voice_activity
from dragoman.errors import InputError, Problem
from dragoman.flow import Audio, Content, Message, Service, Urgency
from dragoman.flow.service import kind
from dragoman.pipelines.descriptors.descriptor import SplitMode
from dragoman.pipelines.io.inputs import File, InputFile
from dragoman.pipelines.speech.intake import frames
from dragoman.pipelines.text.texts import is_bulk
from dragoman.settings import LiveSettings
from dragoman.text import sentences
from dragoman.text.detect import detect
from dragoman.text.sentences import Layout

FeedItem = Content | Message[Any]
Items = Iterable[FeedItem] | AsyncIterable[FeedItem]
Ending = Callable[[AsyncGenerator[bytes]], AsyncIterator[bytes]]

_LINE = re.compile(r"(\S(?:[^\r\n]*\S)?)")


@dataclass(frozen=True, slots=True)
class Feed:
    """A graph's input. A text has a `layout`, into which its results go back. A file may have `warnings`."""

    messages: AsyncIterable[Message[Any]]
    urgency: Urgency = Urgency.REQUEST
    segmenter: Service[Audio, Audio] | None = None
    layout: Layout | None = None
    source: str | None = None
    timed: bool = False
    path: Path | None = None
    warnings: Callable[[], list[Problem]] = list


def of_microphone(live: LiveSettings, takes: type | None, ending: Ending | None) -> Feed:
    if takes not in (None, Audio):
        raise InputError(f"this graph takes {kind(takes)}, so its input cannot be the microphone")
    microphone = Microphone()

    async def messages() -> AsyncIterator[Message[Audio]]:
        async with aclosing(microphone.sound()) as sound:
            async for frame in frames(ending(sound) if ending else sound, microphone.rate):
                yield Message(frame)

    return Feed(messages(), Urgency.STREAM, voice_activity(live.pause, live.longest), timed=True)


async def of_file(
    stack: AsyncExitStack,
    file: File,
    takes: type | None,
    split: SplitMode,
    source: str | None,
    among: list[str],
) -> Feed:
    given = stack.enter_context(closing(InputFile(file)))
    if takes is bytes:
        return Feed(_each([await given.data()]), path=given.path)
    text = await given.text()
    if text is not None and takes is Audio:
        raise InputError(f"this graph takes audio, and {given.name} is text")
    if text is not None:
        found = None if source else await asyncio.to_thread(detect, text, among)
        source = found.language if found else source
        layout = await asyncio.to_thread(_cut, text, split, source)
        urgency = Urgency.BULK if is_bulk([text], 1) else Urgency.REQUEST
        return Feed(_each(layout.sentences), urgency, layout=layout, source=source, path=given.path)
    if takes is str:
        raise InputError(f"this graph takes text, and {given.name} is not text; put a recognizer first")
    chunks = await stack.enter_async_context(given.sound())
    urgency = Urgency.REQUEST if given.seconds is not None and given.seconds <= LONGEST else Urgency.BULK
    if split == "none":
        whole = Audio(b"".join([chunk.pcm async for chunk in chunks]), RATE)
        messages, segmenter = _each([whole]), None
    else:
        messages = (Message(chunk) async for chunk in chunks)
        segmenter = voice_activity(*packing(one_language=bool(source)))
    return Feed(messages, urgency, segmenter, timed=True, path=given.path, warnings=lambda: given.warnings)


def of_items(items: Items, source: str | None, among: list[str]) -> Feed:
    """A feed in which each item is a segment. A text's language is detected, unless it is given."""

    async def messages() -> AsyncIterator[Message[Any]]:
        async for message in _each(items):
            known = source or "source" in message.meta or not isinstance(message.content, str)
            found = None if known else await asyncio.to_thread(detect, message.content, among)
            yield _under({"source": found.language}, message) if found else message

    return Feed(messages(), timed=True)


async def described(feed: Feed, meta: Mapping[str, Any]) -> AsyncIterator[Message[Any]]:
    """The feed's messages, with `meta` wherever they have none of their own."""
    async for message in feed.messages:
        yield _under({**meta, "language": message.known.get("source", meta["source"])}, message)


def _under(meta: Mapping[str, Any], message: Message[Any]) -> Message[Any]:
    return Message(message.content, {**meta, **message.meta}, message.final)


async def _each(items: Items) -> AsyncIterator[Message[Any]]:
    if isinstance(items, AsyncIterable):
        async for item in items:
            yield _message(item)
    else:
        for item in items:
            yield _message(item)


def _message(item: object) -> Message[Any]:
    if not isinstance(item, Content | Message):
        raise InputError(f"a graph's input is text, Audio, bytes or a Message, not {type(item).__name__}")
    message = item if isinstance(item, Message) else Message(item)
    if isinstance(message.content, Audio):
        return _under({"start": 0.0, "end": message.content.seconds}, message)
    return message


def _cut(text: str, split: SplitMode, language: str | None) -> Layout:
    if split == "none":
        return Layout(["", ""], [text])
    if split == "lines":
        pieces = _LINE.split(text)
        return Layout(pieces[::2], pieces[1::2])
    return sentences.split(text, language or "en")
