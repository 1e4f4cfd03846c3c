"""Speech as a service: a part for each sentence, so that the first can play before the last is made."""

from collections.abc import Iterator

import regex

from dragoman.engines.engines import Engines
from dragoman.flow import Audio, Emit, Inbox, Service, Urgency, service, urgency_of
from dragoman.models.need import ESPEAK
from dragoman.text import sentences
from dragoman.text.protection import checks

# A neural voice's memory grows with the square of a sentence's length.
_LONGEST = 300
# eSpeak takes control characters as commands, and a lone surrogate cannot be encoded for it.
_UNSPEAKABLE = regex.compile(r"[\s\p{Cc}\p{Cs}]+")
# A clause that takes long enough to say for the rest of its sentence to be made meanwhile.
_FIRST_CLAUSE = regex.compile(r"(.{20,}?\D[,;:]) (.{20,})")


def voice(engines: Engines, given: str | None) -> Service[str, Audio]:
    """Unless a language is `given`, each text is spoken in its own."""

    @service(takes=str, gives=Audio)
    async def speak(inbox: Inbox[str], emit: Emit[Audio]) -> None:
        async for message in inbox:
            if not message.final:
                continue
            language = given or message.meta.get("language") or "en"
            speaker = await engines.voice(language)
            breaths = list(_breaths(message.content, language))
            # Someone is waiting to hear it. eSpeak makes a whole sentence at once anyway.
            if breaths and urgency_of(message) is Urgency.STREAM and speaker.name != ESPEAK:
                breaths[:1] = [(clause, breaths[0][1]) for clause in first_clause_apart(breaths[0][0])]
            for sentence, read in breaths:
                audio = await speaker.serving(message)(sentence)
                if audio.pcm:
                    await emit(audio, voice=speaker.name, engine=speaker.name, language=language, read=read)

    return speak


def first_clause_apart(sentence: str) -> tuple[str, ...]:
    return found.groups() if (found := _FIRST_CLAUSE.fullmatch(sentence)) else (sentence,)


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
