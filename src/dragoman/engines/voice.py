"""Speech as a service: a part for each sentence, so that the first can play before the last is made."""

from collections.abc import Iterator

import regex

from dragoman.engines.loader import Engines
from dragoman.flow import Audio, Emit, Inbox, Service, service
from dragoman.text import checks, sentences

# A neural voice's memory grows with the square of a sentence's length.
_LONGEST = 300
# eSpeak takes control characters as commands, and a lone surrogate cannot be encoded for it.
_UNSPEAKABLE = regex.compile(r"[\s\p{Cc}\p{Cs}]+")


def voice(engines: Engines, given: str | None) -> Service[str, Audio]:
    """Unless a language is `given`, each text is spoken in its own."""

    @service(takes=str, gives=Audio)
    async def speak(inbox: Inbox[str], emit: Emit[Audio]) -> None:
        async for message in inbox:
            if not message.final:
                continue
            language = given or message.meta.get("language") or "en"
            speaker = await engines.voice(language)
            for sentence, read in _breaths(message.content, language):
                audio = await speaker.serving(message)(sentence)
                if audio.pcm:
                    await emit(audio, voice=speaker.name, engine=speaker.name, language=language, read=read)

    return speak


def _breaths(text: str, language: str) -> Iterator[tuple[str, int]]:
    """Sentences and where they end. Each has whatever stood before it: a bare number is spoken too."""
    start = 0
    for _, end in [*sentences.find(text, language), (0, len(text))]:
        for sentence in _short(_UNSPEAKABLE.sub(" ", text[start:end]).strip()):
            yield sentence, end
        start = end


def _short(sentence: str) -> Iterator[str]:
    if checks.weight(sentence) <= _LONGEST:
        if any(map(str.isalnum, sentence)):
            yield sentence
        return
    halves = sentences.halve(sentence, anywhere=True)
    middle = len(sentence) // 2
    for half in halves.sentences if halves else (sentence[:middle], sentence[middle:]):
        yield from _short(half)
