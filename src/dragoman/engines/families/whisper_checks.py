"""Recognition that does not trust the model. Whisper loops, skips repeats, and makes words of noise."""

import math
from bisect import bisect_left
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import regex

from dragoman.audio.stretch import Stretch
from dragoman.engines.families.whisper import FULL_WINDOW, Clip, Heard, Word
from dragoman.flow import together
from dragoman.text.protection import checks
from dragoman.text.sentences import separator

Listen = Callable[[Clip], Coroutine[Any, Any, Heard]]

# Timing each word costs a fifth more. In a stretch shorter than this, sharing the time out does as well.
_TIMED_FROM = 10.0
_SHORTEST_TO_SPLIT = 1.5
# In letters for each second of speech. Ordinary talk has 12 to 20, so a sentence said twice and written
# once comes to less than 10.
_SLOWEST, _FASTEST = 10.5, 35
# Words that take this many seconds, at under two thirds of the speaker's pace, hide a skipped phrase.
_HOLE = 3.0
# Two readings of the same speech differ by up to this many letters.
_SPELLING = 8
_SPELT_OUT = regex.compile(r"[\d%@/$€£]|\.(?=\w)|(?<=\p{Lu})\p{Lu}|w(?=w)|(?<=w)w")
_DOUBTFUL, _FLUENT = -0.8, -0.55
_NOT_SPEECH = 0.6
# Seconds of what sounds like speech. Dropping more than the first is reported; more than the second may
# have real words among the noise.
_MORE_THAN_A_COUGH, _TOO_LONG_TO_DROP = 1.5, 4.0
# If the likeliest language is below the first probability, its rivals above the second are tried.
_UNSURE, _WORTH_A_TRY = 0.7, 0.05
_WORTH_SHOWING = 0.5


@dataclass(frozen=True, slots=True)
class Recognised:
    """`words` are timed from the start of the stream. `unclear` text failed the checks to the end.

    `fluent` words came so easily that they are in the right language, however unsure detection was.
    `confidence` is the geometric mean of their tokens' probabilities.
    """

    words: list[Word]
    language: str
    language_probability: float
    unclear: bool = False
    fluent: bool = False
    confidence: float = 0.0
    no_speech: float = 0.0


async def recognise(
    stretch: Stretch, model: Listen, language: str | None, *, into_english: bool = False
) -> Recognised:
    """Try a short window, then a full one, then each half by itself.

    Halving settles what the text alone cannot: whether a repeat was the speaker's or the model's.
    """
    clip = _clip(stretch, language, into_english)
    return await _checked(stretch, clip, await model(clip), model)


def _clip(stretch: Stretch, language: str | None, into_english: bool) -> Clip:
    return Clip(stretch.audio, language, into_english, timed=stretch.audio.seconds >= _TIMED_FROM)


async def _checked(stretch: Stretch, clip: Clip, heard: Heard, model: Listen) -> Recognised:
    seconds = stretch.audio.seconds
    if heard.language_probability < _UNSURE or (heard.rivals and heard.log_probability < _DOUBTFUL):
        heard = await _best_reading(heard, clip, model)
    certainty, clip = heard.language_probability, replace(clip, language=heard.language)
    if seconds < FULL_WINDOW * 0.8 and (_runs_away(heard, stretch) or heard.log_probability < _DOUBTFUL):
        heard = await model(replace(clip, full_window=True))
    invented = _is_invented(heard)
    if invented and stretch.spoken() < _TOO_LONG_TO_DROP:
        return Recognised([], heard.language, 0.0, unclear=stretch.spoken() > _MORE_THAN_A_COUGH)

    runs_away = invented or _runs_away(heard, stretch)
    text = _without_loop(heard.text) if runs_away else heard.text
    words = heard.words if heard.words and not runs_away else _spread(text, stretch)
    placed = _placed(words, stretch, "en" if clip.into_english else heard.language)
    fluent = heard.log_probability > _FLUENT and stretch.spoken() > _MORE_THAN_A_COUGH
    whole = Recognised(
        placed,
        heard.language,
        certainty,
        runs_away,
        fluent,
        math.exp(heard.log_probability),
        heard.no_speech_probability,
    )
    repeats = runs_away or _echoes(text)
    if seconds < _SHORTEST_TO_SPLIT or not (repeats or _skips(heard, stretch)):
        return whole

    parts = [(half, _clip(half, heard.language, clip.into_english)) for half in stretch.halves()]
    again = await together(model(clip) for _, clip in parts)
    sure = "".join(each.text for each in again if each.log_probability >= _DOUBTFUL)
    if not repeats and _letters(sure) <= _letters(text) + _SPELLING:
        return whole  # Nothing was skipped: the speaker is slow, and would be in every smaller piece too.
    halves = await together(_checked(*part, first, model) for part, first in zip(parts, again, strict=True))
    placed = [word for half in halves for word in half.words]
    if not runs_away and abs(_letters("".join(word for _, _, word in placed)) - _letters(text)) <= _SPELLING:
        return whole  # A false alarm, and the whole had more context.
    return replace(whole, words=placed, unclear=any(half.unclear for half in halves))


