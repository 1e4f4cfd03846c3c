"""The three kinds of model: what each takes and gives, and what it does unless its family says more."""

import math
from collections.abc import Callable, Container, Coroutine, Sequence
from dataclasses import dataclass, field
from importlib.resources import as_file, files
from itertools import accumulate
from typing import Any, NamedTuple

import regex

from dragoman.audio.decoding.recording import Recording
from dragoman.audio.stretch import Stretch
from dragoman.flow import Audio
from dragoman.flow.meta import Context
from dragoman.models import probes
from dragoman.models.hardware import Hardware
from dragoman.models.model import Model, Sizing
from dragoman.text import chinese
from dragoman.text.matches import NearMatch
from dragoman.text.protection.protect import Answer
from dragoman.text.sentences import separator
from dragoman.text.terms import Term

Word = tuple[float, float, str]
Stop = tuple[float, float]
"""A time, and the probability that a sentence ends there."""


@dataclass(frozen=True, slots=True)
class Clip:
    """At most 30 s of sound at 16 kHz. Without a `language` it is detected. `thorough` may be slower.

    `hints` are words that may be in it. The answer leaves out the words that its `context` knows already.
    Speech that is surely in one of the languages `passed_on` to another model need not be written down.
    """

    audio: Audio
    language: str | None = None
    into_english: bool = False
    thorough: bool = False
    timed: bool = False
    hints: tuple[str, ...] = ()
    beam: int = 1
    context: Context = field(default_factory=Context)
    passed_on: Container[str] = ()


@dataclass(frozen=True, slots=True)
class Heard:
    """A recogniser's raw output for a clip. It has `words`, with their times, if the clip was `timed`.

    `rivals` are the next likeliest languages. `finished` is false when the model had to be stopped. Only some
    models can tell the `stops`.
    """

    text: str
    language: str
    language_probability: float = 1.0
    rivals: tuple[tuple[str, float], ...] = ()
    log_probability: float = 0.0
    no_speech_probability: float = 0.0
    finished: bool = True
    words: list[Word] = field(default_factory=list)
    stops: Sequence[Stop] = ()
    passed_on: bool = False


Listen = Callable[[Clip], Coroutine[Any, Any, Heard]]


@dataclass(frozen=True, slots=True)
class Recognised:
    """A stretch's checked transcript, with `words` timed from the start of the stream.

    `unclear` text failed the checks to the end. `fluent` words came so easily that they are in the right
    language, however unsure detection was. `confidence` is the geometric mean of the tokens' probabilities.
    """

    words: list[Word]
    language: str
    language_probability: float
    unclear: bool = False
    fluent: bool = False
    confidence: float = 0.0
    no_speech: float = 0.0
    stops: Sequence[Stop] = ()
    passed_on: bool = False


class RecognitionModel(Model[Clip, Heard]):
    task = "recognize"

    takes_hints = False

    @property
    def translates(self) -> bool:
        """Whether it can write any speech in English."""
        return False

    async def recognise(
        self, stretch: Stretch, listen: Listen, language: str | None, *, into_english: bool = False
    ) -> Recognised:
        """A final transcript. A family that knows its signs of failure checks for them, and listens again."""
        return as_heard(await listen(Clip(stretch.audio, language, into_english, timed=True)), stretch)

    async def screen(
        self, stretch: Stretch, listen: Listen, language: str | None, *, passed_on: Container[str]
    ) -> Recognised:
        """As `recognise`, but it may stop once it knows that the language is one to be `passed_on`."""
        return await self.recognise(stretch, listen, language)

    async def follow(
        self, stretch: Stretch, listen: Listen, language: str | None, *, context: Context
    ) -> Recognised:
        """A final transcript of live speech, past the words that are known."""
        return await self.recognise(
            stretch.part(context.known_seconds, stretch.audio.seconds), listen, language
        )

    async def draft(
        self, stretch: Stretch, listen: Listen, language: str | None, context: Context | None = None
    ) -> Recognised:
        """A quick transcript of speech that is still going on, past the words that are known."""
        new = stretch.part(context.known_seconds if context else 0, stretch.audio.seconds)
        return as_heard(await listen(Clip(new.audio, language, timed=True)), new)

    def sizing(self, hardware: Hardware, *, bulk: bool) -> Sizing[Clip]:
        return Sizing(hardware, self.weights, limit=1)

    def probe(self) -> str | None:
        [heard] = self.load(Hardware())([Clip(probe_speech(), "en", thorough=True)])
        return probes.fault(probes.sentence("en"), heard.text, finished=heard.finished)


def probe_speech() -> Audio:
    """The English sentence of `probes`, spoken."""
    with as_file(files(__package__) / "probe.ogg") as path, Recording(path, path.name) as recording:
        chunks = list(recording)
    return Audio(b"".join(chunk.pcm for chunk in chunks), chunks[0].rate)


