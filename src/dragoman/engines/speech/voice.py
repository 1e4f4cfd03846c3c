"""Speech as a service: a part for each sentence, so that the first can play before the last is made."""

from collections.abc import Iterator
from typing import Any

import regex

from dragoman.engines.engines import Engines
from dragoman.flow import Audio, Emit, Inbox, Message, Service, Urgency, service, urgency_of
from dragoman.text import sentences
from dragoman.text.protection import checks

# A neural voice's memory grows with the square of a sentence's length.
_LONGEST = 300
# A voice may take control characters as commands, and a lone surrogate cannot be encoded for it.
_UNSPEAKABLE = regex.compile(r"[\s\p{Cc}\p{Cs}]+")
# A clause that takes long enough to say for the rest of its sentence to be made meanwhile.
_FIRST_CLAUSE = regex.compile(r"(.{20,}?\D[,;:]) (.{20,})")


def voice_service(engines: Engines, given: str | None) -> Service[str, Audio]:
    """Unless a language is `given`, each text is spoken in its own."""

    @service(takes=str, gives=Audio)
    async def speak(inbox: Inbox[str], emit: Emit[Audio]) -> None:
        async for message in inbox:
            if not message.final:
                continue
            language = given or message.known.get("language") or "en"
            voice = await engines.voice(language, recorded=_is_recorded(message))
            name, parts = voice.model.name, list(_parts(message.content, language))
            if parts and urgency_of(message) is Urgency.STREAM and not voice.model.instant:
                first, end = parts[0]  # Someone is waiting to hear it.
                parts[:1] = [(clause, end) for clause in first_clause_apart(first)]
            wanted = message.known.get("wanted_voice")
            meta: dict[str, Any] = {"voice": name, "engine": name, "language": language}
            if wanted is not None:
                meta["voices"] = list(map(tuple, voice.model.voices))
            for sentence, end in parts:
                audio = await voice.engine.serving(message)(voice.model.utterance(sentence, wanted))
                if audio.pcm:
                    await emit(audio, characters_spoken=end, **meta)

    return speak


def _is_recorded(message: Message[str]) -> bool:
    meta = message.known
    is_live = meta.get("live") or meta.get("urgency") == Urgency.STREAM
    return "wanted_voice" in meta or ("passages" in meta and not is_live)


def first_clause_apart(sentence: str) -> tuple[str, ...]:
    return found.groups() if (found := _FIRST_CLAUSE.fullmatch(sentence)) else (sentence,)


def _parts(text: str, language: str) -> Iterator[tuple[str, int]]:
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