async def glance(stretch: Stretch, model: Listen, language: str | None) -> Recognised:
    """One try, for a draft. A suspect answer gives no words, since another draft follows soon."""
    heard = await model(Clip(stretch.audio, language))
    suspect = _is_invented(heard) or _runs_away(heard, stretch) or heard.language_probability < _WORTH_SHOWING
    words = [] if suspect else _placed(_spread(heard.text, stretch), stretch, heard.language)
    return Recognised(
        words, heard.language, heard.language_probability, confidence=math.exp(heard.log_probability)
    )


async def _best_reading(heard: Heard, clip: Clip, model: Listen) -> Heard:
    """An accent fools detection, but the words come far more easily in the right language."""
    rivals = [(language, chance) for language, chance in heard.rivals if chance >= _WORTH_A_TRY]
    tried = await together(model(replace(clip, language=language)) for language, _ in rivals)
    readings = [
        replace(other, language_probability=chance) for other, (_, chance) in zip(tried, rivals, strict=True)
    ]
    return max(
        (reading for reading in readings if reading.finished and _ease(reading) > _ease(heard)),
        key=_ease,
        default=heard,
    )


def _ease(heard: Heard) -> float:
    return heard.log_probability + 0.3 * math.log(max(heard.language_probability, 1e-9))


def _letters(text: str) -> float:
    """How long a text takes to say, in ordinary letters. Digits and what is spelt out take several each."""
    return checks.weight(text) + 3 * len(_SPELT_OUT.findall(text))


def _runs_away(heard: Heard, stretch: Stretch) -> bool:
    return not heard.finished or checks.weight(heard.text) > _FASTEST * stretch.spoken() + 15


def _is_invented(heard: Heard) -> bool:
    doubtful = heard.log_probability < _DOUBTFUL or not heard.finished
    return not any(map(str.isalnum, heard.text)) or (doubtful and heard.no_speech_probability > _NOT_SPEECH)


def _skips(heard: Heard, stretch: Stretch) -> bool:
    pace = _letters(heard.text) / max(stretch.spoken() - 0.2, 0.1)
    if not heard.words:
        return pace < _SLOWEST
    # Timed words show holes, so a slow speaker need not be doubted for every stretch.
    if pace < _SLOWEST * 2 / 3:
        return True
    clock = [0.0, *(stretch.spoken(0.0, start) for start, _, _ in heard.words[1:]), stretch.spoken()]
    written = [0.0, *accumulate(_letters(word) for _, _, word in heard.words)]
    for first, start in enumerate(clock):
        last = bisect_left(clock, start + _HOLE)
        if last < len(clock) and (written[last] - written[first]) / (clock[last] - start) < pace * 2 / 3:
            return True
    return False


def _echoes(text: str) -> bool:
    """A repeat that is more than a stumble. The model often miscounts these."""
    plain = " ".join(regex.findall(r"\w+", text.casefold())) + " "
    shortest = max(2, min(20, len(plain) // 4))
    return (
        regex.search(rf"\b(\w[\w ]{{{shortest - 2},}}? )\1", plain) is not None or checks.repeats(plain) > 3
    )


def _without_loop(text: str) -> str:
    return regex.sub(r"(?s)(.+?)\1{2,}", r"\1", text)


def _spread(text: str, stretch: Stretch) -> list[Word]:
    """Share the time in which someone speaks among the words, by their length."""
    words = regex.findall(r"\s*(?:[^\s。！？]+[。！？]*|[。！？]+)", text)
    ends = list(accumulate(map(len, words)))
    pace = stretch.spoken() / max(len(text), 1)
    return [
        (stretch.after_speaking((end - len(word.lstrip())) * pace), stretch.after_speaking(end * pace), word)
        for word, end in zip(words, ends, strict=True)
    ]


def _placed(words: list[Word], stretch: Stretch, language: str) -> list[Word]:
    """On the stream's clock, without the silence that alignment hands to a neighbouring word."""
    placed: list[Word] = []
    for start, end, word in words:
        start, end = stretch.trimmed(start, end)
        text = word if placed else separator(language) + word.lstrip()
        placed.append((stretch.start + start, stretch.start + end, text))
    return placed