def as_heard(heard: Heard, stretch: Stretch, written_in: str | None = None) -> Recognised:
    """Its words on the stream's clock, without the silence that alignment hands to a neighbouring word."""
    words: list[Word] = []
    for start, end, word in _in_script(
        heard.words or _spread(heard.text, stretch), written_in or heard.language
    ):
        start, end = stretch.trimmed(start, end)
        text = word if words else separator(written_in or heard.language) + word.lstrip()
        words.append((stretch.start + start, stretch.start + end, text))
    return Recognised(
        words,
        heard.language,
        heard.language_probability,
        confidence=math.exp(heard.log_probability),
        no_speech=heard.no_speech_probability,
        stops=[(stretch.start + time, chance) for time, chance in heard.stops],
    )


def _in_script(words: list[Word], language: str) -> list[Word]:
    """A recogniser may write Chinese in either script, and change between them as it goes."""
    text = chinese.in_script(text_of(words), language)
    ends = accumulate(len(word) for _, _, word in words)
    return [
        (start, end, text[last - len(word) : last])
        for (start, end, word), last in zip(words, ends, strict=True)
    ]


def text_of(words: Sequence[Word]) -> str:
    return "".join(text for *_, text in words)


def split_words(text: str) -> list[str]:
    """Each has the space before it."""
    return regex.findall(r"\s*(?:[^\s。！？]+[。！？]*|[。！？]+)", text)


def _spread(text: str, stretch: Stretch) -> list[Word]:
    """Share the time in which someone speaks among the words, by their length."""
    words = split_words(text)
    ends = list(accumulate(map(len, words)))
    pace = stretch.spoken() / max(len(text), 1)
    return [
        (stretch.after_speaking((end - len(word.lstrip())) * pace), stretch.after_speaking(end * pace), word)
        for word, end in zip(words, ends, strict=True)
    ]


@dataclass(frozen=True, slots=True)
class Sentence:
    """One sentence to translate. `thorough` asks for a slower search, which also avoids unknown tokens.

    A model with a beam also gives about so many `alternatives`. One that can be guided writes each of the
    `masks` that are in the text, begins with the `prefix`, leans towards the wording of the `matches`, and
    tries to write the `terms`.
    """

    text: str
    source: str
    target: str
    thorough: bool = False
    alternatives: int = 0
    masks: tuple[str, ...] = ()
    prefix: str = ""
    matches: tuple[NearMatch, ...] = ()
    terms: tuple[Term, ...] = ()


class TranslationModel(Model[Sentence, Answer]):
    """One loaded model may serve several pairs, so each sentence names its own."""

    task = "translate"
    protected = True
    """Whether it needs masks and checks, as any model does that can go astray."""

    def takes_terms(self, device: str) -> bool:
        """Whether a sentence's `terms` guide it. If not, they are masked."""
        return False

    @property
    def pair(self) -> tuple[str, str]:
        return str(self.need.source), str(self.need.target)

    def reads(self, text: str) -> bool:
        """Whether the model sees all of a short text, if only in a normal form, such as "..." for "…"."""
        return True

    def writes(self, character: str) -> bool:
        """Whether the model can put this very character in its output."""
        return True

    def sizing(self, hardware: Hardware, *, bulk: bool) -> Sizing[Sentence]:
        return Sizing(hardware, self.weights, size=lambda sentence: len(sentence.text))

    def probe(self) -> str | None:
        text = probes.sentence(self.need.source)
        [answer] = self.load(Hardware())([Sentence(text, *self.pair)])
        fault = probes.fault(text, answer.text, finished=answer.finished)
        return fault or probes.mistranslation(answer.text, *self.pair)


class StockVoice(NamedTuple):
    """One of a model's voices, and its usual pitch in Hz."""

    name: str
    pitch: float


@dataclass(frozen=True, slots=True)
class Utterance:
    """One sentence to say, in one of the model's `voices` if it has several."""

    text: str
    language: str
    voice: str = ""


class VoiceModel(Model[Utterance, Audio]):
    """One loaded model may serve several languages and voices, so each utterance names its own."""

    task = "speak"
    instant = False
    """Whether it is so quick that a listener gains nothing from getting a first clause before the rest."""

    @property
    def voices(self) -> Sequence[StockVoice]:
        """Those that it has for its need's language, the usual one first. None if there is no choice."""
        return ()

    def utterance(self, text: str, voice: str | None = None) -> Utterance:
        """In the usual voice, unless it has the one that is named."""
        names = [each.name for each in self.voices] or [""]
        return Utterance(text, str(self.need.target), voice if voice in names else names[0])

    def sizing(self, hardware: Hardware, *, bulk: bool) -> Sizing[Utterance]:
        # A voice gains nothing from batches, and urgent work would wait behind them.
        return Sizing(Hardware(threads=hardware.threads).narrowed(4), 4 * self.weights, limit=1)

    def probe(self) -> str | None:
        [audio] = self.load(Hardware())([self.utterance(probes.sentence(self.need.target))])
        return None if audio.samples.any() else "makes no sound"
